// Pods that wait for something besides a node: for a scheduler of their own, for other Pods, or for a gate to open.
import { isDeepStrictEqual } from 'node:util';
import { selects, workloadsOf } from '../../kube/workload.ts';
import { at, listAt, mapAt, textAt } from '../../lib/data.ts';
import type { Fault } from '../../model/finding.ts';
import { fault, risk } from '../../model/finding.ts';
import type { Attempt, Found } from './check.ts';
import type { Rollout } from './rollout-shape.ts';
import type { SharedReads } from './shared-reads.ts';

const PODS = { apiVersion: 'v1', plural: 'pods' };
const BESIDE = ['affinity', 'podAffinity', 'requiredDuringSchedulingIgnoredDuringExecution'];

/** That part of the Pod's spec, unless the deployed Pods have it too. */
function added({ workload, old }: Rollout, ...path: string[]): unknown {
  const value = at(workload.pod, 'spec', ...path);
  return isDeepStrictEqual(value, at(old?.pod, 'spec', ...path)) ? undefined : value;
}

async function lacksScheduler(rollout: Rollout, reads: SharedReads): Promise<boolean> {
  const name = textAt(added(rollout, 'schedulerName'));
  if (name === '' || name === 'default-scheduler') return false;
  const fields = `spec.schedulerName=${name.replace(/[\\,=]/g, '\\$&')},spec.nodeName!=`;
  return (await reads.list(PODS, { fields, metadataOnly: true })).value?.length === 0;
}

async function lacksNeighbours(rollout: Rollout, { objects, release }: Attempt, reads: SharedReads): Promise<boolean> {
  const unmet = listAt(added(rollout, ...BESIDE))
    .filter((term) => !at(term, 'namespaces') && !at(term, 'namespaceSelector'))
    .map((term) => at(term, 'labelSelector'))
    .filter((selector) => !workloadsOf(objects).some(({ labels }) => selects(selector, labels)));
  if (unmet.length === 0) return false;
  const namespace = textAt(rollout.workload.object.body, 'metadata', 'namespace') || release.namespace;
  const { value: pods } = await reads.list({ ...PODS, namespace }, { metadataOnly: true });
  const isAbsent = (selector: unknown) => !pods?.some((pod) => selects(selector, mapAt(pod, 'metadata', 'labels')));
  return pods !== undefined && unmet.some(isAbsent);
}

export async function checkPodWaits(
  rollout: Rollout,
  attempt: Attempt,
  reads: SharedReads | undefined,
  found: Found[],
): Promise<Fault[]> {
  const pods = () => `the Pods of the ${attempt.redactor.name(rollout.workload.object)}`;
  const unschedulable = (obstacle: string, wayOut: string) => [
    fault('pod-unschedulable', obstacle, `${pods()} cannot be scheduled: ${obstacle}`, wayOut),
  ];
  // Nothing shows whether the cluster has a controller for a gate.
  for (const gates of ['schedulingGates', 'readinessGates'].filter((key) => listAt(added(rollout, key)).length > 0)) {
    found.push(risk(`the deploy fails unless a controller in the cluster opens the ${gates} of ${pods()}`));
  }
  if (!reads) return [];
  if (await lacksScheduler(rollout, reads)) {
    return unschedulable('their scheduler has placed no Pod in this cluster', 'check schedulerName');
  }
  if (await lacksNeighbours(rollout, attempt, reads)) {
    return unschedulable('their affinity asks for Pods that do not exist', 'start those first, or only prefer them');
  }
  return [];
}
