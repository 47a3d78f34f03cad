import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { CORE_SCHEMA, mergeTag } from 'js-yaml';
import { type Data, isMap, listAt, mapAt, textAt } from '../../lib/data.ts';
import { decodeText, parseYaml } from '../../lib/yaml/parse.ts';
import { messageOf, ProblemError, UserError } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';

export interface KubeconfigFile {
  path: string;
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
async function parse(path: string): Promise<unknown> {
  try {
    const schema = CORE_SCHEMA.withTags(mergeTag);
    const text = decodeText(await readFile(path));
    return parseYaml(text, { file: path, schema, allowDuplicateKeys: true })[0]?.value ?? {};
  } catch (thrown) {
    if (thrown instanceof ProblemError) {
      const line = thrown.problems[0]?.line ?? 1;
      throw new UserError(`the kubeconfig ${path} is not valid YAML at line ${line}; fix it, or export it again`);
    }
    if (textAt(thrown, 'code') === 'ENOENT') return undefined;
    throw new UserError(`the kubeconfig ${path} cannot be read (${messageOf(thrown)}); name a readable file`);
  }
}

/** Undefined when there is no such file. No message quotes the file. */
export async function readKubeconfig(secrets: Secrets, path: string): Promise<KubeconfigFile | undefined> {
  const content = await parse(path);
  if (content === undefined) return undefined;
  if (!isMap(content)) throw new UserError(`${path} is not a kubeconfig; if it is base64, decode it first`);
  hideCredentials(secrets, content);
  const config = new KubeConfig();
  try {
    config.loadFromString(JSON.stringify(content), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(path));
  } catch {
    throw new UserError(`the kubeconfig ${path} has a field of the wrong type; try it with kubectl config view`);
  }
  return { path, config, content };
}
