// Apart from kubeconfig.ts, whose library would make the chart server's bundle too large for a ConfigMap.
import { join } from 'node:path';
import type { Cluster, User } from '@kubernetes/client-node';
import type { Runtime } from '../../model/runtime.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** One cluster and who we are there. Paths are absolute. */
export interface KubeContext {
  cluster: Cluster;
  user: User & { tokenFile?: string };
  /** The kubeconfig that holds the user. A Pod's service account has none. */
  userFile?: string;
  /** Names the user in messages. */
  identity: string;
}

/** Undefined outside a Pod. */
export function podContext({ env }: Runtime, directory = SERVICE_ACCOUNT): KubeContext | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) return undefined;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  return {
    cluster: { name: '', server, caFile: join(directory, 'ca.crt'), skipTLSVerify: false },
    user: { name: '', tokenFile: join(directory, 'token') },
    identity: "this Pod's service account",
  };
}
