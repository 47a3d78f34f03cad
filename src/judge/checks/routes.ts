// Does traffic still reach the app? Helm takes an Ingress that leads nowhere, and deletes one that a route needs.
import { type Backend, findDeadEnd, listBackends, ROUTER_KINDS, selectedBy } from '../../kube/backends.ts';
import { type KubeObject, ofKind } from '../../kube/objects.ts';
import { findWorkloads } from '../../kube/workload.ts';
import { at, mentions, textAt } from '../../lib/data.ts';
import { type Finding, fault, risk } from '../../model/finding.ts';
import { type Attempt, findPair, gather, identify, type ServerVerdicts } from './check.ts';
import { checkReference } from './references.ts';

const isBalanced = (object?: KubeObject) =>
  object?.kind === 'Service' && textAt(object.body, 'spec', 'type') === 'LoadBalancer';

/** The contract cannot tell a shared Service from a missing one. The cluster can. */
async function checkBackend(backend: Backend, known: readonly Backend[], attempt: Attempt): Promise<Finding[]> {
  const { objects, old, redactor } = attempt;
  const { router, service: name } = backend;
  if (name === undefined || name === '') return [];
  const same = known.filter(({ service }) => service === name);
  const isIt = (service: KubeObject) => service.name === name;
  const [before, service] = [old, objects].map((side) => ofKind(side, '', 'Service').find(isIt));
  if (!service) return checkReference({ kind: 'Service', name }, router, attempt, same.length > 0);

  // A Service needs no selector if it names a host, or something else keeps its endpoints.
  const losesSelector =
    at(before?.body, 'spec', 'selector') &&
    !at(service.body, 'spec', 'selector') &&
    !at(service.body, 'spec', 'externalName') &&
    !objects.some(({ kind }) => kind === 'Endpoints' || kind === 'EndpointSlice');
  const deadEnd = losesSelector
    ? 'leads to a Service that loses its selector'
    : findDeadEnd(backend, service, objects)?.fact;
  // The deploy itself succeeds, so a backend that led nowhere before is no matter for it.
  if (!deadEnd || (before && same.some((each) => findDeadEnd(each, before, old)?.fact === deadEnd))) return [];
  const fact = `the ${redactor.name(router)} ${deadEnd}`;
  const selectsOwnPods = (each: KubeObject | undefined, side: readonly KubeObject[]) =>
    each !== undefined && selectedBy(each, findWorkloads(side)).length > 0;
  return selectsOwnPods(service, objects) || selectsOwnPods(before, old)
    ? [
        fault(
          'route-lost',
          `${identify(router, attempt)} ${deadEnd}`,
          fact,
          'make the names of Services and ports agree',
        ),
      ]
    : [risk(`${fact}, as far as the chart shows`)];
}

function checkDomains(attempt: Attempt): Finding[] {
  const { objects, old, release } = attempt;
  const serves = (object: KubeObject, domain: string) =>
    object.kind === 'Ingress'
      ? listBackends(object).some(({ hosts }) => hosts.includes(domain))
      : ROUTER_KINDS.test(object.kind) && mentions(object.body.spec, domain);
  const lost = release.epinio.routes.filter(
    ({ domain }) => old.some((each) => serves(each, domain)) && !objects.some((each) => serves(each, domain)),
  );
  if (lost.length === 0) return [];
  // Such as a wildcard, a host that the chart derives, a load balancer, or a kind of router that is not known here.
  const oldHosts = old.flatMap(listBackends).flatMap(({ hosts }) => hosts);
  const mayServe = (object: KubeObject) =>
    isBalanced(object) ||
    listBackends(object).some(({ hosts }) => hosts.length === 0 || hosts.some((host) => !oldHosts.includes(host))) ||
    (/\.(?!k8s\.io$)/.test(object.group) && object.kind !== 'Certificate' && !findPair(object, attempt).isUpdate);
  const fact = 'a route loses its Ingress, and no other object serves it';
  return [
    objects.some(mayServe) ? risk(fact) : fault('route-lost', '', fact, "keep it, or remove the apps' routes first"),
  ];
}

/** Helm creates the new Ingress before it deletes the old one. */
function checkOverlap(ingress: KubeObject, known: readonly Backend[], { redactor }: Attempt): Finding[] {
  const isTaken = listBackends(ingress).some(({ hosts, path }) =>
    known.some(
      (each) => each.router.kind === 'Ingress' && each.path === path && each.hosts.some((host) => hosts.includes(host)),
    ),
  );
  const fact = `the new ${redactor.name(ingress)} has the host and path of a deployed one, which ingress-nginx's webhook refuses`;
  return isTaken ? [risk(fact)] : [];
}

export async function checkRoutes(attempt: Attempt, verdicts: ServerVerdicts): Promise<Finding[]> {
  const objects = attempt.objects.filter(({ isHook }) => !isHook);
  const balancers = objects
    .filter((object) => isBalanced(object) && !isBalanced(findPair(object, attempt).before))
    .map((object) =>
      risk(`the deploy fails unless the cluster gives the ${attempt.redactor.name(object)} a load balancer in time`),
    );
  // The contract judges the routes of a new app.
  if (!attempt.release.isUpgrade) return balancers;
  const known = attempt.old.flatMap(listBackends);
  const added = ofKind(objects, 'networking.k8s.io', 'Ingress').filter(
    (ingress) => !findPair(ingress, attempt).isUpdate && !verdicts.has(ingress),
  );
  return [
    ...(await gather(objects.flatMap(listBackends), (backend) => checkBackend(backend, known, attempt))),
    ...checkDomains(attempt),
    ...added.flatMap((ingress) => checkOverlap(ingress, known, attempt)),
    ...balancers,
  ];
}
