// The way from each route to the Pods.

import { listAppLabels, type Route } from '../../epinio/release.ts';
import {
  type Backend,
  findDeadEnd,
  isNamedAfter,
  listBackends,
  ROUTER_KINDS,
  selectedBy,
} from '../../kube/backends.ts';
import { type KubeObject, ofKind } from '../../kube/objects.ts';
import { chartViolation, type Violation, violation } from '../../kube/violation.ts';
import { at, listScalars, mentions, textAt } from '../../lib/data.ts';
import type { RenderedSample } from './chart.ts';
import { SAMPLE_TEXT } from './samples.ts';

function* checkIngress(ingress: KubeObject, { release }: RenderedSample): Iterable<Violation> {
  for (const [key, value, from] of listAppLabels(release.epinio.appName, release.namespace)) {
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

function* checkTls(ingress: KubeObject, { objects, release: { epinio } }: RenderedSample): Iterable<Violation> {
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

export function* checkRoutes(sample: RenderedSample): Iterable<Violation> {
  const { objects, main, release } = sample;
  const { routes } = release.epinio;
  if (routes.length === 0 || main?.object.group === 'serving.knative.dev') return;
  const ingresses = objects.filter(({ kind }) => kind === 'Ingress');
  const routers = objects.filter(({ kind }) => ROUTER_KINDS.test(kind));
  const serving = ingresses.filter((ingress) =>
    routes.some((route) => listBackends(ingress).some((backend) => serves(backend, route))),
  );
  const isServed = (route: Route) =>
    serving.some((ingress) => listBackends(ingress).some((backend) => serves(backend, route))) ||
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
  for (const ingress of serving) yield* checkIngress(ingress, sample);
  if (serving[0]) yield* checkTls(serving[0], sample);

  const services = ofKind(objects, '', 'Service');
  // A broken backend has an error of its own.
  if (!main || [...checkBackends(sample)].length > 0) return;
  const own = services.filter((service) => selectedBy(service, [main]).length > 0);
  if (own.length === 0) {
    const message = { fact: "no Service selects the app's Pods", advice: 'add one, unless this is a worker' };
    yield violation('service', services[0] ?? main.object, message, services[0] && ['spec', 'selector']);
  } else if (routers[0] && serving.length === 0) {
    const named = routers.flatMap(({ body }) => listScalars(body.spec));
    if (services.some(({ name }) => named.some((text) => text === name || text.startsWith(`${name}.`)))) return;
    yield violation('route', routers[0], {
      fact: "the routes lead to none of the chart's Services",
      advice: "use the Service's name",
    });
  }
}

/** A path may be a prefix of the route's, or a pattern made from it. */
function serves({ hosts, path }: Backend, route: Route): boolean {
  return hosts.includes(route.domain) && (route.path.startsWith(path) || path.includes(route.path));
}

/** A plain path below the route, such as /oauth2, may lead to a Service from elsewhere. */
function isBelow({ path }: Backend, route: Route): boolean {
  return /^[\w/.-]+$/.test(path) && !`${route.path}/`.startsWith(path);
}

/** Judges the backends that serve a route, and any other that can only mean a Service of this app. */
export function* checkBackends({ objects, main, release: { epinio } }: RenderedSample): Iterable<Violation> {
  for (const backend of main ? objects.flatMap(listBackends) : []) {
    const { router, service: name, port, field } = backend;
    // A setting may name a Service or a port that exists for the app that sets it.
    if (name === undefined || mentions([name, port], SAMPLE_TEXT)) continue;
    const isServing = epinio.routes.some((route) => serves(backend, route) && !isBelow(backend, route));
    if (!isServing && !isNamedAfter(name, epinio.appName)) continue;
    const service = ofKind(objects, '', 'Service').find((candidate) => candidate.name === name);
    const found = service
      ? findDeadEnd(backend, service, objects)
      : { fact: 'names a Service that the chart does not create', advice: "use the Service's name" };
    if (found)
      yield violation('ingress-backend', router, { ...found, fact: `the ${router.kind} ${found.fact}` }, field);
  }
}
