import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { homeFolder } from '../lib/paths.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';
import { baseUrl } from '../targets/epinio/address.ts';
import { readSettings } from '../targets/epinio/settings-file.ts';

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

const KUBECONFIG_KEY = /\b(clusters|contexts|users|apiVersion)["']?\s*:/;

/** Windows PowerShell saves a command's output as UTF-16. */
function textOf(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

/**
 * The input `kubeconfig` is a path, or a kubeconfig's content, plain or base64. Content stays in memory, since a step that
 * is killed cannot remove a file. Its relative paths lead into `folder`, and not into a checkout that a pull request fills.
 */
export function withKubeconfig(runtime: Runtime, options: Partial<Options>, folder: string) {
  const given = options.kubeconfig;
  if (!given) return { runtime, options };
  // No shell has seen the input.
  const named = given.replace(/^~(?=\/)/, () => homeFolder(runtime.env) ?? '~');
  if (existsSync(resolve(runtime.cwd, named))) return { runtime, options: { ...options, kubeconfig: named } };
  const decoded = textOf(Buffer.from(given, 'base64'));
  const content = [given, decoded].find((text) => KUBECONFIG_KEY.test(text));
  if (content === undefined) {
    // It may be a damaged secret, so it is not quoted.
    throw new UserError('the input kubeconfig is neither a file that exists nor a kubeconfig, plain or base64');
  }
  // The runner masks each line of a value, so masking the YAML would hide `{` and `name: epinio` everywhere.
  // The credentials in it are masked as it is read.
  if (content === decoded) runtime.secrets.add(given.replace(/\s/g, ''));
  const path = resolve(folder, 'kubeconfig');
  return {
    runtime: { ...runtime, kubeconfigInput: { path, text: content } },
    options: { ...options, kubeconfig: path },
  };
}

/** A step that writes a missing secret to a file leaves it blank. */
function holdsText(path: string): boolean {
  try {
    return readFileSync(path, 'utf8').trim() !== '';
  } catch {
    // A file that is there and unreadable is for the target to report.
    return existsSync(path);
  }
}

async function isLoggedIn(runtime: Runtime, epinioUrl: string): Promise<boolean> {
  const settings = await readSettings(runtime);
  return settings !== undefined && baseUrl(settings.api) === baseUrl(epinioUrl);
}

/** Whether the run can reach a target. The secrets that a fork's pull request lacks arrive as empty inputs. */
export async function hasCredentials(runtime: Runtime, options: Partial<Options>): Promise<boolean> {
  const { env, cwd } = runtime;
  if (options.targetDir) return true;
  if (options.epinioUrl)
    return Boolean(options.epinioToken || options.epinioPassword) || isLoggedIn(runtime, options.epinioUrl);
  if (runtime.kubeconfigInput) return true;
  const named = options.kubeconfig ? [options.kubeconfig] : env.KUBECONFIG?.split(delimiter).filter(Boolean);
  if (named?.length) return named.some((path) => holdsText(resolve(cwd, path)));
  const home = homeFolder(env);
  if (home && holdsText(join(home, '.kube', 'config'))) return true;
  return !options.context && Boolean(env.KUBERNETES_SERVICE_HOST) && existsSync(POD_TOKEN);
}
