import pLimit from 'p-limit';
import { type App, appId } from '../model/appchart.ts';
import type { ChartVersion } from '../model/evidence.ts';
import { UserError } from '../model/problem.ts';
import { type Reason, reason } from '../model/reason.ts';
import { count, some } from '../model/wording.ts';
import type { AppReply } from '../targets/epinio/replies.ts';
import type { AppResult, Candidate, Rollout } from './context.ts';
import { deploy } from './deploy.ts';
import { assertSameApp, assertUnchanged } from './guards.ts';
import type { Sight } from './look.ts';
import { moveBack } from './move-back.ts';
import { obstacleOf, STAGING, VALUES_KEPT } from './obstacles.ts';
import { lookAgain, soak, type Watched } from './soak.ts';
import { sizeOfWave, type WaveSize } from './waves.ts';

/** However large a wave is. Epinio limits its own requests to the cluster, and Helm's time limit runs meanwhile. */
const DEPLOYS_AT_ONCE = 5;

const CUT_SHORT = reason('soak-cut-short', 'the rollout ended before its Pods had been watched for the whole soak');

interface Progress {
  /** By `namespace/name`. An app that was never reached has none. */
  results: Map<string, AppResult>;
  /** The apps that failed, and whether each runs the new release. */
  failures: Map<App, { wasDeployed: boolean }>;
  /** What ended the rollout, other than an app. */
  error?: unknown;
}

const hasStopped = ({ failures, error }: Progress) => failures.size > 0 || error !== undefined;

/** Why a candidate is left out after all. Earlier waves may have taken hours. */
function newObstacle(
  { epinio, goal }: Rollout,
  { app, revision, isGoingBack }: Candidate,
  shown: AppReply | undefined,
  sight: Sight,
): Reason | undefined {
  const obstacle = obstacleOf(sight, goal);
  if (obstacle && !(isGoingBack && obstacle.code === 'unhealthy')) return obstacle;
  if (sight.stored?.chart !== app.chart || sight.release?.revision !== revision) {
    return reason('changed', 'someone else has deployed or moved it since it was judged', 'roll out again');
  }
  assertSameApp(epinio, app, shown, sight);
  return shown?.status === 'staging' ? STAGING : undefined;
}

function otherChart({ chart, version }: ChartVersion): Reason {
  const fact = `Epinio deployed ${chart} ${version}, which is not the chart and values that were judged`;
  const wayOut = 'if the AppChart has not changed, Epinio has cached an older download: restart epinio-server';
  return reason('other-chart', fact, wayOut);
}

async function deployOne(rollout: Rollout, candidate: Candidate, wave: number, progress: Progress): Promise<Watched[]> {
  const { epinio, lookout, goal, to } = rollout;
  const { app } = candidate;
  // Epinio can be slow to answer, so the looks that guard the deploy come after it.
  const shown = await epinio.showApp(app);
  await assertUnchanged(lookout, to);
  const [sight] = (await lookout.sights([app])) as [Sight];
  const obstacle = newObstacle(rollout, candidate, shown, sight);
  if (obstacle) progress.results.set(appId(app), { outcome: 'skipped', reasons: [obstacle] });
  if (obstacle || hasStopped(progress)) return [];

  const { release, failure } = await deploy(rollout, app, sight, to.name);
  const fit = release && goal.fitOf(release);
  const fault = failure ?? (release && fit === 'other' ? otherChart(release) : undefined);
  const deployed = release && { chart: release.chart, version: release.version };
  const now = { wave, deployed, appChart: failure ? undefined : to.name, isAtTarget: fit === 'same' };
  if (fault) {
    progress.results.set(appId(app), { ...now, outcome: 'failed', reasons: [fault] });
    progress.failures.set(app, { wasDeployed: release !== undefined || fault.code === 'not-checked' });
    return [];
  }
  const reasons = fit === 'extra-values' ? [VALUES_KEPT, CUT_SHORT] : [CUT_SHORT];
  progress.results.set(appId(app), { ...now, outcome: 'done', reasons });
  // Old Pods may stop being ready while they are replaced.
  return [{ app, pods: sight.pods.map((pod) => ({ ...pod, isReady: false })) }];
}

