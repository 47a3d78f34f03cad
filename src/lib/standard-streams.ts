import { fstatSync, writeFileSync } from 'node:fs';

/** Node's stream for a file takes a short write for a whole one, so a disk that fills up would cut a result silently. */
function writeWhole(descriptor: number, chunk: Buffer, done: (failure?: Error) => void): void {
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
  if (fstatSync(stdout.fd).isFile()) stdout._write = (chunk, _encoding, done) => writeWhole(stdout.fd, chunk, done);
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
