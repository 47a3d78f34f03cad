// What the API server demands of fields together, which no schema says. Each rule runs wherever its type occurs.

import { isIP } from 'node:net';
import { at, type Data, isMap, listAt, mapAt, parseObject, textAt } from '../lib/data.ts';
import { fromBase64 } from '../model/bytes.ts';
import { type FormatName, formatFault } from './formats.ts';
import { parseQuantity } from './objects.ts';
import { badField, type FieldFault } from './violation.ts';
import { findUnknownProbePorts } from './workload.ts';

/** Judges a value of one built-in type. Paths are from that value. */
type TypeRule = (value: Data) => Iterable<FieldFault>;

function isSet(value: unknown, ...path: string[]): boolean {
  return (at(value, ...path) ?? '') !== '';
}

function exactlyOne(...keys: string[]): TypeRule {
  return (value) =>
    keys.filter((key) => isSet(value, key)).length === 1
      ? []
      : [badField([], `needs exactly one of ${keys.join(', ')}`, 'give it just one')];
}

function notBoth(one: string, other: string): TypeRule {
  return (value) =>
    isSet(value, one) && isSet(value, other) ? [badField([], `has both ${one} and ${other}`, 'remove one')] : [];
}

/** The items of the list at `key` that have the same `field` as an earlier one. `beside` gives what may tell them apart. */
function* repeats(value: Data, key: string, field: string, beside = (_: unknown) => ''): Iterable<FieldFault> {
  const seen = new Set<string>();
  for (const [index, item] of listAt(value, key).entries()) {
    const identity = `${textAt(item, field)}\n${beside(item)}`;
    if (isSet(item, field) && seen.has(identity))
      yield badField([key, index, field], 'is used twice', 'make each distinct');
    seen.add(identity);
  }
}

function* keyFaults(
  value: Data,
  field: string,
  format: FormatName,
  normal = (key: string) => key,
): Iterable<FieldFault> {
  for (const key of Object.keys(mapAt(value, field))) {
    const found = formatFault(format, normal(key));
    if (found) yield { ...found, path: [field, key] };
  }
}

function countBytes(map: Data, encoding: BufferEncoding = 'utf8'): number {
  return Object.keys(map).reduce((sum, key) => sum + Buffer.byteLength(textAt(map, key), encoding), 0);
}

// Containers

function* container(value: Data): Iterable<FieldFault> {
  yield* repeats(value, 'ports', 'name');
  yield* repeats(value, 'volumeMounts', 'mountPath');
  for (const probe of ['livenessProbe', 'startupProbe']) {
    if (Number(at(value, probe, 'successThreshold')) > 1)
      yield badField([probe, 'successThreshold'], 'is not 1', 'remove it', 'amount');
  }
  if (isSet(value, 'readinessProbe', 'terminationGracePeriodSeconds')) {
    yield badField(['readinessProbe', 'terminationGracePeriodSeconds'], 'is not allowed', 'remove it');
  }
  for (const [index, mount] of listAt(value, 'volumeMounts').entries()) {
    if (at(mount, 'mountPropagation') !== 'Bidirectional' || at(value, 'securityContext', 'privileged') === true)
      continue;
    yield badField(
      ['volumeMounts', index, 'mountPropagation'],
      'is for privileged containers only',
      'use HostToContainer',
    );
  }
  // The API server accepts this, and the Pod never becomes ready.
  for (const path of findUnknownProbePorts(value)) {
    yield badField(path, 'names no port of its container', 'name the port, or use its number');
  }
}

function* envSource(value: Data): Iterable<FieldFault> {
  yield* exactlyOne('secretKeyRef', 'configMapKeyRef', 'fieldRef', 'resourceFieldRef', 'fileKeyRef')(value);
  const found = formatFault('pod-field', textAt(value, 'fieldRef', 'fieldPath'));
  if (found) yield { ...found, path: ['fieldRef', 'fieldPath'] };
}

function* volumeField(value: Data): Iterable<FieldFault> {
  const found = formatFault('file-field', textAt(value, 'fieldRef', 'fieldPath'));
  if (found) yield { ...found, path: ['fieldRef', 'fieldPath'] };
}

