// One half of a three-way strategic merge patch: either what was removed, or what is to be set.
// Lists are merged by a key, and Kubernetes' handling of a key that stands twice is kept, since upgrades fail on it.
import { isDeepStrictEqual } from 'node:util';
import { at, type Data, isMap } from '../../lib/data.ts';
import { byText } from '../../model/records.ts';
import type { PatchSchema } from './patch-schema.ts';

export type Half = 'removals' | 'settings';

export const ORDER = '$setElementOrder/';

/** No patch can be computed, or the API server would refuse to apply it. */
export class PatchError extends Error {}

function keyed(items: readonly unknown[], mergeKey: string, list: string): { key: string; item: Data }[] {
  const entries = items.map((item) => {
    if (!isMap(item) || !(mergeKey in item)) throw new PatchError(`an item of ${list} has no ${mergeKey}`);
    return { key: String(item[mergeKey]), item };
  });
  // Kubernetes' sort puts items with equal keys in reverse order.
  return entries.reverse().sort(byText(({ key }) => key));
}

function diffItems(list: string, from: unknown[], to: unknown[], schema: PatchSchema, half: Half): Data {
  const { mergeKey } = schema;
  const [old, current] = [keyed(from, mergeKey, list), keyed(to, mergeKey, list)];
  const [changed, removed]: [Data[], Data[]] = [[], []];
  while (old[0] || current[0]) {
    const [before, after] = [old[0], current[0]];
    if (before && after && before.key === after.key) {
      const patch = diffMaps(before.item, after.item, schema, half);
      if (Object.keys(patch).length > 0) changed.push({ ...patch, [mergeKey]: after.item[mergeKey] });
      old.shift();
      current.shift();
    } else if (after && (!before || after.key < before.key)) {
      if (half === 'settings') changed.push(after.item);
      current.shift();
    } else {
      if (half === 'removals') removed.push({ [mergeKey]: before?.item[mergeKey], $patch: 'delete' });
      old.shift();
    }
  }
  const order = to.map((item) => at(item, mergeKey));
  changed.sort((a, b) => order.indexOf(a[mergeKey]) - order.indexOf(b[mergeKey]));
  const items = [...changed, ...removed];
  const oldOrder = from.map((item) => at(item, mergeKey));
  if (items.length === 0 && (half === 'removals' || isDeepStrictEqual(oldOrder, order))) return {};

  // The patch's items have to come in the list's order. Sorted by key, they cannot where a key stands twice, apart.
  let position = 0;
  for (const item of changed) {
    position = order.indexOf(item[mergeKey], position) + 1;
    if (position === 0) throw new PatchError(`${list} holds one ${mergeKey} twice, with another between`);
  }
  const keys = order.map((key) => ({ [mergeKey]: key }));
  return { ...(items.length > 0 && { [list]: items }), ...(keys.length > 0 && { [ORDER + list]: keys }) };
}

function diffScalars(list: string, from: unknown[], to: unknown[], half: Half): Data {
  const order = to.length > 0 && { [ORDER + list]: to };
  const [added, removed] = [to.filter((item) => !from.includes(item)), from.filter((item) => !to.includes(item))];
  if (half === 'settings') return { ...(added.length > 0 && { [list]: added }), ...order };
  return removed.length > 0 ? { [`$deleteFromPrimitiveList/${list}`]: removed, ...order } : {};
}

function diffField(key: string, from: unknown, to: unknown, parent: PatchSchema, half: Half): Data {
  if (isDeepStrictEqual(from, to)) return {};
  const replaced = half === 'settings' ? { [key]: to } : {};
  const areLists = Array.isArray(from) && Array.isArray(to);
  const areMaps = isMap(from) && isMap(to);
  if (!areLists && !areMaps) return replaced;
  const schema = parent.field(key);
  if (!schema) throw new PatchError(`${key} is no field of this kind, and its content changes`);
  if (areMaps) {
    if (schema.strategies.includes('replace')) return replaced;
    const patch = diffMaps(from, to, schema, half);
    return Object.keys(patch).length > 0 ? { [key]: patch } : {};
  }
  if (!areLists || !schema.strategies.includes('merge') || from.length === 0) return replaced;
  return schema.mergeKey ? diffItems(key, from, to, schema, half) : diffScalars(key, from, to, half);
}

export function diffMaps(from: Data, to: Data, schema: PatchSchema, half: Half): Data {
  const patch: Data = {};
  for (const [key, value] of Object.entries(to)) {
    Object.assign(patch, diffField(key, Object.hasOwn(from, key) ? from[key] : undefined, value, schema, half));
  }
  const dropped = Object.keys(from).filter((key) => !Object.hasOwn(to, key));
  if (half === 'removals') for (const key of dropped) patch[key] = null;

  const retained = Object.keys(to).filter((key) => to[key] !== null);
  const needsClearing = Object.keys(patch).length > 0 || dropped.some((key) => from[key] !== null);
  if (schema.strategies.includes('retainKeys') && retained.length > 0 && needsClearing) {
    patch.$retainKeys = retained.sort();
  }
  return patch;
}
