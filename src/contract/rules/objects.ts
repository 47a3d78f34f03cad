// What the API server refuses, as far as templates commonly get it wrong.
import { at, isMap, listAt, textAt } from '../../lib/data.ts';
import { type KubeObject, keyOf } from '../../render/manifest.ts';
import { hasLabels, isEmptySelector, selects, type Workload, workloadsOf } from '../../render/workload.ts';
import { type Finding, finding, type Subject } from './finding.ts';
import { DNS_LABEL, type Fault, isPort, isText, NOT_A_PORT, NOT_TEXT, type Quote, textFaults } from './formats.ts';
import { podFaults } from './pod-spec.ts';

const DNS_SUBDOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** The longest names of the kinds whose names must be labels, or end up in one. */
const NAME_LIMITS = new Map([
  ['/Service', 63],
  ['batch/Job', 63],
  ['batch/CronJob', 52],
]);

function nameFault({ group, kind, name, body }: KubeObject): string | undefined {
  const limit = NAME_LIMITS.get(`${group}/${kind}`) ?? 253;
  const pattern = kind === 'Service' ? DNS_LABEL : DNS_SUBDOMAIN;
  if (!name) return at(body, 'metadata', 'generateName') ? undefined : 'metadata.name is missing; give it one';
  if (!isText(at(body, 'metadata', 'name'))) return `name ${NOT_TEXT}`;
  if (name.length > limit) return `name is longer than ${limit} characters; shorten it with trunc`;
  if (group === 'rbac.authorization.k8s.io' || pattern.test(name)) return undefined;
  return 'name is not a valid name; keep to lower-case letters, digits and inner "-"';
}

function* serviceFaults({ body }: KubeObject, quote: Quote): Iterable<Fault> {
  const ports = listAt(body, 'spec', 'ports');
  yield* textFaults(at(body, 'spec', 'selector'), ['spec', 'selector'], 'selector label', quote);
  for (const [index, port] of ports.entries()) {
    if (!isPort(at(port, 'port'))) yield [['spec', 'ports', index, 'port'], `port ${NOT_A_PORT}`];
    if (ports.length > 1 && !at(port, 'name')) yield [['spec', 'ports', index], 'ports need a name each; add them'];
  }
}

function* objectFaults(object: KubeObject, quote: Quote): Iterable<Fault> {
  const { body, kind, group } = object;
  if (!kind || !at(body, 'apiVersion')) {
    yield [[], 'apiVersion or kind is missing; check the "-" of the actions round them'];
    return;
  }
  const badName = nameFault(object);
  if (badName) yield [['metadata', 'name'], badName];
  yield* textFaults(at(body, 'metadata', 'labels'), ['metadata', 'labels'], 'label', quote);
  yield* textFaults(at(body, 'metadata', 'annotations'), ['metadata', 'annotations'], 'annotation', quote);
  if (group === 'apps' && !Number.isInteger(at(body, 'spec', 'replicas') ?? 1)) {
    yield [['spec', 'replicas'], 'replicas is not a whole number; do not quote it'];
  }
  if (group !== '') return;
  if (kind === 'Service') yield* serviceFaults(object, quote);
  if (kind === 'ConfigMap' || kind === 'Secret') {
    for (const key of ['data', 'stringData']) yield* textFaults(at(body, key), [key], 'entry', quote);
  }
}

function selectorFault({ object, labels }: Workload): string | undefined {
  const selector = at(object.body, 'spec', 'selector');
  if (object.kind === 'ReplicationController' && isMap(selector) && !hasLabels(labels, selector))
    return 'does not match';
  if (object.group !== 'apps') return undefined;
  if (isEmptySelector(selector)) return 'is missing, so it cannot match';
  return selects(selector, labels) ? undefined : 'does not match';
}

export function* checkObjects({ objects, release, quote }: Subject): Iterable<Finding> {
  const invalid = (object: KubeObject, [path, text]: Fault) =>
    finding('object-invalid', object, `the ${quote(object.kind) || 'object'}'s ${text}`, path);
  const seen = new Set<string>();
  for (const object of objects) {
    for (const fault of objectFaults(object, quote)) yield invalid(object, fault);
    if (object.isHook || !object.name) continue;
    const key = keyOf(object, release.namespace);
    if (seen.has(key)) {
      yield finding('object-duplicate', object, `two ${quote(object.kind)} objects have one name; give each its own`, [
        'metadata',
        'name',
      ]);
    }
    seen.add(key);
  }
  // Other controllers complete their templates in ways of their own.
  for (const workload of workloadsOf(objects).filter(({ object }) => ['', 'apps', 'batch'].includes(object.group))) {
    const { object } = workload;
    for (const fault of podFaults(workload, quote)) yield invalid(object, fault);
    const fault = selectorFault(workload);
    if (fault) {
      const message = `the ${quote(object.kind)}'s selector ${fault} its Pods' labels; select labels that they have`;
      yield finding('controller-selector', object, message, ['spec', 'selector']);
    }
  }
}

const REMOVED = /^(extensions|apps|batch|policy|autoscaling|(networking|rbac\.authorization)\.k8s\.io)\/v[12]beta[12]$/;

export function* checkApiVersions({ objects, quote }: Subject): Iterable<Finding> {
  for (const object of objects) {
    const version = textAt(object.body, 'apiVersion');
    if (!REMOVED.test(version)) continue;
    const message = `Kubernetes no longer serves ${quote(object.kind)} in ${quote(version)}; use the stable version`;
    yield finding('api-version', object, message, ['apiVersion']);
  }
}
