import { readFile } from 'node:fs/promises';
import { platform } from 'node:os';
import { join, resolve } from 'node:path';
import { FAILSAFE_SCHEMA } from 'js-yaml';
import { textAt } from '../../lib/data.ts';
import { homeFolder } from '../../lib/paths.ts';
import { refuseFileContent } from '../../lib/secrets.ts';
import { parseYaml } from '../../lib/yaml.ts';
import { decodeText, fromBase64 } from '../../model/bytes.ts';
import { ProblemError, UserError } from '../../model/problem.ts';
import type { ProcessEnv, Runtime } from '../../model/runtime.ts';

/** What `epinio login` left. Absent fields are empty. */
export interface EpinioSettings {
  file: string;
  api: string;
  user: string;
  password: string;
  token: string;
  certs: string;
}

function configDirectory(env: ProcessEnv): string | undefined {
  if (env.XDG_CONFIG_HOME) return env.XDG_CONFIG_HOME;
  if (platform() === 'win32') return env.LOCALAPPDATA;
  const home = homeFolder(env);
  return home && join(home, platform() === 'darwin' ? 'Library/Application Support' : '.config');
}

/** The parser's message is dropped, since it may quote a credential. */
function parseSettings(bytes: Buffer, file: string): unknown {
  try {
    return parseYaml(decodeText(bytes), { file, schema: FAILSAFE_SCHEMA })[0]?.value;
  } catch (thrown) {
    if (!(thrown instanceof ProblemError)) throw thrown;
    const line = thrown.problems[0]?.line ?? 1;
    throw new UserError(`the Epinio settings ${file} are not valid YAML at line ${line}`, 'fix or remove that file');
  }
}

/** Undefined when the Epinio CLI has no settings at its usual place. */
export async function readSettings({ env, cwd }: Runtime): Promise<EpinioSettings | undefined> {
  refuseFileContent(env.EPINIO_SETTINGS, 'EPINIO_SETTINGS');
  const directory = configDirectory(env);
  const path = env.EPINIO_SETTINGS || (directory && join(directory, 'epinio', 'settings.yaml'));
  if (!path) return undefined;
  const file = resolve(cwd, path);
  const bytes = await readFile(file).catch(({ code }) => {
    if (code === 'ENOENT' && !env.EPINIO_SETTINGS) return undefined;
    throw new UserError(`cannot read the Epinio settings ${file} (${code})`, 'check that file, or EPINIO_SETTINGS');
  });
  if (!bytes) return undefined;
  const settings = parseSettings(bytes, file);
  return {
    file,
    api: textAt(settings, 'api'),
    user: textAt(settings, 'user'),
    password: fromBase64(textAt(settings, 'pass')),
    token: textAt(settings, 'token', 'accesstoken'),
    certs: textAt(settings, 'certs'),
  };
}
