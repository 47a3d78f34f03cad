import { isIP } from 'node:net';
import { at, type Data, listAt, textAt } from '../../lib/data.ts';
import { type Fault, fault } from '../finding.ts';
import { exactlyOne, isSet, repeats, type TypeRule } from './common.ts';

function* servicePorts(spec: Data, type: string): Iterable<Fault> {
  const ports = listAt(spec, 'ports');
  if (ports.length === 0 && spec.clusterIP !== 'None' && type !== 'ExternalName')
    yield fault([], 'has no ports', 'add one');
  yield* repeats(spec, 'ports', 'name');
  yield* repeats(spec, 'ports', 'port', (port) => textAt(port, 'protocol') || 'TCP');
  for (const [index, port] of ports.entries()) {
    if (ports.length > 1 && !isSet(port, 'name')) yield fault(['ports', index], 'need a name each', 'add them');
    if (type === 'ClusterIP' && at(port, 'nodePort')) {
      yield fault(['ports', index, 'nodePort'], 'is set on a ClusterIP Service', 'remove it, or set type: NodePort');
    }
  }
}

function* service(spec: Data): Iterable<Fault> {
  const type = textAt(spec, 'type') || 'ClusterIP';
  const isExposed = type === 'NodePort' || type === 'LoadBalancer';
  yield* servicePorts(spec, type);
  if (isExposed && spec.clusterIP === 'None') yield fault(['clusterIP'], `is None on a ${type} Service`, 'remove it');
  if (type === 'ExternalName' && !isSet(spec, 'externalName')) yield fault([], 'lacks externalName', 'add it');
  if (!isExposed && listAt(spec, 'externalIPs').length === 0 && isSet(spec, 'externalTrafficPolicy')) {
    yield fault(['externalTrafficPolicy'], 'is set on a Service that is not exposed', 'remove it');
  }
  for (const key of ['loadBalancerClass', 'loadBalancerSourceRanges', 'allocateLoadBalancerNodePorts']) {
    if (type === 'LoadBalancer' || String(spec[key] ?? '') === '') continue;
    yield fault([key], 'is for a LoadBalancer Service only', 'remove it');
  }
}

function* ingress(value: Data): Iterable<Fault> {
  if (listAt(value, 'spec', 'rules').length === 0 && !isSet(value, 'spec', 'defaultBackend')) {
    yield fault(['spec'], 'has neither rules nor a defaultBackend', 'render no Ingress for an app without routes');
  }
  const annotated = textAt(value, 'metadata', 'annotations', 'kubernetes.io/ingress.class');
  const named = textAt(value, 'spec', 'ingressClassName');
  if (annotated && named && annotated !== named) {
    yield fault(
      ['spec', 'ingressClassName'],
      'differs from the annotation kubernetes.io/ingress.class',
      'remove the annotation',
    );
  }
}

function* ingressPath(value: Data): Iterable<Fault> {
  const path = textAt(value, 'path');
  const isLiteral = value.pathType === 'Prefix' || value.pathType === 'Exact';
  if (!path.startsWith('/') && (isLiteral || path)) yield fault(['path'], 'does not start with "/"', 'add that');
  if (isLiteral && /\/\/|\/\.\.?(\/|$)|%2f/i.test(path)) {
    yield fault(['path'], 'holds "//", a dot segment or "%2f"', 'a route\'s path can be "/", so join paths with clean');
  }
}

export const NETWORK_RULES: Record<string, TypeRule> = {
  ServiceSpec: service,
  Ingress: ingress,
  IngressRule: (rule) => (isIP(textAt(rule, 'host')) ? [fault(['host'], 'is an IP address', 'use a host name')] : []),
  HTTPIngressPath: ingressPath,
  IngressBackend: exactlyOne('service', 'resource'),
  ServiceBackendPort: ({ name, number }) => exactlyOne('name', 'number')({ name, number: number || undefined }),
};
