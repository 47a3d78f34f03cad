// Deploys apps wave by wave, watches their Pods, and stops at the first failure.

import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { keepsOldDefaults } from '../epinio/app-state.ts';
import { findWorkloads } from '../kube/workload.ts';
import { type App, appId } from '../model/appchart.ts';
import type { ChartVersion, HelmRelease } from '../model/evidence.ts';
import type { Outcome } from '../model/plan.ts';
import { UserError } from '../model/problem.ts';
import { type Reason, reason } from '../model/reason.ts';
import { count, listSome } from '../model/wording.ts';
import type { AppReply } from '../targets/epinio/replies.ts';
import { type AppSnapshot, NOTHING_RUNS, releasedObjects } from './app-reader.ts';
import {
  assertSameApp,
  assertUnchanged,
  type Candidate,
  inSeconds,
  pause,
  type Rollout,
  reportWaiting,
} from './context.ts';
import { deploy, moveBack } from './deploy.ts';
import { type AppPods, faultBetween, newPods, type Pod, whyNotStable, whyOldPods } from './pods.ts';
import { takeWave, type WaveSize } from './selection.ts';
import {
  compareRelease,
  DEFAULTS_KEPT,
  EPINIO_IS_BUSY,
  findLabelFault,
  findSkipReason,
  releasedPodLabels,
  STAGING,
  VALUES_KEPT,
} from './skip-reasons.ts';

/** However large a wave is. Epinio limits its own requests to the cluster, and Helm's time limit runs meanwhile. */
const DEPLOYS_AT_ONCE = 5;

const CUT_SHORT = reason('soak-cut-short', 'the rollout ended before its Pods had been watched for the whole soak');

const NOT_REPLACED = reason(
  'old-pods',
  'it still runs its old Pods, though their template has changed',
  'resume its controller if that is paused, or delete the Pods to have them replaced',
);

export interface AppResult {
  outcome: Outcome;
  reasons: Reason[];
  /** Absent for an app that was left out after all. */
  wave?: number;
  /** As last seen, where the rollout may have changed them. */
  appChart?: string;
  deployed?: ChartVersion;
  isAtTarget?: boolean;
}

/** An app that this run has deployed. */
interface Watched {
  app: App;
  /** At the last poll. At first, from before the deploy. */
  running: AppPods;
  podsBefore: Pod[];
  hasNewTemplate: boolean;
  /** Its Pod templates stayed the same, and no render had said so. Those of other apps may change. */
  isUnaffected: boolean;
}

/** What the AppCharts of one run share, since a failure in one stops them all. */
interface Progress {
  /** By `namespace/name`. An app that was never reached has none. */
  results: Map<string, AppResult>;
  /** The apps that failed, and whether each runs the new release. */
  failures: Map<App, { wasDeployed: boolean }>;
  /** The apps of earlier waves, as long as they stay healthy. */
  watched: Watched[];
  /** What ended the rollout, other than an app. */
  error?: unknown;
}

const hasStopped = ({ failures, error }: Progress) => failures.size > 0 || error !== undefined;

function failInSoak({ results, failures }: Progress, app: App, fault: Reason): void {
  Object.assign(results.get(appId(app)) ?? {}, { outcome: 'failed', reasons: [fault] });
  failures.set(app, { wasDeployed: true });
}

/** Why a candidate is left out after all. Earlier waves may have taken hours. */
function findNewSkipReason(
  { epinio, goal }: Rollout,
  { app, revision, isGoingBack }: Candidate,
  shown: AppReply | undefined,
  snapshot: AppSnapshot,
): Reason | undefined {
  const skipReason = findSkipReason(snapshot, goal);
  if (skipReason && !(isGoingBack && skipReason.code === 'unhealthy')) return skipReason;
  if (snapshot.stored?.chart !== app.chart || snapshot.release?.revision !== revision) {
    return reason('changed', 'someone else has deployed or moved it since it was judged', 'roll out again');
  }
  assertSameApp(epinio, app, shown, snapshot);
  if (shown?.status === 'deploying') return EPINIO_IS_BUSY;
  return shown?.status === 'staging' ? STAGING : undefined;
}

function otherChart({ chart, version }: ChartVersion): Reason {
  const fact = `Epinio deployed ${chart} ${version}, which is not the chart and values that were judged`;
  const wayOut = 'if the AppChart has not changed, Epinio has cached an older download: restart epinio-server';
  return reason('other-chart', fact, wayOut);
}

function whyUnwatchable(app: App, release: HelmRelease): Reason | undefined {
  const fault = findLabelFault(app, releasedPodLabels(release));
  return (
    fault && { ...fault, fact: `it was deployed, and neither Epinio nor chartsync can find its Pods: ${fault.fact}` }
  );
}

function listPodTemplates(release: HelmRelease | undefined) {
  return findWorkloads(releasedObjects(release))
    .filter(({ object }) => !object.isHook && !['Job', 'CronJob', 'Pod'].includes(object.kind))
    .map(({ pod }) => pod);
}

