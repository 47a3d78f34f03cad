// The patch with which Helm 3 upgrades an object. Neither a PUT nor a server-side apply gives the same result.
import { isDeepStrictEqual } from 'node:util';
import { at, type Data, isMap, listAt } from '../../lib/data.ts';
import type { Update } from '../../model/cluster.ts';
import type { PatchSchema } from './patch-schema.ts';
import { diffMaps, ORDER } from './strategic-diff.ts';

export interface Patch {
  contentType: string;
  body: Data;
}

function joinItems(removals: unknown[], settings: unknown[], order: unknown[], schema: PatchSchema): unknown[] {
  const keyOf = (item: unknown) => at(item, schema.mergeKey);
  const items = [...removals];
  for (const item of settings) {
    const index = items.findIndex((other) => keyOf(other) === keyOf(item));
    const other = items[index];
    if (isMap(other) && isMap(item)) items[index] = join(other, item, schema);
    else items.push(item);
  }
  const rank = (item: unknown) =>
    at(item, '$patch') ? order.length : order.findIndex((entry) => keyOf(entry) === keyOf(item));
  return items.sort((a, b) => rank(a) - rank(b));
}

function join(removals: Data, settings: Data, schema: PatchSchema | undefined): Data {
  const patch = { ...removals, ...settings };
  for (const [key, removal] of Object.entries(removals)) {
    const [setting, field] = [at(settings, key), schema?.field(key)];
    if (isMap(removal) && isMap(setting)) patch[key] = join(removal, setting, field);
    else if (Array.isArray(removal) && Array.isArray(setting) && field?.mergeKey) {
      patch[key] = joinItems(removal, setting, listAt(patch, ORDER + key), field);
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
  const body = join(diffMaps(deployed, next, schema, 'removals'), diffMaps(live, next, schema, 'settings'), schema);
  return { contentType: 'application/strategic-merge-patch+json', body };
}
