import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import WebSocket from 'ws';
import { withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { describeResponse, NetworkError } from '../http/errors.ts';
import { createRouter } from '../http/route.ts';
import type { KubeSession } from './session.ts';

// The client library's PortForward has no back-pressure and ignores HTTPS_PROXY. The protocol is small: each message
// starts with its channel, and each channel starts with the port's number.
const PROTOCOL = 'v4.channel.k8s.io';
const DATA_CHANNEL = 0;
const PORT_BYTES = 2;

export interface PodPort {
  namespace: string;
  pod: string;
  port: number;
}

/** Never a bare ECONNRESET: TLS over a plain stream can report it after closing, and undici then crashes. */
function broken(thrown: Error): NetworkError {
  return thrown instanceof NetworkError
    ? thrown
    : new NetworkError(withWayOut(`the tunnel broke (${thrown.message})`, 'try again'));
}

function asStream(socket: WebSocket, onRefused: () => void): Duplex {
  const begun = new Set<number | undefined>();
  let answered = false;
  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => socket.resume(),
    write(chunk: Buffer, _, done) {
      socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]), (thrown) => done(thrown && broken(thrown)));
    },
    final(done) {
      socket.close();
      done();
    },
    destroy(thrown, done) {
      socket.terminate();
      done(thrown);
    },
  });
  socket.on('message', (message: Buffer) => {
    const [channel] = message;
    const bytes = message.subarray(begun.has(channel) ? 1 : 1 + PORT_BYTES);
    begun.add(channel);
    if (bytes.length === 0) return;
    if (channel === DATA_CHANNEL) {
      answered = true;
      if (!stream.push(bytes)) socket.pause();
    } else {
      if (!answered) onRefused();
      const fact = withWayOut(`the tunnel failed in the Pod: ${bytes.subarray(0, 300)}`, 'try again');
      stream.destroy(new NetworkError(fact, answered ? 'broken' : 'unreachable'));
    }
  });
  socket.on('close', () => stream.push(null));
  socket.on('error', (thrown) => stream.destroy(broken(thrown)));
  // The failure can arrive before the caller has the stream. It then finds the stream destroyed.
  return stream.on('error', () => {});
}

async function explainRefusal(url: URL, { namespace, pod }: PodPort, reply: IncomingMessage): Promise<NetworkError> {
  const status = reply.statusCode ?? 0;
  if (status === 403) {
    const right = `get and create pods/portforward in the namespace ${namespace}`;
    const next = 'grant it as examples/rbac does, or give --registry-endpoint';
    return new NetworkError(withWayOut(`the tunnel to the registry needs the right to ${right}`, next), 'rejected');
  }
  const body = await buffer(reply).catch(() => Buffer.alloc(0));
  const said = describeResponse({ status, headers: {}, body, url });
  const message = withWayOut(
    `cannot tunnel to the Pod ${namespace}/${pod}: ${said}`,
    'try again, or give --registry-endpoint',
  );
  return new NetworkError(message, 'unreachable');
}

/**
 * One TCP connection to a Pod, as a WebSocket through the API server. Aborting `signal` ends it.
 * `onRefused` is called when it turns out that nothing in the Pod takes the connection.
 */
export async function forwardPort(
  runtime: Runtime,
  session: KubeSession,
  target: PodPort,
  { signal, onRefused }: { signal: AbortSignal; onRefused: () => void },
): Promise<Duplex> {
  const { namespace, pod, port } = target;
  const url = new URL(`${session.server}/api/v1/namespaces/${namespace}/pods/${pod}/portforward?ports=${port}`);
  const { headers, options } = await session.login();
  // An endpoint makes a proxy carry plain HTTP as bytes too, which an upgrade needs.
  const route = createRouter(runtime, { ...options, endpoint: url.protocol === 'http:' ? url.host : undefined })(url);
  const bytes = await route.open(signal);
  const socket = new WebSocket(url, PROTOCOL, {
    headers,
    perMessageDeflate: false,
    createConnection: () => bytes as Socket,
  });
  socket.on('unexpected-response', async (_, reply) => socket.emit('error', await explainRefusal(url, target, reply)));
  const stream = asStream(socket, onRefused);
  await once(socket, 'open');
  return stream;
}
