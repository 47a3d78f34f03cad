import type { V1Secret } from '@kubernetes/client-node';
import type { KubeApi } from '../../clients/kube/api.ts';
import { decodeAuth } from '../../clients/oci/docker-config.ts';
import type { Credentials } from '../../clients/oci/tokens.ts';
import { mapAt, parseObject, textAt } from '../../lib/data.ts';
import { fromBase64 } from '../../model/bytes.ts';
import { UserError } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';

export const REGISTRY_SECRET = 'registry-creds';

export interface EpinioRegistry {
  /** `helmRepo` of pushed charts, spelt as Epinio spells it. */
  url: string;
  credentials?: Credentials;
  plainHttp: boolean;
  secretUid?: string;
}

function credentialsOf(entry: unknown): Credentials | undefined {
  const [username, password] = [textAt(entry, 'username'), textAt(entry, 'password')];
  return username && password ? { username, password } : decodeAuth(entry);
}

/** Reads the registry that Epinio pushes to, by Epinio's own rules. */
export async function readRegistryCreds(api: KubeApi, secrets: Secrets, namespace: string): Promise<EpinioRegistry> {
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
    for (const value of [textAt(entry, 'auth'), textAt(entry, 'password'), credentialsOf(entry)?.password]) {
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
  const login = credentialsOf(auths[key]);
  return {
    url: `oci://${base}`,
    credentials: login && { ...login, origin },
    plainHttp: key.startsWith('http://'),
    secretUid: secret.metadata?.uid,
  };
}