async function deployWave(rollout: Rollout, members: readonly Candidate[], wave: number, progress: Progress) {
  const { log, stopping } = rollout.runtime;
  log.info(`Wave ${wave}: deploying ${count(members.length, 'app')}: ${some(members.map(({ app }) => appId(app)))}`);
  let ended = 0;
  const deployed = await pLimit(DEPLOYS_AT_ONCE).map(members, async (candidate) => {
    try {
      stopping.throwIfAborted();
      return hasStopped(progress) ? [] : await deployOne(rollout, candidate, wave, progress);
    } catch (thrown) {
      progress.error ??= thrown;
      return [];
    } finally {
      log.progress(`Wave ${wave}, deploys`, ++ended, members.length);
    }
  });
  return deployed.flat();
}

async function runAll(
  rollout: Rollout,
  candidates: readonly Candidate[],
  sizes: readonly WaveSize[],
  progress: Progress,
) {
  const { results, failures } = progress;
  const update = (app: App, change: Partial<AppResult>) => Object.assign(results.get(appId(app)) ?? {}, change);
  function onFault(app: App, fault: Reason) {
    update(app, { outcome: 'failed', reasons: [fault] });
    failures.set(app, { wasDeployed: true });
  }

  const queue = [...candidates];
  let earlier: Watched[] = [];
  for (let wave = 1; queue.length > 0 && !hasStopped(progress); ) {
    const members = queue.splice(0, sizeOfWave(sizes, wave, candidates.length));
    const deployed = await deployWave(rollout, members, wave, progress);
    // The next apps take the place of a wave that was left out, so that the first deploy is still a small one.
    if (deployed.length === 0) continue;
    rollout.runtime.log.info(`Wave ${wave}: waiting until the Pods are ready, and watching them`);
    const well = await soak(rollout, deployed, { onFault, hasFailed: () => hasStopped(progress) });
    for (const { app } of hasStopped(progress) ? [] : well) {
      update(app, { reasons: results.get(appId(app))?.reasons.filter((each) => each !== CUT_SHORT) });
    }
    earlier = [...(await lookAgain(rollout, earlier, onFault)), ...well];
    const done = `${earlier.length} of ${count(candidates.length, 'app')} deployed`;
    if (!hasStopped(progress)) rollout.runtime.log.info(`Wave ${wave}: its Pods stayed ready; ${done}`);
    wave++;
  }
}

async function moveFailuresBack(rollout: Rollout, { results, failures }: Progress): Promise<void> {
  if (rollout.from.name === rollout.to.name) return;
  await pLimit(DEPLOYS_AT_ONCE).map(failures, async ([app, { wasDeployed }]) => {
    const result = results.get(appId(app)) as AppResult;
    const end = await moveBack(rollout, app, wasDeployed);
    result.reasons.push(end);
    if (end.code !== 'moved-back') return;
    const release = await rollout.lookout.release(app).catch(() => undefined);
    const deployed = release && { chart: release.chart, version: release.version };
    Object.assign(result, { appChart: rollout.from.name, deployed, isAtTarget: false });
  });
}

/** Deploys the candidates wave by wave, until one fails. What it throws is a bug of ours. */
export async function runWaves(
  rollout: Rollout,
  candidates: readonly Candidate[],
  sizes: readonly WaveSize[],
): Promise<{ results: ReadonlyMap<string, AppResult>; error?: UserError }> {
  const progress: Progress = { results: new Map(), failures: new Map() };
  await runAll(rollout, candidates, sizes, progress).catch((thrown) => {
    progress.error ??= thrown;
  });
  await moveFailuresBack(rollout, progress);
  const { stopping } = rollout.runtime;
  const error = stopping.aborted ? stopping.reason : progress.error;
  if (error === undefined || error instanceof UserError) return { results: progress.results, error };
  throw error;
}
