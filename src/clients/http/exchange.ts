import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { describeUrl, NetworkError } from './errors.ts';
import { explainExchangeFailure } from './explain.ts';
import type { Route } from './route.ts';
import type { HttpRequest, HttpResponse } from './types.ts';

const MIB = 1024 * 1024;
const DEFAULT_MAX_BYTES = 64 * MIB;
/** Moving this much restarts the clock. A server that trickles less is as good as hung. */
const PROGRESS_BYTES = 64 * 1024;

export function timedOut(place: string, timeoutMs: number): NetworkError {
  const message = `${place} timed out after ${timeoutMs / 1000} s; check the server, or raise --request-timeout`;
  return new NetworkError(message, 'timeout');
}

function tooLarge(url: URL, maxBytes: number): NetworkError {
  const limit = maxBytes % MIB === 0 ? `${maxBytes / MIB} MiB` : `${maxBytes} bytes`;
  const message = `the response of ${describeUrl(url)} is larger than the limit of ${limit}; check that it is the right address`;
  return new NetworkError(message, 'rejected');
}

function* slices(body: Buffer, onProgress: () => void): Generator<Buffer> {
  for (let start = 0; start < body.length; start += PROGRESS_BYTES) {
    yield body.subarray(start, start + PROGRESS_BYTES);
    onProgress();
  }
}

function dispatchOptions(request: HttpRequest, route: Route, onProgress: () => void): Dispatcher.DispatchOptions {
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
    // undici takes any iterable, though its types name streams only.
    body: body && body.length > PROGRESS_BYTES ? (slices(body, onProgress) as unknown as Readable) : body,
    // Otherwise undici closes the connection after a HEAD.
    reset: false,
  };
}

function joinRepeated(headers: IncomingHttpHeaders): HttpResponse['headers'] {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat().join(', ')]));
}

/** Sends one request and gathers its response, within the limits of time and size. */
export function exchange(
  pool: Dispatcher,
  route: Route,
  request: HttpRequest,
  signal: AbortSignal,
  timeoutMs: number,
): Promise<HttpResponse> {
  const { url, method, maxBytes = DEFAULT_MAX_BYTES } = request;
  return new Promise((resolve, reject) => {
    let controller: Dispatcher.DispatchController | undefined;
    let failure: NetworkError | undefined;
    let head: Pick<HttpResponse, 'status' | 'headers'> = { status: 0, headers: {} };
    // A body of known length is written in place, which halves the memory that it takes.
    let whole: Buffer | undefined;
    const chunks: Buffer[] = [];
    let received = 0;

    const timer = setTimeout(() => fail(timedOut(route.place, timeoutMs)), timeoutMs);
    const stop = () => fail(new NetworkError(`the request to ${route.place} was interrupted`, 'stopped'));
    function settle() {
      clearTimeout(timer);
      signal.removeEventListener('abort', stop);
    }
    function fail(reason: NetworkError) {
      if (failure) return;
      failure = reason;
      settle();
      reject(reason);
      controller?.abort(reason);
    }

    if (signal.aborted) return stop();
    signal.addEventListener('abort', stop);
    pool.dispatch(
      dispatchOptions(request, route, () => timer.refresh()),
      {
        onRequestStart(started) {
          controller = started;
          if (failure) started.abort(failure);
        },
        onResponseStart(_, status, headers) {
          head = { status, headers: joinRepeated(headers) };
          const length = method === 'HEAD' ? 0 : Number(head.headers['content-length'] ?? 0);
          if (length > maxBytes) fail(tooLarge(url, maxBytes));
          else if (length > PROGRESS_BYTES) whole = Buffer.allocUnsafe(length);
        },
        onResponseData(_, chunk) {
          if (received + chunk.length > maxBytes) return fail(tooLarge(url, maxBytes));
          if (whole) chunk.copy(whole, received);
          else chunks.push(chunk);
          if ((received % PROGRESS_BYTES) + chunk.length >= PROGRESS_BYTES) timer.refresh();
          received += chunk.length;
        },
        onResponseEnd() {
          settle();
          const response = { ...head, url, body: whole?.subarray(0, received) ?? Buffer.concat(chunks) };
          // undici frees the connection a turn later. A request that came sooner would open another.
          setImmediate(() => setImmediate(resolve, response));
        },
        onResponseError: (_, thrown) => fail(explainExchangeFailure(thrown, route.place)),
      },
    );
  });
}
