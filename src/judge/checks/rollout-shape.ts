// How a controller replaces its Pods, as far as that decides whether Helm's wait ends.

import { keyOf } from '../../kube/objects.ts';
import { type Workload, workloadsOf } from '../../kube/workload.ts';
import { at, textAt } from '../../lib/data.ts';
import { type Attempt, phaseOf } from './check.ts';

const AWAITED = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Pod'];

export interface Rollout {
  workload: Workload;
  /** The same controller as it is deployed. */
  old?: Workload;
  /** Whether the deploy fails if its Pods do not start. Helm waits for a Job only as a hook, and for no CronJob. */
  isAwaited: boolean;
  /** The Pods that run before the deploy. */
  oldPods: number;
  newPods: number;
  /** The new Pods that have to be ready. */
  needed: number;
  /** The old Pods that still run while the nth new one starts. */
  oldPodsBeside(nth: number): number;
}

function replicasOf(workload: Workload | undefined): number {
  return workload ? Number(at(workload.object.body, 'spec', 'replicas') ?? 1) : 0;
}

function scaled(amount: unknown, replicas: number, round: (share: number) => number): number {
  const text = String(amount ?? '25%');
  return text.endsWith('%') ? round((Number.parseFloat(text) * replicas) / 100) : Number(text);
}

function rolloutOf(workload: Workload, old: Workload | undefined): Rollout {
  const { kind, body, isHook } = workload.object;
  const [replicas, oldPods] = [replicasOf(workload), replicasOf(old)];
  const usual = {
    workload,
    old,
    oldPods,
    newPods: replicas,
    isAwaited: AWAITED.includes(kind) !== isHook || kind === 'Pod',
  };
  if (kind === 'CronJob') return { ...usual, isAwaited: false, needed: 1, oldPodsBeside: () => 0 };
  if (kind !== 'Deployment') {
    return { ...usual, needed: replicas, oldPodsBeside: (nth) => Math.max(0, Math.min(oldPods, replicas) - nth) };
  }
  if (textAt(body, 'spec', 'strategy', 'type') === 'Recreate')
    return { ...usual, needed: replicas, oldPodsBeside: () => 0 };
  const limits = at(body, 'spec', 'strategy', 'rollingUpdate');
  const surge = scaled(at(limits, 'maxSurge'), replicas, Math.ceil);
  const unavailable = Math.min(
    replicas,
    scaled(at(limits, 'maxUnavailable'), replicas, Math.floor) || Number(surge === 0),
  );
  const available = replicas - unavailable;
  return {
    ...usual,
    // Helm may not wait for any, but an app without a single Pod is broken.
    needed: Math.max(available, Math.min(replicas, 1)),
    oldPodsBeside: (nth) => Math.max(0, Math.min(oldPods, available - nth + 1)),
  };
}

/** Of the built-in controllers that start Pods in this deploy. Others complete their templates in ways of their own. */
export function rolloutsOf({ objects, old, release }: Attempt): Rollout[] {
  const deployed = workloadsOf(old.filter(({ isHook }) => !isHook));
  const identity = ({ object }: Workload) => keyOf(object, release.namespace);
  return workloadsOf(objects)
    .filter(({ object }) => ['', 'apps', 'batch'].includes(object.group) && phaseOf(object, release))
    .map((workload) =>
      rolloutOf(
        workload,
        deployed.find((each) => identity(each) === identity(workload)),
      ),
    )
    .filter(({ needed }) => needed > 0);
}
