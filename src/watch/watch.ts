import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { exitStatus } from '../exit-status.ts';
import type { Plan } from '../model/plan.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { apply } from '../reconcile.ts';
import { tally } from '../report/tally.ts';
import { reporting } from '../run.ts';
import { isInside } from '../scan/repository.ts';
import { type Clone, openClone } from './clone.ts';
import type { JsonLog } from './json-log.ts';
import { gitRemote } from './remote.ts';
import { serveStatus } from './server.ts';
import { createStatus } from './status.ts';

/** With the remote out of reach nothing is applied: the last commit that was seen may be one that another replica has left behind. */
function cycle(clone: Clone, path: string, options: Partial<Options>, runtime: Runtime): Promise<Plan> {
  return reporting('apply', runtime, async (report) => {
    report.commit = await clone.update();
    const request = {
      path: join(clone.folder, path),
      options,
      runtime,
      announce: true,
      beforeWriting: clone.assertCurrent,
    };
    Object.assign(report, await apply(request));
  });
}

function logCycle(log: JsonLog, plan: Plan, seconds: number, repeatsLast: boolean): void {
  const { commit } = plan;
  const failed = exitStatus(plan, false) !== 0;
  for (const { severity, message, ...problem } of plan.problems) {
    log.record(severity === 'error' ? 'error' : repeatsLast ? 'debug' : 'warn', message, {
      event: 'problem',
      ...problem,
      commit,
    });
  }
  for (const note of plan.notes) log.record(repeatsLast ? 'debug' : 'info', note, { event: 'note', commit });
  for (const { name, action, outcome, reasons, detail } of plan.changes) {
    if (action === 'unchanged' || (action === 'kept' && repeatsLast)) continue;
    const level = outcome === 'failed' ? 'error' : outcome === 'skipped' || detail ? 'warn' : 'info';
    log.record(level, [...reasons, detail].filter(Boolean).join('; '), {
      event: 'change',
      chart: name,
      action,
      outcome,
      commit,
    });
  }
  log.record(failed ? 'error' : 'info', tally(plan), {
    event: 'cycle',
    result: failed ? 'failure' : 'success',
    commit,
    seconds,
  });
}

/** Reconciles until the runtime is stopped. No cycle's failure ends it. */
export async function watch(url: string, given: Partial<Options>, runtime: Runtime & { log: JsonLog }): Promise<void> {
  const { log, stopping } = runtime;
  const { ref = 'HEAD', path, interval, listen, requestTimeout } = withDefaults(given);
  if (!isInside(join('/', 'clone'), join('/', 'clone', path)))
    throw new UserError(`--path ${path} leaves the repository`);
  const remote = gitRemote(url, given, runtime);
  const status = createStatus();
  const server = listen ? await serveStatus(listen, status) : undefined;
  const clone = openClone(runtime, remote, ref, requestTimeout);
  log.record('info', `watching ${ref} of ${remote.url}`, { event: 'start', port: server?.port });
  try {
    for (let lastCommit: string | undefined; !stopping.aborted; ) {
      const started = performance.now();
      const plan = await cycle(clone, path, given, runtime);
      const seconds = Math.round(performance.now() - started) / 1000;
      status.record(plan, seconds);
      logCycle(log, plan, seconds, plan.commit === lastCommit);
      lastCommit = plan.commit;
      await sleep(interval, undefined, { signal: stopping }).catch(() => {});
    }
  } finally {
    server?.close();
    clone.remove();
  }
  log.record('info', 'stopped', { event: 'stop' });
}
