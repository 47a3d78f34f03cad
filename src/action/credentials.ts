import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { homeFolder } from '../lib/paths.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';
import { baseUrl } from '../targets/epinio/address.ts';
import { readSettings } from '../targets/epinio/settings-file.ts';

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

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
  const named = options.kubeconfig ? [options.kubeconfig] : env.KUBECONFIG?.split(delimiter).filter(Boolean);
  if (named?.length) return named.some((path) => holdsText(resolve(cwd, path)));
  const home = homeFolder(env);
  if (home && holdsText(join(home, '.kube', 'config'))) return true;
  return !options.context && Boolean(env.KUBERNETES_SERVICE_HOST) && existsSync(POD_TOKEN);
}
