import { join, resolve } from 'node:path';
import { FAILSAFE_SCHEMA } from 'js-yaml';
import { isMap } from '../../lib/data.ts';
import { homeFolder } from '../../lib/paths.ts';
import { parseYaml } from '../../lib/yaml.ts';
import { decodeText } from '../../model/bytes.ts';
import { messageOf, ProblemError, UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { basicAuth } from '../http/request.ts';
import type { Trust } from '../http/trust.ts';
import { dockerConfigFile, readIfPresent, storedLogin } from '../oci/docker-config.ts';
import type { Credentials } from '../oci/session.ts';

/** What `helm repo add` has kept of one repository. */
export type AddedRepository = Partial<Record<string, string>>;

function configHome(runtime: Runtime): string | undefined {
  const { env } = runtime;
  const home = homeFolder(runtime.env);
  const usual = process.platform === 'darwin' ? 'Library/Preferences' : '.config';
  const base = env.XDG_CONFIG_HOME || (process.platform === 'win32' ? env.APPDATA : home && join(home, usual));
  return env.HELM_CONFIG_HOME || (base && join(base, 'helm'));
}

function configFile(runtime: Runtime, variable: string, name: string): string | undefined {
  const home = configHome(runtime);
  const file = runtime.env[variable] || (home && join(home, name));
  return file && resolve(runtime.cwd, file);
}

export async function addedRepositories(runtime: Runtime): Promise<AddedRepository[]> {
  const file = configFile(runtime, 'HELM_REPOSITORY_CONFIG', 'repositories.yaml');
  const bytes = file && (await readIfPresent(file));
  if (!bytes) return [];
  try {
    const config = parseYaml(decodeText(bytes), { file, schema: FAILSAFE_SCHEMA })[0]?.value;
    const entries = isMap(config) && Array.isArray(config.repositories) ? config.repositories.filter(isMap) : [];
    const isText = (field: [string, unknown]): field is [string, string] => typeof field[1] === 'string';
    return entries.map((entry) => Object.fromEntries(Object.entries(entry).filter(isText)));
  } catch (thrown) {
    if (!(thrown instanceof ProblemError)) throw thrown;
    // The parser's own words can quote a password.
    throw new UserError(`${file}:${thrown.problems[0]?.line ?? 1}: not valid YAML`, 'repair it, or remove it');
  }
}

export async function repositoryAccess(
  runtime: Runtime,
  added: AddedRepository,
): Promise<{ trust: Trust; authorization?: string }> {
  const read = async (file: string | undefined) => {
    const bytes = file ? await readIfPresent(resolve(runtime.cwd, file)) : undefined;
    if (file && !bytes) throw new UserError(`${file} does not exist`, `add the Helm repository ${added.name} again`);
    return bytes && decodeText(bytes);
  };
  const [ca, cert, key] = await Promise.all([added.caFile, added.certFile, added.keyFile].map(read));
  return {
    trust: { ca: ca ? [ca] : [], cert, key, insecure: added.insecure_skip_tls_verify === 'true' },
    authorization: added.password && basicAuth(runtime.secrets, added.username ?? '', added.password),
  };
}

/** From `helm registry login`, else from `docker login`. */
export async function registryLogin(runtime: Runtime, host: string, timeoutMs: number) {
  const files = [configFile(runtime, 'HELM_REGISTRY_CONFIG', 'registry/config.json'), dockerConfigFile(runtime)];
  for (const file of files) {
    // Most dependencies are public, and should not fail for a login that they do not need.
    const login: Credentials | undefined = await storedLogin(runtime, file, host, timeoutMs).catch((thrown) => {
      if (!(thrown instanceof UserError)) throw thrown;
      runtime.log.warn(`going on without a login for ${host}: ${messageOf(thrown)}`);
      return undefined;
    });
    if (login) return login;
  }
  return undefined;
}
