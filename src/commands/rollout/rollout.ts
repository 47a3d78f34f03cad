import { closing } from '../../lib/async.ts';
import { listScalars } from '../../lib/data.ts';
import {
  type AppRow,
  type AppsReport,
  emptyAppsReport,
  isLeftOut,
  UNDER_WAY,
  withReasons,
} from '../../model/apps-report.ts';
import { error, hasErrors, type Problem, problemsOf, UserError, warning } from '../../model/problem.ts';
import { groupBy } from '../../model/records.ts';
import type { Runtime } from '../../model/runtime.ts';
import { listSome } from '../../model/wording.ts';
import { withDefaults } from '../../options/parse.ts';
import type { Options } from '../../options/table.ts';
import { createDeployErrorMask } from '../../report/hide-values.ts';
import { assertSameApp, assertSameAppChart, type Rollout } from '../../rollout/context.ts';
import { awaitEarlierDeploys } from '../../rollout/deploy.ts';
import { type AppResult, runWaves } from '../../rollout/run-waves.ts';
import { parseWaves } from '../../rollout/selection.ts';
import { openClusterTarget } from '../../targets/cluster/index.ts';
import { openEpinioApi } from '../../targets/epinio/api.ts';
import { assertCanMove, type PlannedRollout, prepare } from './prepare.ts';

interface RolloutRequest {
  /** None with `--all`. */
  appCharts: readonly string[];
  options: Partial<Options>;
  runtime: Runtime;
  /** Gets the waves before the first deploy, and may call them off. */
  confirm?(report: AppsReport): Promise<boolean>;
}

function checkRequest(names: readonly string[], { all, to, epinioUrl, dryRun, deployTimeout }: Options): void {
  if (all && names.length > 0) throw new UserError('--all takes every AppChart', 'leave out either it or the names');
  if (!all && names.length === 0) throw new UserError('rollout needs the names of AppCharts, or --all');
  if (to && new Set(names).size !== 1)
    throw new UserError('--to moves the apps of one AppChart', 'name that one alone');
  if (to && names.includes(to)) {
    throw new UserError(`--to names ${to} itself`, 'leave it out to redeploy the apps that are behind');
  }
  if (!epinioUrl && !dryRun) {
    throw new UserError('only Epinio may deploy an app, so rollout needs --epinio-url', '--dry-run works without it');
  }
  if (deployTimeout === 0)
    throw new UserError('--deploy-timeout 0 would wait for no deploy', 'give a time such as 10m');
}

/** Finds a wrong address, or a namespace that the user lacks, before the first wave and not in the middle of one. */
async function checkEpinio(rollout: Rollout): Promise<void> {
  const { epinio, reader, from, to, candidates } = rollout;
  if (from.name !== to.name) assertCanMove(await epinio.version());
  await assertSameAppChart(rollout);
  for (const [first] of groupBy(candidates, ({ app }) => app.namespace).values()) {
    if (!first) continue;
    const [shown, snapshot] = await Promise.all([epinio.showApp(first.app), reader.snapshot(first.app)]);
    if (snapshot.stored) assertSameApp(epinio, first.app, shown, snapshot);
  }
}

function maskFor({ chart, from, to }: PlannedRollout): Rollout['mask'] {
  const mask = createDeployErrorMask(chart, [from.name, to.name]);
  return (said, snapshot) =>
    mask(said, snapshot, listScalars([snapshot.stored?.settings, from.spec.values, to.spec.values]));
}

function rowWithResult(row: AppRow, result: AppResult | undefined): AppRow {
  if (!result) return row;
  const { outcome, wave, reasons, appChart = row.appChart, deployed, isAtTarget } = result;
  // What was said of the deploy beforehand is out of date once it has run.
  const base = outcome === 'skipped' ? row : { ...row, reasons: [], reasonCodes: [] };
  return {
    ...withReasons(base, reasons),
    ...(deployed && { deployed: deployed.version, deployedChart: deployed.chart }),
    appChart,
    state: isAtTarget ? 'current' : row.state,
    wave,
    outcome,
  };
}

