// The main controller, and the labels and annotations of its Pods.

import { listAppLabels } from '../../epinio/release.ts';
import { type KubeObject, ofKind } from '../../kube/objects.ts';
import { chartViolation, type Violation, violation } from '../../kube/violation.ts';
import { containerPath, customController, runsImage, type Workload } from '../../kube/workload.ts';
import { at, listAt, listScalars, mapAt, mentions, textAt } from '../../lib/data.ts';
import type { RuleId } from '../../model/rule-ids.ts';
import type { RenderedSample } from './chart.ts';

/** The key, its right value, and how a template gets that. Without a value, any will do. */
type ExpectedLabel = [key: string, value: string | undefined, from: string];

function* checkMetadata(
  rule: RuleId,
  { object, pod, podPath }: Workload,
  what: 'label' | 'annotation',
  expected: readonly ExpectedLabel[],
): Iterable<Violation> {
  for (const [key, value, from] of expected) {
    const actual = textAt(pod, 'metadata', `${what}s`, key);
    if (actual && actual === (value ?? actual)) continue;
    const fact = actual ? `the Pods' ${what} ${key} is wrong` : `the Pods lack the ${what} ${key}`;
    yield violation(rule, object, { fact, advice: `set it to ${from}` }, [...podPath, 'metadata', `${what}s`, key]);
  }
}

function* checkAppContainer({ object, pod, podPath, labels }: Workload, imageURL: string): Iterable<Violation> {
  const label = 'epinio.io/app-container';
  const path = [...podPath, 'metadata', 'labels', label];
  const containers = listAt(pod, 'spec', 'containers');
  const named = containers.find(
    (container) => at(labels, label) && textAt(container, 'name') === textAt(labels, label),
  );
  const advice = 'set it to the name of the container that runs the app';
  if (!named) {
    const fact = at(labels, label) ? `the Pods' label ${label} names no container` : `the Pods lack the label ${label}`;
    yield violation('app-container', object, { fact, advice }, path);
  } else if (!runsImage(named, imageURL) && containers.some((container) => runsImage(container, imageURL))) {
    yield violation('pod-label', object, { fact: `the Pods' label ${label} names a sidecar`, advice }, path);
  }
}

export function* checkPods(sample: RenderedSample): Iterable<Violation> {
  const { objects, main, quote } = sample;
  const { imageURL, appName, stageID, username, start } = sample.release.epinio;
  const isRun = main?.containers.some((container) => runsImage(container, imageURL));
  const custom = customController(objects, imageURL);
  if (!isRun && custom) {
    const message = {
      fact: `the ${quote(custom.kind)} has no Pod template to check`,
      advice: "see that its Pods get Epinio's labels",
    };
    yield violation('controller-unknown', custom, message);
    return;
  }
  if (!main) {
    yield chartViolation('controller', {
      fact: 'nothing runs the app',
      advice: 'add a Deployment, a StatefulSet or the like',
    });
    return;
  }
  if (!isRun) {
    const path = [...containerPath(main, main.containers[0]), 'image'];
    yield violation(
      'image',
      main.object,
      { fact: "no container runs the app's image", advice: 'use .Values.epinio.imageURL' },
      path,
    );
  }
  yield* checkMetadata('pod-identity', main, 'label', listAppLabels(appName, sample.release.namespace));
  yield* checkAppContainer(main, imageURL);

  const documented: ExpectedLabel[] = [
    ['app.kubernetes.io/managed-by', 'epinio', '"epinio"'],
    ['epinio.io/stage-id', stageID, '.Values.epinio.stageID'],
    ['helm.sh/chart', undefined, "the chart's name and version"],
  ];
  yield* checkMetadata('pod-label', main, 'label', documented);

  const annotated: ExpectedLabel[] = [
    ['app.kubernetes.io/name', appName, '.Values.epinio.appName'],
    ['epinio.io/created-by', username, '.Values.epinio.username'],
  ];
  yield* checkMetadata('pod-annotation', main, 'annotation', annotated);
  if (!start) return;
  const rule = mentions(main.pod, start) ? 'pod-annotation' : 'restart';
  yield* checkMetadata(rule, main, 'annotation', [['epinio.io/start', start, '.Values.epinio.start']]);
}

// Whether the instances, environment and configurations of an app reach its Pods.

const SCALERS = ['HorizontalPodAutoscaler', 'ScaledObject', 'HTTPScaledObject'];
const SCALED = ['Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController', 'Rollout'];

function readEntries(objects: readonly KubeObject[], kind: string, name: string): [string, string][] {
  const body = ofKind(objects, '', kind).find((object) => object.name === name)?.body;
  const entries = (field: string, encoding: BufferEncoding) =>
    Object.keys(mapAt(body, field)).map((key): [string, string] => [
      key,
      Buffer.from(textAt(body, field, key), encoding).toString(),
    ]);
  return [...entries('data', kind === 'Secret' ? 'base64' : 'utf8'), ...entries('stringData', 'utf8')];
}

