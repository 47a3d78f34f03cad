import type { KubeApi } from '../../clients/kube/api.ts';
import { listAt, textAt } from '../../lib/data.ts';

const NAME = 'epinio-server';

export interface EpinioServer {
  version?: string;
  /** The Secret whose `tls.crt` Epinio trusts for its registry. */
  certificateSecret?: string;
}

export async function readEpinioServer(api: KubeApi, namespace: string): Promise<EpinioServer> {
  const deployment = await api.get({ apiVersion: 'apps/v1', plural: 'deployments', namespace }, NAME);
  const containers = listAt(deployment, 'spec', 'template', 'spec', 'containers');
  const container = containers.find((candidate) => textAt(candidate, 'name') === NAME) ?? containers[0];
  // The tag is what runs; `kubectl set image` leaves the label behind. An image named by digest has only the label.
  const tag = /:([\w.-]+)$/.exec(textAt(container, 'image').split('@')[0] ?? '')?.[1];
  const label = textAt(deployment, 'spec', 'template', 'metadata', 'labels', 'app.kubernetes.io/version');
  const variable = listAt(container, 'env').findLast(
    (entry) => textAt(entry, 'name') === 'REGISTRY_CERTIFICATE_SECRET',
  );
  return {
    version: /^v?\d+\.\d+\.\d+.*/.exec(tag ?? label)?.[0],
    certificateSecret: textAt(variable, 'value') || undefined,
  };
}
