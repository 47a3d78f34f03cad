// Whether the cluster has the kinds that a chart uses.

import type { KubeObject } from '../../kube/objects.ts';
import { textAt } from '../../lib/data.ts';
import type { ClusterFacts, Collection } from '../../model/cluster.ts';
import { failure, fault, isFault, limit } from '../../model/finding.ts';
import type { Found } from './check.ts';
import { type Attempt, phaseOf } from './check.ts';

export const apiVersionOf = ({ body }: KubeObject) => textAt(body, 'apiVersion');

/** Where the object is kept. Undefined when the cluster does not serve its kind in its version. */
export function placeOf(object: KubeObject, { kinds }: ClusterFacts, namespace: string): Collection | undefined {
  const apiVersion = apiVersionOf(object);
  const served = kinds.find((each) => each.kind === object.kind && each.apiVersion === apiVersion);
  const own = textAt(object.body, 'metadata', 'namespace') || namespace;
  return served && { apiVersion, plural: served.plural, namespace: served.isNamespaced ? own : undefined };
}

/** Helm installs what is under `crds/` with a new release, and not in an upgrade. */
export function checkServed(attempt: Attempt): Found[] {
  const { evidence, release, redactor, hasOwnCrds } = attempt;
  if (!evidence) return [];
  const found: Found[] = [];
  const isMissing = (object: KubeObject) =>
    object.kind !== '' && apiVersionOf(object) !== '' && !placeOf(object, evidence.facts, release.namespace);
  const sent = attempt.objects.filter((object) => phaseOf(object, release));
  for (const object of [...sent, ...attempt.old.filter(({ isHook }) => !isHook)].filter(isMissing)) {
    const apiVersion = apiVersionOf(object);
    const what = `${redactor.prose(apiVersion, {})} for the ${redactor.name(object)}`;
    const about = `${apiVersion} ${object.kind}`;
    if (hasOwnCrds && !release.isUpgrade) {
      found.push(limit('no-answer', `the cluster does not say yet whether it serves ${what}`));
    } else if (evidence.facts.unlisted.includes(apiVersion)) {
      found.push(failure('no-answer', `the cluster does not say yet whether it serves ${what}`));
    } else if (sent.includes(object)) {
      const wayOut = 'use a version that it serves, or install the CRD';
      found.push(fault('api-not-served', about, `the cluster does not serve ${what}`, wayOut));
    } else if (!found.filter(isFault).some(({ key }) => key.endsWith(about))) {
      const fact = `the cluster no longer serves ${what} of the deployed release, so Helm cannot upgrade it`;
      found.push(fault('api-not-served', about, fact, 'fix the release with helm mapkubeapis'));
    }
  }
  return found;
}
