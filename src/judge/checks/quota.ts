// What a deploy takes from the namespace's quotas. A dry run asks about one object, beside all that exist now.

import type { KubeObject } from '../../kube/objects.ts';
import { amountOf } from '../../kube/objects.ts';
import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import type { Attempt, QuotaShare } from './check.ts';
import { isClaim } from './losses.ts';
import type { Rollout } from './rollout-shape.ts';
import { placeOf } from './served.ts';
import type { SharedReads } from './shared-reads.ts';

/** Against rounding in sums such as 0.1 + 0.2. */
export const TOLERANCE = 1 + 1e-9;

/** What one Pod counts against an entry of a quota, such as `limits.cpu`. */
export function usageOf(pod: unknown, entry: string): number {
  if (entry === 'pods' || entry === 'count/pods') return 1;
  const [, bound = 'requests', resource = ''] = /^(?:(requests|limits)\.)?(.*)$/.exec(entry) ?? [];
  const amount = (container: unknown) =>
    amountOf(at(container, 'resources', bound, resource) ?? at(container, 'resources', 'limits', resource));
  const starters = listAt(pod, 'spec', 'initContainers');
  const sidecars = starters.filter((container) => textAt(container, 'restartPolicy') === 'Always');
  const running = [...listAt(pod, 'spec', 'containers'), ...sidecars].reduce(
    (sum: number, each) => sum + amount(each),
    0,
  );
  return Math.max(running, ...starters.map(amount));
}

const isScoped = (quota: Data) =>
  listAt(quota, 'spec', 'scopes').length > 0 || at(quota, 'spec', 'scopeSelector') !== undefined;

type Growth = Pick<QuotaShare, 'peak' | 'lasting'>;

function sharesIn(quotas: readonly Data[], growthOf: (entry: string, used: number) => Growth): QuotaShare[] {
  return quotas
    .filter((quota) => !isScoped(quota))
    .flatMap((quota) =>
      Object.entries(mapAt(quota, 'status', 'hard')).map(([entry, hard]) => {
        const used = amountOf(at(quota, 'status', 'used', entry));
        const [namespace, name] = [textAt(quota, 'metadata', 'namespace'), textAt(quota, 'metadata', 'name')];
        return {
          kind: 'quota' as const,
          namespace,
          quota: name,
          entry,
          room: amountOf(hard) * TOLERANCE - used,
          ...growthOf(entry, used),
        };
      }),
    );
}

/** `admitted` is the new Pod with the namespace's defaults. */
export function podShares(quotas: readonly Data[], rollout: Rollout, admitted: unknown): QuotaShare[] {
  const { workload, old, oldPods, newPods, needed, oldPodsBeside } = rollout;
  return sharesIn(quotas, (entry, used) => {
    const each = usageOf(admitted, entry);
    // What neither template names, the old Pods got from the same defaults.
    const eachOld = usageOf(old?.pod, entry) || (usageOf(workload.pod, entry) ? 0 : each);
    const freed = Math.min(used, oldPods * eachOld);
    const peak = Math.max(...[1, needed].map((nth) => oldPodsBeside(nth) * eachOld + nth * each)) - freed;
    return { peak, lasting: workload.object.isHook ? 0 : newPods * each - freed };
  }).filter(({ entry }) => usageOf(admitted, entry) > 0);
}

function objectUsage(object: KubeObject, plural: string, entry: string): number {
  if (entry === 'requests.storage') {
    return isClaim(object) ? amountOf(at(object.body, 'spec', 'resources', 'requests', 'storage')) : 0;
  }
  const counted = object.group ? [`count/${plural}.${object.group}`] : [`count/${plural}`, plural];
  return Number(object.kind !== 'Pod' && counted.includes(entry));
}

/** For the objects that are new and the claims that grow. */
export async function objectShares(attempt: Attempt, reads: SharedReads): Promise<QuotaShare[]> {
  const { objects, pairs, evidence, release } = attempt;
  const { namespace } = release;
  const changed = objects.flatMap((object, index) => {
    const { before, isUpdate } = pairs[index] ?? {};
    const place = evidence && placeOf(object, evidence.facts, namespace);
    if (object.isHook || place?.namespace !== namespace || (isUpdate && !isClaim(object))) return [];
    return [{ object, before: isUpdate ? before : undefined, plural: place.plural }];
  });
  if (changed.length === 0) return [];
  const { value: quotas = [] } = await reads.list({ apiVersion: 'v1', plural: 'resourcequotas', namespace });
  return sharesIn(quotas, (entry) => {
    const growths = changed.map(
      ({ object, before, plural }) =>
        objectUsage(object, plural, entry) - (before ? objectUsage(before, plural, entry) : 0),
    );
    const growth = growths.reduce((sum, each) => sum + each, 0);
    return { peak: growth, lasting: growth };
  }).filter(({ peak }) => peak > 0);
}
