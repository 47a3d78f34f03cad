import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import Pool from 'undici/lib/dispatcher/pool.js';
import type { Runtime } from '../../model/runtime.ts';
import { describeUrl, NetworkError } from './errors.ts';
import { exchange, timedOut } from './exchange.ts';
import { createRouter, type Route } from './route.ts';
import type { Connection, ConnectionOptions } from './types.ts';

// V8 would compile undici's WebAssembly parser a second time, to optimise it. That takes over 100 ms of CPU, which no
// run wins back. This stands below the imports, since a changed flag voids the code cache of Node's own modules.
setFlagsFromString('--no-wasm-dynamic-tiering --no-wasm-tier-up');

/** One attempt for each request, over connections that are kept alive. */
export function openTransport(runtime: Runtime, options: ConnectionOptions): Connection {
  const routeTo = createRouter(runtime, options);
  const origins = new Map<string, { route: Route; pool: Pool }>();
  const opening = new Set<AbortController>();
  // Every request under way listens to these.
  setMaxListeners(0, runtime.signal, runtime.stopping);

  async function openSocket(route: Route): Promise<Socket> {
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(timedOut(route.place, options.timeoutMs)), options.timeoutMs).unref();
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

  function openOrigin(url: URL) {
    if (!/^https?:$/.test(url.protocol)) {
      throw new NetworkError(`cannot fetch ${describeUrl(url)}: only http and https URLs work`, 'rejected');
    }
    const route = routeTo(url);
    const pool = new Pool(url.origin, {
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
      const { pool, route } = origins.get(request.url.origin) ?? openOrigin(request.url);
      return exchange(pool, route, request, request.signal ?? runtime.signal, options.timeoutMs);
    },
    async close() {
      const closed = new NetworkError('the connection was closed', 'stopped');
      const pools = [...origins.values()].map(({ pool }) => pool.destroy(closed));
      origins.clear();
      for (const attempt of opening) attempt.abort(closed);
      await Promise.all(pools);
    },
  };
}
