// The store of charts as the targets use it, and its implementation on an OCI registry.
import type { ChartMetadata } from '../../model/chart.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { openConnection } from '../http/connection.ts';
import { type ConnectionOptions, isInsideCluster } from '../http/request.ts';
import { readCaFile } from '../http/trust.ts';
import { dockerConfigFile, storedLogin } from './docker-config.ts';
import { chartArtifact, isDigest } from './manifest.ts';
import { pushArtifact } from './push.ts';
import { apiHost, isHost, joinPath, parseRegistryUrl, repositoryFault, storageFault, tagFault } from './reference.ts';
import { removeAllTags } from './remove.ts';
import { OciRepository } from './repository.ts';
import { type Credentials, createSession, isDenied, RefusalError } from './session.ts';
import { isUsedByOthers, markShared } from './sharing.ts';

export type Resolution =
  | { state: 'absent' }
  | { state: 'present'; manifest: string }
  /** `denied` is a refusal that can also mean that the repository does not exist yet. */
  | { state: 'denied' | 'unknown'; reason: string };

/** The part of a store that only a registry has: unlike a directory, it can hold the charts of other installations. */
interface SharedRegistry {
  /** Whether another installation than the one with `ownIds` stored the chart, or points at it. */
  isUsedByOthers(repository: string, reference: string, ownIds: readonly string[]): Promise<boolean>;
  /** Keeps every installation from pruning a chart. `chart` is its tag, or its manifest if that is not stored yet. */
  markShared(repository: string, chart: string | Buffer): Promise<void>;
  /** Whether the registry says that it has no such tag. `path` is from the registry's top, not from the base path. */
  lacks(path: string, tag: string): Promise<boolean>;
}

/** Charts as OCI artifacts. A `repository` is below the store's base path, such as `epinio_appchart_web`. */
export interface ChartStore {
  /** What a tag points at. Costs one request. */
  resolve(repository: string, tag: string): Promise<Resolution>;
  /** The verified archive, by tag or digest. Undefined when a part of it is missing, or it is no chart. */
  pull(repository: string, reference: string): Promise<Buffer | undefined>;
  /** Returns the manifest's digest. `beforeTagging` runs once the bytes are there, and throws to leave the tag alone. */
  push(
    repository: string,
    tag: string,
    archive: Buffer,
    metadata: ChartMetadata,
    beforeTagging?: (manifest: Buffer) => Promise<void>,
    installation?: readonly string[],
  ): Promise<string>;
  /** Removes each tag and its manifest, unless `keeps` says otherwise. A refusal is returned, and a failure is thrown. */
  removeAll(repository: string, keeps?: (tag: string) => Promise<boolean>): Promise<{ refused?: string }>;
  shared?: SharedRegistry;
  close(): Promise<void>;
}

interface RegistryOptions
  extends Pick<ConnectionOptions, 'timeoutMs' | 'ca' | 'insecure' | 'dial' | 'endpoint' | 'sleep'> {
  /** `oci://HOST[/PATH]`. */
  url: string;
  credentials?: Credentials;
  plainHttp: boolean;
  /** A chart counts as stored only when it can be pulled without credentials. */
  provePublic?: boolean;
}

/** Undefined when the read was refused. */
function unlessRefused<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((thrown) => (thrown instanceof RefusalError ? undefined : Promise.reject(thrown)));
}

function notPublic(repository: OciRepository, tag: string): UserError {
  return new UserError(
    `${repository.name}:${tag} is stored, but cannot be pulled without credentials`,
    'Epinio pulls anonymously from a registry that is not its own, so make the repository public',
  );
}

