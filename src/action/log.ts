import * as core from '@actions/core';
import type { Log, Secrets } from '../model/runtime.ts';
import { printable } from '../report/redact.ts';

/** Each phase is a group of the job's log. */
export function actionLog(secrets: Secrets, verbose: boolean): Log {
  const safe = (text: string) => printable(text, secrets);
  let depth = 0;
  return {
    debug(message) {
      if (verbose) core.info(safe(message));
      else if (core.isDebug()) core.debug(safe(message));
    },
    info: (message) => core.info(safe(message)),
    warn: (message) => core.warning(safe(message)),
    progress(task, done, total) {
      const tenthOf = (amount: number) => Math.floor((amount * 10) / total);
      if (tenthOf(done) > tenthOf(done - 1)) core.info(safe(`${task} ${done}/${total}`));
    },
    async phase(title, work) {
      // Groups do not nest.
      if (depth++ === 0) core.startGroup(safe(title));
      else core.info(safe(title));
      try {
        return await work();
      } finally {
        if (--depth === 0) core.endGroup();
      }
    },
  };
}
