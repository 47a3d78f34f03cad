// The main controller, and the labels and annotations of its Pods.
import { at, listAt, mentions, textAt } from '../../lib/data.ts';
import type { RuleId } from '../../model/rule-ids.ts';
import { containerPath, customController, runsImage, type Workload } from '../../render/workload.ts';
import { chartFinding, type Finding, finding } from '../../validate/finding.ts';
import type { Subject } from './subject.ts';

/** The key, its right value, and how a template gets that. Without a value, any will do. */
type Expected = [key: string, value: string | undefined, from: string];

export function identityLabels({ release }: Subject): Expected[] {
  return [
    ['app.kubernetes.io/name', release.epinio.appName, '.Values.epinio.appName'],
    ['app.kubernetes.io/part-of', release.namespace, '.Release.Namespace'],
    ['app.kubernetes.io/component', 'application', '"application"'],
  ];
}

function* checkMetadata(
  rule: RuleId,
  { object, pod, podPath }: Workload,
  what: 'label' | 'annotation',
  expected: readonly Expected[],
): Iterable<Finding> {
  for (const [key, value, from] of expected) {
    const actual = textAt(pod, 'metadata', `${what}s`, key);
    if (actual && actual === (value ?? actual)) continue;
    const fact = actual ? `the Pods' ${what} ${key} is wrong` : `the Pods lack the ${what} ${key}`;
    yield finding(rule, object, { fact, advice: `set it to ${from}` }, [...podPath, 'metadata', `${what}s`, key]);
  }
}

function* checkAppContainer({ object, pod, podPath, labels }: Workload, imageURL: string): Iterable<Finding> {
  const label = 'epinio.io/app-container';
  const path = [...podPath, 'metadata', 'labels', label];
  const containers = listAt(pod, 'spec', 'containers');
  const named = containers.find(
    (container) => at(labels, label) && textAt(container, 'name') === textAt(labels, label),
  );
  const advice = 'set it to the name of the container that runs the app';
  if (!named) {
    const fact = at(labels, label) ? `the Pods' label ${label} names no container` : `the Pods lack the label ${label}`;
    yield finding('app-container', object, { fact, advice }, path);
  } else if (!runsImage(named, imageURL) && containers.some((container) => runsImage(container, imageURL))) {
    yield finding('pod-label', object, { fact: `the Pods' label ${label} names a sidecar`, advice }, path);
  }
}

export function* checkPods(subject: Subject): Iterable<Finding> {
  const { objects, main, quote } = subject;
  const { imageURL, appName, stageID, username, start } = subject.release.epinio;
  const isRun = main?.containers.some((container) => runsImage(container, imageURL));
  const custom = customController(objects, imageURL);
  if (!isRun && custom) {
    const message = {
      fact: `the ${quote(custom.kind)} has no Pod template to check`,
      advice: "see that its Pods get Epinio's labels",
    };
    yield finding('controller-unknown', custom, message);
    return;
  }
  if (!main) {
    yield chartFinding('controller', {
      fact: 'nothing runs the app',
      advice: 'add a Deployment, a StatefulSet or the like',
    });
    return;
  }
  if (!isRun) {
    const path = [...containerPath(main, main.containers[0]), 'image'];
    yield finding(
      'image',
      main.object,
      { fact: "no container runs the app's image", advice: 'use .Values.epinio.imageURL' },
      path,
    );
  }
  yield* checkMetadata('pod-identity', main, 'label', identityLabels(subject));
  yield* checkAppContainer(main, imageURL);

  const documented: Expected[] = [
    ['app.kubernetes.io/managed-by', 'epinio', '"epinio"'],
    ['epinio.io/stage-id', stageID, '.Values.epinio.stageID'],
    ['helm.sh/chart', undefined, "the chart's name and version"],
  ];
  yield* checkMetadata('pod-label', main, 'label', documented);

  const annotated: Expected[] = [
    ['app.kubernetes.io/name', appName, '.Values.epinio.appName'],
    ['epinio.io/created-by', username, '.Values.epinio.username'],
  ];
  yield* checkMetadata('pod-annotation', main, 'annotation', annotated);
  if (!start) return;
  const rule = mentions(main.pod, start) ? 'pod-annotation' : 'restart';
  yield* checkMetadata(rule, main, 'annotation', [['epinio.io/start', start, '.Values.epinio.start']]);
}
