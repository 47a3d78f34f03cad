import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import { type Fault, fault } from '../finding.ts';
import { amountOf } from '../quantity.ts';
import { formatFault } from '../schemas/formats.ts';
import { exactlyOne, isSet, notBoth, repeats, type TypeRule } from './common.ts';

function* container(value: Data): Iterable<Fault> {
  yield* repeats(value, 'ports', 'name');
  yield* repeats(value, 'volumeMounts', 'mountPath');
  for (const probe of ['livenessProbe', 'startupProbe']) {
    if (Number(at(value, probe, 'successThreshold')) > 1)
      yield fault([probe, 'successThreshold'], 'is not 1', 'remove it', 'amount');
  }
  if (isSet(value, 'readinessProbe', 'terminationGracePeriodSeconds')) {
    yield fault(['readinessProbe', 'terminationGracePeriodSeconds'], 'is not allowed', 'remove it');
  }
  // The API server accepts this, and the Pod never becomes ready.
  const ports = listAt(value, 'ports').map((port) => at(port, 'name'));
  for (const probe of ['readinessProbe', 'startupProbe']) {
    for (const handler of ['httpGet', 'tcpSocket']) {
      const port = at(value, probe, handler, 'port');
      if (typeof port !== 'string' || !/[a-z]/.test(port) || ports.includes(port)) continue;
      yield fault([probe, handler, 'port'], 'names no port of its container', 'name the port, or use its number');
    }
  }
}

function* envSource(value: Data): Iterable<Fault> {
  yield* exactlyOne('secretKeyRef', 'configMapKeyRef', 'fieldRef', 'resourceFieldRef', 'fileKeyRef')(value);
  const found = formatFault('pod-field', textAt(value, 'fieldRef', 'fieldPath'));
  if (found) yield { ...found, path: ['fieldRef', 'fieldPath'] };
}

function* resources(value: Data): Iterable<Fault> {
  for (const side of ['requests', 'limits']) {
    for (const name of Object.keys(mapAt(value, side))) {
      if (/^(cpu|memory|ephemeral-storage|hugepages-.+|.+\/.+)$/.test(name)) continue;
      yield fault([side, name], 'is no resource of a container', 'use cpu, memory or ephemeral-storage');
    }
  }
  for (const [name, request] of Object.entries(mapAt(value, 'requests'))) {
    const limit = at(value, 'limits', name);
    if (limit !== undefined && amountOf(request) > amountOf(limit)) {
      yield fault([], 'requests more than its limit', 'lower the request, or raise the limit', 'amount');
    }
    const isExtended = name.includes('/') && !name.includes('kubernetes.io/');
    if (isExtended && amountOf(request) > 0 && amountOf(request) !== amountOf(limit)) {
      yield fault(['requests', name], 'differs from its limit', 'set both to one number');
    }
  }
}

function* securityContext(value: Data): Iterable<Fault> {
  const isPrivileged = value.privileged === true || listAt(value, 'capabilities', 'add').includes('CAP_SYS_ADMIN');
  if (isPrivileged && value.allowPrivilegeEscalation === false) {
    yield fault(['allowPrivilegeEscalation'], 'is false in a privileged container', 'remove one of the two');
  }
}

function* profile(value: Data): Iterable<Fault> {
  if ((value.type === 'Localhost') !== isSet(value, 'localhostProfile')) {
    yield fault([], 'has only one of type: Localhost and localhostProfile', 'set both or neither');
  }
}

export const CONTAINER_RULES: Record<string, TypeRule> = {
  Container: container,
  Probe: exactlyOne('httpGet', 'tcpSocket', 'exec', 'grpc'),
  LifecycleHandler: exactlyOne('httpGet', 'tcpSocket', 'exec', 'sleep'),
  EnvVar: notBoth('value', 'valueFrom'),
  EnvVarSource: envSource,
  EnvFromSource: exactlyOne('secretRef', 'configMapRef'),
  ResourceRequirements: resources,
  VolumeMount: notBoth('subPath', 'subPathExpr'),
  SecurityContext: securityContext,
  SeccompProfile: profile,
  AppArmorProfile: profile,
};
