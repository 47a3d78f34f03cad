// The patch with which Helm 3 upgrades an object. Neither a PUT nor a server-side apply gives the same result.
import { isDeepStrictEqual } from 'node:util';
import { at, type Data, isMap, listAt, mapAt, textAt } from '../../lib/data.ts';
import type { Update } from '../../model/cluster.ts';
import { byText } from '../../model/records.ts';

export interface PatchSchema {
  /** Such as `merge`, `retainKeys` and `replace`. */
  strategies: string[];
  mergeKey: string;
  /** The schema of an entry of this map, or of this list's items. Undefined for a field that the type does not have. */
  field(name: string): PatchSchema | undefined;
}

const OPAQUE: PatchSchema = { strategies: [], mergeKey: '', field: () => OPAQUE };

function patchSchema(node: unknown, schemas: Data): PatchSchema {
  function resolved(schema: unknown): unknown {
    const reference = textAt(schema, '$ref') || textAt(listAt(schema, 'allOf')[0], '$ref');
    if (reference) return at(schemas, reference.slice(reference.lastIndexOf('/') + 1));
    return at(schema, 'items') ? resolved(at(schema, 'items')) : schema;
  }
  return {
    strategies: textAt(node, 'x-kubernetes-patch-strategy').split(','),
    mergeKey: textAt(node, 'x-kubernetes-patch-merge-key'),
    field(name) {
      const type = resolved(node);
      if (!isMap(at(type, 'properties'))) return OPAQUE;
      const property = at(type, 'properties', name);
      return property === undefined ? undefined : patchSchema(property, schemas);
    },
  };
}

/** Helm patches strategically only the kinds whose Go types it has. Undefined for any other. */
export function builtInSchema(document: Data | undefined, apiVersion: string, kind: string): PatchSchema | undefined {
  const schemas = mapAt(document, 'components', 'schemas');
  const version = apiVersion.slice(apiVersion.indexOf('/') + 1);
  const name = Object.keys(schemas).find(
    (each) => /^io\.k8s\.(api|apiextensions-apiserver)\./.test(each) && each.endsWith(`.${version}.${kind}`),
  );
  return name ? patchSchema(schemas[name], schemas) : undefined;
}

/** A three-way patch has two halves: what the chart no longer renders, and what must be set on the live object. */
type PatchHalf = 'removals' | 'settings';

const ORDER = '$setElementOrder/';

/** No patch can be computed, or the API server would refuse to apply it. */
export class PatchError extends Error {}

/** Kubernetes' handling of a merge key that occurs twice is copied here, since real upgrades fail on it. */
function sortByMergeKey(items: readonly unknown[], mergeKey: string, list: string): { key: string; item: Data }[] {
  const entries = items.map((item) => {
    if (!isMap(item) || !(mergeKey in item)) throw new PatchError(`an item of ${list} has no ${mergeKey}`);
    return { key: String(item[mergeKey]), item };
  });
  // Kubernetes' sort puts items with equal keys in reverse order.
  return entries.reverse().sort(byText(({ key }) => key));
}

function diffItems(list: string, from: unknown[], to: unknown[], schema: PatchSchema, half: PatchHalf): Data {
  const { mergeKey } = schema;
  const [old, current] = [sortByMergeKey(from, mergeKey, list), sortByMergeKey(to, mergeKey, list)];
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

function diffScalars(list: string, from: unknown[], to: unknown[], half: PatchHalf): Data {
  const order = to.length > 0 && { [ORDER + list]: to };
  const [added, removed] = [to.filter((item) => !from.includes(item)), from.filter((item) => !to.includes(item))];
  if (half === 'settings') return { ...(added.length > 0 && { [list]: added }), ...order };
  return removed.length > 0 ? { [`$deleteFromPrimitiveList/${list}`]: removed, ...order } : {};
}

function diffField(key: string, from: unknown, to: unknown, parent: PatchSchema, half: PatchHalf): Data {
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

function diffMaps(from: Data, to: Data, schema: PatchSchema, half: PatchHalf): Data {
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

export interface Patch {
  contentType: string;
  body: Data;
}

function mergeItems(removals: unknown[], settings: unknown[], order: unknown[], schema: PatchSchema): unknown[] {
  const keyOf = (item: unknown) => at(item, schema.mergeKey);
  const items = [...removals];
  for (const item of settings) {
    const index = items.findIndex((other) => keyOf(other) === keyOf(item));
    const other = items[index];
    if (isMap(other) && isMap(item)) items[index] = mergePatches(other, item, schema);
    else items.push(item);
  }
  const rank = (item: unknown) =>
    at(item, '$patch') ? order.length : order.findIndex((entry) => keyOf(entry) === keyOf(item));
  return items.sort((a, b) => rank(a) - rank(b));
}

function mergePatches(removals: Data, settings: Data, schema: PatchSchema | undefined): Data {
  const patch = { ...removals, ...settings };
  for (const [key, removal] of Object.entries(removals)) {
    const [setting, field] = [at(settings, key), schema?.field(key)];
    if (isMap(removal) && isMap(setting)) patch[key] = mergePatches(removal, setting, field);
    else if (Array.isArray(removal) && Array.isArray(setting) && field?.mergeKey) {
      patch[key] = mergeItems(removal, setting, listAt(patch, ORDER + key), field);
    }
  }
  return patch;
}

function jsonMergePatch(from: Data, to: Data): Data {
  const removed = Object.keys(from).filter((key) => !Object.hasOwn(to, key));
  const changed = Object.entries(to)
    .filter(([key, value]) => !isDeepStrictEqual(from[key], value))
    .map(([key, value]) => {
      const old = at(from, key);
      return [key, isMap(old) && isMap(value) ? jsonMergePatch(old, value) : value];
    });
  return Object.fromEntries([...removed.map((key) => [key, null]), ...changed]);
}

/** Without a schema it is a custom resource, whose live state Helm 3 ignores. Throws a `PatchError`. */
export function helmPatch({ deployed, next, live }: Update, schema: PatchSchema | undefined): Patch {
  if (!schema) return { contentType: 'application/merge-patch+json', body: jsonMergePatch(deployed, next) };
  const body = mergePatches(
    diffMaps(deployed, next, schema, 'removals'),
    diffMaps(live, next, schema, 'settings'),
    schema,
  );
  return { contentType: 'application/strategic-merge-patch+json', body };
}
