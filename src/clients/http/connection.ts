// A connection is the transport inside wrappers, each with one concern: redirects, a failing host, retries and the log.

import { messageOf, withWayOut } from '../../model/problem.ts';
import type { Log, Runtime } from '../../model/runtime.ts';
import { describeResponse, describeUrl, NetworkError } from './errors.ts';
import type { Connection, ConnectionOptions, HttpRequest, HttpResponse, Send } from './request.ts';
import { isTransient, withRetry } from './retry.ts';
import { openTransport } from './transport.ts';

/** One line for each attempt. Headers and bodies are never logged. */
export function withLog(send: Send, log: Log): Send {
  return async (request) => {
    const started = performance.now();
    const report = (result: string | number) =>
      log.debug(
        `${request.method} ${request.logAs ?? describeUrl(request.url)} -> ${result} (${Math.round(performance.now() - started)} ms)`,
      );
    try {
      const response = await send(request);
      report(response.status);
      return response;
    } catch (thrown) {
      report(messageOf(thrown));
      throw thrown;
    }
  };
}

const MAX_REDIRECTS = 10;
/** Any other header may be a credential. */
const PORTABLE_HEADERS = ['accept', 'accept-encoding', 'content-type', 'user-agent'];

function redirected(request: HttpRequest, { status, headers }: HttpResponse): HttpRequest | undefined {
  const reads = request.method === 'GET' || request.method === 'HEAD';
  // 301 to 303 turn a write into a GET, and its success would be mistaken for that of the write.
  const follows = status === 307 || status === 308 || (reads && [301, 302, 303].includes(status));
  const url = follows && headers.location ? URL.parse(headers.location, request.url.href) : null;
  if (!url) return undefined;
  if (url.origin === request.url.origin) return { ...request, url };
  if (request.url.protocol === 'https:' && url.protocol !== 'https:') {
    const message = withWayOut(
      `${request.url.host} redirects to ${describeUrl(url)}, which has no TLS`,
      'have it redirect to https',
    );
    throw new NetworkError(message, 'rejected');
  }
  // The body of a write may be secret, so it never goes to another host.
  if (!reads) return undefined;
  const portable = Object.entries(request.headers ?? {}).filter(([name]) => PORTABLE_HEADERS.includes(name));
  return { ...request, url, headers: Object.fromEntries(portable) };
}

/** A redirect that is not followed is returned as the response. */
function withRedirects(send: Send): Send {
  return async (first) => {
    let request = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await send(request);
      const next = redirected(request, response);
      if (!next) return response;
      request = next;
    }
    const message = withWayOut(
      `${describeUrl(first.url)} redirects more than ${MAX_REDIRECTS} times`,
      'check the address',
    );
    throw new NetworkError(message, 'rejected');
  };
}

const FAILURES_IN_A_ROW = 3;
const PAUSE_MS = 10_000;

/** Fails at once for a host that keeps failing, so that it does not cost each of a thousand charts the time limit. */
function withCircuitBreaker(send: Send): Send {
  const failing = new Map<string, { count: number; at: number; last: NetworkError }>();

  return async (request) => {
    const { origin, host } = request.url;
    const record = (last: NetworkError) =>
      failing.set(origin, { count: (failing.get(origin)?.count ?? 0) + 1, at: Date.now(), last });
    const known = failing.get(origin);
    // Clean-up, which brings its own signal, is always tried.
    if (known && known.count >= FAILURES_IN_A_ROW && Date.now() - known.at < PAUSE_MS && !request.signal) {
      throw new NetworkError(known.last.message, 'rejected');
    }
    try {
      const response = await send(request);
      if (response.status !== 429) failing.delete(origin);
      else
        record(
          new NetworkError(withWayOut(`${host} keeps answering ${describeResponse(response)}`, 'try again later')),
        );
      return response;
    } catch (thrown) {
      if (thrown instanceof NetworkError && isTransient(thrown)) record(thrown);
      throw thrown;
    }
  };
}

/** Does no I/O until the first request. */
export function openConnection(runtime: Runtime, options: ConnectionOptions): Connection {
  const transport = openTransport(runtime, options);
  const retryOptions = { stopping: runtime.stopping, sleep: options.sleep };
  const send = withRedirects(withCircuitBreaker(withRetry(withLog(transport.send, runtime.log), retryOptions)));
  return { send, close: transport.close };
}
