import { closing } from '../../lib/closing.ts';
import { type AppsReport, emptyAppsReport } from '../../model/apps-report.ts';
import { hasErrors, problemsOf, UserError } from '../../model/problem.ts';
import { groupBy } from '../../model/records.ts';
import type { Runtime } from '../../model/runtime.ts';
import { withDefaults } from '../../options/parse.ts';
import type { Options } from '../../options/table.ts';
import type { Candidate, Rollout } from '../../rollout/context.ts';
import { assertCanMove, assertSameApp, assertSameAppChart } from '../../rollout/guards.ts';
import { awaitEarlierDeploys } from '../../rollout/in-flight.ts';
import { runWaves } from '../../rollout/run-waves.ts';
import { parseWaves } from '../../rollout/waves.ts';
import { openClusterTarget } from '../../targets/cluster/index.ts';
import { openEpinioApi } from '../../targets/epinio/api.ts';
import { prepare } from './prepare.ts';
import { quoterOf } from './quote.ts';
import { skipRest, withResults } from './result.ts';

export interface RolloutRequest {
  appChart: string;
  options: Partial<Options>;
  runtime: Runtime;
  /** Gets the waves before the first deploy, and may call them off. */
  confirm?(report: AppsReport): Promise<boolean>;
}

function checkOptions({ epinioUrl, dryRun, deployTimeout }: Options): void {
  if (!epinioUrl && !dryRun) {
    throw new UserError('only Epinio may deploy an app, so rollout needs --epinio-url; --dry-run works without it');
  }
  if (deployTimeout === 0) throw new UserError('--deploy-timeout 0 would wait for no deploy; give a time such as 10m');
}

/** Finds a wrong address, or a namespace that the user lacks, before the first wave and not in the middle of one. */
async function checkEpinio({ epinio, lookout, from, to }: Rollout, candidates: readonly Candidate[]): Promise<void> {
  if (from.name !== to.name) assertCanMove(await epinio.version());
  await assertSameAppChart(epinio, lookout, to.name);
  for (const [first] of groupBy(candidates, ({ app }) => app.namespace).values()) {
    if (!first) continue;
    const [shown, [sight]] = await Promise.all([epinio.showApp(first.app), lookout.sights([first.app])]);
    if (sight?.stored) assertSameApp(epinio, first.app, shown, sight);
  }
}

/** Redeploys the apps that are behind. A failure that the user can act on comes back as a problem of the report. */
export async function rollout({ appChart, runtime, confirm, ...request }: RolloutRequest): Promise<AppsReport> {
  const options = withDefaults(request.options);
  const { log } = runtime;
  let report = emptyAppsReport('rollout');
  try {
    checkOptions(options);
    const sizes = parseWaves(options.waves);
    await using epinio = options.dryRun ? undefined : closing(await openEpinioApi(runtime, options));
    await using target = closing(await openClusterTarget(runtime, options));
    report = { ...report, target: target.name };
    const judge = (busy?: ReadonlyMap<string, unknown>) =>
      log.phase('Judge', () => prepare(runtime, options, target, appChart, busy));
    let prepared = await judge();
    report = { ...report, ...prepared.findings };
    if (!epinio) return report;
    const isBusy = report.apps.some(({ reasonCodes }) => reasonCodes.includes('release-busy'));
    if (!prepared.work || (prepared.candidates.length === 0 && !isBusy)) return skipRest(report);

    const held = await target.lockRollouts();
    await using lock = closing({ ...held, close: held.release });
    // What another run did meanwhile, or left unfinished, outdates the judgement.
    if (lock.waited || lock.sent.size > 0) {
      await awaitEarlierDeploys(runtime, prepared.work.lookout, lock, options.lockTimeout);
      prepared = await judge(lock.sent);
      report = { ...report, ...prepared.findings };
    }
    const { work, candidates } = prepared;
    if (!work || candidates.length === 0 || hasErrors(report.problems)) return skipRest(report);

    const { from, to, chart, goal, lookout, isInUse } = work;
    const quote = quoterOf(chart, [from, to]);
    const context: Rollout = { runtime, options, lookout, epinio, lock, from, to, goal, quote };
    await checkEpinio(context, candidates);
    if (confirm && !(await confirm(report))) throw new UserError('the rollout was not confirmed');
    const { results, error } = await log.phase('Roll out', () => runWaves(context, candidates, sizes));
    report = withResults(report, { from: from.name, to: to.name, isInUse }, results);
    if (error) throw error;
  } catch (thrown) {
    report = { ...report, problems: [...report.problems, ...problemsOf(thrown, 'run')] };
  }
  return options.dryRun ? report : skipRest(report);
}
