// Does each volume claim get its volume? Helm waits until a new claim is bound.
import { type KubeObject, parseQuantity, requestedBytes } from '../../kube/objects.ts';
import { listClaims } from '../../kube/workload.ts';
import { at, type Data, mentions, textAt } from '../../lib/data.ts';
import { type Finding, fault, type Read, risk } from '../../model/finding.ts';
import { defaultClassIn, limitsFor } from './admission.ts';
import {
  type Attempt,
  findPair,
  gather,
  identify,
  isVolumeClaim,
  MOVE_APPS,
  namespaceOf,
  readList,
  readObject,
  type ServerVerdicts,
} from './check.ts';
import { rolloutsIn } from './pods.ts';
import { checkReference, classOfClaim } from './references.ts';

async function readClass(claim: Data, attempt: Attempt): Promise<Read<Data | undefined>> {
  const classes = await readList(attempt, 'StorageClass');
  if (classes.gap) return classes;
  const all = [
    ...attempt.objects.filter(({ kind }) => kind === 'StorageClass').map(({ body }) => body),
    ...classes.value,
  ];
  const wanted = at(claim, 'spec', 'storageClassName');
  return {
    value: wanted === undefined ? defaultClassIn(all) : all.find((each) => at(each, 'metadata', 'name') === wanted),
  };
}

async function checkBinding(claim: KubeObject, attempt: Attempt): Promise<Finding[]> {
  if (at(claim.body, 'spec', 'volumeName')) return [];
  const name = attempt.redactor.name(claim);
  const used = await readClass(claim.body, attempt);
  if (used.gap) return [used.gap];
  if (!used.value && !at(claim.body, 'spec', 'storageClassName')) {
    return [risk(`the ${name} gets no StorageClass, so the deploy fails unless a volume is waiting for it`)];
  }
  // A CronJob starts no Pod now, and a late hook starts only after the wait.
  const isMounted = rolloutsIn(attempt)
    .filter(({ workload: { object } }) => object.kind !== 'CronJob' && !object.isHook)
    .some(({ workload }) => listClaims(workload.pod.spec).includes(claim.name));
  if (isMounted || textAt(used.value, 'volumeBindingMode') !== 'WaitForFirstConsumer') return [];
  const fact = `no Pod of this deploy mounts the ${name}, so its StorageClass never binds it, and Helm waits in vain`;
  return attempt.objects.some(({ group, body }) => group.includes('.') && mentions(body.spec, claim.name))
    ? [risk(`unless an operator starts one, ${fact}`)]
    : [fault('object-refused', `${identify(claim, attempt)} unbound`, fact, 'mount it, or leave it out')];
}

async function checkLimits(claim: KubeObject, attempt: Attempt): Promise<Finding[]> {
  const ranges = await readList(attempt, 'LimitRange', namespaceOf(claim, attempt));
  if (ranges.gap) return [ranges.gap];
  const bytes = requestedBytes(claim.body);
  const isOutside = limitsFor('PersistentVolumeClaim', ranges.value).some(
    (item) =>
      bytes < parseQuantity(at(item, 'min', 'storage')) ||
      bytes > (parseQuantity(at(item, 'max', 'storage')) || Infinity),
  );
  const fact = `the size of the ${attempt.redactor.name(claim)} is outside a LimitRange of its namespace`;
  return isOutside ? [fault('object-refused', `${identify(claim, attempt)} size`, fact)] : [];
}

/** People enlarge claims by hand, so the live claim knows its size best. */
async function checkResize(claim: KubeObject, before: KubeObject, attempt: Attempt): Promise<Finding[]> {
  const name = () => attempt.redactor.name(claim);
  const refused = (fact: string) => [
    fault('immutable-field', `${identify(claim, attempt)} ${fact}`, `the ${name()} ${fact}`, MOVE_APPS),
  ];
  const live = await readObject(attempt, 'PersistentVolumeClaim', namespaceOf(claim, attempt), claim.name);
  const gaps = live.gap ? [live.gap] : [];
  const current = live.gap ? before.body : (live.value ?? before.body);
  const growth = requestedBytes(claim.body) - requestedBytes(current);
  if (growth < 0) return [...gaps, ...refused('asks for less storage, but a claim cannot shrink')];
  if (growth === 0) return gaps;
  const unseen = risk(`the ${name()} grows, which fails unless it is bound and its StorageClass allows expansion`);
  if (live.gap || !live.value) return [...gaps, unseen];
  const used = await readClass(live.value, attempt);
  if (used.gap) return [used.gap, unseen];
  if (at(used.value, 'allowVolumeExpansion') !== true)
    return refused('grows, but its StorageClass does not allow expansion');
  return at(live.value, 'status', 'phase') === 'Bound' ? checkLimits(claim, attempt) : [unseen];
}

export function checkVolumeClaims(attempt: Attempt, verdicts: ServerVerdicts): Promise<Finding[]> {
  const claims = attempt.objects.filter((object) => isVolumeClaim(object) && !object.isHook);
  return gather(claims, async (claim) => {
    const { before, isUpdate } = findPair(claim, attempt);
    if (before && isUpdate) return verdicts.has(claim) ? [] : checkResize(claim, before, attempt);
    return [
      ...(await gather(classOfClaim(claim.body), (reference) => checkReference(reference, claim, attempt))),
      ...(await checkBinding(claim, attempt)),
      ...(verdicts.has(claim) ? [] : await checkLimits(claim, attempt)),
    ];
  });
}
