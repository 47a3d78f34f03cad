// Helm waits until a new volume claim is bound, and until a load balancer has an address.

import type { KubeObject } from '../../kube/objects.ts';
import { workloadsOf } from '../../kube/workload.ts';
import { at, type Data, textAt } from '../../lib/data.ts';
import { fault, risk } from '../../model/finding.ts';
import type { Attempt, Found } from './check.ts';
import { isClaim } from './losses.ts';
import { classOfClaim, referencesOf } from './pod-references.ts';
import { missingReferences } from './references.ts';
import type { SharedReads } from './shared-reads.ts';

const isDefault = (storageClass: Data) =>
  textAt(storageClass, 'metadata', 'annotations', 'storageclass.kubernetes.io/is-default-class') === 'true';

async function checkClaim(claim: KubeObject, attempt: Attempt, reads: SharedReads | undefined, found: Found[]) {
  found.push(...(await missingReferences(classOfClaim(claim.body), claim, attempt, reads, found)));
  if (!reads || !attempt.evidence || at(claim.body, 'spec', 'volumeName')) return;
  const { value: classes } = await reads.list({ apiVersion: 'storage.k8s.io/v1', plural: 'storageclasses' });
  const wanted = at(claim.body, 'spec', 'storageClassName');
  const used = classes?.find((each) =>
    wanted === undefined ? isDefault(each) : textAt(each, 'metadata', 'name') === wanted,
  );
  const isMounted = workloadsOf(attempt.objects)
    .flatMap(referencesOf)
    .some(({ kind, name }) => kind === 'PersistentVolumeClaim' && name === claim.name);
  const name = attempt.redactor.name(claim);
  if (classes && !used && !wanted) {
    found.push(risk(`the ${name} gets no StorageClass, so the deploy fails unless a volume is waiting for it`));
  } else if (textAt(used, 'volumeBindingMode') === 'WaitForFirstConsumer' && !isMounted) {
    const fact = `no Pod mounts the ${name}, so its StorageClass never binds it, and Helm waits in vain`;
    found.push(fault('object-refused', 'unbound claim', fact, 'mount it, or leave it out'));
  }
}

export async function checkWaits(attempt: Attempt): Promise<Found[]> {
  const found: Found[] = [];
  const isBalanced = (object?: KubeObject) =>
    object?.kind === 'Service' && textAt(object.body, 'spec', 'type') === 'LoadBalancer';
  for (const [index, object] of attempt.objects.entries()) {
    const { before, isUpdate } = attempt.pairs[index] ?? {};
    if (object.isHook) continue;
    if (isClaim(object) && !isUpdate) await checkClaim(object, attempt, attempt.reads, found);
    if (isBalanced(object) && !isBalanced(before)) {
      found.push(
        risk(`the deploy fails unless the cluster gives the ${attempt.redactor.name(object)} a load balancer in time`),
      );
    }
  }
  return found;
}
