// A custom resource's schema marks an immutable field with a rule that compares it to its old value.
import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../kube/objects.ts';
import { KINDS_KEY } from '../../kube/schema-source.ts';
import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';

const UNCHANGED = /^\s*(?:self((?:\.\w+)*)\s*==\s*oldSelf\1|oldSelf((?:\.\w+)*)\s*==\s*self\2)\s*$/;

function* changesIn(schema: unknown, before: unknown, after: unknown, path: readonly string[]): Iterable<string> {
  // Such a rule applies only where both sides have the field.
  if (before === undefined || after === undefined || isDeepStrictEqual(before, after)) return;
  for (const validation of listAt(schema, 'x-kubernetes-validations')) {
    const match = UNCHANGED.exec(textAt(validation, 'rule'));
    const steps = (match?.[1] ?? match?.[2] ?? '').split('.').slice(1);
    if (match && !isDeepStrictEqual(at(before, ...steps), at(after, ...steps))) yield [...path, ...steps].join('.');
  }
  for (const [key, property] of Object.entries(mapAt(schema, 'properties'))) {
    const [from, to] = [before, after].map((side) => at(side, key) ?? at(property, 'default'));
    yield* changesIn(property, from, to, [...path, key]);
  }
}

/** `document` is the cluster's OpenAPI document of the object's version. */
export function immutableCustomChanges(before: KubeObject, after: KubeObject, document: Data | undefined): string[] {
  const isOfKind = (schema: unknown) =>
    listAt(schema, KINDS_KEY).some(
      (each) => textAt(each, 'kind') === after.kind && textAt(each, 'group') === after.group,
    );
  return [
    ...changesIn(Object.values(mapAt(document, 'components', 'schemas')).find(isOfKind), before.body, after.body, []),
  ];
}