async function deployOne(rollout: Rollout, candidate: Candidate, wave: number, progress: Progress): Promise<Watched[]> {
  const { epinio, reader, goal, to } = rollout;
  const { app } = candidate;
  const leaveOut = (why: Reason) => progress.results.set(appId(app), { outcome: 'skipped', reasons: [why] });
  // Epinio can be slow to answer, so the reads that guard the deploy come after it.
  const shown = await epinio.showApp(app);
  await assertUnchanged(reader, to);
  const before = await reader.snapshot(app);
  const skipReason = findNewSkipReason(rollout, candidate, shown, before);
  if (skipReason) leaveOut(skipReason);
  if (skipReason || hasStopped(progress)) return [];

  const { release, failure } = await deploy(rollout, app, before, to.name);
  if (failure?.code === EPINIO_IS_BUSY.code) {
    leaveOut(EPINIO_IS_BUSY);
    return [];
  }
  const fit = release && compareRelease(release, goal);
  const fault = failure ?? (release && (fit === 'other' ? otherChart(release) : whyUnwatchable(app, release)));
  const deployed = release && { chart: release.chart, version: release.version };
  const hasOldDefaults = release && keepsOldDefaults(release, goal.expected);
  const kept = fit === 'extra-values' ? VALUES_KEPT : hasOldDefaults ? DEFAULTS_KEPT : undefined;
  const now = { wave, deployed, appChart: failure ? undefined : to.name, isAtTarget: fit === 'same' && !kept };
  if (fault) {
    progress.results.set(appId(app), { ...now, outcome: 'failed', reasons: [fault] });
    progress.failures.set(app, { wasDeployed: release !== undefined || fault.code === 'not-checked' });
    return [];
  }
  const reasons = kept ? [kept, CUT_SHORT] : [CUT_SHORT];
  progress.results.set(appId(app), { ...now, outcome: 'done', reasons });
  // Old Pods may stop being ready while they are replaced.
  const pods = (before.running?.pods ?? []).map((pod) => ({ ...pod, isReady: false }));
  const templates = listPodTemplates(release);
  const hasNewTemplate = !isDeepStrictEqual(listPodTemplates(before.release), templates);
  const isUnaffected = templates.length > 0 && !hasNewTemplate && candidate.replacesPods === undefined;
  return [{ app, running: { pods, controllers: [] }, podsBefore: pods, hasNewTemplate, isUnaffected }];
}

async function deployWave(rollout: Rollout, members: readonly Candidate[], wave: number, progress: Progress) {
  const { log, stopping } = rollout.runtime;
  const title = `Wave ${wave} of ${rollout.to.name}`;
  log.info(`${title}: deploying ${count(members.length, 'app')}: ${listSome(members.map(({ app }) => appId(app)))}`);
  let ended = 0;
  const deployed = await pLimit(DEPLOYS_AT_ONCE).map(members, async (candidate) => {
    try {
      stopping.throwIfAborted();
      return hasStopped(progress) ? [] : await deployOne(rollout, candidate, wave, progress);
    } catch (thrown) {
      progress.error ??= thrown;
      return [];
    } finally {
      log.progress(`${title}, deploys`, ++ended, members.length);
    }
  });
  return deployed.flat();
}

/** Polls the apps once, and fails each one that has gone bad. Gives the others. */
async function checkWatched({ reader }: Rollout, watched: readonly Watched[], progress: Progress): Promise<Watched[]> {
  const now = await reader.running(watched.map(({ app }) => app));
  return watched.flatMap((each) => {
    const running = now.get(appId(each.app)) ?? NOTHING_RUNS;
    const fault = faultBetween(each.running.pods, running.pods);
    if (fault) failInSoak(progress, each.app, fault);
    return fault ? [] : [{ ...each, running }];
  });
}

/**
 * Waits until the apps' Pods are ready, and watches them for the soak time. They must also be ready at its end.
 * Once the rollout has stopped, it only waits until they are ready. Gives the apps that stayed healthy.
 */
