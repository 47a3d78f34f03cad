import { at, type Data, listAt, mapAt, mentions, textAt } from '../lib/data.ts';
import type { FieldPath, KubeObject } from './objects.ts';

/** Any object that has a Pod template, whatever its kind. */
export interface Workload {
  object: KubeObject;
  /** The Pod template: its `metadata` and `spec`. */
  pod: Data;
  podPath: FieldPath;
  labels: Data;
  /** With the init containers last. */
  containers: unknown[];
}

const POD_PATHS = [
  ['spec', 'template'],
  ['spec', 'jobTemplate', 'spec', 'template'],
];
const SHORT_LIVED = ['Job', 'CronJob', 'Pod'];

export function findWorkloads(objects: readonly KubeObject[]): Workload[] {
  return objects.flatMap((object) => {
    const { body, kind } = object;
    const podPath = kind === 'Pod' ? [] : POD_PATHS.find((path) => at(body, ...path, 'spec', 'containers'));
    if (!podPath) return [];
    const pod = mapAt(body, ...podPath);
    return [{ object, pod, podPath, labels: mapAt(pod, 'metadata', 'labels'), containers: listContainers(pod) }];
  });
}

export function containerPath({ pod, podPath }: Workload, container: unknown): FieldPath {
  const key = listAt(pod, 'spec', 'containers').includes(container) ? 'containers' : 'initContainers';
  return [...podPath, 'spec', key, listAt(pod, 'spec', key).indexOf(container)];
}

/** With the init containers last. */
export function listContainers(pod: unknown): unknown[] {
  return [...listAt(pod, 'spec', 'containers'), ...listAt(pod, 'spec', 'initContainers')];
}

/** The fields in which a probe that gates readiness names a port that its container lacks. */
export function findUnknownProbePorts(container: unknown): FieldPath[] {
  const names = listAt(container, 'ports').map((port) => textAt(port, 'name'));
  return ['readinessProbe', 'startupProbe']
    .flatMap((probe) => ['httpGet', 'tcpSocket'].map((handler) => [probe, handler, 'port']))
    .filter((path) => /[a-z]/.test(textAt(container, ...path)) && !names.includes(textAt(container, ...path)));
}

export function listClaims(podSpec: unknown): string[] {
  return listAt(podSpec, 'volumes').flatMap((volume) => textAt(volume, 'persistentVolumeClaim', 'claimName') || []);
}

/** A chart may pull the image through a mirror. */
export function runsImage(container: unknown, imageURL: string): boolean {
  return textAt(container, 'image').endsWith(imageURL.slice(imageURL.lastIndexOf('/')));
}

/** The one that runs the app, where a chart has several. */
export function mainWorkload(objects: readonly KubeObject[], imageURL: string): Workload | undefined {
  const rank = ({ object, labels, containers }: Workload) =>
    8 * Number(containers.some((container) => runsImage(container, imageURL))) +
    4 * Number(!SHORT_LIVED.includes(object.kind)) +
    2 * Number(labels['app.kubernetes.io/component'] === 'application') +
    Number('epinio.io/app-container' in labels);
  return findWorkloads(objects)
    .filter(({ object }) => !object.isHook)
    .sort((a, b) => rank(b) - rank(a))[0];
}

/** An object of another API that names the image, and so has an operator make the Pods. */
export function customController(objects: readonly KubeObject[], imageURL: string): KubeObject | undefined {
  return objects.find(({ group, body, isHook }) => !isHook && group.includes('.') && mentions(body.spec, imageURL));
}

export function findController(objects: readonly KubeObject[], imageURL: string): KubeObject | undefined {
  const main = mainWorkload(objects, imageURL);
  const isRun = main?.containers.some((container) => runsImage(container, imageURL));
  return (isRun ? undefined : customController(objects, imageURL)) ?? main?.object;
}

export function hasLabels(labels: Data, wanted: Data): boolean {
  return Object.keys(wanted).every((key) => key in labels && textAt(labels, key) === textAt(wanted, key));
}

export function isEmptySelector(selector: unknown): boolean {
  return Object.keys(mapAt(selector, 'matchLabels')).length + listAt(selector, 'matchExpressions').length === 0;
}

export function selects(selector: unknown, labels: Data): boolean {
  const holds = (expression: unknown) => {
    const key = textAt(expression, 'key');
    const operator = textAt(expression, 'operator');
    if (operator === 'Exists' || operator === 'DoesNotExist') return key in labels === (operator === 'Exists');
    return listAt(expression, 'values').includes(labels[key]) === (operator === 'In');
  };
  return hasLabels(labels, mapAt(selector, 'matchLabels')) && listAt(selector, 'matchExpressions').every(holds);
}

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
export function modelRollout(workload: Workload, old: Workload | undefined, instances?: number): WorkloadRollout {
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
