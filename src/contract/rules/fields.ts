// Whether the instances, environment and configurations of an app reach its Pods.
import { at, listAt, mapAt, mentions, textAt } from '../../lib/data.ts';
import { type KubeObject, ofKind } from '../../render/manifest.ts';
import { containerPath, runsImage } from '../../render/workload.ts';
import { type Finding, finding } from '../../validate/finding.ts';
import type { Subject } from './subject.ts';

const SCALERS = ['HorizontalPodAutoscaler', 'ScaledObject', 'HTTPScaledObject'];
const SCALED = ['Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController', 'Rollout'];

function entriesOf(objects: readonly KubeObject[], kind: string, name: string): [string, string][] {
  const body = ofKind(objects, '', kind).find((object) => object.name === name)?.body;
  const entries = (field: string, encoding: BufferEncoding) =>
    Object.keys(mapAt(body, field)).map((key): [string, string] => [
      key,
      Buffer.from(textAt(body, field, key), encoding).toString(),
    ]);
  return [...entries('data', kind === 'Secret' ? 'base64' : 'utf8'), ...entries('stringData', 'utf8')];
}

/** What the container gets, directly or through the chart's own Secrets and ConfigMaps. */
function environmentOf(container: unknown, objects: readonly KubeObject[]): [string, string][] {
  const imported = listAt(container, 'envFrom').flatMap((source) => [
    ...entriesOf(objects, 'Secret', textAt(source, 'secretRef', 'name')),
    ...entriesOf(objects, 'ConfigMap', textAt(source, 'configMapRef', 'name')),
  ]);
  const listed = listAt(container, 'env').map((entry): [string, string] => {
    const kind = at(entry, 'valueFrom', 'secretKeyRef') ? 'Secret' : 'ConfigMap';
    const reference = at(entry, 'valueFrom', kind === 'Secret' ? 'secretKeyRef' : 'configMapKeyRef');
    const referred = new Map(entriesOf(objects, kind, textAt(reference, 'name'))).get(textAt(reference, 'key'));
    return [textAt(entry, 'name'), referred ?? textAt(entry, 'value')];
  });
  return [...imported, ...listed];
}

export function* checkFields({ objects, main, release: { epinio } }: Subject): Iterable<Finding> {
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
    yield finding('replicas', object, message, ['spec', 'replicas']);
  }

  const environment = new Map([...containers, ...running].flatMap((container) => environmentOf(container, objects)));
  const missing = epinio.env.some(({ name }) => !environment.has(name));
  const altered = epinio.env.find(({ name, value }) => (environment.get(name) ?? value) !== value);
  if (missing) {
    yield finding(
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
    yield finding('env-value', object, message, [...app, 'env', index, 'value']);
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
    yield finding('configurations', object, message, [...app, 'volumeMounts']);
  }
}
