// The fields that the API server refuses to update.
import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../kube/objects.ts';
import { amountOf } from '../../kube/objects.ts';
import { at, type Data, isMap, listAt, mapAt, mapValues, textAt } from '../../lib/data.ts';

/** Gives the fields whose change is refused. */
type Rule = (before: Data, after: Data) => string[];

export const requestedBytes = (claim: unknown) => amountOf(at(claim, 'spec', 'resources', 'requests', 'storage'));

/** The API server does not tell null, an empty map or an empty list from an absent field. */
function pruned(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(pruned) : undefined;
  if (!isMap(value)) return value ?? undefined;
  const entries = Object.entries(mapValues(value, pruned)).filter(([, entry]) => entry !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** `normal` gives the form that the API server stores. */
function field(name: string, normal: (value: unknown, body: Data) => unknown = (value) => value): Rule {
  const read = (body: Data) => pruned(normal(at(body, ...name.split('.')), body));
  return (before, after) => (isDeepStrictEqual(read(before), read(after)) ? [] : [name]);
}

const fields = (...names: string[]) => names.map((name) => field(name));
const defaulted = (name: string, fallback: unknown) => field(name, (value) => value ?? fallback);

function when(applies: (before: Data, after: Data) => boolean, ...rules: Rule[]): Rule {
  return (before, after) => (applies(before, after) ? rules.flatMap((rule) => rule(before, after)) : []);
}

/** The server keeps what it has allocated when a manifest stops naming it. */
function allocated(name: string, normal?: (value: unknown) => unknown): Rule {
  return when((_, after) => Boolean(pruned(at(after, ...name.split('.')))), field(name, normal));
}

function claimTemplate(claim: unknown): unknown {
  const spec = { volumeMode: 'Filesystem', ...mapAt(claim, 'spec'), resources: requestedBytes(claim) };
  return { metadata: at(claim, 'metadata'), spec };
}

/** Only images, and a few fields that are rarely rendered, can change in a bare Pod. */
function fixedPodSpec(spec: unknown): unknown {
  const { activeDeadlineSeconds, tolerations, schedulingGates, ...fixed } = mapAt(spec);
  const imageless = (key: string) => listAt(spec, key).map((container) => ({ ...mapAt(container), image: '' }));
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

const RULES: Record<string, Rule[]> = {
  'apps/Deployment': [SELECTOR],
  'apps/DaemonSet': [SELECTOR],
  'apps/ReplicaSet': [SELECTOR],
  'apps/StatefulSet': [
    SELECTOR,
    defaulted('spec.serviceName', ''),
    defaulted('spec.podManagementPolicy', 'OrderedReady'),
    field('spec.volumeClaimTemplates', (claims) => listAt(claims).map(claimTemplate)),
  ],
  'batch/Job': [
    ...fields('spec.selector', 'spec.template', 'spec.podFailurePolicy', 'spec.successPolicy'),
    ...fields('spec.backoffLimitPerIndex', 'spec.managedBy'),
    defaulted('spec.completionMode', 'NonIndexed'),
    when((before) => at(before, 'spec', 'completionMode') !== 'Indexed', defaulted('spec.completions', 1)),
  ],
  '/Pod': [field('spec', fixedPodSpec)],
  '/Service': [
    when(
      (...bodies) => !serviceTypes(...bodies).includes('ExternalName'),
      allocated('spec.clusterIP'),
      allocated('spec.clusterIPs', first),
      allocated('spec.ipFamilies', (families) => first(families) ?? 'IPv4'),
    ),
    when(
      (...bodies) => serviceTypes(...bodies).every((type) => type === 'LoadBalancer'),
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

export function immutableChanges(before: KubeObject, after: KubeObject): string[] {
  return (RULES[`${after.group}/${after.kind}`] ?? []).flatMap((rule) => rule(before.body, after.body));
}
