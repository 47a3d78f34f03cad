import type { Log, Secrets } from '../model/runtime.ts';
import { printable } from '../report/redact.ts';

/** A short run prints no progress at all. */
const QUIET_MS = 1500;

/** Progress rewrites one line on a terminal, and adds a line now and then elsewhere. */
export function createTerminalLog(stream: NodeJS.WriteStream, secrets: Secrets, verbose: boolean): Log {
  let nextProgress = performance.now() + QUIET_MS;
  let showsProgress = false;
  let hasProgressed = false;
  function clear() {
    if (showsProgress) stream.write('\r\x1b[K');
    showsProgress = false;
  }
  function print(message: string) {
    clear();
    stream.write(`${printable(message, secrets)}\n`);
  }
  return {
    debug: (message) => verbose && print(message),
    info: print,
    warn: (message) => print(`warning: ${message}`),
    progress(task, done, total) {
      if (performance.now() < nextProgress) return;
      nextProgress = performance.now() + (stream.isTTY ? 100 : 5000);
      hasProgressed = true;
      const line = `${task}: ${done} of ${total}`;
      if (!stream.isTTY) return print(line);
      stream.write(`\r${line}\x1b[K`);
      showsProgress = true;
    },
    async phase(title, work) {
      hasProgressed = false;
      const slow = setTimeout(() => hasProgressed || print(`${title}…`), 2 * QUIET_MS).unref();
      try {
        return await work();
      } finally {
        clearTimeout(slow);
        clear();
      }
    },
  };
}
