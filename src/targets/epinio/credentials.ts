import { basicAuth } from '../../clients/http/auth.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime, Secrets } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { readSettings } from './settings-file.ts';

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
  const { username, password } = new URL(text);
  if (username || password) {
    throw new UserError(
      '--epinio-url holds credentials',
      'put them in CHARTSYNC_EPINIO_USER and CHARTSYNC_EPINIO_PASSWORD',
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
