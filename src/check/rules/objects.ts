// What the API server refuses, as far as templates commonly get it wrong.
import { isMap } from '../../yaml/parse.ts';
import { at, listAt, mapAt, textAt } from '../data.ts';
import { type KubeObject, keyOf } from '../render/manifest.ts';
import { hasLabels, isEmptySelector, selects, type Workload, workloadsOf } from '../workload.ts';
import { type Finding, finding, type Subject } from './finding.ts';

const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const DNS_SUBDOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const PORT_NAME = /^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/;
const QUOTE = 'is not a string; pipe it through quote';

/** The longest names of the kinds whose names must be labels, or end up in one. */
const NAME_LIMITS = new Map([
  ['/Service', 63],
  ['batch/Job', 63],
  ['batch/CronJob', 52],
]);

type Quote = Subject['quote'];

const isText = (value: unknown) => value === null || value === undefined || typeof value === 'string';
const isPort = (value: unknown) => Number.isInteger(value) && Number(value) > 0 && Number(value) < 65536;

function* textFaults(map: unknown, what: string, quote: Quote): Iterable<string> {
  for (const [key, value] of Object.entries(mapAt(map))) {
    if (!isText(value)) yield `${what} ${quote(key)} ${QUOTE}`;
    else if (what.endsWith('label') && !LABEL_VALUE.test(value ?? '')) {
      yield `${what} ${quote(key)} is not a label value; keep to 63 letters, digits, "-", "_" and "."`;
    }
  }
}

function* nameFaults({ group, kind, name, body }: KubeObject): Iterable<string> {
  const limit = NAME_LIMITS.get(`${group}/${kind}`) ?? 253;
  const pattern = kind === 'Service' ? DNS_LABEL : DNS_SUBDOMAIN;
  if (!name) {
    if (!at(body, 'metadata', 'generateName')) yield 'metadata.name is missing; give it one';
  } else if (!isText(at(body, 'metadata', 'name'))) yield `name ${QUOTE}`;
  else if (name.length > limit) yield `name is longer than ${limit} characters; shorten it with trunc`;
  else if (group !== 'rbac.authorization.k8s.io' && !pattern.test(name)) {
    yield 'name is not a valid name; keep to lower-case letters, digits and inner "-"';
  }
}

function* objectFaults(object: KubeObject, quote: Quote): Iterable<string> {
  const { body, kind, group } = object;
  if (!kind || !at(body, 'apiVersion')) {
    yield 'apiVersion or kind is missing; check the "-" of the actions round them';
    return;
  }
  yield* nameFaults(object);
  yield* textFaults(at(body, 'metadata', 'labels'), 'label', quote);
  yield* textFaults(at(body, 'metadata', 'annotations'), 'annotation', quote);
  if (group === 'apps' && at(body, 'spec', 'replicas') !== undefined) {
    if (!Number.isInteger(at(body, 'spec', 'replicas'))) yield 'replicas is not a whole number; do not quote it';
  }
  if (group !== '') return;
  if (kind === 'ConfigMap' || kind === 'Secret') {
    yield* textFaults({ ...mapAt(body, 'data'), ...mapAt(body, 'stringData') }, 'entry', quote);
  }
  if (kind === 'Service') {
    const ports = listAt(body, 'spec', 'ports');
    yield* textFaults(at(body, 'spec', 'selector'), 'selector label', quote);
    if (!ports.every((port) => isPort(at(port, 'port')))) yield 'port is not a number from 1 to 65535; do not quote it';
    if (ports.length > 1 && !ports.every((port) => at(port, 'name'))) yield 'ports need a name each; add them';
  }
}

function* podFaults({ pod, labels, containers }: Workload, quote: Quote): Iterable<string> {
  yield* textFaults(labels, 'Pod label', quote);
  yield* textFaults(at(pod, 'metadata', 'annotations'), 'Pod annotation', quote);
  const volumes = listAt(pod, 'spec', 'volumes');
  for (const [what, items] of Object.entries({ container: containers, volume: volumes })) {
    const names = items.map((item) => at(item, 'name'));
    if (!names.every((name) => typeof name === 'string' && DNS_LABEL.test(name))) {
      yield `${what} name is not valid; keep to a string of 63 lower-case letters, digits and inner "-"`;
    } else if (new Set(names).size < names.length) yield `${what} name is used twice; make each distinct`;
  }
  for (const container of containers) {
    if (!textAt(container, 'image')) yield 'container has no image; give it one';
    if (!listAt(container, 'env').every((entry) => isText(at(entry, 'value')))) yield `env value ${QUOTE}`;
    if (![...listAt(container, 'command'), ...listAt(container, 'args')].every(isText)) yield `argument ${QUOTE}`;
    for (const port of listAt(container, 'ports')) {
      if (!isPort(at(port, 'containerPort'))) yield 'containerPort is not a number from 1 to 65535; do not quote it';
      if (!PORT_NAME.test(textAt(port, 'name') || 'none')) yield 'port name is not valid; keep to 15 letters and "-"';
    }
  }
}

function* mountFaults({ object, pod, containers }: Workload, quote: Quote): Iterable<string> {
  const known = new Set([
    ...listAt(pod, 'spec', 'volumes').map((volume) => textAt(volume, 'name')),
    ...listAt(object.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name')),
  ]);
  for (const mount of containers.flatMap((container) => listAt(container, 'volumeMounts'))) {
    const name = textAt(mount, 'name');
    if (!known.has(name)) yield `volumeMount ${quote(name)} has no volume; add it under volumes`;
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
  const invalid = (object: KubeObject, fault: string) =>
    finding('object-invalid', object, `the ${quote(object.kind) || 'object'}'s ${fault}`);
  const seen = new Set<string>();
  for (const object of objects) {
    for (const fault of objectFaults(object, quote)) yield invalid(object, fault);
    if (object.isHook || !object.name) continue;
    const key = keyOf(object, release.namespace);
    if (seen.has(key)) {
      yield finding('object-duplicate', object, `two ${quote(object.kind)} objects have one name; give each its own`);
    }
    seen.add(key);
  }
  // Other controllers complete their templates in ways of their own.
  for (const workload of workloadsOf(objects).filter(({ object }) => ['', 'apps', 'batch'].includes(object.group))) {
    const { object } = workload;
    for (const fault of [...podFaults(workload, quote), ...mountFaults(workload, quote)]) yield invalid(object, fault);
    const fault = selectorFault(workload);
    if (fault) {
      const message = `the ${quote(object.kind)}'s selector ${fault} its Pods' labels; select labels that they have`;
      yield finding('controller-selector', object, message);
    }
  }
}

const REMOVED = /^(extensions|apps|batch|policy|autoscaling|(networking|rbac\.authorization)\.k8s\.io)\/v[12]beta[12]$/;

export function* checkApiVersions({ objects, quote }: Subject): Iterable<Finding> {
  for (const object of objects) {
    const version = textAt(object.body, 'apiVersion');
    if (!REMOVED.test(version)) continue;
    const message = `Kubernetes no longer serves ${quote(object.kind)} in ${quote(version)}; use the stable version`;
    yield finding('api-version', object, message);
  }
}
