// Finds Epinio's registry, with its login and certificate, and connects to it.
import type { V1Secret } from '@kubernetes/client-node';
import { isInsideCluster } from '../../clients/http/request.ts';
import { readCaFile } from '../../clients/http/trust.ts';
import { isRefusal, type KubeApi, kubeApi } from '../../clients/kube/api.ts';
import type { KubeSession } from '../../clients/kube/session.ts';
import { openTunnel, type ServicePort, serviceToTunnel } from '../../clients/kube/tunnel.ts';
import { parseAuthEntry } from '../../clients/oci/docker-config.ts';
import { type ChartStore, openOwnRegistry, openRegistry } from '../../clients/oci/registry.ts';
import type { Credentials } from '../../clients/oci/session.ts';
import { mapAt, parseObject, textAt } from '../../lib/data.ts';
import { fromBase64 } from '../../model/bytes.ts';
import { messageOf, UserError } from '../../model/problem.ts';
import type { Runtime, Secrets } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { type EpinioServer, REGISTRY_SECRET } from './epinio-server.ts';

interface EpinioRegistry {
  /** `helmRepo` of pushed charts, spelt as Epinio spells it. */
  url: string;
  credentials?: Credentials;
  plainHttp: boolean;
  secretUid?: string;
}

/** Reads the registry that Epinio pushes to, by Epinio's own rules. */
async function readRegistryCreds(api: KubeApi, secrets: Secrets, namespace: string): Promise<EpinioRegistry> {
  const secret = await api.get<V1Secret>({ apiVersion: 'v1', plural: 'secrets', namespace }, REGISTRY_SECRET);
  const origin = `the Secret ${REGISTRY_SECRET} in the namespace ${namespace}`;
  const unusable = (fact: string, next: string) => new UserError(`${origin} ${fact}`, `${next}, or use --registry`);
  if (!secret) throw unusable('does not exist', "check that --namespace is Epinio's");

  const encoded = secret.data?.['.dockerconfigjson'] ?? '';
  secrets.add(encoded);
  const config = parseObject(fromBase64(encoded));
  if (!config) throw unusable('has no JSON under .dockerconfigjson', 'fix it');
  const auths = mapAt(config, 'auths');
  for (const entry of Object.values(auths)) {
    for (const value of [textAt(entry, 'auth'), textAt(entry, 'password'), parseAuthEntry(entry).encoded?.password]) {
      secrets.add(value);
    }
  }

  const [key, ...others] = Object.keys(auths).filter((candidate) => !candidate.includes('127.0.0.1'));
  if (!key) throw unusable('names no registry but 127.0.0.1, which Epinio skips', 'add its address');
  if (others.length > 0) {
    throw unusable(`names several registries (${[key, ...others].join(', ')}), of which Epinio takes any`, 'keep one');
  }
  const path = secret.metadata?.annotations?.['epinio.io/registry-namespace'];
  const base = (path ? `${key}/${path}` : key).replace(/^(oci|https?):\/\//, '').replace(/\/$/, '');
  if (!URL.canParse(`https://${base}`)) throw unusable(`names "${key}", which is no address`, 'fix it');
  // Where the two forms disagree, Epinio takes the plain one. Docker and Helm take the encoded one.
  const { plain, encoded: fallback } = parseAuthEntry(auths[key]);
  const login = plain?.username ? plain : fallback;
  return {
    url: `oci://${base}`,
    credentials: login && { ...login, origin },
    plainHttp: key.startsWith('http://'),
    secretUid: secret.metadata?.uid,
  };
}

export interface ConnectedRegistry {
  /** `helmRepo` of pushed charts. */
  url: string;
  store: ChartStore;
  secretUid?: string;
}

/** Where pushed charts go, or why that is not known. `isDenied`: the identity may not read the login. */
export type RegistryAccess =
  (ConnectedRegistry & { notes: string[]; tunnelsTo?: ServicePort }) | { unknown: string; isDenied?: boolean };

/**
 * Reads the certificate that Epinio trusts for its registry. Without the Secret, or without the right to read it, the
 * system's authorities remain. Any other failure is thrown.
 */
async function readEpinioCertificate(api: KubeApi, namespace: string, { certificateSecret }: EpinioServer) {
  if (!certificateSecret) return { ca: [], notes: [] };
  try {
    const secret = await api.get<V1Secret>({ apiVersion: 'v1', plural: 'secrets', namespace }, certificateSecret);
    const pem = fromBase64(secret?.data?.['tls.crt'] ?? '');
    return { ca: pem ? [pem] : [], notes: [] };
  } catch (thrown) {
    if (!isRefusal(thrown, 'Forbidden')) throw thrown;
    const note = `The certificate that Epinio trusts for its registry was not read: ${messageOf(thrown)}, or give --registry-ca`;
    return { ca: [], notes: [note] };
  }
}

function toUnknown(thrown: unknown) {
  if (!(thrown instanceof UserError)) throw thrown;
  return { unknown: thrown.message, isDenied: isRefusal(thrown, 'Forbidden') };
}

/** Contacts the cluster only. The registry, and any tunnel to it, wait for their first use. */
export async function connectRegistry(
  runtime: Runtime,
  options: Options,
  session: KubeSession,
  server: Promise<EpinioServer>,
): Promise<RegistryAccess> {
  if (options.registry) return { ...(await openOwnRegistry(runtime, options)), notes: [] };
  const { namespace, registryEndpoint: endpoint, requestTimeout: timeoutMs } = options;
  const api = kubeApi(session);
  const ownCa = await readCaFile(runtime, options.registryCa, '--registry-ca');
  const registry = await readRegistryCreds(api, runtime.secrets, namespace).catch(toUnknown);
  if ('unknown' in registry) return registry;

  const { url, credentials } = registry;
  const plainHttp = options.plainHttp || registry.plainHttp;
  const address = new URL(url.replace('oci:', plainHttp ? 'http:' : 'https:'));
  // Epinio's exemption is for traffic that stays inside, which traffic to an endpoint elsewhere does not.
  const insecure = isInsideCluster(address.host) && (!endpoint || isInsideCluster(endpoint));
  const trust = await readEpinioCertificate(api, namespace, insecure || plainHttp ? {} : await server).catch(toUnknown);
  if ('unknown' in trust) return trust;
  const service = endpoint ? undefined : serviceToTunnel(address, new URL(session.server), runtime.env);
  const tunnel = service && openTunnel(runtime, session, service, timeoutMs);
  const reach = { endpoint, plainHttp, timeoutMs, insecure, ca: [...ownCa, ...trust.ca], dial: tunnel?.dial };
  const store = openRegistry(runtime, { url, credentials, ...reach });
  return {
    url,
    secretUid: registry.secretUid,
    tunnelsTo: service,
    notes: ownCa.length > 0 ? [] : trust.notes,
    store: { ...store, close: () => store.close().finally(tunnel?.close) },
  };
}
