// Why an app's next deploy would fail, or leave its data behind.

import { at, listAt, mapAt, textAt } from '../lib/data.ts';
import { groupBy } from '../model/records.ts';
import { type KubeObject, keyOf } from '../render/manifest.ts';
import type { Release } from '../render/release.ts';
import { VARIES } from '../render/stable.ts';
import { controllerOf, workloadsOf } from '../render/workload.ts';
import { amountOf } from '../validate/quantity.ts';
import { checkObjects } from '../validate/rules/objects.ts';
import { immutableChanges, requestedBytes } from './immutable.ts';
import type { Pair } from './pairs.ts';
import type { Redactor } from './redactor.ts';

export const isClaim = ({ group, kind }: KubeObject) => group === '' && kind === 'PersistentVolumeClaim';

function* controllerBreakages(pairs: readonly Pair[], release: Release, redactor: Redactor): Iterable<string> {
  const [before, after] = (['before', 'after'] as const).map((side) =>
    controllerOf(
      pairs.flatMap((pair) => pair[side] ?? []),
      release.epinio.imageURL,
    ),
  );
  if (!before) return;
  const identity = keyOf(before, release.namespace);
  // Of several that run the app's image, another may rank first now.
  if (pairs.some((pair) => pair.after && keyOf(pair.after, release.namespace) === identity)) return;
  const controller = `the controller, ${redactor.name(before)},`;
  if (!after) yield `${controller} disappears`;
  else if (after.kind === before.kind) yield `${controller} gets another name, so Helm deletes it with its Pods`;
  else yield `${controller} becomes a ${redactor.kind(after)}, so Helm deletes it with its Pods`;
}

function claimTemplatesOf(object: KubeObject | undefined): string[] {
  return listAt(object?.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name'));
}

function* objectBreakages({ before, after, isUpdate }: Pair, redactor: Redactor): Iterable<string> {
  // A hook, or an object that is named anew at each deploy, is never updated.
  if (!before || before.isHook || before.name === VARIES) return;
  const updated = isUpdate ? after : undefined;
  const name = redactor.name(after ?? before);
  if (isClaim(before) && !updated) yield `the ${name} disappears or gets another name, so the app loses its data`;
  if (claimTemplatesOf(before).some((claim) => !claimTemplatesOf(updated).includes(claim))) {
    yield `a volume claim of the ${name} disappears, so the app loses its data`;
  }
  if (!updated) return;
  for (const field of immutableChanges(before, updated)) yield `${field} of the ${name} changes, but is immutable`;
  if (isClaim(before) && requestedBytes(updated.body) < requestedBytes(before.body)) {
    yield `the ${name} asks for less storage, but a claim cannot shrink`;
  }
}

/** No rule of `check`, where a sample of a setting could be to blame. */
function exceedsLimit(object: KubeObject | undefined): boolean {
  return workloadsOf(object ? [object] : [])
    .flatMap(({ containers }) => containers.map((container) => at(container, 'resources')))
    .some((resources) =>
      Object.entries(mapAt(resources, 'limits')).some(
        ([name, limit]) => amountOf(at(resources, 'requests', name)) > amountOf(limit),
      ),
    );
}

/** `contested` holds the keys of the objects that several apps render. */
export function* breakages(
  pairs: readonly Pair[],
  release: Release,
  contested: ReadonlySet<string>,
  redactor: Redactor,
): Iterable<string> {
  yield* controllerBreakages(pairs, release, redactor);
  for (const pair of pairs) {
    yield* objectBreakages(pair, redactor);
    const { before, after, isUpdate } = pair;
    if (!after) continue;
    if (exceedsLimit(after) && !exceedsLimit(before)) {
      yield `a container of the ${redactor.name(after)} requests more than its limit`;
    }
    if (!isUpdate && !after.isHook && after.name !== VARIES && contested.has(keyOf(after, release.namespace))) {
      yield `several apps get the ${redactor.name(after)} under one name, but Helm lets only one own it`;
    }
  }
}

export function contestedKeys(releases: readonly { namespace: string; objects: readonly KubeObject[] }[]): Set<string> {
  const keys = releases.flatMap(({ namespace, objects }) => [
    ...new Set(objects.map((object) => keyOf(object, namespace))),
  ]);
  return new Set([...groupBy(keys, (key) => key)].filter(([, owners]) => owners.length > 1).map(([key]) => key));
}

/** What the API server refuses in the new objects alone, such as a name that is too long for this app. */
export function refusals(before: KubeObject[], after: KubeObject[], release: Release, { quote }: Redactor): string[] {
  const faultsOf = (objects: KubeObject[]) => [...checkObjects(objects, release.namespace, quote)];
  const faults = faultsOf(after);
  const known = new Set(faults.length > 0 ? faultsOf(before).map(({ fact }) => fact) : []);
  return faults.filter(({ fact }) => !known.has(fact)).map(({ fact, source }) => `${fact} (${source})`);
}
