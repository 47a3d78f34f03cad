// What only one app can have. Each app alone passes every check, and the second to deploy fails.

import { type KubeObject, keyOf } from '../../kube/objects.ts';
import { listAt, textAt } from '../../lib/data.ts';
import { fault } from '../../model/finding.ts';
import type { Attempt, Claim } from './check.ts';
import { placeOf } from './served.ts';

function nodePortsOf({ kind, body }: KubeObject): string[] {
  const ports = kind === 'Service' ? listAt(body, 'spec', 'ports').map((port) => textAt(port, 'nodePort')) : [];
  return [...new Set(ports)].filter((port) => Number(port) > 0);
}

/** The names and node ports that the app does not have yet. */
export function newClaims(attempt: Attempt): Claim[] {
  const { release, redactor, evidence, usesLookup } = attempt;
  const old = attempt.old.filter(({ isHook }) => !isHook);
  const held = new Set([...old.map((object) => keyOf(object, release.namespace)), ...old.flatMap(nodePortsOf)]);
  const objects = attempt.objects.filter((object) => !object.isHook && !attempt.isNamedAnew(object));
  // With lookup, a chart can leave out an object that another app has made.
  const names = (usesLookup ? [] : objects)
    .filter((object) => !held.has(keyOf(object, release.namespace)))
    .map((object) => {
      const place = evidence && placeOf(object, evidence.facts, release.namespace);
      const fact = `several apps get the ${redactor.name(object)} under one name, but Helm lets only one own it`;
      return {
        kind: 'claim' as const,
        key: place
          ? [object.group, object.kind, place.namespace, object.name].join('/')
          : keyOf(object, release.namespace),
        isClusterWide: place !== undefined && place.namespace !== release.namespace,
        fault: fault('name-taken', object.kind, fact, "put the app's name in it"),
      };
    });
  const ports = objects.flatMap((object) =>
    nodePortsOf(object)
      .filter((port) => !held.has(port))
      .map((port) => {
        const fact = `several Services get the node port of the ${redactor.name(object)}, but only one can have it`;
        return {
          kind: 'claim' as const,
          key: port,
          isClusterWide: true,
          fault: fault('node-port-taken', '', fact, 'leave nodePort out'),
        };
      }),
  );
  // Two objects of one name in one app are invalid, and contest nothing.
  return [...new Map(names.map((claim) => [claim.key, claim])).values(), ...ports];
}
