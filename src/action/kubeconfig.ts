import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { homeFolder } from '../lib/paths.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';

const KUBECONFIG_KEY = /\b(clusters|contexts|users|apiVersion)["']?\s*:/;

/** Windows PowerShell saves a command's output as UTF-16. */
function textOf(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

/** Takes a path, or a kubeconfig's content, plain or base64. Content is written to `privateFolder`. */
export async function kubeconfigPath(runtime: Runtime, given: string, privateFolder: string): Promise<string> {
  // No shell has seen the input.
  const named = given.replace(/^~(?=\/)/, () => homeFolder(runtime.env) ?? '~');
  if (existsSync(resolve(runtime.cwd, named))) return named;
  const decoded = textOf(Buffer.from(given, 'base64'));
  const content = [given, decoded].find((text) => KUBECONFIG_KEY.test(text));
  if (content === undefined) {
    // It may be a damaged secret, so it is not quoted.
    throw new UserError('the input kubeconfig is neither a file that exists nor a kubeconfig, plain or base64');
  }
  // The runner masks each line of a value, so masking the YAML would hide `{` and `name: epinio` everywhere.
  // The credentials in it are masked as it is read.
  if (content === decoded) runtime.secrets.add(given.replace(/\s/g, ''));
  const path = join(privateFolder, 'kubeconfig');
  await writeFile(path, content, { mode: 0o600, flag: 'wx' });
  return path;
}
