import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { isInsideCluster } from '../http/hosts.ts';
import { readCaFile } from '../http/trust.ts';
import { dockerConfigFile, storedLogin } from './docker-config.ts';
import { joinPath, parseRegistryUrl, storageFault } from './reference.ts';
import { openRegistry } from './registry.ts';
import type { ChartStore } from './store.ts';
import type { Credentials } from './tokens.ts';

async function loginFor(runtime: Runtime, options: Options, host: string): Promise<Credentials | undefined> {
  const { registryUsername: username, registryPassword: password } = options;
  if (username && password) return { username, password };
  if (username || password) {
    const missing = username ? 'CHARTSYNC_REGISTRY_PASSWORD' : 'CHARTSYNC_REGISTRY_USERNAME';
    throw new UserError(`--registry has half a login; set ${missing} too, or neither to use Docker's config`);
  }
  return storedLogin(runtime, dockerConfigFile(runtime), host, options.requestTimeout);
}

/** The registry that `--registry` names. `url` is the `helmRepo` of the charts in it. */
export async function openOwnRegistry(runtime: Runtime, options: Options): Promise<{ url: string; store: ChartStore }> {
  const written = options.registry?.trim() ?? '';
  if (written.includes('@')) {
    throw new UserError(
      '--registry cannot hold a login or a digest; write oci://HOST/PATH, and set CHARTSYNC_REGISTRY_USERNAME and CHARTSYNC_REGISTRY_PASSWORD',
    );
  }
  const registry = parseRegistryUrl(written);
  if (!registry) throw new UserError(`--registry "${written}" is not a registry's address; write oci://HOST/PATH`);
  const { host, path } = registry;
  const fault = storageFault(host, joinPath(path, 'chart'), '0');
  if (fault) throw new UserError(`--registry ${written} cannot hold charts: ${fault}`);

  const url = written.replace(/\/$/, '');
  const store = openRegistry(runtime, {
    url,
    credentials: await loginFor(runtime, options, host),
    endpoint: options.registryEndpoint,
    plainHttp: options.plainHttp,
    timeoutMs: options.requestTimeout,
    ca: await readCaFile(runtime, options.registryCa, '--registry-ca'),
    insecure: isInsideCluster(host) && isInsideCluster(options.registryEndpoint ?? host),
    provePublic: true,
  });
  return { url, store };
}