function* resourceField({ resource, divisor }: Data): Iterable<FieldFault> {
  const units = /cpu$/.test(String(resource)) ? ['1', '1m'] : ['1', ...'k M G T P E Ki Mi Gi Ti Pi Ei'.split(' ')];
  if (
    parseQuantity(divisor) > 0 &&
    !units.some((unit) => parseQuantity(unit.replace(/^(?=\D)/, '1')) === parseQuantity(divisor))
  ) {
    yield badField(['divisor'], 'is no unit of that resource', 'use 1m for cpu, or 1Mi for memory');
  }
}

function* resources(value: Data): Iterable<FieldFault> {
  for (const side of ['requests', 'limits']) {
    for (const name of Object.keys(mapAt(value, side))) {
      if (/^(?!.*kubernetes\.io\/).+\//.test(name) && parseQuantity(at(value, side, name)) % 1 > 0) {
        yield badField([side, name], 'is not a whole number', 'make it one');
      }
      if (/^(cpu|memory|ephemeral-storage|hugepages-.+|.+\/.+)$/.test(name)) continue;
      yield badField([side, name], 'is no resource of a container', 'use cpu, memory or ephemeral-storage');
    }
  }
  for (const [name, request] of Object.entries(mapAt(value, 'requests'))) {
    const limit = at(value, 'limits', name);
    if (limit !== undefined && parseQuantity(request) > parseQuantity(limit)) {
      yield badField([], 'requests more than its limit', 'lower the request, or raise the limit', 'amount');
    }
    const isExtended = name.includes('/') && !name.includes('kubernetes.io/');
    if (isExtended && parseQuantity(request) > 0 && parseQuantity(request) !== parseQuantity(limit)) {
      yield badField(['requests', name], 'differs from its limit', 'set both to one number');
    }
  }
}

function* securityContext(value: Data): Iterable<FieldFault> {
  const isPrivileged = value.privileged === true || listAt(value, 'capabilities', 'add').includes('CAP_SYS_ADMIN');
  if (isPrivileged && value.allowPrivilegeEscalation === false) {
    yield badField(['allowPrivilegeEscalation'], 'is false in a privileged container', 'remove one of the two');
  }
}

function* profile(value: Data): Iterable<FieldFault> {
  if ((value.type === 'Localhost') !== isSet(value, 'localhostProfile')) {
    yield badField([], 'has only one of type: Localhost and localhostProfile', 'set both or neither');
  }
}

// Pods

const LONG_LIVED_ONLY = ['livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle'];

function* initContainers(pod: Data): Iterable<FieldFault> {
  const names = listAt(pod, 'containers').map((container) => at(container, 'name'));
  for (const [index, container] of listAt(pod, 'initContainers').entries()) {
    if (names.includes(at(container, 'name'))) {
      yield badField(['initContainers', index, 'name'], 'is used twice', 'make each distinct');
    }
    if (at(container, 'restartPolicy') === 'Always') continue;
    for (const key of LONG_LIVED_ONLY.filter((each) => isSet(container, each))) {
      yield badField(['initContainers', index, key], 'is for sidecars only', 'remove it, or set restartPolicy: Always');
    }
  }
}

function* podSpec(pod: Data): Iterable<FieldFault> {
  for (const key of ['containers', 'initContainers', 'volumes']) yield* repeats(pod, key, 'name');
  yield* repeats(pod, 'topologySpreadConstraints', 'topologyKey', (each) => textAt(each, 'whenUnsatisfiable'));
  yield* initContainers(pod);
  if (pod.dnsPolicy === 'None' && listAt(pod, 'dnsConfig', 'nameservers').length === 0) {
    yield badField(['dnsPolicy'], 'is None, with no name server', 'add dnsConfig.nameservers');
  }
  for (const [index, container] of listAt(pod, 'containers').entries()) {
    const isMoved = (port: unknown) => at(port, 'hostPort') && at(port, 'hostPort') !== at(port, 'containerPort');
    if (pod.hostNetwork === true && listAt(container, 'ports').some(isMoved)) {
      yield badField(['containers', index, 'ports'], 'have another hostPort on the host network', 'remove hostPort');
    }
    const path = ['lifecycle', 'preStop', 'sleep', 'seconds'];
    if (Number(at(container, ...path)) > Number(pod.terminationGracePeriodSeconds ?? 30)) {
      yield badField(
        ['containers', index, ...path],
        'is more than terminationGracePeriodSeconds',
        'raise that',
        'amount',
      );
    }
  }
  if (pod.shareProcessNamespace === true && pod.hostPID === true) {
    yield badField([], 'has both shareProcessNamespace and hostPID', 'remove one');
  }
}

