import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { textAt } from '../../lib/data.ts';
import { isSystemError, UserError } from '../../model/problem.ts';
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

type Proof = Omit<Credentials, 'headers'> & { token?: string };

/** Names the field and not its value, which may be a key or a token that was pasted in place of a path. */
function unreadable({ cluster, user, userFile, identity }: KubeContext, thrown: unknown): UserError {
  if (!isSystemError(thrown)) return new UserError(`${identity} has a field of the wrong type; try it with kubectl`);
  const fields = {
    'certificate-authority': cluster.caFile,
    'client-certificate': user.certFile,
    'client-key': user.keyFile,
    tokenFile: user.tokenFile,
  };
  const field = Object.entries(fields).find(([, path]) => path && path === thrown.path)?.[0];
  const next = userFile ? 'correct the path, or embed the file' : 'mount its token, or give --kubeconfig';
  const cause = field ? `${thrown.code}, for ${field}` : thrown.code;
  return new UserError(`${identity} needs a file that cannot be read (${cause}); ${next}`);
}

/** What the context holds or names in files, as the library reads it. */
async function storedProof(context: KubeContext): Promise<Proof> {
  const { cluster, user } = context;
  const { tokenFile } = user;
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    // Connections are made by clients/http, so the library's agent gets no proxy, and no reason to refuse http.
    { ...cluster, proxyUrl: undefined, skipTLSVerify: true, caFile: cluster.caData ? undefined : cluster.caFile },
    {
      ...user,
      certFile: user.certData ? undefined : user.certFile,
      keyFile: user.keyData ? undefined : user.keyFile,
      exec: undefined,
      // The library knows a token file as a provider only. In kubectl it wins over a token.
      token: tokenFile ? undefined : user.token,
      authProvider: tokenFile && { name: 'tokenFile', config: { tokenFile } },
    },
  );
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options).catch((thrown) => Promise.reject(unreadable(context, thrown)));
  const [ca, cert, key] = [options.ca, options.cert, options.key].map((pem) => pem?.toString());
  return { ca, cert, key, token: textAt(options.headers, 'Authorization').slice('Bearer '.length) };
}

/** As in kubectl, a plugin or a provider is asked only for a user who has no other way to log in. */
async function obtainProof(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<Proof> {
  const { cluster, user, identity } = context;
  const stored = await storedProof(context);
  if (stored.token || user.username) return stored;
  if (user.exec && !(stored.cert && stored.key)) {
    // A plugin is told the authority as data, never as a path.
    const embedded = { ...cluster, caFile: undefined, caData: stored.ca && Buffer.from(stored.ca).toString('base64') };
    return { ca: stored.ca, ...(await runPlugin(runtime, { ...context, cluster: embedded }, timeoutMs)) };
  }
  const provider = textAt(user.authProvider, 'name');
  if (!provider) return stored;
  if (provider !== 'oidc') {
    throw new UserError(
      `${identity} uses the auth-provider ${provider}, which kubectl has dropped; use its exec plugin`,
    );
  }
  return { ...stored, token: await (await import('./oidc.ts')).oidcToken(runtime, context, timeoutMs) };
}

/** Reads the files that the context names and asks its plugin or provider, so each call gets the newest credentials. */
export async function readCredentials(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<Credentials> {
  const { user, identity } = context;
  const proof = await obtainProof(runtime, context, timeoutMs);
  const token = proof.token?.trim() ?? '';
  runtime.secrets.add(token);
  runtime.secrets.add(proof.key?.trim());
  if (/[^ -~]/.test(token)) {
    throw new UserError(`the token of ${identity} holds a line break or another stray character; copy it again`);
  }

  const headers: Record<string, string> = {};
  if (token) headers.authorization = `Bearer ${token}`;
  else if (user.username) headers.authorization = basicAuth(runtime.secrets, user.username, textAt(user, 'password'));
  if (user.impersonateUser) headers['impersonate-user'] = user.impersonateUser;
  return { headers, ca: proof.ca, cert: proof.cert || undefined, key: proof.key || undefined };
}
