// One deploy, from the note on the Lease to the proof that it has ended.
import { type App, appId } from '../model/appchart.ts';
import { releaseBusy, UNDER_WAY } from '../model/apps-report.ts';
import type { HelmRelease } from '../model/evidence.ts';
import { UserError } from '../model/problem.ts';
import { failed, type Reason, sentenceOf } from '../model/reason.ts';
import type { DeployReply } from '../targets/epinio/deploys.ts';
import { pause, type Rollout } from './context.ts';
import { hasEnded } from './in-flight.ts';
import type { Sight } from './look.ts';

const ROLLED_BACK = 'Helm rolled it back';

/** It has both when Helm succeeded, and Epinio then failed. */
export interface Deployed {
  /** The release that this deploy made. */
  release?: HelmRelease;
  failure?: Reason;
}

/** Undefined when the release has not shown the deploy's end in time. */
async function followRelease({ runtime, options, lookout }: Rollout, app: App, before: number, sentAt: number) {
  const began = performance.now();
  while (!runtime.stopping.aborted) {
    const release = await lookout.release(app);
    if (hasEnded(before, release)) return release;
    const now = performance.now();
    const hasNotBegun = release?.revision === before && now - began > options.requestTimeout;
    if (hasNotBegun || now - sentAt > options.deployTimeout) break;
    await pause(runtime, began);
  }
  return undefined;
}

function underWay(why: string) {
  const fact = `its deploy may still be running: ${why}`;
  return failed(
    UNDER_WAY,
    fact,
    'do not push or restart it before "helm list --all" shows it as deployed; a new rollout waits for that',
  );
}

const AFTER_REFUSAL: Record<number, string> = {
  401: 'check the login, or renew a token that has expired',
  403: "give the user a role with the action app_update_chart, and add the app's namespace to the user's namespaces",
};

/** Epinio's error does not tell how far it got, and the release does. */
async function refused(
  rollout: Rollout,
  app: App,
  sight: Sight,
  { status, said }: Extract<DeployReply, { end: 'refused' }>,
): Promise<Deployed> {
  const wayOut = AFTER_REFUSAL[status];
  if (wayOut) return failed('deploy-refused', `Epinio refused the deploy with status ${status}`, wayOut);
  const answer = `answered ${status}: ${rollout.quote(said, sight)}`;
  const release = await rollout.lookout
    .release(app)
    .catch((thrown) => (thrown instanceof UserError ? undefined : Promise.reject(thrown)));
  if (release && release.status !== 'deployed') {
    return failed('deploy-failed', `its deploy failed, and Epinio ${answer}`, sentenceOf(releaseBusy(release.status)));
  }
  // After Helm, Epinio deletes old builds and their sources, and that can fail too.
  if (release?.revision === (sight.release?.revision ?? 0) + 1) {
    return { release, ...failed('failed-after-deploy', `Epinio deployed it, and then ${answer}`) };
  }
  if (/rolled back.*(context deadline exceeded|timed out waiting)/s.test(said)) {
    return failed('deploy-failed', `its new Pods did not become ready within Epinio's time limit, and ${ROLLED_BACK}`);
  }
  return failed('deploy-failed', `its deploy failed, and Epinio ${answer}`);
}

/**
 * Has Epinio deploy the app with that AppChart. It throws only before anything is sent.
 * This is an update that names the AppChart, since a restart can change the image's tag.
 */
export async function deploy(rollout: Rollout, app: App, sight: Sight, appChart: string): Promise<Deployed> {
  const { runtime, lock, epinio, lookout } = rollout;
  const [id, before] = [appId(app), sight.release?.revision ?? 0];
  try {
    await lock.noteSent(id, before);
    lock.assertHeld();
    runtime.stopping.throwIfAborted();
  } catch (thrown) {
    await lock.noteEnded(id);
    throw thrown;
  }
  const sentAt = performance.now();
  const reply = await epinio.updateApp(app, { appchart: appChart });
  if (reply.end !== 'unknown') await lock.noteEnded(id);
  if (reply.end === 'not-sent') throw new UserError(reply.why);
  if (reply.end === 'refused') return refused(rollout, app, sight, reply);

  try {
    if (reply.end === 'done') {
      const release = await lookout.release(app);
      if (release && hasEnded(before, release)) return { release };
      const wayOut =
        'check that it is not staging, and that --epinio-url and the kubeconfig name the same installation';
      return failed('not-deployed', 'Epinio reported success, and its Helm release shows no finished deploy', wayOut);
    }
    // An ingress often gives up long before Epinio does.
    if (!runtime.stopping.aborted) runtime.log.warn(`${id}: ${reply.why}. Following its Helm release.`);
    const release = await followRelease(rollout, app, before, sentAt);
    if (!release) {
      // The time in which it may yet reach Helm starts anew.
      if (!runtime.stopping.aborted) await lock.noteSent(id, before);
      return underWay(reply.why);
    }
    await lock.noteEnded(id);
    return release.revision === before + 1
      ? { release }
      : failed('deploy-failed', `its deploy failed, and ${ROLLED_BACK}`);
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    if (reply.end === 'unknown') return underWay(reply.why);
    return failed('not-checked', `Epinio deployed it, and its release could not be read: ${thrown.message}`);
  }
}