function* volume(value: Data): Iterable<FieldFault> {
  const sources = Object.keys(value).filter((key) => SOURCES.test(key) && isMap(value[key]));
  if (sources.length > 1) yield badField([], `has both ${sources.join(' and ')}`, 'remove one');
}

const SOURCES = /^(configMap|secret|emptyDir|persistentVolumeClaim|projected|downwardAPI|hostPath|ephemeral|csi|nfs)$/;

function* toleration(value: Data): Iterable<FieldFault> {
  const isAny = value.operator === 'Exists';
  if (!isAny && !isSet(value, 'key')) yield badField([], 'has no key', 'add one, or set operator: Exists');
  if (isAny && isSet(value, 'value')) yield badField(['value'], 'is set beside operator: Exists', 'remove one');
  if (isSet(value, 'tolerationSeconds') && value.effect !== 'NoExecute') {
    yield badField(['tolerationSeconds'], 'needs effect: NoExecute', 'set that, or remove it');
  }
}

function* requirement(value: Data): Iterable<FieldFault> {
  const hasValues = listAt(value, 'values').length > 0;
  if (/^(In|NotIn|Gt|Lt)$/.test(textAt(value, 'operator')) && !hasValues)
    yield badField([], 'lacks values', 'add them');
  if (/^(Exists|DoesNotExist)$/.test(textAt(value, 'operator')) && hasValues) {
    yield badField(['values'], 'is set for an operator that takes none', 'remove it');
  }
}

// Controllers and autoscalers

const POD = ['template', 'spec'];

function* longLived(spec: Data): Iterable<FieldFault> {
  if (/^(Never|OnFailure)$/.test(textAt(spec, ...POD, 'restartPolicy'))) {
    yield badField([...POD, 'restartPolicy'], 'is not Always', 'remove it');
  }
  if (isSet(spec, ...POD, 'activeDeadlineSeconds')) {
    yield badField([...POD, 'activeDeadlineSeconds'], 'is for Jobs and Pods only', 'remove it');
  }
}

function* deployment(spec: Data): Iterable<FieldFault> {
  yield* longLived(spec);
  if (Number(spec.progressDeadlineSeconds ?? 600) <= Number(spec.minReadySeconds ?? 0)) {
    yield badField(['progressDeadlineSeconds'], 'is not more than minReadySeconds', 'raise it', 'amount');
  }
}

function* job(spec: Data): Iterable<FieldFault> {
  if (spec.completionMode === 'Indexed' && isSet(spec, 'parallelism') && !isSet(spec, 'completions')) {
    yield badField([], 'is Indexed, and lacks completions', 'add them');
  }
  if (isSet(spec, ...POD) && /^(Always)?$/.test(textAt(spec, ...POD, 'restartPolicy'))) {
    yield badField(POD, 'needs a restartPolicy of Never or OnFailure', 'set one');
  }
}

function* strategy(value: Data): Iterable<FieldFault> {
  if (/^(Recreate|OnDelete)$/.test(textAt(value, 'type')) && isSet(value, 'rollingUpdate')) {
    yield badField(['rollingUpdate'], `is set beside type: ${value.type}`, 'remove it');
  }
}

function* percentages(value: Data, ...keys: string[]): Iterable<FieldFault> {
  for (const key of keys) {
    if (Number(/^(\d+)%$/.exec(textAt(value, key))?.[1]) > 100)
      yield badField([key], 'is more than 100%', 'lower it', 'amount');
  }
}

function* rollingUpdate(value: Data): Iterable<FieldFault> {
  yield* percentages(value, 'maxUnavailable');
  if (['maxSurge', 'maxUnavailable'].every((key) => /^0+%?$/.test(textAt(value, key)))) {
    yield badField([], 'has 0 for both maxSurge and maxUnavailable', 'raise one', 'amount');
  }
}

function* autoscaler(spec: Data): Iterable<FieldFault> {
  if (Number(spec.minReplicas) > Number(spec.maxReplicas)) {
    yield badField(['minReplicas'], 'is more than maxReplicas', 'raise maxReplicas with it', 'amount');
  }
  // Some clusters scale to zero, but only on a metric that is there without Pods.
  const canWake = listAt(spec, 'metrics').some((each) => /^(Object|External)$/.test(textAt(each, 'type')));
  if (spec.minReplicas === 0 && !canWake) yield badField(['minReplicas'], 'is less than 1', 'raise it', 'amount');
}