async function soak(rollout: Rollout, wave: readonly Watched[], progress: Progress): Promise<Watched[]> {
  const { runtime, options } = rollout;
  const began = performance.now();
  let watched = [...wave];
  let soakEnds: number | undefined;
  let podsAtStart = new Map<App, Pod[]>();
  let unstable: { app: App; why: string }[] = [];
  using _ = reportWaiting(runtime, (waited) => {
    const [first] = unstable;
    const left = (soakEnds ?? 0) - performance.now();
    if (!first)
      return left < 1000 ? 'Reading the state of the Pods' : `Watching the Pods for another ${inSeconds(left)}`;
    const others = unstable.length > 1 ? ` and ${count(unstable.length - 1, 'other app')}` : '';
    return `Waiting ${waited} for the Pods of ${appId(first.app)}${others}: ${first.why}`;
  });
  while (watched.length > 0) {
    runtime.stopping.throwIfAborted();
    const now = performance.now();
    watched = await checkWatched(rollout, watched, progress);
    // Whoever reverts the change should not have to wait for a long soak, which holds the Lease.
    await assertUnchanged(rollout.reader, rollout.to);
    unstable = watched.flatMap(({ app, running }) => {
      const why = whyNotStable(running);
      return why ? [{ app, why }] : [];
    });
    if (unstable.length === 0) {
      // Pods of another template, as after a Deployment is resumed, get the whole soak too.
      const hasNewPods = watched.some(
        ({ app, running }) => newPods(podsAtStart.get(app) ?? [], running.pods).length > 0,
      );
      if (soakEnds === undefined || hasNewPods) {
        soakEnds = now + options.soak;
        podsAtStart = new Map(watched.map(({ app, running }) => [app, running.pods]));
        if (options.soak > 0 && !hasStopped(progress)) {
          runtime.log.info(`The Pods are ready; watching them for ${inSeconds(options.soak)}`);
        }
      }
      if (hasStopped(progress) || now >= soakEnds) break;
    } else if (now - (soakEnds ?? began) > options.deployTimeout) {
      for (const { app, why } of unstable) {
        failInSoak(progress, app, reason('pod-unready', `${why}, after ${inSeconds(options.deployTimeout)}`));
      }
      return watched.filter(({ app }) => !progress.failures.has(app));
    }
    await pause(runtime, began, soakEnds && now < soakEnds ? soakEnds : undefined);
  }
  return watched;
}

/** Why a healthy app says nothing about the change. The controllers know best, and the Pods tell where those are hidden. */
function whyNoProof({ running, podsBefore, hasNewTemplate }: Watched): Reason | undefined {
  if (running.controllers.length > 0) return whyOldPods(running);
  return hasNewTemplate && newPods(podsBefore, running.pods).length === 0 ? NOT_REPLACED : undefined;
}

/** Runs one wave of an AppChart. One that proved nothing goes on with the next apps, so the first test is a small one. */
async function runWave(
  rollout: Rollout,
  queue: Candidate[],
  sizes: readonly WaveSize[],
  wave: number,
  progress: Progress,
) {
  const { runtime, candidates, to } = rollout;
  while (queue.length > 0 && !hasStopped(progress)) {
    const members = takeWave(queue, sizes, wave, candidates.length);
    const deployed = await deployWave(rollout, members, wave, progress);
    if (deployed.length === 0) continue;
    const healthy = await soak(rollout, deployed, progress);
    for (const each of healthy) {
      const result = progress.results.get(appId(each.app)) as AppResult;
      if (!hasStopped(progress)) result.reasons = result.reasons.filter((why) => why !== CUT_SHORT);
      const noProof = whyNoProof(each);
      if (noProof) result.reasons.push(noProof);
    }
    progress.watched = [...(await checkWatched(rollout, progress.watched, progress)), ...healthy];
    if (hasStopped(progress)) return;
    const isProof = healthy.some((each) => !whyNoProof(each) && !(wave === 1 && each.isUnaffected));
    const outcome = isProof ? 'its Pods stayed ready' : 'it proves nothing, since the old Pods still run';
    runtime.log.info(`Wave ${wave} of ${to.name}: ${outcome}; ${count(queue.length, 'app')} to go`);
    // Apps that are known to keep their Pods come last, when no other is left to prove anything.
    if (isProof || members.every(({ keepsPods }) => keepsPods)) return;
  }
}

async function moveFailuresBack(rollout: Rollout, { results, failures }: Progress): Promise<void> {
  await pLimit(DEPLOYS_AT_ONCE).map(failures, async ([app, { wasDeployed }]) => {
    const result = results.get(appId(app)) as AppResult;
    const end = await moveBack(rollout, app, wasDeployed);
    result.reasons.push(end);
    if (end.code !== 'moved-back') return;
    const release = await rollout.reader.release(app).catch(() => undefined);
    const deployed = release && { chart: release.chart, version: release.version };
    Object.assign(result, { appChart: rollout.from.name, deployed, isAtTarget: false });
  });
}

/**
 * Every AppChart has its first wave before any has its second, so a fault in what they share shows early.
 * What it throws is a bug of ours.
 */
export async function runWaves(
  stopping: AbortSignal,
  rollouts: readonly Rollout[],
  sizes: readonly WaveSize[],
): Promise<{ results: ReadonlyMap<string, AppResult>; error?: UserError }> {
  const progress: Progress = { results: new Map(), failures: new Map(), watched: [] };
  const queues = rollouts.map((rollout) => ({ rollout, queue: [...rollout.candidates] }));
  try {
    for (let wave = 1; queues.some(({ queue }) => queue.length > 0) && !hasStopped(progress); wave++) {
      for (const { rollout, queue } of queues) await runWave(rollout, queue, sizes, wave, progress);
    }
  } catch (thrown) {
    progress.error ??= thrown;
  }
  // A move has only one AppChart.
  const move = rollouts.find(({ from, to }) => from.name !== to.name);
  if (move) await moveFailuresBack(move, progress);
  const error = stopping.aborted ? stopping.reason : progress.error;
  if (error === undefined || error instanceof UserError) return { results: progress.results, error };
  throw error;
}