/** What the container gets, directly or through the chart's own Secrets and ConfigMaps. */
function resolveEnvironment(container: unknown, objects: readonly KubeObject[]): [string, string][] {
  const imported = listAt(container, 'envFrom').flatMap((source) => [
    ...readEntries(objects, 'Secret', textAt(source, 'secretRef', 'name')),
    ...readEntries(objects, 'ConfigMap', textAt(source, 'configMapRef', 'name')),
  ]);
  const listed = listAt(container, 'env').map((entry): [string, string] => {
    const kind = at(entry, 'valueFrom', 'secretKeyRef') ? 'Secret' : 'ConfigMap';
    const reference = at(entry, 'valueFrom', kind === 'Secret' ? 'secretKeyRef' : 'configMapKeyRef');
    const referred = new Map(readEntries(objects, kind, textAt(reference, 'name'))).get(textAt(reference, 'key'));
    return [textAt(entry, 'name'), referred ?? textAt(entry, 'value')];
  });
  return [...imported, ...listed];
}

export function* checkFields({ objects, main, release: { epinio } }: RenderedSample): Iterable<Violation> {
  const running = main?.containers.filter((container) => runsImage(container, epinio.imageURL)) ?? [];
  if (!main || running.length === 0) return;
  const { object, pod, containers } = main;
  const app = containerPath(main, running[0]);

  const isScaled = SCALED.includes(object.kind) && !objects.some(({ kind }) => SCALERS.includes(kind));
  if (isScaled && Number(at(object.body, 'spec', 'replicas') ?? 1) !== epinio.replicaCount) {
    const message =
      epinio.replicaCount === 0
        ? {
            fact: 'the app cannot be scaled to zero',
            advice: 'use .Values.epinio.replicaCount, without default or with',
          }
        : { fact: "replicas does not follow the app's instances", advice: 'use .Values.epinio.replicaCount' };
    yield violation('replicas', object, message, ['spec', 'replicas']);
  }

  const environment = new Map(
    [...containers, ...running].flatMap((container) => resolveEnvironment(container, objects)),
  );
  const missing = epinio.env.some(({ name }) => !environment.has(name));
  const altered = epinio.env.find(({ name, value }) => (environment.get(name) ?? value) !== value);
  if (missing) {
    yield violation(
      'env',
      object,
      { fact: "the app's environment does not reach its container", advice: 'range over .Values.epinio.env' },
      [...app, 'env'],
    );
  } else if (altered) {
    const message = {
      fact: `the environment value ${JSON.stringify(altered.value)} arrives changed`,
      advice: 'pipe values through quote',
    };
    const index = listAt(running[0], 'env').findIndex((entry) => at(entry, 'name') === altered.name);
    yield violation('env-value', object, message, [...app, 'env', index, 'value']);
  }

  const mounted = containers.flatMap((container) => listAt(container, 'volumeMounts')).map((m) => textAt(m, 'name'));
  const sources = [
    listAt(pod, 'spec', 'volumes').filter((volume) => mounted.includes(textAt(volume, 'name'))),
    containers.map((container) => [at(container, 'envFrom'), at(container, 'env')]),
  ];
  if (!epinio.configurations.every((name) => mentions(sources, name))) {
    const message = {
      fact: 'bound configurations do not reach the app',
      advice: 'mount the Secrets in .Values.epinio.configurations',
    };
    yield violation('configurations', object, message, [...app, 'volumeMounts']);
  }
}

// Fields that can never change once an app is deployed, and so must not hold what changes.

const IMMUTABLE = ['selector', 'volumeClaimTemplates'];

export function* checkImmutable({ chart: { metadata }, objects, release, quote }: RenderedSample): Iterable<Violation> {
  const { stageID, start } = release.epinio;
  const version = metadata.version.split('+')[0] ?? '';
  const changing: [what: string, failing: string, isIn: (text: string) => boolean][] = [
    ["the chart's version", 'upgrade to a later version', (text) => text.includes(version)],
    ["the chart's appVersion", 'upgrade to a later appVersion', (text) => text !== '' && text === metadata.appVersion],
    ['the stage or the start time', 'later push or restart', (text) => text !== '' && [stageID, start].includes(text)],
  ];
  for (const object of objects.filter(({ group, isHook }) => group === 'apps' && !isHook)) {
    for (const field of IMMUTABLE) {
      const texts = listScalars(at(object.body, 'spec', field));
      const [what, failing] = changing.find(([, , isIn]) => texts.some(isIn)) ?? [];
      if (!what) continue;
      const fact = `the ${quote(object.kind)}'s spec.${field} is immutable but holds ${what}, so every ${failing} will fail`;
      yield violation('selector-changes', object, { fact, advice: 'leave that label out of it' }, ['spec', field]);
    }
  }
}
