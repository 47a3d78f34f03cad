import pLimit from 'p-limit';
import type { KubeApi } from '../../clients/kube/api.ts';
import { type LeaseOptions, takeLease } from '../../clients/kube/lease.ts';
import { at, mapAt, parseObject, textAt } from '../../lib/data.ts';
import type { Cluster } from '../../model/cluster.ts';
import { messageOf } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { RolloutLock, SentDeploy } from '../../model/target.ts';

const NAME = 'chartsync-rollout';
const ANNOTATION = 'chartsync/deploys';
const CLEAN_UP_MS = 2000;

/** A Lease of its own, so that an apply need not wait for hours. */
export async function takeRolloutLock(runtime: Runtime, api: KubeApi, options: LeaseOptions): Promise<RolloutLock> {
  const lease = await takeLease(runtime, api, { ...options, name: NAME, command: 'rollout' });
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

/** A holder renews the Lease every few seconds. The margin is for clock skew. This only affects what `status` prints. */
const ACTIVE_MS = 120_000;

/** The rollout that is running, and the apps that it is deploying. Undefined also where the Lease cannot be read. */
export async function readActiveRollout(cluster: Cluster, namespace: string) {
  const { value } = await cluster.get({ apiVersion: 'coordination.k8s.io/v1', plural: 'leases', namespace }, NAME);
  const holder = textAt(value, 'spec', 'holderIdentity');
  if (!holder || !(Date.now() - Date.parse(textAt(value, 'spec', 'renewTime')) < ACTIVE_MS)) return undefined;
  const deploys = parseObject(textAt(value, 'metadata', 'annotations', ANNOTATION));
  return { holder, apps: new Set(Object.keys(mapAt(deploys, 'apps'))) };
}
