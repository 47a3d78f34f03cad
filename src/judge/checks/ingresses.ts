// Helm takes an Ingress that leads nowhere, and deletes one that the app's routes need.

import { type KubeObject, ofKind } from '../../kube/objects.ts';
import { at, listAt, mentions, textAt } from '../../lib/data.ts';
import { risk } from '../../model/finding.ts';
import type { Attempt, Found } from './check.ts';
import { missingReferences } from './references.ts';

const ingressesOf = (objects: readonly KubeObject[]) => ofKind(objects, 'networking.k8s.io', 'Ingress');

function servicesOf({ body }: KubeObject): string[] {
  const paths = listAt(body, 'spec', 'rules').flatMap((rule) => listAt(rule, 'http', 'paths'));
  // That port stands for an action of the AWS load balancer controller.
  return [at(body, 'spec', 'defaultBackend'), ...paths.map((path) => at(path, 'backend'))]
    .filter((backend) => textAt(backend, 'service', 'port', 'name') !== 'use-annotation')
    .map((backend) => textAt(backend, 'service', 'name'))
    .filter(Boolean);
}

/** The contract cannot tell a shared Service from a missing one. The cluster can. */
export async function checkIngresses(attempt: Attempt): Promise<Found[]> {
  const { objects, old, release, reads } = attempt;
  if (!release.isUpgrade) return [];
  const found: Found[] = [];
  const known = new Set(ingressesOf(old).flatMap(servicesOf));
  for (const ingress of ingressesOf(objects).filter(({ isHook }) => !isHook)) {
    const names = [...new Set(servicesOf(ingress))].filter((name) => !known.has(name));
    const references = names.map((name) => ({ kind: 'Service' as const, name, keys: [] }));
    found.push(...(await missingReferences(references, ingress, attempt, reads, found)));
  }
  const isNamedIn = (some: readonly KubeObject[], domain: string) =>
    some.some(({ body }) => mentions(body.spec, domain));
  if (release.epinio.routes.some(({ domain }) => isNamedIn(ingressesOf(old), domain) && !isNamedIn(objects, domain))) {
    found.push(risk('a route loses its Ingress, and no other object serves it'));
  }
  return found;
}
