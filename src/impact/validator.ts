import { memoized } from '../chart/cache.ts';
import type { ClusterEvidence } from '../model/evidence.ts';
import { BUILT_IN_KINDS } from '../render/capabilities.ts';
import { createValidator, type Validator } from '../validate/validator.ts';

const OFFLINE = createValidator();

const ofCluster = memoized(({ cluster, facts }: ClusterEvidence) => {
  const isServed = (apiVersion: string, kind?: string) =>
    facts.kinds.some((each) => each.apiVersion === apiVersion && (kind ?? each.kind) === each.kind);
  const groupOf = (apiVersion: string) => apiVersion.replace(/\/?[^/]*$/, '');
  const builtInGroups = new Set([...BUILT_IN_KINDS.keys()].map(groupOf));
  return createValidator({
    schemasOf: async (apiVersion) => (isServed(apiVersion) ? cluster.schemasOf(apiVersion) : undefined),
    // A missing CRD matters only to an app that turns its object on, which is judged for each app.
    serves: (apiVersion, kind) =>
      isServed(apiVersion, kind) || (builtInGroups.has(groupOf(apiVersion)) ? false : undefined),
  });
});

/** With the cluster's own schemas where there is one. Compiling them is slow, so a run has one validator. */
export function validatorFor(evidence: ClusterEvidence | undefined): Validator {
  return evidence ? ofCluster(evidence) : OFFLINE;
}
