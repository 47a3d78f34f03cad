import { at, type Data, isMap, listAt, textAt } from '../../lib/data.ts';
import { type Fault, fault } from '../finding.ts';
import { isSet, repeats, type TypeRule } from './common.ts';

const LONG_LIVED_ONLY = ['livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle'];

function* initContainers(pod: Data): Iterable<Fault> {
  const names = listAt(pod, 'containers').map((container) => at(container, 'name'));
  for (const [index, container] of listAt(pod, 'initContainers').entries()) {
    if (names.includes(at(container, 'name'))) {
      yield fault(['initContainers', index, 'name'], 'is used twice', 'make each distinct');
    }
    if (at(container, 'restartPolicy') === 'Always') continue;
    for (const key of LONG_LIVED_ONLY.filter((each) => isSet(container, each))) {
      yield fault(['initContainers', index, key], 'is for sidecars only', 'remove it, or set restartPolicy: Always');
    }
  }
}

function* podSpec(pod: Data): Iterable<Fault> {
  for (const key of ['containers', 'initContainers', 'volumes']) yield* repeats(pod, key, 'name');
  yield* repeats(pod, 'topologySpreadConstraints', 'topologyKey', (each) => textAt(each, 'whenUnsatisfiable'));
  yield* initContainers(pod);
  if (pod.dnsPolicy === 'None' && listAt(pod, 'dnsConfig', 'nameservers').length === 0) {
    yield fault(['dnsPolicy'], 'is None, with no name server', 'add dnsConfig.nameservers');
  }
  for (const [index, container] of listAt(pod, 'containers').entries()) {
    const path = ['lifecycle', 'preStop', 'sleep', 'seconds'];
    if (Number(at(container, ...path)) > Number(pod.terminationGracePeriodSeconds ?? 30)) {
      yield fault(['containers', index, ...path], 'is more than terminationGracePeriodSeconds', 'raise that', 'amount');
    }
  }
  if (pod.shareProcessNamespace === true && pod.hostPID === true) {
    yield fault([], 'has both shareProcessNamespace and hostPID', 'remove one');
  }
}

function* volume(value: Data): Iterable<Fault> {
  const sources = Object.keys(value).filter((key) => SOURCES.test(key) && isMap(value[key]));
  if (sources.length > 1) yield fault([], `has both ${sources.join(' and ')}`, 'remove one');
}

const SOURCES = /^(configMap|secret|emptyDir|persistentVolumeClaim|projected|downwardAPI|hostPath|ephemeral|csi|nfs)$/;

function* toleration(value: Data): Iterable<Fault> {
  const isAny = value.operator === 'Exists';
  if (!isAny && !isSet(value, 'key')) yield fault([], 'has no key', 'add one, or set operator: Exists');
  if (isAny && isSet(value, 'value')) yield fault(['value'], 'is set beside operator: Exists', 'remove one');
  if (isSet(value, 'tolerationSeconds') && value.effect !== 'NoExecute') {
    yield fault(['tolerationSeconds'], 'needs effect: NoExecute', 'set that, or remove it');
  }
}

function* requirement(value: Data): Iterable<Fault> {
  const hasValues = listAt(value, 'values').length > 0;
  if (/^(In|NotIn|Gt|Lt)$/.test(textAt(value, 'operator')) && !hasValues) yield fault([], 'lacks values', 'add them');
  if (/^(Exists|DoesNotExist)$/.test(textAt(value, 'operator')) && hasValues) {
    yield fault(['values'], 'is set for an operator that takes none', 'remove it');
  }
}

export const POD_RULES: Record<string, TypeRule> = {
  PodSpec: podSpec,
  Volume: volume,
  Toleration: toleration,
  LabelSelectorRequirement: requirement,
  NodeSelectorRequirement: requirement,
};
