import { readFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's entry point costs 180 ms of start-up even when bundled, and its loader reads `process.env`.
import {
  type Cluster,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { CORE_SCHEMA, mergeTag } from 'js-yaml';
import { isMap, listAt, mapAt, textAt } from '../../lib/data.ts';
import { homeFolder } from '../../lib/paths.ts';
import { decodeText, parseYaml } from '../../lib/yaml/parse.ts';
import { messageOf, ProblemError, UserError } from '../../model/problem.ts';
import type { Runtime, Secrets } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** One cluster and who we are there. Paths are absolute. */
export interface KubeContext {
  cluster: Cluster;
  user: User & { tokenFile?: string; directory?: string };
  /** Names the user in messages. */
  identity: string;
}

interface KubeconfigFile {
  path: string;
  content: Record<string, unknown>;
}

function hideCredentials(secrets: Secrets, content: Record<string, unknown>): void {
  for (const entry of listAt(content, 'users')) {
    const user = mapAt(entry, 'user');
    for (const key of ['token', 'password', 'client-key-data']) secrets.add(textAt(user, key).trim());
    const settings = [
      ...Object.entries(mapAt(user, 'auth-provider', 'config')),
      ...listAt(user, 'exec', 'env').map((variable) => [textAt(variable, 'name'), textAt(variable, 'value')]),
      ...listAt(user, 'exec', 'args').map((argument) => String(argument).split(/=(.*)/s)),
    ];
    for (const [name, value] of settings) {
      if (/(secret|token|password|key)$/i.test(String(name)) && typeof value === 'string') secrets.add(value);
    }
  }
}

/** Undefined when there is no such file. No message quotes the file, nor a parser's words about it. */
async function readKubeconfig(runtime: Runtime, path: string): Promise<KubeconfigFile | undefined> {
  let content: unknown;
  try {
    const text = decodeText(await readFile(path));
    const schema = CORE_SCHEMA.withTags(mergeTag);
    content = parseYaml(text, { file: path, schema, allowDuplicateKeys: true })[0]?.value ?? {};
  } catch (thrown) {
    if (thrown instanceof ProblemError) {
      const line = thrown.problems[0]?.line ?? 1;
      throw new UserError(`the kubeconfig ${path} is not valid YAML at line ${line}; mend it, or export it again`);
    }
    if (textAt(thrown, 'code') === 'ENOENT') return undefined;
    throw new UserError(`the kubeconfig ${path} cannot be read (${messageOf(thrown)}); name a readable file`);
  }
  if (!isMap(content)) {
    throw new UserError(`${path} is not a kubeconfig; if it is base64, decode it first`);
  }
  hideCredentials(runtime.secrets, content);
  return { path, content };
}

function candidatePaths({ env, cwd }: Runtime, kubeconfig: string | undefined): string[] {
  if (kubeconfig) return [resolve(cwd, kubeconfig)];
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  if (listed.length > 0) return listed.map((path) => resolve(cwd, path));
  const home = homeFolder(env);
  return home ? [join(home, '.kube', 'config')] : [];
}

/** As in kubectl, the first file that has the name wins, and an entry's paths start at its own file. */
function findEntry<T>(
  files: KubeconfigFile[],
  kind: 'context' | 'cluster' | 'user',
  name: string,
  read: (entries: unknown[]) => T[],
) {
  const entries = files.flatMap(({ path, content }) => listAt(content, `${kind}s`).map((raw) => ({ path, raw })));
  const found = entries.find(({ raw }) => textAt(raw, 'name') === name);
  if (!found) {
    const names = [...new Set(entries.map(({ raw }) => textAt(raw, 'name')))].join(', ') || 'none';
    const next = kind === 'context' ? 'choose one with --context' : 'correct the context that names it';
    const where = files.map(({ path }) => path).join(', ');
    throw new UserError(`the kubeconfig ${where} has no ${kind} "${name}" (it has: ${names}); ${next}`);
  }
  const fields = mapAt(found.raw, kind);
  const directory = dirname(found.path);
  const pathOf = (key: string) => (textAt(fields, key) ? resolve(directory, textAt(fields, key)) : undefined);
  try {
    const [value] = read([found.raw]);
    if (value) return { value, fields, directory, pathOf, path: found.path };
  } catch {
    // The library's message counts entries from the one it was given, so ours replaces it.
  }
  const needs = { context: 'a cluster', cluster: 'a server', user: 'a readable token file' }[kind];
  throw new UserError(`the ${kind} "${name}" in ${found.path} lacks ${needs}; add it`);
}

function selectContext(files: KubeconfigFile[], wanted: string | undefined): KubeContext {
  const name = wanted || files.map(({ content }) => textAt(content, 'current-context')).find(Boolean);
  if (!name) {
    const where = files.map(({ path }) => path).join(', ');
    throw new UserError(`the kubeconfig ${where} has no current context; choose one with --context`);
  }
  const context = findEntry(files, 'context', name, newContexts).value;
  const server = findEntry(files, 'cluster', String(context.cluster), newClusters);
  const cluster = { ...server.value, caFile: server.pathOf('certificate-authority') };
  if (!context.user) return { cluster, user: { name: '' }, identity: `the context "${name}", which has no user,` };

  const { value, fields, directory, pathOf, path } = findEntry(files, 'user', String(context.user), newUsers);
  const identity = `the user "${value.name}" in ${path}`;
  const unsupported = ['as-groups', 'as-uid', 'as-user-extra'].find((key) => fields[key]);
  if (unsupported) throw new UserError(`${identity} has ${unsupported}, which is not supported; use "as" alone`);
  const paths = {
    certFile: pathOf('client-certificate'),
    keyFile: pathOf('client-key'),
    tokenFile: pathOf('tokenFile'),
  };
  return { cluster, user: { ...value, ...paths, directory }, identity };
}

function podContext({ env }: Runtime, directory: string): KubeContext | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) return undefined;
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  return {
    cluster: { name: '', server, caFile: join(directory, 'ca.crt'), skipTLSVerify: false },
    user: { name: '', tokenFile: join(directory, 'token') },
    identity: "this Pod's service account",
  };
}

/** Finds the context as kubectl does, but never guesses a server: a kubeconfig that was named has to exist. */
export async function loadContext(
  runtime: Runtime,
  options: Pick<Options, 'kubeconfig' | 'context'>,
  serviceAccount = SERVICE_ACCOUNT,
): Promise<KubeContext> {
  const paths = candidatePaths(runtime, options.kubeconfig);
  const read = await Promise.all(paths.map((path) => readKubeconfig(runtime, path)));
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
