// The way from each route to the Pods.
import { at, mentions, scalarsOf, textAt } from '../../lib/data.ts';
import { type KubeObject, ofKind } from '../../render/manifest.ts';
import type { Route } from '../../render/release.ts';
import { chartFinding, type Finding, finding } from '../../validate/finding.ts';
import { checkBackends, pathsFor, selectedBy } from './backends.ts';
import { identityLabels } from './pods.ts';
import type { Subject } from './subject.ts';

/** Kinds of Gateway API, Traefik, Istio, OpenShift, Contour, Emissary, APISIX and Knative. */
const ROUTERS = /^((HTTP|GRPC|TLS|Apisix)?Route|IngressRoute(TCP)?|VirtualService|HTTPProxy|(Domain)?Mapping)$/;

function* checkIngress(ingress: KubeObject, subject: Subject): Iterable<Finding> {
  const { release } = subject;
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
      yield chartFinding('route', {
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