function describeWayBack(plans: readonly PlannedRollout[], apps: readonly AppRow[]): string | undefined {
  const move = plans.find(({ from, to }) => from.name !== to.name);
  if (move) {
    const { from, to, isInUse } = move;
    const moved = apps.filter(({ appChart, outcome }) => appChart === to.name && outcome === 'done');
    const only = isInUse ? ` --apps ${moved.map(({ app }) => app).join(',')}` : '';
    return moved.length > 0 ? `chartsync rollout ${to.name} --to ${from.name}${only}` : undefined;
  }
  const isTouched = ({ outcome, reasonCodes }: AppRow) =>
    outcome === 'done' || (outcome === 'failed' && !reasonCodes.includes('deploy-refused'));
  const names = [...new Set(apps.filter(isTouched).map(({ appChart }) => appChart))];
  if (names.length === 0) return undefined;
  return `revert the change to ${names.join(', ')}, apply, and run chartsync rollout ${names.join(' ')} again`;
}

function withResults(
  report: AppsReport,
  plans: readonly PlannedRollout[],
  results: ReadonlyMap<string, AppResult>,
): AppsReport {
  const apps = report.apps.map((row) => rowWithResult(row, results.get(row.app)));
  const failed = apps.filter(({ outcome }) => outcome === 'failed');
  const names = listSome(failed.map(({ app }) => app));
  const fact = failed.every(({ reasonCodes }) => reasonCodes.includes(UNDER_WAY))
    ? `the rollout ended while Epinio may still have been deploying ${names}`
    : `the rollout stopped because ${names} failed`;
  const problems = failed.length > 0 ? [error('rollout-failed', fact)] : [];
  return { ...report, apps, problems: [...report.problems, ...problems], wayBack: describeWayBack(plans, apps) };
}

/** These describe an app, and never keep it from being deployed. */
const REMARKS = ['not-rendered', 'other-values', 'other-content'];

/** A rollout that succeeds must not pass over an app in silence. */
function warningsAbout(row: AppRow): Problem[] {
  const { app, outcome, reasons, reasonCodes } = row;
  if (isLeftOut(row)) {
    const causes = reasons.filter((_, index) => !REMARKS.includes(reasonCodes[index] ?? ''));
    return [warning('left-out', `${app} is left out: ${(causes.length > 0 ? causes : reasons).join('\n')}`)];
  }
  const oldPods = reasons[reasonCodes.indexOf('old-pods')];
  return outcome === 'done' && oldPods ? [warning('old-pods', `${app} was deployed, and ${oldPods}`)] : [];
}

async function run(
  { appCharts, runtime, confirm }: RolloutRequest,
  options: Options,
  report: AppsReport,
): Promise<void> {
  const { log } = runtime;
  checkRequest(appCharts, options);
  const sizes = parseWaves(options.waves);
  await using epinio = options.dryRun ? undefined : closing(await openEpinioApi(runtime, options));
  await using target = closing(await openClusterTarget(runtime, options));
  report.target = target.name;
  async function judge(busy?: ReadonlyMap<string, unknown>) {
    const prepared = await log.phase('Judge', () => prepare(runtime, options, target, appCharts, busy));
    Object.assign(report, prepared.findings);
    return prepared;
  }
  let { reader, plans } = await judge();
  const isBusy = report.apps.some(({ reasonCodes }) => reasonCodes.includes('release-busy'));
  if (!epinio || !reader || (plans.length === 0 && !isBusy)) return;

  const held = await target.lockRollouts();
  await using lock = closing({ ...held, close: held.release });
  // What another run did meanwhile, or left unfinished, outdates the judgement.
  if (lock.waited || lock.sent.size > 0) {
    await awaitEarlierDeploys(runtime, reader, lock, options.lockTimeout);
    ({ plans } = await judge(lock.sent));
  }
  if (plans.length === 0 || hasErrors(report.problems)) return;

  const rollouts = plans.map((plan) => ({ ...plan, runtime, options, reader, epinio, lock, mask: maskFor(plan) }));
  for (const each of rollouts) await checkEpinio(each);
  if (confirm && !(await confirm({ ...report }))) throw new UserError('the rollout was not confirmed');
  const { results, error } = await log.phase('Roll out', () => runWaves(runtime.stopping, rollouts, sizes));
  Object.assign(report, withResults(report, plans, results));
  if (error) throw error;
}

/** Redeploys the apps that are behind. A failure that the user can act on comes back as a problem of the report. */
export async function rollout(request: RolloutRequest): Promise<AppsReport> {
  const options = withDefaults(request.options);
  const report = emptyAppsReport('rollout');
  const failures = await run(request, options, report).then(
    () => [],
    (thrown) => problemsOf(thrown, 'run'),
  );
  return {
    ...report,
    apps: options.dryRun ? report.apps : report.apps.map((row) => ({ ...row, outcome: row.outcome ?? 'skipped' })),
    problems: [...report.problems, ...failures, ...report.apps.flatMap(warningsAbout)],
  };
}
