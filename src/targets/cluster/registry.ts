import type { V1Secret } from '@kubernetes/client-node';
import { isInsideCluster } from '../../clients/http/hosts.ts';
import { readCaFile } from '../../clients/http/trust.ts';
import { attempt, isRefusal, type KubeApi, kubeApi } from '../../clients/kube/api.ts';
import type { Session } from '../../clients/kube/session.ts';
import { openTunnel, type ServicePort, serviceToTunnel } from '../../clients/kube/tunnel.ts';
import { openOwnRegistry, openRegistry } from '../../clients/oci/registry.ts';
import type { ChartStore } from '../../clients/oci/store.ts';
import { fromBase64 } from '../../model/bytes.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import type { EpinioServer } from './epinio-server.ts';
import { readRegistryCreds } from './registry-creds.ts';

export interface Registry {
  /** `helmRepo` of pushed charts. */
  url: string;
  store: ChartStore;
  secretUid?: string;
}

/** Where pushed charts go, or why that is not known. `isDenied`: the identity may not read the login. */
export type RegistryAccess =
  (Registry & { notes: string[]; tunnelsTo?: ServicePort }) | { unknown: string; isDenied?: boolean };

/** As for Epinio, a Secret that is missing leaves the system's authorities. */
async function epinioCertificate(api: KubeApi, namespace: string, { certificateSecret }: EpinioServer) {
  if (!certificateSecret) return { ca: [], notes: [] };
  const { value, failure } = await attempt(
    api.get<V1Secret>({ apiVersion: 'v1', plural: 'secrets', namespace }, certificateSecret),
  );
  const pem = fromBase64(value?.data?.['tls.crt'] ?? '');
  return {
    ca: pem ? [pem] : [],
    notes: failure
      ? [`The certificate that Epinio trusts for its registry was not read: ${failure}, or give --registry-ca.`]
      : [],
  };
}

/** Contacts the cluster only. The registry, and any tunnel to it, wait for their first use. */
export async function reachRegistry(
  runtime: Runtime,
  options: Options,
  session: Session,
  server: Promise<EpinioServer>,
): Promise<RegistryAccess> {
  if (options.registry) return { ...(await openOwnRegistry(runtime, options)), notes: [] };
  const { namespace, registryEndpoint: endpoint, requestTimeout: timeoutMs } = options;
  const api = kubeApi(session);
  const ownCa = await readCaFile(runtime, options.registryCa, '--registry-ca');
  const registry = await readRegistryCreds(api, runtime.secrets, namespace).catch((thrown) => {
    if (thrown instanceof UserError) return { unknown: thrown.message, isDenied: isRefusal(thrown, 'Forbidden') };
    throw thrown;
  });
  if ('unknown' in registry) return registry;

  const { url, credentials } = registry;
  const plainHttp = options.plainHttp || registry.plainHttp;
  const address = new URL(url.replace('oci:', plainHttp ? 'http:' : 'https:'));
  // Epinio's exemption is for traffic that stays inside, which traffic to an endpoint elsewhere does not.
  const insecure = isInsideCluster(address.host) && (!endpoint || isInsideCluster(endpoint));
  const { ca, notes } = await epinioCertificate(api, namespace, insecure || plainHttp ? {} : await server);
  const service = endpoint ? undefined : serviceToTunnel(address, new URL(session.server), runtime.env);
  const tunnel = service && openTunnel(runtime, session, service, timeoutMs);
  const reach = { endpoint, plainHttp, timeoutMs, insecure, ca: [...ownCa, ...ca], dial: tunnel?.dial };
  const store = openRegistry(runtime, { url, credentials, ...reach });
  return {
    url,
    secretUid: registry.secretUid,
    tunnelsTo: service,
    notes: ownCa.length > 0 ? [] : notes,
    store: { ...store, close: () => store.close().finally(tunnel?.close) },
  };
}
