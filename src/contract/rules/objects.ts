// What the API server refuses, as far as templates commonly get it wrong.
import { at, isMap, listAt, textAt } from '../../lib/data.ts';
import { type KubeObject, keyOf } from '../../render/manifest.ts';
import { hasLabels, isEmptySelector, selects, type Workload, workloadsOf } from '../../render/workload.ts';
import { type Finding, finding, type Message, type Subject } from './finding.ts';
import { DNS_LABEL, type Fault, isPort, isText, notAPort, notText, type Quote, textFaults } from './formats.ts';
import { podFaults } from './pod-spec.ts';

const DNS_SUBDOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** The longest names of the kinds whose names must be labels, or end up in one. */
const NAME_LIMITS = new Map([
  ['/Service', 63],
  ['batch/Job', 63],
  ['batch/CronJob', 52],
]);

function nameFault({ group, kind, name, body }: KubeObject): Message | undefined {
  const limit = NAME_LIMITS.get(`${group}/${kind}`) ?? 253;
  const pattern = kind === 'Service' ? DNS_LABEL : DNS_SUBDOMAIN;
  if (!name)
    return at(body, 'metadata', 'generateName')
      ? undefined
      : { fact: 'metadata.name is missing', advice: 'give it one' };
  if (!isText(at(body, 'metadata', 'name'))) return notText('name');
  if (name.length > limit) return { fact: `name is longer than ${limit} characters`, advice: 'shorten it with trunc' };
  if (group === 'rbac.authorization.k8s.io' || pattern.test(name)) return undefined;
  return { fact: 'name is not a valid name', advice: 'keep to lower-case letters, digits and inner "-"' };
}

function* serviceFaults({ body }: KubeObject, quote: Quote): Iterable<Fault> {
  const ports = listAt(body, 'spec', 'ports');
  yield* textFaults(at(body, 'spec', 'selector'), ['spec', 'selector'], 'selector label', quote);
  for (const [index, port] of ports.entries()) {
    if (!isPort(at(port, 'port'))) yield [['spec', 'ports', index, 'port'], notAPort('port')];
    if (ports.length > 1 && !at(port, 'name'))
      yield [['spec', 'ports', index], { fact: 'ports need a name each', advice: 'add them' }];
  }
}

function* objectFaults(object: KubeObject, quote: Quote): Iterable<Fault> {
  const { body, kind, group } = object;
  if (!kind || !at(body, 'apiVersion')) {
    yield [[], { fact: 'apiVersion or kind is missing', advice: 'check the "-" of the actions round them' }];
    return;
  }
  const badName = nameFault(object);
  if (badName) yield [['metadata', 'name'], badName];
  yield* textFaults(at(body, 'metadata', 'labels'), ['metadata', 'labels'], 'label', quote);
  yield* textFaults(at(body, 'metadata', 'annotations'), ['metadata', 'annotations'], 'annotation', quote);
  if (group === 'apps' && !Number.isInteger(at(body, 'spec', 'replicas') ?? 1)) {
    yield [['spec', 'replicas'], { fact: 'replicas is not a whole number', advice: 'do not quote it' }];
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
  const invalid = (object: KubeObject, [path, { fact, advice }]: Fault) =>
    finding('object-invalid', object, { fact: `the ${quote(object.kind) || 'object'}'s ${fact}`, advice }, path);
  const seen = new Set<string>();
  for (const object of objects) {
    for (const fault of objectFaults(object, quote)) yield invalid(object, fault);
    if (object.isHook || !object.name) continue;
    const key = keyOf(object, release.namespace);
    if (seen.has(key)) {
      yield finding(
        'object-duplicate',
        object,
        { fact: `two ${quote(object.kind)} objects have one name`, advice: 'give each its own' },
        ['metadata', 'name'],
      );
    }
    seen.add(key);
  }
  // Other controllers complete their templates in ways of their own.
  for (const workload of workloadsOf(objects).filter(({ object }) => ['', 'apps', 'batch'].includes(object.group))) {
    const { object } = workload;
    for (const fault of podFaults(workload, quote)) yield invalid(object, fault);
    const fault = selectorFault(workload);
    if (fault) {
      const message = {
        fact: `the ${quote(object.kind)}'s selector ${fault} its Pods' labels`,
        advice: 'select labels that they have',
      };
      yield finding('controller-selector', object, message, ['spec', 'selector']);
    }
  }
}

const REMOVED = /^(extensions|apps|batch|policy|autoscaling|(networking|rbac\.authorization)\.k8s\.io)\/v[12]beta[12]$/;

export function* checkApiVersions({ objects, quote }: Subject): Iterable<Finding> {
  for (const object of objects) {
    const version = textAt(object.body, 'apiVersion');
    if (!REMOVED.test(version)) continue;
    const message = {
      fact: `Kubernetes no longer serves ${quote(object.kind)} in ${quote(version)}`,
      advice: 'use the stable version',
    };
    yield finding('api-version', object, message, ['apiVersion']);
  }
}
