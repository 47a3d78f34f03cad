// What each entry point sets up for its process: signals, and the standard streams.

import { setMaxListeners } from 'node:events';
import { fstatSync, writeFileSync } from 'node:fs';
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

/** Node's stream for a file takes a short write for a whole one, so a disk that fills up would cut a result silently. */
function writeFully(descriptor: number, chunk: Buffer, done: (failure?: Error) => void): void {
  try {
    writeFileSync(descriptor, chunk);
  } catch (thrown) {
    done(thrown as Error);
    return;
  }
  done();
}

/**
 * Output that cannot be written never cuts an apply short. The run ends with one line about it and the status 1,
 * unless its reader had only seen enough, as `head` does.
 */
export function guardStandardStreams(running: NodeJS.Process): void {
  const { stdout, stderr } = running;
  let failure: NodeJS.ErrnoException | null = null;
  if (fstatSync(stdout.fd).isFile()) stdout._write = (chunk, _encoding, done) => writeFully(stdout.fd, chunk, done);
  stderr.on('error', () => {});
  stdout.on('error', (thrown) => {
    failure ??= thrown;
  });
  running.on('exit', () => {
    if (!failure || failure.code === 'EPIPE') return;
    stderr.write(`error: cannot write to standard output (${failure.message})\n  | send it where there is room\n`);
    running.exitCode = 1;
  });
}
