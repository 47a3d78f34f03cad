// The Kubernetes objects that `setup` installs, and how they are compared and written.
import { isDeepStrictEqual } from 'node:util';
import { isRefusal, type KubeApi } from '../../clients/kube/api.ts';
import { at, type Data, isMap } from '../../lib/data.ts';
import type { Collection } from '../../model/cluster.ts';

export interface Manifest extends Data {
  apiVersion: string;
  kind: string;
  metadata: Data & { name: string; namespace?: string };
}

export interface RbacRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

export const RBAC_GROUP = 'rbac.authorization.k8s.io';

export function manifest(
  apiVersion: string,
  kind: string,
  name: string,
  namespace?: string,
  rest: Data = {},
): Manifest {
  const labels = { 'app.kubernetes.io/part-of': 'chartsync' };
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }), labels }, ...rest };
}

/** A Role, or without `namespace` a ClusterRole. */
export function role(name: string, namespace: string | undefined, rules: readonly RbacRule[]): Manifest {
  return manifest(`${RBAC_GROUP}/v1`, namespace ? 'Role' : 'ClusterRole', name, namespace, { rules });
}

/** Two installations in one cluster share their ClusterRoles, and each has its own bindings to them. */
export function binding({ kind, metadata }: Manifest, account: string, namespace: string): Manifest {
  const suffix = metadata.namespace || namespace === 'epinio' ? '' : `-in-${namespace}`;
  return manifest(`${RBAC_GROUP}/v1`, `${kind}Binding`, `${metadata.name}${suffix}`, metadata.namespace, {
    roleRef: { apiGroup: RBAC_GROUP, kind, name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
  });
}

export function toCollection({ apiVersion, kind, metadata }: Manifest): Collection {
  return { apiVersion, plural: `${kind.toLowerCase().replace(/y$/, 'ie')}s`, namespace: metadata.namespace };
}

export function describeObject({ kind, metadata: { namespace, name } }: Manifest): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** A write keeps the items that others have added to these lists, such as a variable for a proxy. */
const SHARED_LISTS = ['containers', 'env', 'ports', 'topologySpreadConstraints', 'volumeMounts', 'volumes'];

/** Fields that the API server or others have added do not count. */
function isSupersetOf(live: unknown, wanted: unknown, field = ''): boolean {
  if (isMap(wanted)) return Object.entries(wanted).every(([key, value]) => isSupersetOf(at(live, key), value, key));
  if (!Array.isArray(wanted) || !Array.isArray(live)) return live === wanted;
  if (SHARED_LISTS.includes(field)) return wanted.every((item) => live.some((each) => isSupersetOf(each, item)));
  return live.length === wanted.length && wanted.every((item, i) => isSupersetOf(live[i], item));
}

/** One more field in a rule or in an admission policy changes what an identity can do. */
function isAsWanted(live: unknown, wanted: Manifest): boolean {
  const exact = wanted.kind.startsWith('ValidatingAdmissionPolicy') ? 'spec' : 'rules';
  return isSupersetOf(live, wanted) && isDeepStrictEqual(at(live, exact), wanted[exact]);
}

export interface ObjectChange {
  action: 'create' | 'update' | 'unchanged';
  wanted: Manifest;
  live?: object;
}

export async function compare(api: KubeApi, wanted: Manifest): Promise<ObjectChange> {
  const live = await api.get(toCollection(wanted), wanted.metadata.name);
  return { wanted, live, action: !live ? 'create' : isAsWanted(live, wanted) ? 'unchanged' : 'update' };
}

/** A server-side apply keeps what others have added, such as a pull secret. A policy is replaced whole. */
export function write(api: KubeApi, { wanted, live }: ObjectChange): Promise<object> {
  const { name } = wanted.metadata;
  if (live && wanted.kind.startsWith('ValidatingAdmissionPolicy')) {
    const metadata = { ...wanted.metadata, resourceVersion: at(live, 'metadata', 'resourceVersion') };
    return api.call('update', toCollection(wanted), { name, body: { ...wanted, metadata } });
  }
  const query = { fieldManager: 'chartsync', force: 'true' };
  return api.call('patch', toCollection(wanted), { name, query, body: wanted, repeatable: true });
}

export async function remove(api: KubeApi, object: Manifest): Promise<void> {
  await api.call('delete', toCollection(object), { name: object.metadata.name, repeatable: true }).catch((thrown) => {
    if (!isRefusal(thrown, 'NotFound')) throw thrown;
  });
}
