import { resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { basicAuth } from '../../clients/http/auth.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';

export const LOGIN_VARIABLES = 'CHARTSYNC_GIT_USERNAME and CHARTSYNC_GIT_PASSWORD';

export interface GitRemote {
  /** Without credentials, so that it may go on a command line and into a log. */
  url: string;
  /** Git settings that carry the credentials. */
  config: [key: string, value: string][];
}

type Login = Partial<Pick<Options, 'gitUsername' | 'gitPassword'>>;

/** No refusal repeats the URL, which may hold a password. */
function parseHttpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // A "/", "?" or "#" in a password ends the host early, and leaves the rest of the password behind it.
  if (url && !url.search && !url.hash && !url.pathname.includes('@')) return url;
  throw new UserError(
    `the git URL is not valid, or has "@", "?" or "#" after its host; write https://HOST/PATH, and put credentials in ${LOGIN_VARIABLES}`,
  );
}

function httpRemote(url: URL, login: Login, { secrets, log }: Runtime): GitRemote {
  // A Secret that was made with echo ends in a line break.
  const username = percentDecode(url.username) || login.gitUsername?.trim();
  const password = percentDecode(url.password) || login.gitPassword?.replace(/[\r\n]+$/, '');
  // GitHub also takes a token in the place of the user.
  if (!password) secrets.add(username);
  url.username = '';
  url.password = '';
  if (!username && !password) return { url: url.href, config: [] };
  if (url.protocol === 'http:') log.warn('the credentials for git travel unencrypted; use an https:// URL');
  const header = `Authorization: ${basicAuth(secrets, username || 'x-access-token', password ?? '')}`;
  return {
    url: url.href,
    config: [
      [`http.${url.origin}/.extraHeader`, header],
      // Git would repeat the header to the host that a redirect names.
      ['http.followRedirects', 'false'],
    ],
  };
}

/** Takes the credentials out of the URL, or from the environment. */
export function gitRemote(given: string, login: Login, runtime: Runtime): GitRemote {
  const text = given.trim().replace(/^git\+(?=[a-z]+:\/\/)/i, '');
  if (/^https?:/i.test(text)) return httpRemote(parseHttpUrl(text), login, runtime);
  if (text === '') throw new UserError('the git URL is empty; give a URL, or the path of a repository');
  if (!/^[^/\\]{2,}:/.test(text)) return { url: resolve(runtime.cwd, text), config: [] };
  // What is left is SCHEME://… or USER@HOST:PATH.
  if (/^[^/@]*:.*@/.test(text.replace(/^[a-z+]+:\/\//i, ''))) {
    throw new UserError('only an https:// git URL takes a password; use one, or an SSH key');
  }
  return { url: text, config: [] };
}
