// The counts of apps that the metrics show. They take a render of every app, which a cycle does without.
import { closing } from '../../lib/async.ts';
import type { Plan } from '../../model/plan.ts';
import { messageOf } from '../../model/problem.ts';
import { openClusterTarget } from '../../targets/cluster/index.ts';
import { openRun, type Request } from '../shared/run.ts';
import { readStatus } from '../status/status.ts';

export interface AppCounts {
  behind: number;
  breaking: number;
  unhealthy: number;
  healthUnknown: number;
}

/** After a count, this many times its duration pass before the next, unless a cycle writes. */
const REST_FACTOR = 10;

async function countApps(request: Request, { changes }: Plan): Promise<AppCounts> {
  const names = changes.filter(({ usedBy }) => usedBy.length > 0).map(({ name }) => name);
  // Also with no names: a plan shows no users where the apps could not be listed, and that is no count of 0.
  await using run = openRun(request);
  await using target = closing(await openClusterTarget(run.runtime, run.options));
  const { apps } = await readStatus(run.runtime, run.options, target, names);
  return {
    behind: apps.filter(({ state }) => state === 'behind').length,
    breaking: apps.filter(({ nextDeploy }) => nextDeploy === 'breaks').length,
    unhealthy: apps.filter(({ health }) => health === 'unhealthy').length,
    healthUnknown: apps.filter(({ health }) => health === 'unknown').length,
  };
}

/** Gives the way to the counts for a cycle's AppCharts, or to undefined where they are not known. It never throws. */
export function appCounter(): (request: Request, plan: Plan) => Promise<AppCounts | undefined> {
  let last: AppCounts | undefined;
  let due = 0;
  return async (request, plan) => {
    const began = performance.now();
    if (plan.target?.kind !== 'cluster') return undefined;
    if (began < due && !plan.changes.some(({ outcome }) => outcome === 'done')) return last;
    last = await countApps(request, plan).catch((thrown) => {
      const { log, stopping } = request.runtime;
      if (!stopping.aborted) log.warn(`the apps were not counted: ${messageOf(thrown)}`);
      return undefined;
    });
    due = performance.now() + REST_FACTOR * (performance.now() - began);
    return last;
  };
}