/** Does no I/O until it is used. */
export function openRegistry(runtime: Runtime, options: RegistryOptions): ChartStore {
  const { url, credentials, plainHttp, provePublic, ...connectionOptions } = options;
  const registry = parseRegistryUrl(url);
  if (!registry) throw new UserError("the registry's address has no valid host", 'write oci://HOST[:PORT]/PATH');
  if (options.endpoint && !isHost(options.endpoint)) {
    throw new UserError('--registry-endpoint is not an address', 'write HOST:PORT, with no scheme or path');
  }
  const host = apiHost(registry.host);
  const base = new URL(`${plainHttp ? 'http' : 'https'}://${host}/v2/`);
  const connection = openConnection(runtime, { ...connectionOptions, host });
  const session = createSession(connection.send, runtime.secrets, base, credentials);
  const anonymous = provePublic && credentials ? createSession(connection.send, runtime.secrets, base) : undefined;

  const retryOptions = { stopping: runtime.stopping, sleep: options.sleep };
  const open = (name: string, findFault: (path: string) => string | undefined): OciRepository => {
    const path = joinPath(registry.path, name);
    const fault = findFault(path);
    if (fault) throw new UserError(`no chart can be stored as ${registry.host}/${path}: ${fault}`);
    return new OciRepository(session, path);
  };
  const openToStore = (name: string, tag: string) => open(name, (path) => storageFault(registry.host, path, tag));

  async function resolve(name: string, tag: string): Promise<Resolution> {
    const repository = openToStore(name, tag);
    // Asked anonymously first, one request shows both that it is there and that it is public.
    const seen = anonymous && (await unlessRefused(new OciRepository(anonymous, repository.path).resolveDigest(tag)));
    const manifest = seen ?? (await repository.resolveDigest(tag));
    if (manifest && anonymous && !seen) throw notPublic(repository, tag);
    return manifest ? { state: 'present', manifest } : { state: 'absent' };
  }

  return {
    resolve: (name, tag) =>
      resolve(name, tag).catch((thrown) => {
        if (!(thrown instanceof UserError)) throw thrown;
        return { state: isDenied(thrown) ? 'denied' : 'unknown', reason: thrown.message };
      }),

    async pull(name, reference) {
      const findFault = (path: string) =>
        repositoryFault(path) ?? (isDigest(reference) ? undefined : tagFault(reference));
      return open(name, findFault).archive(reference);
    },

    async push(name, tag, archive, metadata, beforeTagging, installation) {
      const repository = openToStore(name, tag);
      const artifact = chartArtifact(archive, metadata, installation);
      await pushArtifact(repository, tag, artifact, retryOptions, beforeTagging);
      session.forget(repository.path);
      if (anonymous) {
        anonymous.forget(repository.path);
        const pulled = await unlessRefused(new OciRepository(anonymous, repository.path).archive(tag));
        if (!pulled) throw notPublic(repository, tag);
      }
      return artifact.manifest.digest;
    },

    async removeAll(name, keeps) {
      const path = joinPath(registry.path, name);
      // Nothing was ever stored under a name that no registry takes.
      return repositoryFault(path) ? {} : removeAllTags(new OciRepository(session, path), keeps);
    },

    shared: {
      isUsedByOthers: (name, reference, ownIds) => isUsedByOthers(open(name, repositoryFault), reference, ownIds),
      markShared: (name, chart) => markShared(open(name, repositoryFault), chart, retryOptions),
      lacks: async (path, tag) =>
        !repositoryFault(path) && !tagFault(tag) && !(await new OciRepository(session, path).resolveDigest(tag)),
    },

    close: connection.close,
  };
}

async function findLogin(runtime: Runtime, options: Options, host: string): Promise<Credentials | undefined> {
  const { registryUsername: username, registryPassword: password } = options;
  if (username && password) return { username, password };
  if (username || password) {
    const missing = username ? 'CHARTSYNC_REGISTRY_PASSWORD' : 'CHARTSYNC_REGISTRY_USERNAME';
    throw new UserError('--registry has half a login', `set ${missing} too, or neither to use Docker's config`);
  }
  return storedLogin(runtime, dockerConfigFile(runtime), host, options.requestTimeout);
}

/** The registry that `--registry` names. `url` is the `helmRepo` of the charts in it. */
export async function openOwnRegistry(runtime: Runtime, options: Options): Promise<{ url: string; store: ChartStore }> {
  const written = options.registry?.trim() ?? '';
  if (written.includes('@')) {
    throw new UserError(
      '--registry cannot hold a login or a digest',
      'write oci://HOST/PATH, and set CHARTSYNC_REGISTRY_USERNAME and CHARTSYNC_REGISTRY_PASSWORD',
    );
  }
  const registry = parseRegistryUrl(written);
  if (!registry) throw new UserError(`--registry "${written}" is not a registry's address`, 'write oci://HOST/PATH');
  const { host, path } = registry;
  const fault = storageFault(host, joinPath(path, 'chart'), '0');
  if (fault) throw new UserError(`--registry ${written} cannot hold charts: ${fault}`);

  const url = written.replace(/\/$/, '');
  const store = openRegistry(runtime, {
    url,
    credentials: await findLogin(runtime, options, host),
    endpoint: options.registryEndpoint,
    plainHttp: options.plainHttp,
    timeoutMs: options.requestTimeout,
    ca: await readCaFile(runtime, options.registryCa, '--registry-ca'),
    insecure: isInsideCluster(host) && isInsideCluster(options.registryEndpoint ?? host),
    provePublic: true,
  });
  return { url, store };
}
