// One deploy, from the note on the Lease to the proof that it has ended. Epinio goes on with a deploy whose answer
// nobody got, and uninstalls the app if another comes meanwhile. So a request is never repeated.
import { setTimeout as sleep } from 'node:timers/promises';
import { type App, appId } from '../model/appchart.ts';
import { releaseBusy, UNDER_WAY } from '../model/apps-report.ts';
import type { HelmRelease } from '../model/evidence.ts';
import { messageOf, UserError, withoutWayOut } from '../model/problem.ts';
import { describeReason, failed, type Reason, reason } from '../model/reason.ts';
import type { Runtime } from '../model/runtime.ts';
import type { RolloutLock, SentDeploy } from '../model/target.ts';
import { listSome } from '../model/wording.ts';
import type { DeployReply } from '../targets/epinio/api.ts';
import type { AppReader, AppSnapshot } from './app-reader.ts';
import { assertUnchanged, pause, type Rollout, reportWaiting } from './context.ts';
import { newPods, whyUnready } from './pods.ts';
import { EPINIO_IS_BUSY, whyNotDeployable } from './skip-reasons.ts';

const ROLLED_BACK = 'Helm rolled it back';

/** How long a request may take to reach Helm: through the ingress, Epinio's own reads, and the chart's download. */
export const REACHES_HELM_MS = 5 * 60_000;

const POD_POLL_MS = 1000;

/** It has both when Helm succeeded, and Epinio then failed. */
interface DeployOutcome {
  /** The release that this deploy made. */
  release?: HelmRelease;
  failure?: Reason;
}

type Revision = Pick<HelmRelease, 'revision' | 'status'>;

/** `failed` is no end: Helm's rollback follows it. */
function hasEnded(before: number, release: Revision | undefined): boolean {
  return release?.status === 'deployed' && release.revision !== before;
}

/** Once the time to reach Helm has passed, the release's status tells all that there is to know. */
export function isAccountedFor({ revision, sentAt }: SentDeploy, release: Revision | undefined, now: number): boolean {
  return hasEnded(revision, release) || now - sentAt > REACHES_HELM_MS;
}

/** Waits up to `waitMs` for the deploys that earlier runs sent. Those that may still be running stay in `lock.sent`. */
export async function awaitEarlierDeploys(runtime: Runtime, reader: AppReader, lock: RolloutLock, waitMs: number) {
  const began = performance.now();
  const waiting = () => `Waiting for the deploys that an earlier run sent: ${listSome([...lock.sent.keys()])}`;
  using _ = reportWaiting(runtime, waiting);
  for (let poll = 1; ; poll++) {
    for (const [id, sent] of [...lock.sent]) {
      const [namespace = '', name = ''] = id.split('/');
      const app: App = { namespace, name, chart: '', settings: {}, routes: [] };
      if (isAccountedFor(sent, await reader.release(app), lock.now())) await lock.noteEnded(id);
    }
    if (lock.sent.size === 0 || performance.now() - began >= waitMs) return;
    if (poll === 1) runtime.log.info(waiting());
    await pause(runtime, began, began + waitMs);
    runtime.stopping.throwIfAborted();
  }
}

/** Follows a deploy that a newer Epinio runs in the background, and gives what an older one would have answered. */
async function followOperation({ runtime, options, epinio }: Rollout, app: App, id: string): Promise<DeployReply> {
  const began = performance.now();
  while (!runtime.stopping.aborted && performance.now() - began < options.deployTimeout) {
    await pause(runtime, began);
    try {
      const operation = await epinio.lastOperation(app);
      // The record is in the server's memory, and the app's next operation replaces it.
      if (operation?.id !== id) return { end: 'unknown', why: 'Epinio no longer has a record of the deploy' };
      if (operation.phase === 'succeeded') return { end: 'done' };
      if (operation.phase === 'failed') return { end: 'refused', said: operation.error ?? '' };
    } catch (thrown) {
      if (!(thrown instanceof UserError)) throw thrown;
      return { end: 'unknown', why: thrown.message };
    }
  }
  const why = runtime.stopping.aborted
    ? 'the rollout was stopped'
    : 'Epinio has not finished it within --deploy-timeout';
  return { end: 'unknown', why };
}

/** Undefined when the release has not shown the deploy's end in time. */
async function followRelease({ runtime, options, reader }: Rollout, app: App, before: number, sentAt: number) {
  const began = performance.now();
  while (!runtime.stopping.aborted) {
    const release = await reader.release(app);
    if (hasEnded(before, release)) return release;
    const now = performance.now();
    const hasNotBegun = release?.revision === before && now - began > options.requestTimeout;
    if (hasNotBegun || now - sentAt > options.deployTimeout) break;
    await pause(runtime, began);
  }
  return undefined;
}

