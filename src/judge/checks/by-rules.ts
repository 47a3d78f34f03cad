// What the API server would refuse, told by rules, for the objects that it was not asked about.
import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, keyOf, VARIES } from '../../kube/objects.ts';
import type { Pair } from '../../kube/pairs.ts';
import { validatorFor } from '../../kube/validator.ts';
import type { Fault } from '../../model/finding.ts';
import { fault } from '../../model/finding.ts';
import { SEVERITIES } from '../../model/rule-ids.ts';
import { type Attempt, annotationList, deletePoliciesOf, MOVE_APPS } from './check.ts';
import { immutableChanges, requestedBytes } from './immutable.ts';
import { immutableCustomChanges } from './immutable-custom.ts';
import { isClaim } from './losses.ts';
import { mixesValueAndSource, repeatsIn } from './merged-lists.ts';
import { apiVersionOf } from './served.ts';

async function updateFaults(pair: Pair, { redactor, evidence, isGuessed }: Attempt): Promise<Fault[]> {
  const { before, after, isUpdate } = pair;
  if (!before || !after || !isUpdate || before.name === VARIES || isDeepStrictEqual(before.body, after.body)) return [];
  const name = redactor.name(after);
  const isSealedLookup = isGuessed(after) && ['Secret', 'ConfigMap'].includes(after.kind);
  const document = after.group.includes('.') ? await evidence?.cluster.schemasOf(apiVersionOf(after)) : undefined;
  const fields = [...immutableChanges(before, after), ...immutableCustomChanges(before, after, document)];
  const faults = (isSealedLookup ? [] : fields).map((field) =>
    fault('immutable-field', `${after.kind} ${field}`, `${field} of the ${name} changes, but is immutable`, MOVE_APPS),
  );
  if (isClaim(before) && requestedBytes(after.body) < requestedBytes(before.body)) {
    faults.push(
      fault('immutable-field', 'storage', `the ${name} asks for less storage, but a claim cannot shrink`, MOVE_APPS),
    );
  }
  if (repeatsIn(pair).some(mixesValueAndSource)) {
    const fact = `the ${name} has one variable twice, and Helm 3 merges them into one with both value and valueFrom`;
    faults.push(fault('object-invalid', `${after.kind} valueFrom`, fact, 'give the variable another name'));
  }
  const unfit = await evidence?.cluster.patchFault({ deployed: before.body, next: after.body, live: before.body });
  if (unfit)
    faults.push(fault('object-refused', `${after.kind} patch`, `for the ${name}, ${redactor.prose(unfit, {})}`));
  return faults;
}

/** A hook has none of Helm's ownership marks, and stays unless its policy deletes it. */
function leftoverHooks(objects: readonly KubeObject[], { old, release, redactor }: Attempt): Fault[] {
  const staying = old
    .filter((hook) => annotationList(hook, 'helm.sh/hook').some((event) => /install|upgrade/.test(event)))
    .filter((hook) => !deletePoliciesOf(hook).includes('hook-succeeded'))
    .map((hook) => keyOf(hook, release.namespace));
  return objects
    .filter((object) => !object.isHook && staying.includes(keyOf(object, release.namespace)))
    .map((object) => {
      const fact = `the ${redactor.name(object)} was a hook, and Helm may not take over what a hook left behind`;
      return fault('name-taken', object.kind, fact, 'give it another name');
    });
}

export async function checkByRules(attempt: Attempt, applies: (object: KubeObject) => boolean): Promise<Fault[]> {
  const { release, redactor, evidence } = attempt;
  const objects = attempt.objects.filter(applies);
  if (objects.length === 0) return [];
  const pairs = attempt.objects.flatMap((object, index) => (applies(object) && attempt.pairs[index]) || []);
  const updates = await Promise.all(pairs.map((pair) => updateFaults(pair, attempt)));
  const findings = await validatorFor(evidence).check(objects, { namespace: release.namespace, quote: redactor.quote });
  // With a cluster, its own list of kinds has said what is not served.
  const invalid = findings.filter(({ rule }) => SEVERITIES[rule] === 'error' && !(evidence && rule === 'api-unserved'));
  return [
    ...updates.flat(),
    ...leftoverHooks(
      objects.filter((object) => !attempt.isNamedAnew(object)),
      attempt,
    ),
    ...invalid.map(({ fact, source, advice }) => fault('object-invalid', fact, `${fact} (${source})`, advice)),
  ];
}
