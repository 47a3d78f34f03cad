// The way from an Ingress to the Pods.
import { createHash } from 'node:crypto';
import { at, listAt, mapAt, mentions, scalarsOf, textAt } from '../../lib/data.ts';
import { type FieldPath, type KubeObject, ofKind } from '../../render/manifest.ts';
import type { Route } from '../../render/release.ts';
import { hasLabels, type Workload, workloadsOf } from '../../render/workload.ts';
import { type Finding, finding, type Message } from '../../validate/finding.ts';
import { SAMPLE_TEXT } from '../scenarios.ts';
import type { Subject } from './subject.ts';

export function selectedBy(service: KubeObject, workloads: readonly Workload[]): Workload[] {
  const selector = mapAt(service.body, 'spec', 'selector');
  return Object.keys(selector).length === 0 ? [] : workloads.filter(({ labels }) => hasLabels(labels, selector));
}

/** The entries that serve the route. A path may be a prefix of the route's, or a pattern made from it. */
export function pathsFor(ingress: KubeObject, { domain, path }: Route): unknown[] {
  return listAt(ingress.body, 'spec', 'rules')
    .filter((rule) => textAt(rule, 'host') === domain)
    .flatMap((rule) => (at(rule, 'http') ? listAt(rule, 'http', 'paths') : [{}]))
    .filter((entry) => path.startsWith(textAt(entry, 'path')) || textAt(entry, 'path').includes(path));
}

/** A plain path below the route, such as /oauth2, may lead to a Service from elsewhere. */
function isBelow(entry: unknown, { path }: Route): boolean {
  const written = textAt(entry, 'path');
  return /^[\w/.-]+$/.test(written) && !`${path}/`.startsWith(written);
}

const serviceOf = (backend: unknown) => textAt(backend, 'service', 'name') || textAt(backend, 'serviceName');

function backendFault(backend: unknown, objects: readonly KubeObject[]): Message | undefined {
  const wanted = scalarsOf(at(backend, 'service', 'port') ?? at(backend, 'servicePort'));
  // A resource, or an action of the AWS load balancer controller.
  if (at(backend, 'resource') || wanted.includes('use-annotation')) return undefined;
  const service = ofKind(objects, '', 'Service').find((candidate) => candidate.name === serviceOf(backend));
  if (!service)
    return { fact: 'the Ingress names a Service that the chart does not create', advice: "use the Service's name" };
  if (!at(service.body, 'spec', 'selector')) return undefined;
  const port = listAt(service.body, 'spec', 'ports').find(
    (entry) => wanted.includes(textAt(entry, 'port')) || wanted.includes(textAt(entry, 'name')),
  );
  if (!port) return { fact: 'the Ingress names a port that its Service does not have', advice: 'use one that it has' };
  const pods = selectedBy(service, workloadsOf(objects));
  if (pods.length === 0)
    return { fact: 'the Ingress leads to a Service that selects no Pod', advice: "select the Pods' labels" };
  const target = at(port, 'targetPort');
  const ports = pods.flatMap(({ containers }) => containers).flatMap((container) => listAt(container, 'ports'));
  if (typeof target !== 'string' || ports.some((entry) => at(entry, 'name') === target)) return undefined;
  return {
    fact: 'the Ingress leads to a targetPort that no container names',
    advice: 'name the container port, or use its number',
  };
}

/** A name that is made from the app's cannot be that of a shared Service. */
function isNamedAfter(service: string, appName: string): boolean {
  return [appName, createHash('sha1').update(appName).digest('hex')].some((text) => service.includes(text.slice(0, 8)));
}

function* entriesOf(ingress: KubeObject): Iterable<[entry: unknown, backend: FieldPath]> {
  for (const [index, rule] of listAt(ingress.body, 'spec', 'rules').entries()) {
    for (const [position, entry] of listAt(rule, 'http', 'paths').entries()) {
      yield [entry, ['spec', 'rules', index, 'http', 'paths', position, 'backend']];
    }
  }
}

/** Judges the backends that serve a route, and any other that can only mean a Service of this app. */
export function* checkBackends({ objects, main, release: { epinio } }: Subject): Iterable<Finding> {
  for (const ingress of objects.filter(({ kind }) => main && kind === 'Ingress')) {
    const serving = epinio.routes.flatMap((route) =>
      pathsFor(ingress, route).filter((entry) => !isBelow(entry, route)),
    );
    const paths = new Map(entriesOf(ingress));
    for (const entry of new Set([...serving, ...paths.keys()])) {
      const backend = at(entry, 'backend') ?? at(ingress.body, 'spec', 'defaultBackend');
      const service = serviceOf(backend);
      const isOurs = serving.includes(entry) || isNamedAfter(service, epinio.appName);
      // A setting may name a Service or a port that exists for the app that sets it.
      if (!isOurs || mentions(backend, SAMPLE_TEXT)) continue;
      const fault = backendFault(backend, objects);
      if (fault) yield finding('ingress-backend', ingress, fault, paths.get(entry) ?? ['spec', 'defaultBackend']);
    }
  }
}