/** The way out of `why` is dropped, since it may be to try again, and a second deploy can uninstall the app. */
function underWay(why: string, hasTimedOut = false) {
  const wait = 'do not push or restart it before "helm list --all" shows it as deployed (a new rollout waits for that)';
  const wayOut = hasTimedOut ? `${wait}, and raise --deploy-timeout if its deploys take this long` : wait;
  return failed(UNDER_WAY, `its deploy may still be running: ${withoutWayOut(why)}`, wayOut);
}

const AFTER_REFUSAL: Record<number, string> = {
  401: 'check the login, or renew a token that has expired',
  403: "give the user a role with the action app_update_chart, and add the app's namespace to the user's namespaces",
};

/** Epinio's error does not tell how far it got, and the release does. */
async function explainRefusal(
  rollout: Rollout,
  app: App,
  snapshot: AppSnapshot,
  { status, said }: Extract<DeployReply, { end: 'refused' }>,
): Promise<DeployOutcome> {
  if (status === 409) return { failure: EPINIO_IS_BUSY };
  const wayOut = status && AFTER_REFUSAL[status];
  if (wayOut) return failed('deploy-refused', `Epinio refused the deploy with status ${status}`, wayOut);
  const answer = `${status ? `answered ${status}` : 'reported'}: ${rollout.mask(said, snapshot)}`;
  const release = await rollout.reader
    .release(app)
    .catch((thrown) => (thrown instanceof UserError ? undefined : Promise.reject(thrown)));
  if (release && release.status !== 'deployed') {
    return failed(
      'deploy-failed',
      `its deploy failed, and Epinio ${answer}`,
      describeReason(releaseBusy(release.status)),
    );
  }
  // After Helm, Epinio deletes old builds and their sources, and that can fail too.
  if (release?.revision === (snapshot.release?.revision ?? 0) + 1) {
    return { release, ...failed('failed-after-deploy', `Epinio deployed it, and then ${answer}`) };
  }
  if (/rolled back.*(context deadline exceeded|timed out waiting)/s.test(said)) {
    return failed('deploy-failed', `its new Pods did not become ready within Epinio's time limit, and ${ROLLED_BACK}`);
  }
  return failed('deploy-failed', `its deploy failed, and Epinio ${answer}`);
}

async function sendAndFollow(rollout: Rollout, app: App, snapshot: AppSnapshot, name: string): Promise<DeployOutcome> {
  const { runtime, options, lock, epinio, reader } = rollout;
  const [id, before] = [appId(app), snapshot.release?.revision ?? 0];
  try {
    await lock.noteSent(id, before);
    lock.assertHeld();
    runtime.stopping.throwIfAborted();
  } catch (thrown) {
    await lock.noteEnded(id);
    throw thrown;
  }
  const sentAt = performance.now();
  const first = await epinio.updateApp(app, { appchart: name });
  const reply = first.end === 'accepted' ? await followOperation(rollout, app, first.id) : first;
  if (reply.end !== 'unknown') await lock.noteEnded(id);
  if (reply.end === 'not-sent') throw new UserError(reply.why);
  if (reply.end === 'refused') return explainRefusal(rollout, app, snapshot, reply);

  try {
    if (reply.end === 'done') {
      const release = await reader.release(app);
      if (release && hasEnded(before, release)) return { release };
      const wayOut =
        'check that it is not staging, and that --epinio-url and the kubeconfig name the same installation';
      return failed('not-deployed', 'Epinio reported success, and its Helm release shows no finished deploy', wayOut);
    }
    // An ingress often gives up long before Epinio does.
    if (!runtime.stopping.aborted) runtime.log.warn(`${id}: ${withoutWayOut(reply.why)}. Following its Helm release.`);
    const release = await followRelease(rollout, app, before, sentAt);
    if (!release) {
      // The time in which it may yet reach Helm starts anew.
      if (!runtime.stopping.aborted) await lock.noteSent(id, before);
      return underWay(reply.why, performance.now() - sentAt > options.deployTimeout);
    }
    await lock.noteEnded(id);
    return release.revision === before + 1
      ? { release }
      : failed('deploy-failed', `its deploy failed, and ${ROLLED_BACK}`);
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    if (reply.end === 'unknown') return underWay(reply.why);
    const fact = `Epinio deployed it, and its release could not be read: ${withoutWayOut(thrown.message)}`;
    return failed('not-checked', fact, 'see what it runs with chartsync status');
  }
}

