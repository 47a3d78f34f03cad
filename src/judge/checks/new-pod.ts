// Pod Security, quotas, limit ranges and many policies act on Pods, not on their controller. So one Pod is tried.
import { type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Fault } from '../../model/finding.ts';
import { groupBy, pick } from '../../model/records.ts';
import { generalizer } from '../../report/redactor.ts';
import type { Found } from './check.ts';
import { type Attempt, quotaFault } from './check.ts';
import { podShares } from './quota.ts';
import { addGap, faultsOf } from './refusals.ts';
import type { Rollout } from './rollout-shape.ts';
import type { SharedReads } from './shared-reads.ts';

/** The fields that name an object which admission looks up. */
const LOOKED_UP: Record<string, string> = {
  serviceAccountName: 'ServiceAccount',
  serviceAccount: 'ServiceAccount',
  priorityClassName: 'PriorityClass',
  runtimeClassName: 'RuntimeClass',
};

/** A dry run stores nothing, so a Pod cannot name what comes with the chart. */
export function specToTry(pod: Data, { objects }: Attempt): Data {
  const comesWithChart = (field: string, value: unknown) =>
    objects.some(({ kind, name }) => kind === LOOKED_UP[field] && name === value);
  return pick(mapAt(pod, 'spec'), (field, value) => !comesWithChart(field, value));
}

function podOf({ workload: { pod, object } }: Rollout, attempt: Attempt): Data {
  const spec = specToTry(pod, attempt);
  const claims = listAt(object.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name'));
  const volumes = [
    ...listAt(spec, 'volumes').filter((volume) => !claims.includes(textAt(volume, 'name'))),
    ...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
  ];
  const { labels, annotations } = mapAt(pod, 'metadata');
  const metadata = { generateName: `${object.name || 'hook'}-`, labels, annotations };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...spec, volumes } };
}

/** The same for Pods that differ only in their app's names, image and the values of variables. */
function shapeOf(pod: Data, { release }: Attempt): string {
  const { imageURL, stageID, start } = release.epinio;
  const text = JSON.stringify(pod, (key, value) => {
    if (key === 'env' && Array.isArray(value)) return value.map((entry) => ({ ...entry, value: undefined }));
    if (value === imageURL) return imageURL.split('/')[0];
    return value === stageID || value === start ? '' : value;
  });
  return generalizer(release, () => false)(text);
}

export async function tryPod(
  rollout: Rollout,
  attempt: Attempt,
  cluster: Cluster,
  reads: SharedReads,
  found: Found[],
): Promise<Fault[]> {
  const { object } = rollout.workload;
  const namespace = textAt(object.body, 'metadata', 'namespace') || attempt.release.namespace;
  const pod = podOf(rollout, attempt);
  const subject = () => `a Pod of the ${attempt.redactor.name(object)}`;
  const [{ value: admitted, refusal }, quotas] = await Promise.all([
    reads.onceIfAccepted([namespace, shapeOf(pod, attempt)], () =>
      cluster.tryCreate({ apiVersion: 'v1', plural: 'pods', namespace }, pod),
    ),
    reads.list({ apiVersion: 'v1', plural: 'resourcequotas', namespace }),
  ]);

  if (refusal?.message.includes('exceeded quota')) {
    // The server counted every old Pod. That is right only where they all stay until a new one is ready.
    if (rollout.oldPodsBeside(1) >= rollout.oldPods) return faultsOf(refusal, object, attempt, subject());
    if (quotas.refusal) addGap(found, quotas.refusal, 'the quotas of its namespace', attempt);
  } else if (refusal) {
    // The check of references names a missing account. The default one may stand in for the chart's own.
    if (/serviceaccount "[^"]*" not found/.test(refusal.message)) return [];
    if (refusal.kind === 'rejected') return faultsOf(refusal, object, attempt, subject(), 'pod-refused');
    addGap(found, refusal, subject(), attempt);
  }
  const shares = podShares(quotas.value ?? [], rollout, admitted ?? pod);
  if (rollout.isAwaited) found.push(...shares.filter(({ lasting }) => lasting > 0));
  const exceeded = groupBy(
    shares.filter(({ peak, room }) => peak > room),
    ({ quota }) => quota,
  );
  return [...exceeded].map(([quota, itsShares]) => {
    const entries = itsShares.map(({ entry }) => entry).join(', ');
    const fact = `the new Pods of the ${attempt.redactor.name(object)} exceed ${entries} of the ResourceQuota ${quota}`;
    return quotaFault(fact);
  });
}
