// Connects to the Helm repository or OCI registry at an address, with the login that belongs to it.
import { createMemo, lazy } from '../../lib/memo.ts';
import { highestMatch, parseVersion } from '../../lib/version-range.ts';
import { toOciTag } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { openConnection } from '../http/connection.ts';
import { NetworkError } from '../http/errors.ts';
import { type Connection, isInsideCluster, type Send, urlAuth } from '../http/request.ts';
import { readCaFile, type Trust } from '../http/trust.ts';
import { parseManifest } from '../oci/manifest.ts';
import { apiHost, joinPath, parseRegistryUrl, repositoryFault, tagFault } from '../oci/reference.ts';
import { OciRepository } from '../oci/repository.ts';
import { createSession, RefusalError, type RegistrySession } from '../oci/session.ts';
import { addedRepositories, registryLogin, repositoryAccess } from './helm-config.ts';
import { helmRepository, type WebServer } from './helm-repository.ts';
import { AccessError, type ChartHost, type HostedVersion, MissingError, versionNotFound } from './remote-charts.ts';

/** Helm matches a range against no other tags: `v1.2.3` and `1.2` have to be asked for as they are. */
const STRICT_VERSION = /^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)([-+]|$)/;

function asAccessError(thrown: unknown): never {
  throw thrown instanceof RefusalError ? new AccessError(thrown.fact) : thrown;
}

function ociRepository(session: RegistrySession, basePath: string): ChartHost {
  const place = `oci://${joinPath(session.base.host, basePath).replace(/\/$/, '')}`;
  const listOnce = createMemo<Promise<string[]>>();
  const fetchOnce = createMemo<Promise<Buffer | undefined>>();

  async function find(name: string, wanted: string): Promise<HostedVersion> {
    const repository = new OciRepository(session, joinPath(basePath, name));
    const fault = repositoryFault(repository.path);
    if (fault) throw new UserError(`no chart can be at oci://${repository.name}: ${fault}`);
    const listVersions = async () =>
      (await listOnce([name], () => repository.tags()))
        .map((tag) => tag.replaceAll('_', '+'))
        .filter((version) => STRICT_VERSION.test(version));

    const version = parseVersion(wanted) ? wanted : highestMatch(await listVersions(), wanted);
    if (!version) throw versionNotFound(place, name, wanted, await listVersions());
    const tag = toOciTag(version);
    const manifest = tagFault(tag) ? undefined : await fetchOnce([name, tag], () => repository.manifest(tag));
    if (!manifest) {
      throw new MissingError(`${place} has no version ${version} of ${name}`, 'check both, or publish it first');
    }
    const reference = `oci://${repository.name}:${tag}`;
    const { layerDigest } = parseManifest(manifest);
    if (!layerDigest) throw new UserError(`${reference} is not a Helm chart`, 'check the name and the repository');
    return {
      version,
      digest: layerDigest,
      place: reference,
      async download() {
        const archive = await repository.blob(layerDigest).catch(asAccessError);
        if (!archive)
          throw new MissingError(`the registry has lost the archive of ${reference}`, 'push that chart again');
        return archive;
      },
    };
  }

  return { find: (name, wanted) => find(name, wanted).catch(asAccessError) };
}

/** Who asks: the user, with the logins that Helm and Docker keep, or Epinio, with none. */
type Requester = 'user' | 'epinio';

interface ChartHosts {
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
  const readAdded = lazy(() => addedRepositories(runtime));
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
    const known = identity === 'user' ? await readAdded() : [];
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
