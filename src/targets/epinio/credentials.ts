// Finds the login for Epinio's API: in the options, or in the settings that `epinio login` wrote.

import { readFile } from 'node:fs/promises';
import { platform } from 'node:os';
import { join, resolve } from 'node:path';
import { FAILSAFE_SCHEMA } from 'js-yaml';
import { basicAuth, isLoopback } from '../../clients/http/request.ts';
import { textAt } from '../../lib/data.ts';
import { homeFolder } from '../../lib/paths.ts';
import { refuseFileContent } from '../../lib/secrets.ts';
import { parseYaml } from '../../lib/yaml.ts';
import { decodeText, fromBase64 } from '../../model/bytes.ts';
import { ProblemError, UserError } from '../../model/problem.ts';
import type { ProcessEnv, Runtime, Secrets } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';

/** What `epinio login` left. Absent fields are empty. */
interface EpinioSettings {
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

/** One spelling for each server, without `/api/v1`. Undefined when the text is no http or https URL. */
export function baseUrl(text: string): string | undefined {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  return `${url.origin}${url.pathname.replace(/(\/api\/v1)?\/*$/, '')}`;
}

/** Never quotes the text, in which a password may have been typed. */
export function readEpinioUrl(text: string): string {
  const base = baseUrl(text);
  if (!base) throw new UserError('--epinio-url is not an http or https URL', 'write it as https://epinio.example.com');
  const { username, password, protocol, hostname } = new URL(text);
  if (username || password) {
    throw new UserError(
      '--epinio-url holds credentials',
      'put them in CHARTSYNC_EPINIO_USER and CHARTSYNC_EPINIO_PASSWORD',
    );
  }
  if (protocol === 'http:' && !isLoopback(hostname) && !/\.svc(\.cluster\.local)?$/.test(hostname)) {
    throw new UserError(
      `${base} would get the Epinio login unencrypted`,
      'use https://. Plain HTTP works only on loopback, as with kubectl port-forward, or to a Service NAME.NAMESPACE.svc',
    );
  }
  return base;
}

export interface EpinioCredentials {
  authorization: string;
  /** The next step when the server refuses them. */
  whenRefused: string;
  /** PEM that came with them. */
  ca: string[];
}

const PAIR = 'CHARTSYNC_EPINIO_USER and CHARTSYNC_EPINIO_PASSWORD';
const TOKEN = 'CHARTSYNC_EPINIO_TOKEN';

function bearer(secrets: Secrets, token: string): string {
  secrets.add(token);
  return `Bearer ${token}`;
}

/** A secret that was saved with `echo` ends in a line break. */
function withoutLineBreak(text = ''): string {
  return text.replace(/[\r\n]+$/, '');
}

function fromOptions({ secrets }: Runtime, options: Options): EpinioCredentials | undefined {
  const token = options.epinioToken?.trim();
  const user = options.epinioUser?.trim();
  const password = withoutLineBreak(options.epinioPassword);
  secrets.add(password);
  if (token) {
    return { authorization: bearer(secrets, token), whenRefused: `check ${TOKEN}, which may have expired`, ca: [] };
  }
  if (user && password)
    return { authorization: basicAuth(secrets, user, password), whenRefused: `check ${PAIR}`, ca: [] };
  if (user || password) throw new UserError(`the Epinio ${user ? 'password' : 'user'} is missing`, `set both ${PAIR}`);
  return undefined;
}

/** From the options, else from the Epinio CLI's settings, but only if they are for this very server. */
export async function findCredentials(runtime: Runtime, options: Options, url: string): Promise<EpinioCredentials> {
  const given = fromOptions(runtime, options);
  if (given) return given;

  const settings = await readSettings(runtime);
  const login = `run "epinio login ${url}"`;
  const missing = (detail = '') =>
    new UserError(`there are no credentials for ${url}${detail}`, `set ${PAIR}, or ${TOKEN}, or ${login}`);
  if (!settings) throw missing();
  const { file, api, user, password, token, certs } = settings;
  if (baseUrl(api) !== url) throw missing(` (${file} is for ${baseUrl(api) ?? 'no server'})`);
  if (!token && !(user && password)) throw missing(` in ${file}`);
  return {
    authorization: token ? bearer(runtime.secrets, token) : basicAuth(runtime.secrets, user, password),
    whenRefused: `the login in ${file} is wrong or has expired: ${login}`,
    ca: certs ? [certs] : [],
  };
}
