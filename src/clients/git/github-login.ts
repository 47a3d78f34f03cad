import type { Runtime } from '../../model/runtime.ts';
import { basicAuth } from '../http/auth.ts';
import type { GitCall } from './git.ts';

/** Git settings that send a workflow's token to its GitHub server, and to no other host. */
export function githubLogin({ env, secrets }: Runtime, token: string | undefined): GitCall['config'] {
  if (!token || !env.GITHUB_SERVER_URL) return [];
  const key = `http.${env.GITHUB_SERVER_URL.replace(/\/?$/, '/')}.extraheader`;
  // The empty value drops the header that actions/checkout may have left: GitHub refuses a request with two.
  return [
    [key, ''],
    [key, `authorization: ${basicAuth(secrets, 'x-access-token', token)}`],
  ];
}
