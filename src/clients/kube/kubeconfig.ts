import { readFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { CORE_SCHEMA, mergeTag } from 'js-yaml';
import { type Data, isMap, listAt, mapAt, textAt } from '../../lib/data.ts';
import { homeFolder } from '../../lib/paths.ts';
import { refuseFileContent } from '../../lib/secrets.ts';
import { parseYaml } from '../../lib/yaml.ts';
import { decodeText } from '../../model/bytes.ts';
import { messageOf, ProblemError, UserError } from '../../model/problem.ts';
import type { Runtime, Secrets } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { type KubeContext, podContext } from './context.ts';

interface KubeconfigFile {
  path: string;
  /** For messages, as the subject of a sentence and after "in". */
  title: string;
  place: string;
  /** Without the entries that are incomplete. Its paths are absolute. */
  config: KubeConfig;
  /** As it is written, for the fields that the library drops. */
  content: Data;
}

function hideCredentials(secrets: Secrets, content: Data): void {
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

/** The library's parser quotes the lines around an error, and refuses a repeated key, which kubectl takes. */
async function parse(path: string, title: string, given?: string): Promise<unknown> {
  try {
    const schema = CORE_SCHEMA.withTags(mergeTag);
    const text = given ?? decodeText(await readFile(path));
    return parseYaml(text, { file: path, schema, allowDuplicateKeys: true })[0]?.value ?? {};
  } catch (thrown) {
    if (thrown instanceof ProblemError) {
      const line = thrown.problems[0]?.line ?? 1;
      throw new UserError(`${title} is not valid YAML at line ${line}`, 'fix it, or export it again');
    }
    if (textAt(thrown, 'code') === 'ENOENT') return undefined;
    throw new UserError(`${title} cannot be read (${messageOf(thrown)})`, 'name a readable file');
  }
}

/** Undefined when there is no such file. No message quotes the file. */
async function readKubeconfig(
  { secrets, kubeconfigInput }: Runtime,
  path: string,
): Promise<KubeconfigFile | undefined> {
  const given = path === kubeconfigInput?.path ? kubeconfigInput.text : undefined;
  const title = given === undefined ? `the kubeconfig ${path}` : 'the input kubeconfig';
  const place = given === undefined ? path : title;
  const content = await parse(path, title, given);
  if (content === undefined) return undefined;
  if (!isMap(content)) throw new UserError(`${place} is not a kubeconfig`, 'if it is base64, decode it first');
  hideCredentials(secrets, content);
  const config = new KubeConfig();
  try {
    config.loadFromString(JSON.stringify(content), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(path));
  } catch {
    throw new UserError(`${title} has a field of the wrong type`, 'try it with kubectl config view');
  }
  return { path, title, place, config, content };
}

function candidatePaths({ env, cwd }: Runtime, kubeconfig: string | undefined): string[] {
  if (kubeconfig) return [resolve(cwd, kubeconfig)];
  refuseFileContent(env.KUBECONFIG, 'KUBECONFIG');
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  if (listed.length > 0) return listed.map((path) => resolve(cwd, path));
  const home = homeFolder(env);
  return home ? [join(home, '.kube', 'config')] : [];
}

function describeFiles([first, ...others]: KubeconfigFile[]): string {
  return [first?.title, ...others.map(({ path }) => path)].join(', ');
}

/** As in kubectl, the first file that has the name wins. The library's own merge refuses a name that comes twice. */
function findEntry<Entry extends { name: string }>(
  files: KubeconfigFile[],
  kind: 'context' | 'cluster' | 'user',
  name: string,
  listEntries: (config: KubeConfig) => Entry[],
) {
  const written = files.flatMap((file) => listAt(file.content, `${kind}s`).map((raw) => ({ ...file, raw })));
  const found = written.find(({ raw }) => textAt(raw, 'name') === name);
  if (!found) {
    const names = [...new Set(written.map(({ raw }) => textAt(raw, 'name')))].join(', ') || 'none';
    const next = kind === 'context' ? 'choose one with --context' : 'correct the context that names it';
    throw new UserError(`${describeFiles(files)} has no ${kind} "${name}" (it has: ${names})`, next);
  }
  const entry = listEntries(found.config).find((candidate) => String(candidate.name) === name);
  if (entry) return { entry, fields: mapAt(found.raw, kind), path: found.path, place: found.place };
  const needs = { context: 'a cluster', cluster: 'a server', user: 'a readable token file' }[kind];
  throw new UserError(`the ${kind} "${name}" in ${found.place} lacks ${needs}`, 'add it');
}

function selectContext(files: KubeconfigFile[], wanted: string | undefined): KubeContext {
  const name = wanted || String(files.map(({ config }) => config.getCurrentContext()).find(Boolean) ?? '');
  if (!name) {
    throw new UserError(`${describeFiles(files)} has no current context`, 'choose one with --context');
  }
  const context = findEntry(files, 'context', name, (config) => config.getContexts()).entry;
  const cluster = findEntry(files, 'cluster', String(context.cluster), (config) => config.getClusters()).entry;
  if (!context.user) return { cluster, user: { name: '' }, identity: `the context "${name}", which has no user,` };

  const { entry, fields, path, place } = findEntry(files, 'user', String(context.user), (config) => config.getUsers());
  const identity = `the user "${entry.name}" in ${place}`;
  // The library drops these fields without a word.
  const unsupported = ['as-groups', 'as-uid', 'as-user-extra'].find((key) => fields[key]);
  if (unsupported) throw new UserError(`${identity} has ${unsupported}, which is not supported`, 'use "as" alone');
  const tokenFile = fields.tokenFile ? resolve(dirname(path), textAt(fields, 'tokenFile')) : undefined;
  return { cluster, user: { ...entry, tokenFile }, userFile: path, identity };
}

/** Finds the context as kubectl does, but never guesses a server, as it and the library do: a named file has to exist. */
export async function loadContext(
  runtime: Runtime,
  options: Pick<Options, 'kubeconfig' | 'context'>,
  serviceAccount?: string,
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
    `there is no kubeconfig${where}`,
    'name one with --kubeconfig or KUBECONFIG, or use --epinio-url or --target-dir',
  );
}
