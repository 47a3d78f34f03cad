import type { Log, Secrets } from '../model/runtime.ts';
import { indentLaterLines } from '../report/failure.ts';
import { printable } from '../report/redact.ts';

/** A short run prints no progress at all. */
const QUIET_MS = 1500;
const REDRAW_MS = 100;

/** Progress is one line that is rewritten, so only a terminal gets it. In a log it would only be noise. */
export function createTerminalLog(stream: NodeJS.WriteStream, secrets: Secrets, verbose: boolean): Log {
  let nextProgress = performance.now() + QUIET_MS;
  let showsProgress = false;
  function clear() {
    if (showsProgress) stream.write('\r\x1b[K');
    showsProgress = false;
  }
  function print(message: string) {
    clear();
    stream.write(`${indentLaterLines(printable(message, secrets))}\n`);
  }
  function showProgress(line: string) {
    if (!stream.isTTY || performance.now() < nextProgress) return;
    nextProgress = performance.now() + REDRAW_MS;
    stream.write(`\r${line}\x1b[K`);
    showsProgress = true;
  }
  return {
    debug: (message) => verbose && print(message),
    info: print,
    warn: (message) => print(`warning: ${message}`),
    progress: (task, done, total) => showProgress(`${task}: ${done} of ${total}`),
    async phase(title, work) {
      const slow = setTimeout(() => showsProgress || showProgress(`${title}…`), QUIET_MS).unref();
      try {
        return await work();
      } finally {
        clearTimeout(slow);
        clear();
      }
    },
  };
}
