import { buffer } from 'node:stream/consumers';
import { sharedAuthority } from './certificates.js';
import { keptAlive, request, serve } from './http.js';

const READS = ['GET', 'HEAD'];

/** An access review and a dry run store nothing. */
export function isWrite({ method, path }) {
  return !READS.includes(method) && !/subjectaccessreviews$|[?&]dryRun=All(&|$)/.test(path);
}

function without(headers, ...names) {
  const dropped = ['connection', 'keep-alive', 'transfer-encoding', ...names];
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !dropped.includes(name)));
}

function send(outgoing, method, { status = 200, headers = {}, body = '' }) {
  const isJson = typeof body !== 'string' && !Buffer.isBuffer(body);
  const bytes = Buffer.from(isJson ? JSON.stringify(body) : body);
  outgoing.writeHead(status, {
    ...(isJson && { 'content-type': 'application/json' }),
    ...without(headers),
    ...(method !== 'HEAD' && { 'content-length': bytes.length }),
  });
  outgoing.end(bytes);
}

/**
 * A reverse proxy that records requests. `upstream` is a URL, or anything with a `url`; without one, it is a plain
 * mock server. It speaks TLS when the upstream does, under the same CA. Bodies are buffered: no watches, no upgrades.
 *
 * `intercept(request, forward)` sees `{ method, path, headers, body }`, may be async, and may be replaced at any time
 * through `proxy.intercept`. It returns one of:
 * - nothing: the request is forwarded, unless `forward` was already called, whose reply is then sent;
 * - `{ status, headers, body }`: the reply. `body` is text, bytes, or a value to send as JSON;
 * - `'reset'`: the connection is cut. After `await forward()`, that is a write whose reply got lost;
 * - `'hang'`: no reply ever comes.
 * `forward(changes?)` sends the request on, with any of its four fields replaced, and gives the reply.
 */
export async function startProxy({ upstream, intercept, tls } = {}) {
  const origin = upstream?.url ?? upstream;
  const secure = origin?.startsWith('https:') ?? false;
  const ca = secure ? (upstream.ca ?? (await sharedAuthority()).cert) : undefined;
  const agent = keptAlive(origin);
  const scheme = (tls ?? secure) ? 'https' : 'http';

  async function relay(seen) {
    let reply;
    async function forward(changes) {
      if (!origin) return { status: 404 };
      const { method, path, headers, body } = { ...seen, ...changes };
      // The Host header stays, so that the upstream's links lead back here.
      const sent = { ...without(headers, 'content-length'), 'x-forwarded-proto': scheme };
      reply = await request(origin, { method, path, headers: sent, body, ca, agent, servername: 'localhost' });
      return reply;
    }
    return (await proxy.intercept?.(seen, forward)) ?? reply ?? forward();
  }

  async function handle(incoming, outgoing) {
    const seen = { method: incoming.method, path: incoming.url, headers: incoming.headers };
    proxy.requests.push(seen);
    try {
      seen.body = await buffer(incoming);
      const reply = await relay(seen);
      seen.status = typeof reply === 'string' ? reply : (reply.status ?? 200);
      if (reply === 'reset') incoming.socket.destroy();
      else if (reply !== 'hang') send(outgoing, seen.method, reply);
    } catch (error) {
      seen.status = 502;
      send(outgoing, seen.method, { status: 502, body: `test proxy: ${error.stack}` });
    }
  }

  const proxy = {
    ...(await serve(handle, { tls: tls ?? secure })),
    intercept,
    /** `{ method, path, headers, body, status }`, in order of arrival. */
    requests: [],
    writes: () => proxy.requests.filter(isWrite),
    clear: () => proxy.requests.splice(0),
  };
  return proxy;
}
