import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import type { Pool } from 'undici';
import { once } from '../../lib/memo.ts';
import type { Runtime } from '../../model/runtime.ts';
import { describeUrl, NetworkError } from './errors.ts';
import { exchange, timedOut } from './exchange.ts';
import { createRouter, type Route } from './route.ts';
import type { Connection, ConnectionOptions } from './types.ts';

/** Loading it takes a tenth of a second, and many runs send no request. */
const loadPool = once(async () => (await import('undici')).default.Pool);

/** One attempt for each request, over connections that are kept alive. */
export function openTransport(runtime: Runtime, options: ConnectionOptions): Connection {
  const routeTo = createRouter(runtime, options);
  const origins = new Map<string, { route: Route; pool: Pool }>();
  const opening = new Set<AbortController>();
  let closed: NetworkError | undefined;
  // Every request under way listens to these.
  setMaxListeners(0, runtime.signal, runtime.stopping);

  async function openSocket(route: Route): Promise<Socket> {
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(timedOut(route.place, options)), options.timeoutMs).unref();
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
      return exchange(pool, route, request, request.signal ?? runtime.signal, options);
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
