// The fields that the API server refuses to update.
import { isDeepStrictEqual } from 'node:util';
import { at, type Data, isMap, listAt, mapAt, mapValues, textAt } from '../lib/data.ts';
import { own } from '../model/records.ts';
import { KINDS_KEY } from './capabilities.ts';
import { type KubeObject, parseQuantity, requestedBytes } from './objects.ts';

/** Gives the fields whose change is refused. `minor` is that of Kubernetes' version. */
type ImmutabilityRule = (before: Data, after: Data, minor: number) => string[];

/** The API server does not tell null, an empty map or an empty list from an absent field. */
function pruned(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(pruned) : undefined;
  if (!isMap(value)) return value ?? undefined;
  const entries = Object.entries(mapValues(value, pruned)).filter(([, entry]) => entry !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** `normal` gives the form that the API server stores. */
function field(name: string, normal: (value: unknown, body: Data) => unknown = (value) => value): ImmutabilityRule {
  const read = (body: Data) => pruned(normal(at(body, ...name.split('.')), body));
  return (before, after) => (isDeepStrictEqual(read(before), read(after)) ? [] : [name]);
}

const fields = (...names: string[]) => names.map((name) => field(name));
const defaulted = (name: string, fallback: unknown) => field(name, (value) => value ?? fallback);

function when(
  applies: (...update: Parameters<ImmutabilityRule>) => boolean,
  ...rules: ImmutabilityRule[]
): ImmutabilityRule {
  return (...update) => (applies(...update) ? rules.flatMap((rule) => rule(...update)) : []);
}

/** The server keeps what it has allocated when a manifest stops naming it. */
function allocated(name: string, normal?: (value: unknown) => unknown): ImmutabilityRule {
  return when((_, after) => Boolean(pruned(at(after, ...name.split('.')))), field(name, normal));
}

function claimTemplate(claim: unknown): unknown {
  const spec = { volumeMode: 'Filesystem', ...mapAt(claim, 'spec'), resources: requestedBytes(claim) };
  return { metadata: at(claim, 'metadata'), spec };
}

/** What the server fills in wherever a Pod has the field. */
const POD_DEFAULTS: Data = {
  apiVersion: 'v1',
  defaultMode: 0o644,
  dnsPolicy: 'ClusterFirst',
  hostIPC: false,
  hostNetwork: false,
  hostPID: false,
  protocol: 'TCP',
  readOnly: false,
  schedulerName: 'default-scheduler',
  scheme: 'HTTP',
  terminationGracePeriodSeconds: 30,
  terminationMessagePath: '/dev/termination-log',
  terminationMessagePolicy: 'File',
  value: '',
};

/** A Pod, or a part of one, in one form however it was written. */
function withoutDefaults(value: unknown, key = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutDefaults(item));
  if (!isMap(value)) return value === own(POD_DEFAULTS, key) ? undefined : value;
  if (key === 'limits' || key === 'requests') return mapValues(value, parseQuantity);
  const pulls = /:(?!latest$)[\w.-]+$/.test(textAt(value, 'image')) ? 'IfNotPresent' : 'Always';
  return mapValues(value, (entry, name) =>
    name === 'imagePullPolicy' && entry === pulls ? undefined : withoutDefaults(entry, name),
  );
}

/** Only images, and a few fields that are rarely rendered, can change in a bare Pod. */
function fixedPodSpec(spec: unknown): unknown {
  const { activeDeadlineSeconds, tolerations, schedulingGates, ...fixed } = mapAt(withoutDefaults(spec));
  const imageless = (key: string) => listAt(fixed, key).map((container) => ({ ...mapAt(container), image: '' }));
  return { ...fixed, containers: imageless('containers'), initContainers: imageless('initContainers') };
}

function secretData(_: unknown, body: Data): Data {
  const encoded = mapValues(mapAt(body, 'stringData'), (text) => Buffer.from(String(text ?? '')).toString('base64'));
  return { ...mapAt(body, 'data'), ...encoded };
}

const isSealed = (before: Data) => before.immutable === true;
const serviceTypes = (...bodies: Data[]) => bodies.map((body) => textAt(body, 'spec', 'type'));
const first = (list: unknown) => listAt(list)[0];
const SELECTOR = field('spec.selector');
const ROLE_REF = field('roleRef', (reference) => [at(reference, 'kind'), at(reference, 'name')]);

const RULES: Record<string, ImmutabilityRule[]> = {
  'apps/Deployment': [SELECTOR],
  'apps/DaemonSet': [SELECTOR],
  'apps/ReplicaSet': [SELECTOR],
  'apps/StatefulSet': [
    SELECTOR,
    defaulted('spec.serviceName', ''),
    when((_before, _after, minor) => minor < 33, defaulted('spec.revisionHistoryLimit', 10)),
    defaulted('spec.podManagementPolicy', 'OrderedReady'),
    field('spec.volumeClaimTemplates', (claims) => listAt(claims).map(claimTemplate)),
  ],
  'batch/Job': [
    field('spec.template', (template) => withoutDefaults(template)),
    ...fields('spec.selector', 'spec.podFailurePolicy', 'spec.successPolicy'),
    ...fields('spec.backoffLimitPerIndex', 'spec.managedBy'),
    defaulted('spec.completionMode', 'NonIndexed'),
    when((before) => at(before, 'spec', 'completionMode') !== 'Indexed', defaulted('spec.completions', 1)),
  ],
  '/Pod': [field('spec', fixedPodSpec)],
  '/Service': [
    // It stays headless when the manifest stops saying so, and cannot be exposed then.
    when(
      (before, after) =>
        at(before, 'spec', 'clusterIP') === 'None' &&
        !at(after, 'spec', 'clusterIP') &&
        /^(NodePort|LoadBalancer)$/.test(textAt(after, 'spec', 'type')),
      field('spec.clusterIP'),
    ),
    when(
      (before, after) => !serviceTypes(before, after).includes('ExternalName'),
      allocated('spec.clusterIP'),
      allocated('spec.clusterIPs', first),
      allocated('spec.ipFamilies', first),
    ),
    when(
      (before, after) => serviceTypes(before, after).every((type) => type === 'LoadBalancer'),
      field('spec.loadBalancerClass'),
    ),
  ],
  '/PersistentVolumeClaim': [
    ...fields('spec.accessModes', 'spec.storageClassName', 'spec.selector', 'spec.volumeName'),
    ...fields('spec.dataSource', 'spec.dataSourceRef'),
    defaulted('spec.volumeMode', 'Filesystem'),
  ],
  '/ConfigMap': [when(isSealed, ...fields('immutable', 'data', 'binaryData'))],
  '/Secret': [defaulted('type', 'Opaque'), when(isSealed, field('immutable'), field('data', secretData))],
  'rbac.authorization.k8s.io/RoleBinding': [ROLE_REF],
  'rbac.authorization.k8s.io/ClusterRoleBinding': [ROLE_REF],
  'storage.k8s.io/StorageClass': [
    ...fields('provisioner', 'parameters'),
    defaulted('reclaimPolicy', 'Delete'),
    defaulted('volumeBindingMode', 'Immediate'),
  ],
  'scheduling.k8s.io/PriorityClass': [field('value'), defaulted('preemptionPolicy', 'PreemptLowerPriority')],
  'networking.k8s.io/IngressClass': [field('spec.controller')],
};

/** Without `kubeVersion`, what only older clusters refuse is left out. */
export function immutableFields(before: KubeObject, after: KubeObject, kubeVersion = ''): string[] {
  const minor = Number(/^v?1\.(\d+)/.exec(kubeVersion)?.[1] ?? Infinity);
  return (RULES[`${after.group}/${after.kind}`] ?? []).flatMap((rule) => rule(before.body, after.body, minor));
}

// A custom resource's schema marks such a field with a rule that compares it to its old value.

const COMPARISON = /^\s*(self|oldSelf)((?:\.\w+)*)\s*(==|>=|<=)\s*(?!\1)(?:self|oldSelf)\2\s*$/;

function* refusedIn(schema: unknown, before: unknown, after: unknown, path: readonly string[]): Iterable<string> {
  // Such a rule applies only where both sides have the field.
  if (before === undefined || after === undefined || isDeepStrictEqual(before, after)) return;
  for (const validation of listAt(schema, 'x-kubernetes-validations')) {
    const [, subject, fieldPath = '', operator] = COMPARISON.exec(textAt(validation, 'rule')) ?? [];
    const steps = fieldPath.split('.').slice(1);
    const [left, right] = (subject === 'self' ? [after, before] : [before, after]).map((side) => at(side, ...steps));
    const excess = typeof left === 'number' && typeof right === 'number' ? left - right : 0;
    const isBroken = { '==': !isDeepStrictEqual(left, right), '>=': excess < 0, '<=': excess > 0 };
    if (own(isBroken, operator ?? '')) yield [...path, ...steps].join('.');
  }
  for (const [key, property] of Object.entries(mapAt(schema, 'properties'))) {
    const [from, to] = [before, after].map((side) => at(side, key) ?? at(property, 'default'));
    yield* refusedIn(property, from, to, [...path, key]);
  }
}

/** `document` is the cluster's OpenAPI document of the object's version. */
export function immutableCustomFields(before: KubeObject, after: KubeObject, document: Data | undefined): string[] {
  const isOfKind = (schema: unknown) =>
    listAt(schema, KINDS_KEY).some(
      (each) => textAt(each, 'kind') === after.kind && textAt(each, 'group') === after.group,
    );
  const schema = Object.values(mapAt(document, 'components', 'schemas')).find(isOfKind);
  return [...refusedIn(schema, before.body, after.body, [])];
}