function* metric(value: Data): Iterable<FieldFault> {
  const key = textAt(value, 'type').replace(/^./, (first) => first.toLowerCase());
  const isKnown = /^(resource|containerResource|pods|object|external)$/.test(key);
  if (isKnown && !isSet(value, key)) yield badField([], `lacks ${key}, which its type names`, 'add it');
}

// Services, routes and network policies

function* servicePorts(spec: Data, type: string): Iterable<FieldFault> {
  const ports = listAt(spec, 'ports');
  if (ports.length === 0 && spec.clusterIP !== 'None' && type !== 'ExternalName')
    yield badField([], 'has no ports', 'add one');
  yield* repeats(spec, 'ports', 'name');
  yield* repeats(spec, 'ports', 'port', (port) => textAt(port, 'protocol') || 'TCP');
  for (const [index, port] of ports.entries()) {
    if (ports.length > 1 && !isSet(port, 'name')) yield badField(['ports', index], 'need a name each', 'add them');
    if (type === 'ClusterIP' && at(port, 'nodePort')) {
      yield badField(['ports', index, 'nodePort'], 'is set on a ClusterIP Service', 'remove it, or set type: NodePort');
    }
  }
}

function* service(spec: Data): Iterable<FieldFault> {
  const type = textAt(spec, 'type') || 'ClusterIP';
  const isExposed = type === 'NodePort' || type === 'LoadBalancer';
  yield* servicePorts(spec, type);
  if (isExposed && spec.clusterIP === 'None')
    yield badField(['clusterIP'], `is None on a ${type} Service`, 'remove it');
  if (type === 'ExternalName' && !isSet(spec, 'externalName')) yield badField([], 'lacks externalName', 'add it');
  if (!isExposed && listAt(spec, 'externalIPs').length === 0 && isSet(spec, 'externalTrafficPolicy')) {
    yield badField(['externalTrafficPolicy'], 'is set on a Service that is not exposed', 'remove it');
  }
  for (const key of ['loadBalancerClass', 'loadBalancerSourceRanges', 'allocateLoadBalancerNodePorts']) {
    if (type === 'LoadBalancer' || String(spec[key] ?? '') === '') continue;
    yield badField([key], 'is for a LoadBalancer Service only', 'remove it');
  }
}

function* ingress(value: Data): Iterable<FieldFault> {
  if (listAt(value, 'spec', 'rules').length === 0 && !isSet(value, 'spec', 'defaultBackend')) {
    yield badField(['spec'], 'has neither rules nor a defaultBackend', 'render no Ingress for an app without routes');
  }
  const annotated = textAt(value, 'metadata', 'annotations', 'kubernetes.io/ingress.class');
  const named = textAt(value, 'spec', 'ingressClassName');
  if (annotated && named && annotated !== named) {
    yield badField(
      ['spec', 'ingressClassName'],
      'differs from the annotation kubernetes.io/ingress.class',
      'remove the annotation',
    );
  }
}

function* ingressPath(value: Data): Iterable<FieldFault> {
  const path = textAt(value, 'path');
  const isLiteral = value.pathType === 'Prefix' || value.pathType === 'Exact';
  if (!path.startsWith('/') && (isLiteral || path)) yield badField(['path'], 'does not start with "/"', 'add that');
  if (isLiteral && /\/\/|\/\.\.?(\/|$)|%2f/i.test(path)) {
    yield badField(
      ['path'],
      'holds "//", a dot segment or "%2f"',
      'a route\'s path can be "/", so join paths with clean',
    );
  }
}

function* policyPort({ port, endPort }: Data): Iterable<FieldFault> {
  if (typeof endPort === 'number' && !(typeof port === 'number' && port <= endPort)) {
    yield badField(['endPort'], 'needs a port that is a number, and no higher', 'correct the range');
  }
}

// Metadata, configuration and rights

const KIB = 1024;

function* metadata(value: Data): Iterable<FieldFault> {
  yield* keyFaults(value, 'labels', 'label-key');
  yield* keyFaults(value, 'annotations', 'label-key', (key) => key.toLowerCase());
  if (countBytes(mapAt(value, 'annotations')) > 256 * KIB) {
    yield badField(['annotations'], 'hold over 256 KiB', 'annotate with a checksum in place of the content');
  }
}

