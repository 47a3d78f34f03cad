import { setMaxListeners } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Dispatcher, Pool } from 'undici';
import { once } from '../../lib/memo.ts';
import { MIB } from '../../model/bytes.ts';
import { withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { describeUrl, explainExchangeFailure, NetworkError } from './errors.ts';
import type { Connection, ConnectionOptions, HttpRequest, HttpResponse } from './request.ts';
import { createRouter, type NetworkRoute } from './route.ts';

const DEFAULT_MAX_BYTES = 64 * MIB;
/** The time limit restarts whenever this much has been transferred. A server that sends less counts as hung. */
const PROGRESS_BYTES = 64 * 1024;

function timedOut(place: string, timeoutMs: number): NetworkError {
  const message = withWayOut(
    `${place} timed out after ${timeoutMs / 1000} s`,
    'check the server, or raise --request-timeout',
  );
  return new NetworkError(message, 'timeout');
}

function tooLarge(url: URL, maxBytes: number): NetworkError {
  const limit = maxBytes % MIB === 0 ? `${maxBytes / MIB} MiB` : `${maxBytes} bytes`;
  const message = withWayOut(
    `the response of ${describeUrl(url)} is larger than the limit of ${limit}`,
    'check that it is the right address',
  );
  return new NetworkError(message, 'rejected');
}

function* slices(body: Buffer, onProgress: () => void): Generator<Buffer> {
  for (let start = 0; start < body.length; start += PROGRESS_BYTES) {
    yield body.subarray(start, start + PROGRESS_BYTES);
    onProgress();
  }
}

function requestOptions(request: HttpRequest, route: NetworkRoute, onProgress: () => void): Dispatcher.RequestOptions {
  const { method, url } = request;
  const body = typeof request.body === 'string' ? Buffer.from(request.body) : request.body;
  return {
    method,
    path: `${route.forwarder ? url.origin : ''}${url.pathname}${url.search}`,
    headers: {
      'user-agent': 'chartsync',
      ...request.headers,
      ...route.forwarder?.headers,
      ...(body && { 'content-length': String(body.length) }),
    },
    body: body && body.length > PROGRESS_BYTES ? Readable.from(slices(body, onProgress), { highWaterMark: 1 }) : body,
    // Otherwise undici closes the connection after a HEAD.
    reset: false,
  };
}

function joinRepeated(headers: IncomingHttpHeaders): HttpResponse['headers'] {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat().join(', ')]));
}

async function readResponse(
  { url, method, maxBytes = DEFAULT_MAX_BYTES }: HttpRequest,
  { statusCode, headers, body }: Dispatcher.ResponseData,
  onProgress: () => void,
): Promise<HttpResponse> {
  const announced = method === 'HEAD' ? 0 : Number(headers['content-length'] ?? 0);
  if (announced > maxBytes) throw tooLarge(url, maxBytes);
  const chunks: Buffer[] = [];
  let received = 0;
  for await (const chunk of body) {
    if ((received % PROGRESS_BYTES) + chunk.length >= PROGRESS_BYTES) onProgress();
    received += chunk.length;
    if (received > maxBytes) throw tooLarge(url, maxBytes);
    chunks.push(chunk);
  }
  return { status: statusCode, headers: joinRepeated(headers), url, body: Buffer.concat(chunks) };
}

/**
 * Sends one request and gathers its response, within the limits of time and size. undici's own time limits would let a
 * server trickle for ever, and it heeds an abort only once it has a connection.
 */
async function exchange(
  pool: Dispatcher,
  route: NetworkRoute,
  request: HttpRequest,
  signal: AbortSignal,
  timeoutMs: number,
): Promise<HttpResponse> {
  const attempt = new AbortController();
  const aborted = new Promise<never>((_, reject) => {
    attempt.signal.onabort = () => reject(attempt.signal.reason);
  });
  const timer = setTimeout(() => attempt.abort(timedOut(route.place, timeoutMs)), timeoutMs);
  const onProgress = () => timer.refresh();
  const stop = () => attempt.abort(new NetworkError(`the request to ${route.place} was interrupted`, 'stopped'));
  if (signal.aborted) stop();
  signal.addEventListener('abort', stop);
  try {
    const options = { ...requestOptions(request, route, onProgress), signal: attempt.signal };
    const reply = signal.aborted ? aborted : Promise.race([pool.request(options), aborted]);
    const response = await readResponse(request, await reply, onProgress);
    // undici frees the connection a turn later. A request that came sooner would open another.
    await nextTurn();
    await nextTurn();
    return response;
  } catch (thrown) {
    attempt.abort(thrown);
    throw explainExchangeFailure(thrown, route.place);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', stop);
  }
}

/** Loading it takes a tenth of a second, and many runs send no request. */
const loadPool = once(async () => (await import('undici')).default.Pool);

/** One attempt for each request, over connections that are kept alive. */
export function openTransport(runtime: Runtime, options: ConnectionOptions): Connection {
  const { timeoutMs } = options;
  const routeTo = createRouter(runtime, options);
  const origins = new Map<string, { route: NetworkRoute; pool: Pool }>();
  const opening = new Set<AbortController>();
  let closed: NetworkError | undefined;
  // Every request under way listens to these.
  setMaxListeners(0, runtime.signal, runtime.stopping);

  async function openSocket(route: NetworkRoute): Promise<Socket> {
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(timedOut(route.place, timeoutMs)), timeoutMs).unref();
    opening.add(attempt);
    try {
      // undici needs no more of a socket than a duplex stream has.
      return (await route.open(attempt.signal)) as Socket;
    } catch (thrown) {
      attempt.abort();
      throw thrown;
    } finally {
      clearTimeout(timer);
      opening.delete(attempt);
    }
  }

  function openOrigin(url: URL, UndiciPool: typeof Pool) {
    if (!/^https?:$/.test(url.protocol)) {
      throw new NetworkError(`cannot fetch ${describeUrl(url)}: only http and https URLs work`, 'rejected');
    }
    const route = routeTo(url);
    const pool = new UndiciPool(url.origin, {
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (_, done) =>
        openSocket(route).then(
          (socket) => done(null, socket),
          (thrown) => done(thrown, null),
        ),
    });
    origins.set(url.origin, { route, pool });
    return { route, pool };
  }

  return {
    async send(request) {
      const UndiciPool = await loadPool();
      if (closed) throw closed;
      const { pool, route } = origins.get(request.url.origin) ?? openOrigin(request.url, UndiciPool);
      return exchange(pool, route, request, request.signal ?? runtime.signal, timeoutMs);
    },
    async close() {
      const reason = new NetworkError('the connection was closed', 'stopped');
      closed = reason;
      const pools = [...origins.values()].map(({ pool }) => pool.destroy(reason));
      origins.clear();
      for (const attempt of opening) attempt.abort(reason);
      await Promise.all(pools);
    },
  };
}
