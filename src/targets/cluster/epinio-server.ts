// What Epinio's Deployment and namespace tell about an installation.
import type { V1Deployment } from '@kubernetes/client-node';
import { attempt, type KubeApi, unlessForbidden } from '../../clients/kube/api.ts';
import { textAt } from '../../lib/data.ts';
import { sha256 } from '../../model/bytes.ts';
import type { EpinioClasses } from '../../model/cluster.ts';
import { UserError } from '../../model/problem.ts';

const NAME = 'epinio-server';
export const REGISTRY_SECRET = 'registry-creds';
/** Epinio's Helm chart has its registry's login copied into other namespaces, by Reflector or earlier by Kubed. */
const COPY_ANNOTATIONS = ['reflector.v1.k8s.emberstack.com/reflects', 'kubed.appscode.com/origin'];

export interface EpinioServer {
  uid?: string;
  version?: string;
  /** When its Pod last became ready, in milliseconds since 1970. */
  startedAt?: number;
  /** The Secret whose `tls.crt` Epinio trusts for its registry. */
  certificateSecret?: string;
  classes?: EpinioClasses;
  /** How long it waits for a deploy. */
  deploySeconds?: number;
}

export async function readEpinioServer(api: KubeApi, namespace: string): Promise<EpinioServer> {
  const deployment = await api.get<V1Deployment>({ apiVersion: 'apps/v1', plural: 'deployments', namespace }, NAME);
  const template = deployment?.spec?.template;
  const containers = template?.spec?.containers ?? [];
  const container = containers.find(({ name }) => name === NAME) ?? containers[0];
  // The tag is what runs; `kubectl set image` leaves the label behind. For a digest or a tag such as `stable`, the label counts.
  const tag = /:([\w.-]+)$/.exec(container?.image?.split('@')[0] ?? '')?.[1];
  const label = template?.metadata?.labels?.['app.kubernetes.io/version'] ?? '';
  const variable = (wanted: string) => container?.env?.findLast(({ name }) => name === wanted)?.value ?? '';
  const multiplier = container?.env?.findLast(({ name }) => name === 'EPINIO_TIMEOUT_MULTIPLIER');
  const isSetElsewhere = multiplier ? multiplier.valueFrom : container?.envFrom;
  const times = [
    deployment?.metadata?.creationTimestamp,
    ...(deployment?.status?.conditions ?? []).map((each) => each.lastUpdateTime),
  ];
  return {
    startedAt: Math.max(...times.map((time) => new Date(time ?? 0).getTime())) || undefined,
    deploySeconds: container && !isSetElsewhere ? 180 * (Number(multiplier?.value) || 1) : undefined,
    uid: deployment?.metadata?.uid,
    version: [tag, label].find((text) => text && /^v?\d+\.\d+\.\d+/.test(text)),
    certificateSecret: variable('REGISTRY_CERTIFICATE_SECRET') || undefined,
    classes: deployment && {
      ingress: variable('INGRESS_CLASS_NAME'),
      gateway: variable('GATEWAY_CLASS_NAME'),
      tlsIssuer: variable('TLS_ISSUER'),
    },
  };
}

/** The namespaces that have Epinio's server. Undefined when this identity cannot tell. */
export async function findEpinioNamespaces(api: KubeApi): Promise<string[] | undefined> {
  const readNamespace = ({ metadata }: V1Deployment) => metadata?.namespace ?? '';
  const query = { fieldSelector: `metadata.name=${NAME}` };
  return (await attempt(api.list({ apiVersion: 'apps/v1', plural: 'deployments' }, readNamespace, query))).value;
}

/**
 * Checks a namespace that has no Deployment of Epinio, since Epinio never reads AppCharts in a wrong one. The original
 * registry Secret is proof enough. An identity that may not read it gets the benefit of the doubt.
 */
export async function assertEpinioNamespace(api: KubeApi, namespace: string): Promise<void> {
  const read = api.get({ apiVersion: 'v1', plural: 'secrets', namespace }, REGISTRY_SECRET);
  const secret = await unlessForbidden(read.then((value) => ({ value })));
  if (!secret) return;
  const isCopy = COPY_ANNOTATIONS.some((key) => textAt(secret.value, 'metadata', 'annotations', key));
  if (secret.value && !isCopy) return;
  const found = (await findEpinioNamespaces(api)) ?? [];
  const next = found.map((each) => `--namespace ${each}`).join(' or ');
  throw new UserError(
    `Epinio is not in the namespace ${namespace}, which has neither ${NAME} nor the original ${REGISTRY_SECRET}`,
    next ? `pass ${next}` : "name Epinio's with --namespace",
  );
}

/**
 * The ids that a stored chart carries to say which installation pushed it. One match is enough, so the installation is
 * still recognised after one of the objects was recreated, or when this identity may not read one. The API server's
 * address is the last resort: it changes with each proxy, and clusters share addresses such as 10.96.0.1.
 */
export async function installationIds(
  api: KubeApi,
  { namespace, server }: { namespace: string; server: string },
  { secretUid, epinioServer }: { secretUid?: string; epinioServer: Promise<EpinioServer> },
): Promise<string[]> {
  const uids = [secretUid, (await unlessForbidden(epinioServer))?.uid].flatMap((uid) => uid || []);
  if (uids.length > 0) return uids;
  const found = await unlessForbidden(api.get({ apiVersion: 'v1', plural: 'namespaces' }, namespace));
  return [textAt(found, 'metadata', 'uid') || sha256(`${server} ${namespace}`)];
}