function* entries(value: Data, plain: string, encoded: string): Iterable<FieldFault> {
  for (const field of [plain, encoded]) yield* keyFaults(value, field, 'data-key');
  if (countBytes(mapAt(value, plain)) + countBytes(mapAt(value, encoded), 'base64') > KIB * KIB) {
    yield badField([], 'holds over 1 MiB', 'put the content in the image');
  }
}

function* policyRule(rule: Data): Iterable<FieldFault> {
  if (listAt(rule, 'nonResourceURLs').length > 0) return;
  for (const key of ['apiGroups', 'resources']) {
    if (listAt(rule, key).length === 0) yield badField([], `lacks ${key}`, 'add them, with "" for the core group');
  }
}

function* secret(value: Data): Iterable<FieldFault> {
  yield* entries(value, 'stringData', 'data');
  const login =
    textAt(value, 'stringData', '.dockerconfigjson') || fromBase64(textAt(value, 'data', '.dockerconfigjson'));
  if (value.type === 'kubernetes.io/dockerconfigjson' && login && !parseObject(login)) {
    yield badField([], 'has a .dockerconfigjson that is not JSON', 'build it with toJson');
  }
}

function* subject({ kind, apiGroup }: Data): Iterable<FieldFault> {
  if (apiGroup && (kind === 'ServiceAccount' || apiGroup !== 'rbac.authorization.k8s.io')) {
    yield badField(['apiGroup'], 'is not the group of its kind', 'remove it');
  }
}

const RULES: Record<string, TypeRule> = {
  Container: container,
  Probe: exactlyOne('httpGet', 'tcpSocket', 'exec', 'grpc'),
  LifecycleHandler: exactlyOne('httpGet', 'tcpSocket', 'exec', 'sleep'),
  EnvVar: notBoth('value', 'valueFrom'),
  EnvVarSource: envSource,
  EnvFromSource: exactlyOne('secretRef', 'configMapRef'),
  ResourceRequirements: resources,
  ResourceFieldSelector: resourceField,
  DownwardAPIVolumeFile: volumeField,
  VolumeMount: notBoth('subPath', 'subPathExpr'),
  SecurityContext: securityContext,
  SeccompProfile: profile,
  AppArmorProfile: profile,

  PodSpec: podSpec,
  Volume: volume,
  Toleration: toleration,
  LabelSelectorRequirement: requirement,
  NodeSelectorRequirement: requirement,

  DeploymentSpec: deployment,
  StatefulSetSpec: longLived,
  DaemonSetSpec: longLived,
  ReplicaSetSpec: longLived,
  JobSpec: job,
  DeploymentStrategy: strategy,
  StatefulSetUpdateStrategy: strategy,
  RollingUpdateDeployment: rollingUpdate,
  HorizontalPodAutoscalerSpec: autoscaler,
  MetricSpec: metric,
  ResourceMetricSource: (value) =>
    at(value, 'target') ? exactlyOne('averageUtilization', 'averageValue')(mapAt(value, 'target')) : [],
  PodsMetricSource: ({ target }) =>
    target && !isSet(target, 'averageValue') ? [badField(['target'], 'lacks averageValue', 'add it')] : [],
  PodDisruptionBudgetSpec: (spec) => [
    ...notBoth('minAvailable', 'maxUnavailable')(spec),
    ...percentages(spec, 'minAvailable', 'maxUnavailable'),
  ],

  NetworkPolicyPort: policyPort,
  NetworkPolicyPeer: (peer) => [
    ...notBoth('ipBlock', 'podSelector')(peer),
    ...notBoth('ipBlock', 'namespaceSelector')(peer),
  ],
  ServiceSpec: service,
  Ingress: ingress,
  IngressRule: (rule) =>
    isIP(textAt(rule, 'host')) ? [badField(['host'], 'is an IP address', 'use a host name')] : [],
  HTTPIngressPath: ingressPath,
  IngressBackend: exactlyOne('service', 'resource'),
  ServiceBackendPort: ({ name, number }) => exactlyOne('name', 'number')({ name, number: number || undefined }),

  ObjectMeta: metadata,
  ConfigMap: (value) => entries(value, 'data', 'binaryData'),
  Secret: secret,
  Subject: subject,
  PolicyRule: policyRule,
};

export function typeFaults(type: string, value: Data): Iterable<FieldFault> {
  return RULES[type]?.(value) ?? [];
}
