import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { problemsOf, UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { withDefaults } from '../../options/parse.ts';
import type { Options } from '../../options/table.ts';
import type { JsonLog } from '../../report/json-log.ts';
import { type Clone, gitRemote, openClone } from './clone.ts';
import { type Cycle, logCycle, runCycle } from './cycle.ts';
import { createAppCounter, createStatus, hasPlan, type RunnerStatus, serveStatus } from './status.ts';

type WatchRuntime = Runtime & { log: JsonLog };

async function loop(clone: Clone, status: RunnerStatus, given: Partial<Options>, runtime: WatchRuntime): Promise<void> {
  const { log, stopping } = runtime;
  const { path, interval, listen } = withDefaults(given);
  const countApps = createAppCounter();
  let last: Cycle | undefined;
  while (!stopping.aborted) {
    const cycle = await runCycle(clone, path, given, runtime);
    // A stop that cut the reading short is no failure.
    if (stopping.aborted && !hasPlan(cycle.plan)) return;
    status.record(cycle);
    logCycle(log, cycle, last);
    if (listen && cycle.result !== 'superseded' && hasPlan(cycle.plan)) {
      status.recordApps(await countApps({ path: clone.locate(path), options: given, runtime }, cycle.plan));
    }
    // Only once in a row, so that a remote that answers in turns with two commits is not hammered.
    const skipsPause = cycle.result === 'superseded' && last?.result !== 'superseded';
    last = cycle;
    if (!skipsPause) await sleep(interval, undefined, { signal: stopping }).catch(() => {});
  }
}

async function serveAndLoop(url: string, given: Partial<Options>, runtime: WatchRuntime): Promise<void> {
  const { ref = 'HEAD', path, interval, listen, requestTimeout } = withDefaults(given);
  const remote = gitRemote(url, given, runtime);
  if (/^\.\.([/\\]|$)/.test(join('.', path))) {
    throw new UserError(`--path ${path} leaves the repository`, 'give a folder inside it');
  }
  if (interval === 0) {
    throw new UserError('--interval 0 would never pause', 'give a time such as 60s, or run apply for a single pass');
  }
  const status = createStatus();
  const server = listen ? await serveStatus(listen, status) : undefined;
  let clone: Clone | undefined;
  try {
    clone = openClone(runtime, remote, ref, requestTimeout);
    runtime.log.record('info', `Watching ${ref} of ${remote.url}`, { event: 'start', port: server?.port });
    await loop(clone, status, given, runtime);
  } finally {
    server?.close();
    clone?.remove();
  }
}

/** Reconciles until the runtime is stopped, and gives the exit status. No cycle's failure ends it. */
export async function watch(url: string, given: Partial<Options>, runtime: WatchRuntime): Promise<0 | 1> {
  try {
    await serveAndLoop(url, given, runtime);
  } catch (thrown) {
    for (const { rule, message } of problemsOf(thrown, 'run')) {
      runtime.log.record('error', message, { event: 'problem', rule });
    }
    return 1;
  }
  runtime.log.record('info', 'Stopped', { event: 'stop' });
  return 0;
}
