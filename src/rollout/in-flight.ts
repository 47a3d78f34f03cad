// Deploys whose answer nobody got. Epinio goes on with them, and uninstalls the app if another comes meanwhile.
import type { App } from '../model/appchart.ts';
import type { HelmRelease } from '../model/evidence.ts';
import type { RolloutLock, SentDeploy } from '../model/rollout-lock.ts';
import type { Runtime } from '../model/runtime.ts';
import { some } from '../model/wording.ts';
import { pause } from './context.ts';
import type { Lookout } from './look.ts';

/** How long a request may take to reach Helm: through the ingress, Epinio's own reads, and the chart's download. */
export const REACHES_HELM_MS = 5 * 60_000;

type Revision = Pick<HelmRelease, 'revision' | 'status'>;

/** `failed` is no end: Helm's rollback follows it. */
export function hasEnded(before: number, release: Revision | undefined): boolean {
  return release?.status === 'deployed' && release.revision !== before;
}

/** Once the time to reach Helm has passed, the release's status tells all that there is to know. */
export function isAccountedFor({ revision, sentAt }: SentDeploy, release: Revision | undefined, now: number): boolean {
  return hasEnded(revision, release) || now - sentAt > REACHES_HELM_MS;
}

/** Waits up to `waitMs` for the deploys that earlier runs sent. Those that may still be running stay in `lock.sent`. */
export async function awaitEarlierDeploys(runtime: Runtime, lookout: Lookout, lock: RolloutLock, waitMs: number) {
  const began = performance.now();
  for (let look = 1; ; look++) {
    for (const [id, sent] of [...lock.sent]) {
      const [namespace = '', name = ''] = id.split('/');
      const app: App = { namespace, name, chart: '', settings: {}, routes: [] };
      if (isAccountedFor(sent, await lookout.release(app), lock.now())) await lock.noteEnded(id);
    }
    if (lock.sent.size === 0 || performance.now() - began >= waitMs) return;
    if (look === 1)
      runtime.log.info(`Waiting for the deploys that an earlier run sent: ${some([...lock.sent.keys()])}`);
    await pause(runtime, began, began + waitMs);
    runtime.stopping.throwIfAborted();
  }
}
