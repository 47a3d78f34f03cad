// What a reviewer should notice in a change that breaks nothing.

import type { KubeObject } from '../../kube/objects.ts';
import type { Pair } from '../../kube/pairs.ts';
import { claimsOf, workloadsOf } from '../../kube/workload.ts';
import { at, listAt, scalarsOf, textAt } from '../../lib/data.ts';
import type { Remark } from '../../model/finding.ts';
import { risk } from '../../model/finding.ts';
import { some } from '../../model/wording.ts';
import type { Redactor } from '../../report/redactor.ts';
import type { Attempt } from './check.ts';
import { requestedBytes } from './immutable.ts';
import { isClaim } from './losses.ts';
import { repeatsIn, surpriseOf } from './merged-lists.ts';

function rightsOf(rule: unknown): string[] {
  const groups = scalarsOf(at(rule, 'apiGroups'));
  const names = scalarsOf(at(rule, 'resourceNames'));
  const resources = scalarsOf(at(rule, 'resources'))
    .flatMap((resource) => groups.map((group) => (group ? `${resource}.${group}` : resource)))
    .flatMap((resource) => (names.length > 0 ? names.map((name) => `${resource}/${name}`) : [resource]));
  return [...resources, ...scalarsOf(at(rule, 'nonResourceURLs'))].flatMap((target) =>
    scalarsOf(at(rule, 'verbs')).map((verb) => `${verb} ${target}`),
  );
}

function grantsOf(object: KubeObject | undefined): string[] {
  if (object?.group !== 'rbac.authorization.k8s.io') return [];
  const named = (reference: unknown) => `${textAt(reference, 'kind')} ${textAt(reference, 'name')}`;
  const { body } = object;
  return [
    ...listAt(body, 'rules').flatMap(rightsOf),
    ...listAt(body, 'aggregationRule', 'clusterRoleSelectors').map((labels) => `roles with ${JSON.stringify(labels)}`),
    ...listAt(body, 'subjects').map((subject) => `${named(body.roleRef)} to ${named(subject)}`),
  ];
}

function podOf(object: KubeObject | undefined): unknown {
  return at(workloadsOf(object ? [object] : [])[0]?.pod, 'spec');
}

const accountOf = (pod: unknown) => textAt(pod, 'serviceAccountName') || textAt(pod, 'serviceAccount') || 'default';

function* notesOnPair(pair: Pair, redactor: Redactor, isTried: boolean): Iterable<string> {
  const { before, after, isUpdate } = pair;
  if (!after) return;
  const name = redactor.name(after);
  const granted = new Set(grantsOf(before));
  const grants = [...new Set(grantsOf(after))].filter((grant) => !granted.has(grant));
  if (grants.length > 0) yield `new RBAC: the ${name} grants ${some(grants.map(redactor.show), 10)}`;
  if (!before) return;

  const [oldPod, pod] = [podOf(before), podOf(after)];
  if (accountOf(oldPod) !== accountOf(pod)) {
    yield `the Pods of the ${name} run as another service account, ${redactor.show(accountOf(pod))}`;
  }
  if (claimsOf(oldPod).some((claim) => !claimsOf(pod).includes(claim))) {
    yield `the Pods of the ${name} no longer mount a volume claim that they had`;
  }
  for (const surprise of repeatsIn(pair).flatMap((repeat) => surpriseOf(repeat) ?? []))
    yield `in the ${name}, ${surprise}`;
  if (!isTried && isUpdate && isClaim(after) && requestedBytes(after.body) > requestedBytes(before.body)) {
    yield `the ${name} grows, which fails unless it is bound and its StorageClass allows expansion`;
  }
}

export function reviewerRisks({ pairs, redactor, isReal, level }: Attempt): Remark[] {
  const isTried = isReal && level === 'dry-run';
  return pairs.flatMap((pair) => [...notesOnPair(pair, redactor, isTried)].map(risk));
}
