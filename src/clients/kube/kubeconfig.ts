import { delimiter, dirname, join, resolve } from 'node:path';
import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';
import { listAt, mapAt, textAt } from '../../lib/data.ts';
import { refuseFileContent } from '../../lib/file-content.ts';
import { homeFolder } from '../../lib/paths.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { type KubeconfigFile, readKubeconfig } from './kubeconfig-file.ts';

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

function candidatePaths({ env, cwd }: Runtime, kubeconfig: string | undefined): string[] {
  if (kubeconfig) return [resolve(cwd, kubeconfig)];
  refuseFileContent(env.KUBECONFIG, 'KUBECONFIG');
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  if (listed.length > 0) return listed.map((path) => resolve(cwd, path));
  const home = homeFolder(env);
  return home ? [join(home, '.kube', 'config')] : [];
}

/** As in kubectl, the first file that has the name wins. The library's own merge refuses a name that comes twice. */
function findEntry<Entry extends { name: string }>(
  files: KubeconfigFile[],
  kind: 'context' | 'cluster' | 'user',
  name: string,
  entriesOf: (config: KubeConfig) => Entry[],
) {
  const written = files.flatMap((file) => listAt(file.content, `${kind}s`).map((raw) => ({ ...file, raw })));
  const found = written.find(({ raw }) => textAt(raw, 'name') === name);
  if (!found) {
    const names = [...new Set(written.map(({ raw }) => textAt(raw, 'name')))].join(', ') || 'none';
    const next = kind === 'context' ? 'choose one with --context' : 'correct the context that names it';
    const where = files.map(({ path }) => path).join(', ');
    throw new UserError(`the kubeconfig ${where} has no ${kind} "${name}" (it has: ${names}); ${next}`);
  }
  const entry = entriesOf(found.config).find((candidate) => String(candidate.name) === name);
  if (entry) return { entry, fields: mapAt(found.raw, kind), path: found.path };
  const needs = { context: 'a cluster', cluster: 'a server', user: 'a readable token file' }[kind];
  throw new UserError(`the ${kind} "${name}" in ${found.path} lacks ${needs}; add it`);
}

function selectContext(files: KubeconfigFile[], wanted: string | undefined): KubeContext {
  const name = wanted || String(files.map(({ config }) => config.getCurrentContext()).find(Boolean) ?? '');
  if (!name) {
    const where = files.map(({ path }) => path).join(', ');
    throw new UserError(`the kubeconfig ${where} has no current context; choose one with --context`);
  }
  const context = findEntry(files, 'context', name, (config) => config.getContexts()).entry;
  const cluster = findEntry(files, 'cluster', String(context.cluster), (config) => config.getClusters()).entry;
  if (!context.user) return { cluster, user: { name: '' }, identity: `the context "${name}", which has no user,` };

  const { entry, fields, path } = findEntry(files, 'user', String(context.user), (config) => config.getUsers());
  const identity = `the user "${entry.name}" in ${path}`;
  // The library drops these fields without a word.
  const unsupported = ['as-groups', 'as-uid', 'as-user-extra'].find((key) => fields[key]);
  if (unsupported) throw new UserError(`${identity} has ${unsupported}, which is not supported; use "as" alone`);
  const tokenFile = fields.tokenFile ? resolve(dirname(path), textAt(fields, 'tokenFile')) : undefined;
  return { cluster, user: { ...entry, tokenFile }, userFile: path, identity };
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

/** Finds the context as kubectl does, but never guesses a server, as it and the library do: a named file has to exist. */
export async function loadContext(
  runtime: Runtime,
  options: Pick<Options, 'kubeconfig' | 'context'>,
  serviceAccount = SERVICE_ACCOUNT,
): Promise<KubeContext> {
  const paths = candidatePaths(runtime, options.kubeconfig);
  const read = await Promise.all(paths.map((path) => readKubeconfig(runtime.secrets, path)));
  const files = read.filter((file) => file !== undefined);
  if (files.length > 0) return selectContext(files, options.context);

  const named = options.kubeconfig || options.context || runtime.env.KUBECONFIG;
  const inPod = named ? undefined : podContext(runtime, serviceAccount);
  if (inPod) return inPod;
  const where = paths.length > 0 ? ` at ${paths.join(', ')}` : '';
  throw new UserError(
    `there is no kubeconfig${where}; name one with --kubeconfig or KUBECONFIG, or use --epinio-url or --target-dir`,
  );
}
