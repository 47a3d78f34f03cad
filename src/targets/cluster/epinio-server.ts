import type { V1Deployment } from '@kubernetes/client-node';
import type { KubeApi } from '../../clients/kube/api.ts';
import type { EpinioClasses } from '../../model/cluster.ts';

const NAME = 'epinio-server';

export interface EpinioServer {
  uid?: string;
  version?: string;
  /** The Secret whose `tls.crt` Epinio trusts for its registry. */
  certificateSecret?: string;
  classes?: EpinioClasses;
}

export async function readEpinioServer(api: KubeApi, namespace: string): Promise<EpinioServer> {
  const deployment = await api.get<V1Deployment>({ apiVersion: 'apps/v1', plural: 'deployments', namespace }, NAME);
  const template = deployment?.spec?.template;
  const containers = template?.spec?.containers ?? [];
  const container = containers.find(({ name }) => name === NAME) ?? containers[0];
  // The tag is what runs; `kubectl set image` leaves the label behind. An image named by digest has only the label.
  const tag = /:([\w.-]+)$/.exec(container?.image?.split('@')[0] ?? '')?.[1];
  const label = template?.metadata?.labels?.['app.kubernetes.io/version'] ?? '';
  const variable = (wanted: string) => container?.env?.findLast(({ name }) => name === wanted)?.value ?? '';
  return {
    uid: deployment?.metadata?.uid,
    version: /^v?\d+\.\d+\.\d+.*/.exec(tag ?? label)?.[0],
    certificateSecret: variable('REGISTRY_CERTIFICATE_SECRET') || undefined,
    classes: deployment && {
      ingress: variable('INGRESS_CLASS_NAME'),
      gateway: variable('GATEWAY_CLASS_NAME'),
      tlsIssuer: variable('TLS_ISSUER'),
    },
  };
}
