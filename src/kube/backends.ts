// The way from an Ingress, or a route of the Gateway API, through a Service to its Pods.
import { createHash } from 'node:crypto';
import { at, listAt, listScalars, mapAt, textAt } from '../lib/data.ts';
import type { FieldPath, KubeObject } from './objects.ts';
import type { Message } from './violation.ts';
import { findWorkloads, hasLabels, type Workload } from './workload.ts';

/** Kinds of Gateway API, Traefik, Istio, OpenShift, Contour, Emissary, APISIX and Knative. */
export const ROUTER_KINDS =
  /^((HTTP|GRPC|TLS|Apisix)?Route|IngressRoute(TCP)?|VirtualService|HTTPProxy|(Domain)?Mapping)$/;

/** Where a router sends the requests for some hosts and one path. */
export interface Backend {
  router: KubeObject;
  field: FieldPath;
  /** Empty for every host. */
  hosts: string[];
  path: string;
  /** Absent where it is no Service of the router's namespace. */
  service?: string;
  /** The port's name or number. */
  port: string[];
}

function* ingressBackends(router: KubeObject): Iterable<Backend> {
  function backendAt(field: FieldPath, backend: unknown, host = '', path = ''): Backend {
    const port = listScalars(at(backend, 'service', 'port') ?? at(backend, 'servicePort'));
    // That port stands for an action of the AWS load balancer controller.
    const isService = !at(backend, 'resource') && !port.includes('use-annotation');
    const service = isService ? textAt(backend, 'service', 'name') || textAt(backend, 'serviceName') : undefined;
    return { router, field, hosts: host ? [host] : [], path, service, port };
  }
  const [field, fallback] = [['spec', 'defaultBackend'], at(router.body, 'spec', 'defaultBackend')];
  if (fallback) yield backendAt(field, fallback);
  for (const [index, rule] of listAt(router.body, 'spec', 'rules').entries()) {
    const host = textAt(rule, 'host');
    if (!at(rule, 'http')) yield backendAt(field, fallback, host);
    for (const [position, entry] of listAt(rule, 'http', 'paths').entries()) {
      const own = ['spec', 'rules', index, 'http', 'paths', position, 'backend'];
      yield backendAt(own, at(entry, 'backend') ?? fallback, host, textAt(entry, 'path'));
    }
  }
}

function* gatewayBackends(router: KubeObject): Iterable<Backend> {
  const hosts = listScalars(at(router.body, 'spec', 'hostnames'));
  for (const [index, rule] of listAt(router.body, 'spec', 'rules').entries()) {
    const path = textAt(listAt(rule, 'matches')[0], 'path', 'value');
    for (const [position, backend] of listAt(rule, 'backendRefs').entries()) {
      const isService =
        (at(backend, 'kind') ?? 'Service') === 'Service' && !at(backend, 'group') && !at(backend, 'namespace');
      const field = ['spec', 'rules', index, 'backendRefs', position];
      const service = isService ? textAt(backend, 'name') : undefined;
      yield { router, field, hosts, path, service, port: [textAt(backend, 'port')] };
    }
  }
}

/** Empty for an object of another kind. */
export function listBackends(object: KubeObject): Backend[] {
  if (object.kind === 'Ingress') return [...ingressBackends(object)];
  return object.group === 'gateway.networking.k8s.io' ? [...gatewayBackends(object)] : [];
}

export function selectedBy(service: KubeObject, workloads: readonly Workload[]): Workload[] {
  const selector = mapAt(service.body, 'spec', 'selector');
  return Object.keys(selector).length === 0 ? [] : workloads.filter(({ labels }) => hasLabels(labels, selector));
}

/** Why requests for the backend reach no Pod among `objects`. The fact completes "the Ingress …". */
export function findDeadEnd(
  { port: wanted }: Backend,
  service: KubeObject,
  objects: readonly KubeObject[],
): Message | undefined {
  if (!at(service.body, 'spec', 'selector')) return undefined;
  const port = listAt(service.body, 'spec', 'ports').find(
    (entry) => wanted.includes(textAt(entry, 'port')) || wanted.includes(textAt(entry, 'name') || ' '),
  );
  if (!port) return { fact: 'names a port that its Service does not have', advice: 'use one that it has' };
  const pods = selectedBy(service, findWorkloads(objects));
  if (pods.length === 0) return { fact: 'leads to a Service that selects no Pod', advice: "select the Pods' labels" };
  const target = at(port, 'targetPort');
  const ports = pods.flatMap(({ containers }) => containers).flatMap((container) => listAt(container, 'ports'));
  if (typeof target !== 'string' || ports.some((entry) => at(entry, 'name') === target)) return undefined;
  return {
    fact: 'leads to a targetPort that no container names',
    advice: 'name the container port, or use its number',
  };
}

/** A name that is made from the app's cannot be that of a shared object. */
export function isNamedAfter(name: string, appName: string): boolean {
  return [appName, createHash('sha1').update(appName).digest('hex')].some((text) => name.includes(text.slice(0, 8)));
}
