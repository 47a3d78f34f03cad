import pLimit from 'p-limit';
import type { KubeApi } from '../../clients/kube/api.ts';
import { type LeaseOptions, takeLease } from '../../clients/kube/lease.ts';
import { at, mapAt, parseObject } from '../../lib/data.ts';
import { messageOf } from '../../model/problem.ts';
import type { RolloutLock, SentDeploy } from '../../model/rollout-lock.ts';
import type { Runtime } from '../../model/runtime.ts';

const ANNOTATION = 'chartsync/deploys';
const CLEAN_UP_MS = 2000;

/** A Lease of its own, so that an apply need not wait for hours. */
export async function takeRolloutLock(runtime: Runtime, api: KubeApi, options: LeaseOptions): Promise<RolloutLock> {
  const lease = await takeLease(runtime, api, { ...options, name: 'chartsync-rollout', command: 'rollout' });
  const now = () => api.serverTime() || Date.now();
  const stored = Object.entries(mapAt(parseObject(lease.annotations[ANNOTATION] ?? ''), 'apps'));
  const sent = new Map<string, SentDeploy>(
    stored.map(([app, deploy]) => [
      app,
      { revision: Number(at(deploy, 'revision')), sentAt: Number(at(deploy, 'sentAt')) },
    ]),
  );
  const inTurn = pLimit(1);
  const store = (signal?: AbortSignal) =>
    lease.annotate(ANNOTATION, JSON.stringify({ formatVersion: 1, apps: Object.fromEntries(sent) }), signal);

  return {
    ...lease,
    sent,
    now,
    noteSent(app, revision) {
      sent.set(app, { revision, sentAt: now() });
      return inTurn(() => store());
    },
    noteEnded(app) {
      sent.delete(app);
      return inTurn(() => store(AbortSignal.timeout(CLEAN_UP_MS))).catch((thrown) =>
        runtime.log.debug(messageOf(thrown)),
      );
    },
  };
}
