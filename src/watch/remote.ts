import { resolve } from 'node:path';
import { basicAuth } from '../http/auth.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';

export interface GitRemote {
  /** Without credentials, so that it may go on a command line and into a log. */
  url: string;
  /** Git settings that carry the credentials. */
  config: [key: string, value: string][];
}

function decoded(text: string): string {
  return new URLSearchParams(`text=${text.replaceAll('+', '%2B').replaceAll('&', '%26')}`).get('text') ?? '';
}

/** Takes the credentials out of the URL, or from the environment. */
export function gitRemote(given: string, options: Partial<Options>, { cwd, secrets }: Runtime): GitRemote {
  if (!/^https?:\/\//i.test(given)) {
    const isPath = !/^([a-z+]+:\/\/|[^/\\]{2,}:)/i.test(given);
    return { url: isPath ? resolve(cwd, given) : given.replace(/^([a-z+]+:\/\/[^/:]*):[^/]*@/i, '$1@'), config: [] };
  }
  if (!URL.canParse(given)) {
    throw new UserError(
      'the git URL is not valid; leave credentials out of it, and set CHARTSYNC_GIT_USERNAME and CHARTSYNC_GIT_PASSWORD',
    );
  }
  const url = new URL(given);
  const username = decoded(url.username) || options.gitUsername;
  const password = decoded(url.password) || options.gitPassword;
  // GitHub also takes a token in the place of the user.
  if (!password) secrets.add(username);
  url.username = '';
  url.password = '';
  if (!username && !password) return { url: url.href, config: [] };
  const header = `Authorization: ${basicAuth(secrets, username ?? 'x-access-token', password ?? '')}`;
  return {
    url: url.href,
    // Git would repeat the header to the host that a redirect names.
    config: [
      [`http.${url.origin}/.extraHeader`, header],
      ['http.followRedirects', 'false'],
    ],
  };
}
