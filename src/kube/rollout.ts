// How a controller replaces its Pods, as far as that decides whether Helm's wait ends.
import { at, textAt } from '../lib/data.ts';
import type { Workload } from './workload.ts';

export interface WorkloadRollout {
  workload: Workload;
  /** The same controller as it is deployed. */
  old?: Workload;
  /** The Pods that run before the deploy. */
  oldPods: number;
  newPods: number;
  /** The new Pods that have to be ready. */
  needed: number;
  /** The old Pods that still run while the nth new one starts. */
  oldPodsBeside(nth: number): number;
}

function scaled(amount: unknown, replicas: number, round: (share: number) => number): number {
  const text = String(amount ?? '25%');
  return text.endsWith('%') ? round((Number.parseFloat(text) * replicas) / 100) : Number(text);
}

/** `instances` takes the place of the replicas on both sides. */
export function rolloutOf(workload: Workload, old: Workload | undefined, instances?: number): WorkloadRollout {
  const { kind, body } = workload.object;
  const replicasOf = ({ object }: Workload) => instances ?? Number(at(object.body, 'spec', 'replicas') ?? 1);
  const [replicas, oldPods] = [replicasOf(workload), old ? replicasOf(old) : 0];
  const usual = { workload, old, oldPods, newPods: replicas, needed: replicas };
  if (kind === 'CronJob' || textAt(body, 'spec', 'strategy', 'type') === 'Recreate')
    return { ...usual, oldPodsBeside: () => 0 };
  if (kind !== 'Deployment')
    return { ...usual, oldPodsBeside: (nth) => Math.max(0, Math.min(oldPods, replicas) - nth) };
  const limits = at(body, 'spec', 'strategy', 'rollingUpdate');
  const surge = scaled(at(limits, 'maxSurge'), replicas, Math.ceil);
  const unavailable = scaled(at(limits, 'maxUnavailable'), replicas, Math.floor) || Number(surge === 0);
  const available = Math.max(0, replicas - unavailable);
  return {
    ...usual,
    // Helm may not wait for any, but an app without a single Pod is broken.
    needed: Math.max(available, Math.min(replicas, 1)),
    oldPodsBeside: (nth) => Math.max(0, Math.min(oldPods, available - nth + 1)),
  };
}
