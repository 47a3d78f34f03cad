import type { Runtime } from '../../model/runtime.ts';
import { withBreaker } from './breaker.ts';
import { withLog } from './log.ts';
import { withRedirects } from './redirect.ts';
import { withRetry } from './retry.ts';
import { openTransport } from './transport.ts';
import type { Connection, ConnectionOptions } from './types.ts';

/** Does no I/O until the first request. */
export function openConnection(runtime: Runtime, options: ConnectionOptions): Connection {
  const transport = openTransport(runtime, options);
  const patience = { stopping: runtime.stopping, sleep: options.sleep };
  const send = withRedirects(withBreaker(withRetry(withLog(transport.send, runtime.log), patience)));
  return { send, close: transport.close };
}
