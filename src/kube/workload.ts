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

export function workloadsOf(objects: readonly KubeObject[]): Workload[] {
  return objects.flatMap((object) => {
    const { body, kind } = object;
    const podPath = kind === 'Pod' ? [] : POD_PATHS.find((path) => at(body, ...path, 'spec', 'containers'));
    if (!podPath) return [];
    const pod = mapAt(body, ...podPath);
    const containers = [...listAt(pod, 'spec', 'containers'), ...listAt(pod, 'spec', 'initContainers')];
    return [{ object, pod, podPath, labels: mapAt(pod, 'metadata', 'labels'), containers }];
  });
}

export function containerPath({ pod, podPath }: Workload, container: unknown): FieldPath {
  const key = listAt(pod, 'spec', 'containers').includes(container) ? 'containers' : 'initContainers';
  return [...podPath, 'spec', key, listAt(pod, 'spec', key).indexOf(container)];
}

export function claimsOf(podSpec: unknown): string[] {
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
  return workloadsOf(objects)
    .filter(({ object }) => !object.isHook)
    .sort((a, b) => rank(b) - rank(a))[0];
}

/** An object of another API that names the image, and so has an operator make the Pods. */
export function customController(objects: readonly KubeObject[], imageURL: string): KubeObject | undefined {
  return objects.find(({ group, body, isHook }) => !isHook && group.includes('.') && mentions(body.spec, imageURL));
}

export function controllerOf(objects: readonly KubeObject[], imageURL: string): KubeObject | undefined {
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
