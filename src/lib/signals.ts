import { setMaxListeners } from 'node:events';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';

/** GitHub follows SIGINT with SIGTERM after 7.5 s, and kills 2.5 s later. The rest is for the lock and the report. */
const GRACE_MS = 4000;

/** Turns SIGINT and SIGTERM into the runtime's two signals. A second one ends the grace time. */
export function listenForSignals(): Pick<Runtime, 'stopping' | 'signal'> {
  const stopping = new AbortController();
  const abort = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      const reason = new UserError(`stopped by ${name}`);
      if (stopping.signal.aborted) abort.abort(reason);
      stopping.abort(reason);
      setTimeout(() => abort.abort(reason), GRACE_MS).unref();
    });
  }
  setMaxListeners(0, stopping.signal, abort.signal);
  return { stopping: stopping.signal, signal: abort.signal };
}