interface SeenPods {
  until: AbortSignal;
  now: string;
  problem?: string;
}

/** Notes in `seen` how the app's new Pods are doing, since Helm's rollback deletes them before Epinio answers. */
async function watchNewPods({ runtime, reader }: Rollout, app: App, before: AppSnapshot, seen: SeenPods) {
  for (let poll = 1; ; poll++) {
    await sleep(Math.min(poll, 5) * POD_POLL_MS, undefined, { signal: seen.until }).catch(() => {});
    if (seen.until.aborted) return;
    try {
      const pods = newPods(before.running?.pods ?? [], (await reader.running([app])).get(appId(app))?.pods ?? []);
      if (pods.length > 0) seen.problem = whyUnready(pods, 'was');
      seen.now = whyUnready(pods) ?? (pods.length > 0 ? 'its new Pods are ready' : 'it has no new Pod');
    } catch (thrown) {
      // The deploy goes on all the same, and the soak reads the Pods again.
      seen.now = 'its Pods cannot be read';
      runtime.log.debug(messageOf(thrown));
    }
  }
}

/**
 * Has Epinio deploy the app with that AppChart. It throws only before anything is sent.
 * This is an update that names the AppChart, since a restart can change the image's tag.
 */
export async function deploy(
  rollout: Rollout,
  app: App,
  before: AppSnapshot,
  appChart: string,
): Promise<DeployOutcome> {
  const ended = new AbortController();
  const seen: SeenPods = { until: ended.signal, now: 'its Pods have not been read yet' };
  using _ = reportWaiting(
    rollout.runtime,
    (waited) => `Waiting ${waited} for Epinio to deploy ${appId(app)}: ${seen.now}`,
  );
  void watchNewPods(rollout, app, before, seen);
  const { release, failure } = await sendAndFollow(rollout, app, before, appChart).finally(() => ended.abort());
  if (!failure || release || !seen.problem) return { release, failure };
  return { failure: { ...failure, fact: `${failure.fact}. When last seen, ${seen.problem}` } };
}

async function tryMoveBack(rollout: Rollout, app: App, wasDeployed: boolean): Promise<Reason | undefined> {
  const { runtime, reader, lock, epinio, from, to } = rollout;
  // An earlier run that was cut short may have moved it, but it may as well have been there all along.
  if (app.chart === to.name) return reason('changed', 'this run did not move it');
  runtime.stopping.throwIfAborted();
  if (lock.sent.has(appId(app))) return reason('release-busy', 'its deploy may still be running');
  const snapshot = await reader.snapshot(app);
  // Epinio restores the name after any error, also one that came when Helm had deployed the new chart.
  if (snapshot.stored?.chart === from.name && !wasDeployed) return undefined;
  if (snapshot.stored && ![from.name, to.name].includes(snapshot.stored.chart))
    return reason('changed', 'someone else has moved it since');
  const skipReason = whyNotDeployable(snapshot);
  if (skipReason) return skipReason;
  await assertUnchanged(reader, from);
  runtime.log.info(`Moving ${appId(app)} back to ${from.name}`);
  if (wasDeployed) {
    const { release, failure } = await deploy(rollout, app, snapshot, from.name);
    if (!release || !failure) return failure;
  }
  // The release is the old AppChart's, and the name may not be: Epinio cannot restore it once its caller has gone.
  lock.assertHeld();
  const { end } = await epinio.updateApp(app, { appchart: from.name, restart: false });
  return end === 'done' ? undefined : reason('deploy-refused', 'Epinio did not confirm the change');
}

/** For an app that failed after a move. Gives what became of it. */
export async function moveBack(rollout: Rollout, app: App, wasDeployed: boolean): Promise<Reason> {
  const { from, to } = rollout;
  const failure = await tryMoveBack(rollout, app, wasDeployed).catch((thrown) =>
    thrown instanceof UserError ? reason('run', thrown.message) : Promise.reject(thrown),
  );
  if (!failure)
    return reason('moved-back', wasDeployed ? `it was moved back to ${from.name}` : `it stays on ${from.name}`);
  return reason(
    'not-moved-back',
    `it may still use ${to.name}, since it was not moved back: ${describeReason(failure)}`,
    `to move it back, run epinio app update ${app.name} --app-chart ${from.name} in its namespace once its release is deployed`,
  );
}
