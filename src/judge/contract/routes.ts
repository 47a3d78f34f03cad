// The way from each route to the Pods.

import { createHash } from 'node:crypto';
import type { Route } from '../../epinio/release.ts';
import { type FieldPath, type KubeObject, ofKind } from '../../kube/objects.ts';
import { chartViolation, type Message, type Violation, violation } from '../../kube/violation.ts';
import { hasLabels, type Workload, workloadsOf } from '../../kube/workload.ts';
import { at, listAt, mapAt, mentions, scalarsOf, textAt } from '../../lib/data.ts';
import type { Subject } from './chart.ts';
import { identityLabels } from './pods.ts';
import { SAMPLE_TEXT } from './scenarios.ts';

/** Kinds of Gateway API, Traefik, Istio, OpenShift, Contour, Emissary, APISIX and Knative. */
const ROUTERS = /^((HTTP|GRPC|TLS|Apisix)?Route|IngressRoute(TCP)?|VirtualService|HTTPProxy|(Domain)?Mapping)$/;

function* checkIngress(ingress: KubeObject, subject: Subject): Iterable<Violation> {
  const { release } = subject;
  for (const [key, value, from] of identityLabels(subject)) {
    if (textAt(ingress.body, 'metadata', 'labels', key) === value) continue;
    const message = { fact: `the Ingress's label ${key} is missing or wrong`, advice: `set it to ${from}` };
    yield violation('ingress-labels', ingress, message, ['metadata', 'labels', key]);
  }
  const className = release.epinio.ingress;
  const named = [at(ingress.body, 'spec', 'ingressClassName'), at(ingress.body, 'metadata', 'annotations')];
  if (className && !mentions(named, className)) {
    const message = {
      fact: "the Ingress ignores the installation's class",
      advice: 'set ingressClassName from .Values.epinio.ingress',
    };
    yield violation('ingress-class', ingress, message, ['spec', 'ingressClassName']);
  }
}

function* checkTls(ingress: KubeObject, { objects, release: { epinio } }: Subject): Iterable<Violation> {
  const bodies = objects.map(({ body }) => body);
  if (epinio.routes.some(({ secret }) => secret && !mentions(bodies, secret))) {
    const message = { fact: "a route's own secret is not used", advice: 'set the TLS secretName from its .secret' };
    yield violation('route-tls', ingress, message, ['spec', 'tls']);
  }
  if (epinio.routes.some(({ secret }) => !secret) && !mentions(bodies, epinio.tlsIssuer)) {
    const message = {
      fact: 'a route without a secret gets no certificate',
      advice: 'request one from .Values.epinio.tlsIssuer',
    };
    yield violation('route-tls', ingress, message, ['spec', 'tls']);
  }
}

export function* checkRoutes(subject: Subject): Iterable<Violation> {
  const { objects, main, release } = subject;
  const { routes } = release.epinio;
  if (routes.length === 0 || main?.object.group === 'serving.knative.dev') return;
  const ingresses = objects.filter(({ kind }) => kind === 'Ingress');
  const routers = objects.filter(({ kind }) => ROUTERS.test(kind));
  const serving = ingresses.filter((ingress) => routes.some((route) => pathsFor(ingress, route).length > 0));
  const isServed = (route: Route) =>
    serving.some((ingress) => pathsFor(ingress, route).length > 0) ||
    routers.some(({ body }) => mentions(body.spec, route.domain));

  if (!routes.every(isServed)) {
    const [ingress] = routers.length === 0 ? ingresses : [];
    const advice = 'use the .domain and .path of each of .Values.epinio.routes';
    if (ingress)
      yield violation('ingress-route', ingress, { fact: 'a route has no Ingress rule', advice }, ['spec', 'rules']);
    else if (routers[0]) yield violation('route', routers[0], { fact: 'a route is not served', advice });
    else
      yield chartViolation('route', {
        fact: 'routes have no effect',
        advice: 'add an Ingress for each, unless this is a worker',
      });
  }
  for (const ingress of serving) yield* checkIngress(ingress, subject);
  if (serving[0]) yield* checkTls(serving[0], subject);

  const services = ofKind(objects, '', 'Service');
  // A broken backend has an error of its own.
  if (!main || [...checkBackends(subject)].length > 0) return;
  const own = services.filter((service) => selectedBy(service, [main]).length > 0);
  if (own.length === 0) {
    const message = { fact: "no Service selects the app's Pods", advice: 'add one, unless this is a worker' };
    yield violation('service', services[0] ?? main.object, message, services[0] && ['spec', 'selector']);
  } else if (routers[0] && serving.length === 0) {
    const named = routers.flatMap(({ body }) => scalarsOf(body.spec));
    if (services.some(({ name }) => named.some((text) => text === name || text.startsWith(`${name}.`)))) return;
    yield violation('route', routers[0], {
      fact: "the routes lead to none of the chart's Services",
      advice: "use the Service's name",
    });
  }
}

// The way from an Ingress to the Pods.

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
export function* checkBackends({ objects, main, release: { epinio } }: Subject): Iterable<Violation> {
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
      if (fault) yield violation('ingress-backend', ingress, fault, paths.get(entry) ?? ['spec', 'defaultBackend']);
    }
  }
}
