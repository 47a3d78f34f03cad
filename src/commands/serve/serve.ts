// A read-only server that hands stored charts out as tarballs, for an Epinio that cannot pull from a registry.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';
import { finished } from 'node:stream/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import pLimit from 'p-limit';
import manifest from '../../../package.json' with { type: 'json' };
import { SERVER_HEADER } from '../../clients/chart-server.ts';
import { listenOn } from '../../lib/listen.ts';
import { MIB } from '../../model/bytes.ts';
import { messageOf, problemsOf, UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import type { JsonLog } from '../../report/json-log.ts';
import { type FindContext, openRefreshingRegistry, type RefreshingRegistry } from './registry.ts';
import { createRoutes, type RouteHandler, type ServerReply, text } from './routes.ts';

type ServerRuntime = Runtime & { log: JsonLog };

const DEFAULT_ADDRESS = '127.0.0.1:8080';
/** Each of these requests holds one archive in memory, from its download until the client has it. */
const AT_ONCE = 4;
const MAX_WAITING = 256;
const MAX_CONNECTIONS = 1024;
/** For a client to send its request, and again to take the answer. */
const CLIENT_TIMEOUT_MS = 30_000;

const COLLECT_AFTER_BYTES = 2 * MIB;

/**
 * Left alone, V8 spends 30 MB on optimising code that only waits for the network, and lets 64 MB of sent archives pile up.
 * Gives the function that is told how many bytes have become garbage.
 */
function limitMemoryUse(): (bytes: number) => void {
  setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering --no-turbofan --no-maglev');
  setFlagsFromString('--semi-space-growth-factor=1 --expose-gc');
  const collectGarbage: () => void = runInNewContext('gc');
  let garbage = 0;
  return (bytes) => {
    garbage += bytes;
    if (garbage < COLLECT_AFTER_BYTES) return;
    garbage = 0;
    collectGarbage();
  };
}

/** Resolves when the client has the answer, or is gone. */
async function send(response: ServerResponse, { status, type, body }: ServerReply): Promise<void> {
  response.writeHead(status, {
    [SERVER_HEADER]: manifest.version,
    'content-type': type,
    'content-length': Buffer.byteLength(body),
    'x-content-type-options': 'nosniff',
    ...(status === 405 && { allow: 'GET, HEAD' }),
  });
  await finished(response.end(body), { signal: AbortSignal.timeout(CLIENT_TIMEOUT_MS) }).catch(() =>
    response.destroy(),
  );
}

function createHandler({ log, secrets }: ServerRuntime, registry: RefreshingRegistry) {
  const findRoute = createRoutes();
  const inTurn = pLimit(AT_ONCE);
  const discard = limitMemoryUse();

  async function follow(route: RouteHandler, path: string): Promise<ServerReply> {
    try {
      return await registry.use(route);
    } catch (thrown) {
      log.record('error', messageOf(thrown), { event: 'failure', path });
      return thrown instanceof UserError
        ? text(502, secrets.redact(thrown.message))
        : text(500, 'the server failed; its log says why');
    }
  }

  return async ({ method, url = '', socket }: IncomingMessage, response: ServerResponse): Promise<void> => {
    const [written = '', query] = url.split('?');
    const path = percentDecode(written);
    const answer = (reply: ServerReply) => {
      log.record('debug', `${method} ${path}`, { event: 'request', status: reply.status });
      return send(response, reply).then(() => discard(reply.body.length));
    };
    if (method !== 'GET' && method !== 'HEAD') return answer(text(405, 'this server answers only GET and HEAD'));
    if (path === '/healthz') return answer(text(200, 'ok'));
    // A server whose registry is down stays ready, so that its answers can say what is wrong.
    if (path === '/readyz') {
      const { status, body } = await follow(async () => text(200, 'ok'), path);
      return answer(text(status === 200 ? 200 : 503, String(body).trim()));
    }
    const route = findRoute(path, new URLSearchParams(query));
    if (typeof route !== 'function') return answer(route);
    if (inTurn.pendingCount >= MAX_WAITING) return answer(text(503, 'too many requests are waiting; try again'));
    await inTurn(async () => socket.destroyed || answer(await follow(route, path)));
  };
}

/** Lets the requests that are under way finish, until the runtime's grace time ends. */
async function stop(server: Server, { signal }: Runtime): Promise<void> {
  const closed = once(server.close(), 'close');
  const closing = setInterval(() => server[signal.aborted ? 'closeAllConnections' : 'closeIdleConnections'](), 50);
  await closed.finally(() => clearInterval(closing));
}

/** Serves until the runtime is stopped, and gives the exit status. */
export async function serve(options: Options, runtime: ServerRuntime, findContext: FindContext): Promise<0 | 1> {
  const { log, stopping } = runtime;
  let registry: RefreshingRegistry | undefined;
  try {
    registry = await openRefreshingRegistry(runtime, options, findContext);
    const limits = { headersTimeout: CLIENT_TIMEOUT_MS, requestTimeout: CLIENT_TIMEOUT_MS };
    const server = createServer(limits, createHandler(runtime, registry));
    server.maxConnections = MAX_CONNECTIONS;
    const port = await listenOn(server, options.listen ?? DEFAULT_ADDRESS);
    log.record('info', 'Serving stored charts', { event: 'start', port });
    if (!stopping.aborted) await once(stopping, 'abort');
    await stop(server, runtime);
    log.record('info', 'Stopped', { event: 'stop' });
    return 0;
  } catch (thrown) {
    for (const { rule, message } of problemsOf(thrown, 'run')) log.record('error', message, { event: 'problem', rule });
    return 1;
  } finally {
    await registry?.close();
  }
}
