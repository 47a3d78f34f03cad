// Helm 3 patches variables by their name and ports by their number. Where one stands twice, the patch goes wrong.

import type { KubeObject } from '../../kube/objects.ts';
import type { Pair } from '../../kube/pairs.ts';
import { workloadsOf } from '../../kube/workload.ts';
import { at, listAt, textAt } from '../../lib/data.ts';
import { groupBy } from '../../model/records.ts';

interface MergedList {
  what: 'variable' | 'port';
  /** The items by the key that they are merged on. */
  items: Map<string, unknown[]>;
}

function mergedListsOf(object: KubeObject): Map<string, MergedList> {
  const merged = (what: MergedList['what'], items: unknown[], key: string) => ({
    what,
    items: groupBy(items, (item) => textAt(item, key)),
  });
  const lists = new Map<string, MergedList>();
  if (object.kind === 'Service') lists.set('ports', merged('port', listAt(object.body, 'spec', 'ports'), 'port'));
  for (const container of workloadsOf([object]).flatMap(({ containers }) => containers)) {
    const name = textAt(container, 'name');
    lists.set(`${name} env`, merged('variable', listAt(container, 'env'), 'name'));
    lists.set(`${name} ports`, merged('port', listAt(container, 'ports'), 'containerPort'));
  }
  return lists;
}

/** A key that stands more than once on either side of an update. */
export interface Repeat {
  what: MergedList['what'];
  before: unknown[];
  after: unknown[];
}

export function repeatsIn({ before, after, isUpdate }: Pair): Repeat[] {
  if (!before || !after || !isUpdate) return [];
  const old = mergedListsOf(before);
  return [...mergedListsOf(after)].flatMap(([list, { what, items }]) =>
    [...items]
      .map(([key, same]) => ({ what, before: old.get(list)?.items.get(key) ?? [], after: same }))
      .filter((repeat) => repeat.before.length > 1 || repeat.after.length > 1),
  );
}

/** The patch merges them into one variable, which may not have both. */
export function mixesValueAndSource({ before, after }: Repeat): boolean {
  const has = (field: string) => after.some((item) => at(item, field));
  return after.length > before.length && has('value') && has('valueFrom');
}

/** Where the upgrade passes, and Helm 3 does not do what the diff shows. Completes "in the Service (…), …". */
export function surpriseOf({ what, before, after }: Repeat): string | undefined {
  if (after.length < before.length)
    return `one of two ${what}s of one ${what === 'port' ? 'number' : 'name'} is removed, and Helm 3 removes both`;
  if (what !== 'port' || before.length === 0 || after.length === before.length) return undefined;
  return 'a port is added on the number of another, and Helm 3 merges the two, so one of them never appears';
}
