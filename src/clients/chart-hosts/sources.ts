import { createMemo } from '../../lib/memo.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { urlAuth } from '../http/auth.ts';
import { openConnection } from '../http/connection.ts';
import { NetworkError } from '../http/errors.ts';
import { isInsideCluster } from '../http/hosts.ts';
import { readCaFile, type Trust } from '../http/trust.ts';
import type { Connection, Send } from '../http/types.ts';
import { apiHost, parseRegistryUrl } from '../oci/reference.ts';
import { createSession, type RegistrySession } from '../oci/session.ts';
import { type AddedRepository, addedRepositories, registryLogin, repositoryAccess } from './helm-config.ts';
import { helmRepository, type WebServer } from './helm-repository.ts';
import { ociRepository } from './oci-repository.ts';
import type { ChartHost } from './remote-charts.ts';

/** Who asks: the user, with the logins that Helm and Docker keep, or Epinio, with none. */
export type Requester = 'user' | 'epinio';

export interface ChartHosts {
  site(address: string): Promise<WebServer>;
  repository(address: string): Promise<ChartHost>;
  close(): Promise<void>;
}

export function withoutLastSlash(url: string): string {
  return url.replace(/\/$/, '');
}

function unsupported(address: string): UserError {
  // Whatever follows the scheme may hold a password.
  const scheme = /^[\w+.-]+:\/\//.exec(address)?.[0];
  const fact = scheme ? `this ${scheme} address` : 'an address without a scheme';
  return new UserError(`cannot download from ${fact}`, 'write https://HOST/PATH or oci://HOST/PATH');
}

export function openChartHosts(runtime: Runtime, options: Options, identity: Requester): ChartHosts {
  const { secrets } = runtime;
  const timeoutMs = options.requestTimeout;
  const connections: Connection[] = [];
  const addedOnce = createMemo<Promise<AddedRepository[]>>();
  const sendOnce = createMemo<Promise<Send>>();
  const sessionOnce = createMemo<Promise<RegistrySession>>();
  const sourceOnce = createMemo<Promise<ChartHost>>();

  function connect(host: string, trust: Trust = {}): Promise<Send> {
    return sendOnce([host, trust], async () => {
      const ca = [...(await readCaFile(runtime, options.registryCa, '--registry-ca')), ...(trust.ca ?? [])];
      const connection = openConnection(runtime, { ...trust, timeoutMs, host, ca });
      connections.push(connection);
      return connection.send;
    });
  }

  async function site(address: string): Promise<WebServer> {
    const url = URL.parse(address);
    if (!url || !/^https?:$/.test(url.protocol)) throw unsupported(address);
    const known = identity === 'user' ? await addedOnce([], () => addedRepositories(runtime)) : [];
    const added = known.find((entry) => withoutLastSlash(entry.url ?? '') === withoutLastSlash(address));
    const access = added && (await repositoryAccess(runtime, added));
    const authorization = urlAuth(secrets, url) ?? access?.authorization;
    return { url, secrets, authorization, send: await connect(url.host, access?.trust) };
  }

  /** `--plain-http` is given for one registry, and must not strip TLS from the logins to all the others. */
  async function lacksTls(send: Send, host: string): Promise<boolean> {
    return send({ method: 'GET', url: new URL(`https://${host}/v2/`), repeatable: false }).then(
      () => false,
      (thrown) => thrown instanceof NetworkError && ['not-tls', 'unreachable'].includes(thrown.failure),
    );
  }

  async function openSession(host: string): Promise<RegistrySession> {
    // Epinio's exemption from verifying is for registries, and not for web servers.
    const send = await connect(host, { insecure: identity === 'epinio' && isInsideCluster(host) });
    const scheme = options.plainHttp && (await lacksTls(send, host)) ? 'http' : 'https';
    const login = identity === 'user' ? await registryLogin(runtime, host, timeoutMs) : undefined;
    return createSession(send, secrets, new URL(`${scheme}://${host}/v2/`), login);
  }

  function repository(address: string): Promise<ChartHost> {
    return sourceOnce([withoutLastSlash(address)], async () => {
      const registry = parseRegistryUrl(address);
      if (!registry) return helmRepository(await site(address), repository);
      const host = apiHost(registry.host);
      return ociRepository(await sessionOnce([host], () => openSession(host)), registry.path);
    });
  }

  return {
    site,
    repository,
    async close() {
      await Promise.all(connections.splice(0).map((connection) => connection.close()));
    },
  };
}
