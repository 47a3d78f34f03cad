// Whether all new Pods fit the namespace's quotas. A dry run asks about one Pod, beside all the old ones.

import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import { amountOf } from '../../validate/quantity.ts';
import type { Rollout } from './rollout-shape.ts';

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

export const isScoped = (quota: Data) =>
  listAt(quota, 'spec', 'scopes').length > 0 || at(quota, 'spec', 'scopeSelector') !== undefined;

/** The entries that the rollout runs into. `admitted` is the new Pod with the namespace's defaults. */
export function exceededEntries(
  quota: Data,
  { workload, old, oldPods, needed, oldPodsBeside }: Rollout,
  admitted: unknown,
): string[] {
  return Object.entries(mapAt(quota, 'status', 'hard')).flatMap(([entry, hard]) => {
    const each = usageOf(admitted, entry);
    // What neither template names, the old Pods got from the same defaults.
    const eachOld = usageOf(old?.pod, entry) || (usageOf(workload.pod, entry) ? 0 : each);
    const others = Math.max(0, amountOf(at(quota, 'status', 'used', entry)) - oldPods * eachOld);
    const peak = Math.max(...[1, needed].map((nth) => others + oldPodsBeside(nth) * eachOld + nth * each));
    return each > 0 && peak > amountOf(hard) * TOLERANCE ? [entry] : [];
  });
}
