// The way from each route to the Pods.
import { at, listAt, mapAt, mentions, scalarsOf, textAt } from '../../lib/data.ts';
import { type KubeObject, ofKind } from '../../render/manifest.ts';
import type { Route } from '../../render/release.ts';
import { hasLabels, type Workload, workloadsOf } from '../../render/workload.ts';
import type { FieldPath } from '../locate.ts';
import { type Finding, finding, type Message, type Subject } from './finding.ts';
import { identityLabels } from './pods.ts';

/** Kinds of Gateway API, Traefik, Istio, OpenShift, Contour, Emissary, APISIX and Knative. */
const ROUTERS = /^((HTTP|GRPC|TLS|Apisix)?Route|IngressRoute(TCP)?|VirtualService|HTTPProxy|(Domain)?Mapping)$/;

function selectedBy(service: KubeObject, workloads: readonly Workload[]): Workload[] {
  const selector = mapAt(service.body, 'spec', 'selector');
  return Object.keys(selector).length === 0 ? [] : workloads.filter(({ labels }) => hasLabels(labels, selector));
}

/** The entries that serve the route. A path may be a prefix of the route's, or a pattern made from it. */
function pathsFor(ingress: KubeObject, { domain, path }: Route): unknown[] {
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

function backendPath(ingress: KubeObject, entry: unknown): FieldPath {
  for (const [index, rule] of listAt(ingress.body, 'spec', 'rules').entries()) {
    const position = listAt(rule, 'http', 'paths').indexOf(entry);
    if (position >= 0) return ['spec', 'rules', index, 'http', 'paths', position, 'backend'];
  }
  return ['spec', 'defaultBackend'];
}

function backendFault(backend: unknown, objects: readonly KubeObject[]): Message | undefined {
  const name = textAt(backend, 'service', 'name') || textAt(backend, 'serviceName');
  const wanted = scalarsOf(at(backend, 'service', 'port') ?? at(backend, 'servicePort'));
  // A resource, or an action of the AWS load balancer controller.
  if (at(backend, 'resource') || wanted.includes('use-annotation')) return undefined;
  const service = ofKind(objects, '', 'Service').find((candidate) => candidate.name === name);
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

function* checkIngress(ingress: KubeObject, subject: Subject): Iterable<Finding> {
  const { objects, main, release } = subject;
  const entries = release.epinio.routes.flatMap((route) =>
    pathsFor(ingress, route).filter((entry) => !isBelow(entry, route)),
  );
  for (const entry of main ? entries : []) {
    const fault = backendFault(at(entry, 'backend') ?? at(ingress.body, 'spec', 'defaultBackend'), objects);
    if (fault) yield finding('ingress-backend', ingress, fault, backendPath(ingress, entry));
  }
  for (const [key, value, from] of identityLabels(subject)) {
    if (textAt(ingress.body, 'metadata', 'labels', key) === value) continue;
    const message = { fact: `the Ingress's label ${key} is missing or wrong`, advice: `set it to ${from}` };
    yield finding('ingress-labels', ingress, message, ['metadata', 'labels', key]);
  }
  const className = release.epinio.ingress;
  const named = [at(ingress.body, 'spec', 'ingressClassName'), at(ingress.body, 'metadata', 'annotations')];
  if (className && !mentions(named, className)) {
    const message = {
      fact: "the Ingress ignores the installation's class",
      advice: 'set ingressClassName from .Values.epinio.ingress',
    };
    yield finding('ingress-class', ingress, message, ['spec', 'ingressClassName']);
  }
}

function* checkTls(ingress: KubeObject, { objects, release: { epinio } }: Subject): Iterable<Finding> {
  const bodies = objects.map(({ body }) => body);
  if (epinio.routes.some(({ secret }) => secret && !mentions(bodies, secret))) {
    const message = { fact: "a route's own secret is not used", advice: 'set the TLS secretName from its .secret' };
    yield finding('route-tls', ingress, message, ['spec', 'tls']);
  }
  if (epinio.routes.some(({ secret }) => !secret) && !mentions(bodies, epinio.tlsIssuer)) {
    const message = {
      fact: 'a route without a secret gets no certificate',
      advice: 'request one from .Values.epinio.tlsIssuer',
    };
    yield finding('route-tls', ingress, message, ['spec', 'tls']);
  }
}

export function* checkRoutes(subject: Subject): Iterable<Finding> {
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
      yield finding('ingress-route', ingress, { fact: 'a route has no Ingress rule', advice }, ['spec', 'rules']);
    else if (routers[0]) yield finding('route', routers[0], { fact: 'a route is not served', advice });
    else
      yield {
        rule: 'route',
        fact: 'routes have no effect',
        advice: 'add an Ingress for each, unless this is a worker',
      };
  }
  const findings = serving.flatMap((ingress) => [...checkIngress(ingress, subject)]);
  yield* findings;
  if (serving[0]) yield* checkTls(serving[0], subject);

  const services = ofKind(objects, '', 'Service');
  if (!main || findings.some(({ rule }) => rule === 'ingress-backend')) return;
  const own = services.filter((service) => selectedBy(service, [main]).length > 0);
  if (own.length === 0) {
    const message = { fact: "no Service selects the app's Pods", advice: 'add one, unless this is a worker' };
    yield finding('service', services[0] ?? main.object, message, services[0] && ['spec', 'selector']);
  } else if (routers[0] && serving.length === 0) {
    const named = routers.flatMap(({ body }) => scalarsOf(body.spec));
    if (services.some(({ name }) => named.some((text) => text === name || text.startsWith(`${name}.`)))) return;
    yield finding('route', routers[0], {
      fact: "the routes lead to none of the chart's Services",
      advice: "use the Service's name",
    });
  }
}
