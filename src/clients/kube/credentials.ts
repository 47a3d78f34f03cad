import { readFile } from 'node:fs/promises';
import { fromBase64, textAt } from '../../lib/data.ts';
import { messageOf, UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { basicAuth } from '../http/auth.ts';
import { runPlugin } from './exec-plugin.ts';
import type { KubeContext } from './kubeconfig.ts';

export interface Credentials {
  headers: Record<string, string>;
  /** PEM. */
  ca?: string;
  cert?: string;
  key?: string;
}

function providerToken({ user, identity }: KubeContext): string {
  const provider = textAt(user.authProvider, 'name');
  if (provider && provider !== 'oidc') {
    throw new UserError(
      `${identity} uses the auth-provider ${provider}, which kubectl has dropped; use its exec plugin`,
    );
  }
  // Refreshing it would use up the refresh token in a file that is not ours to rewrite.
  return textAt(user.authProvider, 'config', 'id-token');
}

/** Reads the files that the context names and runs its plugin, so each call gets the newest credentials. */
export async function readCredentials(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<Credentials> {
  const { cluster, user, identity } = context;
  async function read(file: string | undefined, data?: string): Promise<string | undefined> {
    if (data) return fromBase64(String(data));
    return (
      file &&
      readFile(file, 'utf8').catch((thrown) => {
        const next = user.directory ? 'correct the path, or embed the file' : 'mount its token, or give --kubeconfig';
        throw new UserError(`${identity} needs a file that cannot be read (${messageOf(thrown)}); ${next}`);
      })
    );
  }

  const ca = await read(cluster.caFile, cluster.caData);
  // A plugin is told the authority as data, never as a path.
  const embedded = { ...cluster, caFile: undefined, caData: ca && Buffer.from(ca).toString('base64') };
  const plugin = user.exec ? await runPlugin(runtime, { ...context, cluster: embedded }, timeoutMs) : undefined;
  const token = (
    plugin?.token ||
    (await read(user.tokenFile)) ||
    textAt(user, 'token') ||
    providerToken(context)
  ).trim();
  const cert = plugin?.cert || (await read(user.certFile, user.certData));
  const key = plugin?.key || (await read(user.keyFile, user.keyData));
  runtime.secrets.add(token);
  runtime.secrets.add(key?.trim());
  if (/[^ -~]/.test(token)) {
    throw new UserError(`the token of ${identity} holds a line break or another stray character; copy it again`);
  }

  const headers: Record<string, string> = {};
  if (token) headers.authorization = `Bearer ${token}`;
  else if (user.username) headers.authorization = basicAuth(runtime.secrets, user.username, textAt(user, 'password'));
  if (user.impersonateUser) headers['impersonate-user'] = user.impersonateUser;
  return { headers, ca, cert, key };
}
