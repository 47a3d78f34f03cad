// The main controller, and the labels and annotations of its Pods.
import { at, listAt, mapAt, mentions, textAt } from '../data.ts';
import { runsImage, type Workload } from '../workload.ts';
import { type Finding, finding, type Subject } from './finding.ts';

/** The key, its right value, and how a template gets that. Without a value, any will do. */
type Expected = [key: string, value: string | undefined, from: string];

export function identityLabels({ release }: Subject): Expected[] {
  return [
    ['app.kubernetes.io/name', release.epinio.appName, '.Values.epinio.appName'],
    ['app.kubernetes.io/part-of', release.namespace, '.Release.Namespace'],
    ['app.kubernetes.io/component', 'application', '"application"'],
  ];
}

function* faultsOf(map: unknown, what: string, expected: readonly Expected[]): Iterable<string> {
  for (const [key, value, from] of expected) {
    const actual = textAt(map, key);
    if (!actual) yield `the Pods lack the ${what} ${key}; set it to ${from}`;
    else if (actual !== (value ?? actual)) yield `the Pods' ${what} ${key} is wrong; set it to ${from}`;
  }
}

function* checkAppContainer({ object, pod, labels }: Workload, imageURL: string): Iterable<Finding> {
  const label = 'epinio.io/app-container';
  const containers = listAt(pod, 'spec', 'containers');
  const named = containers.find(
    (container) => at(labels, label) && textAt(container, 'name') === textAt(labels, label),
  );
  const advice = 'set it to the name of the container that runs the app';
  if (!named) {
    const fact = at(labels, label) ? `the Pods' label ${label} names no container` : `the Pods lack the label ${label}`;
    yield finding('app-container', object, `${fact}; ${advice}`);
  } else if (!runsImage(named, imageURL) && containers.some((container) => runsImage(container, imageURL))) {
    yield finding('pod-label', object, `the Pods' label ${label} names a sidecar; ${advice}`);
  }
}

export function* checkPods(subject: Subject): Iterable<Finding> {
  const { objects, main, quote } = subject;
  const { imageURL, appName, stageID, username, start } = subject.release.epinio;
  const isRun = main?.containers.some((container) => runsImage(container, imageURL));
  const custom = objects.find((object) => object.group.includes('.') && mentions(object.body.spec, imageURL));
  if (!isRun && custom) {
    const message = `the ${quote(custom.kind)} has no Pod template to check; see that its Pods get Epinio's labels`;
    yield finding('controller-unknown', custom, message);
    return;
  }
  if (!main) {
    yield { rule: 'controller', message: 'nothing runs the app; add a Deployment, a StatefulSet or the like' };
    return;
  }
  const { object, pod, labels } = main;
  if (!isRun) yield finding('image', object, "no container runs the app's image; use .Values.epinio.imageURL");
  for (const fault of faultsOf(labels, 'label', identityLabels(subject))) yield finding('pod-identity', object, fault);
  yield* checkAppContainer(main, imageURL);

  const documented: Expected[] = [
    ['app.kubernetes.io/managed-by', 'epinio', '"epinio"'],
    ['epinio.io/stage-id', stageID, '.Values.epinio.stageID'],
    ['app.kubernetes.io/created-by', username, '.Values.epinio.username, with "@" replaced'],
    ['helm.sh/chart', undefined, "the chart's name and version"],
  ];
  for (const fault of faultsOf(labels, 'label', documented)) yield finding('pod-label', object, fault);

  const annotations = mapAt(pod, 'metadata', 'annotations');
  const annotated: Expected[] = [
    ['app.kubernetes.io/name', appName, '.Values.epinio.appName'],
    ['epinio.io/created-by', username, '.Values.epinio.username'],
  ];
  for (const fault of faultsOf(annotations, 'annotation', annotated)) yield finding('pod-annotation', object, fault);
  if (!start) return;
  const rule = mentions(pod, start) ? 'pod-annotation' : 'restart';
  for (const fault of faultsOf(annotations, 'annotation', [['epinio.io/start', start, '.Values.epinio.start']])) {
    yield finding(rule, object, fault);
  }
}
