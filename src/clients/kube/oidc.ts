// The kubeconfig's `auth-provider: oidc`. The library decides when to refresh. Its own client for the issuer cannot be
// used: it fails on the issuer's URL, and knows no client secret, authority, proxy or time limit.
import { dirname, resolve } from 'node:path';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import * as openid from 'openid-client';
import { fromBase64, mapAt, textAt } from '../../lib/data.ts';
import { messageOf, UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { openConnection } from '../http/connection.ts';
import { isLoopback } from '../http/hosts.ts';
import { readCaFile } from '../http/trust.ts';
import type { Send } from '../http/types.ts';
import type { KubeContext } from './kubeconfig.ts';
import { keepTokens, newestTokens, type OidcTokens } from './oidc-tokens.ts';

type Setting = (name: string) => string;

function fetchWith(send: Send): openid.CustomFetch {
  return async (address, { method, headers, body }) => {
    const url = new URL(address);
    if (url.protocol !== 'https:' && !isLoopback(url.host)) throw new UserError(`${url.origin} does not use https`);
    const response = await send({ method: method === 'POST' ? 'POST' : 'GET', url, headers, body: body?.toString() });
    const type = response.headers['content-type'] ?? '';
    return new Response(response.body.toString() || null, {
      status: response.status,
      headers: { 'content-type': type },
    });
  };
}

function clientAuth(secret: string): openid.ClientAuth {
  if (!secret) return openid.None();
  return (issuer, ...request) => {
    const takesBasic = issuer.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true;
    return (takesBasic ? openid.ClientSecretBasic : openid.ClientSecretPost)(secret)(issuer, ...request);
  };
}

async function authoritiesOf(runtime: Runtime, { userFile = '' }: KubeContext, setting: Setting): Promise<string[]> {
  const [data, file] = [setting('idp-certificate-authority-data'), setting('idp-certificate-authority')];
  if (data) return [fromBase64(data)];
  return readCaFile(runtime, file && resolve(dirname(userFile), file), 'idp-certificate-authority');
}

async function askIssuer(send: Send, setting: Setting, refreshToken: string): Promise<OidcTokens> {
  const auth = clientAuth(setting('client-secret'));
  const issuer = await openid.discovery(new URL(setting('idp-issuer-url')), setting('client-id'), undefined, auth, {
    [openid.customFetch]: fetchWith(send),
    // `fetchWith` allows plain HTTP on loopback only.
    execute: [openid.allowInsecureRequests],
  });
  const answer = await openid.refreshTokenGrant(issuer, refreshToken);
  return { 'id-token': answer.id_token ?? '', 'refresh-token': answer.refresh_token ?? refreshToken };
}

/** openid-client keeps the issuer's error code, or what our connection threw, inside an error of its own. */
function causeOf(thrown: unknown): string {
  return (
    textAt(thrown, 'error') ||
    messageOf(thrown instanceof Error && thrown.cause instanceof Error ? thrown.cause : thrown)
  );
}

export async function oidcToken(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<string> {
  const written = mapAt(context.user.authProvider, 'config');
  const setting: Setting = (name) => textAt(written, name);
  const stored = { 'id-token': setting('id-token'), 'refresh-token': setting('refresh-token') };
  const tokens = newestTokens(stored);
  runtime.secrets.add(tokens['refresh-token']);
  // The API server then says whether the token is still good.
  if (!tokens['refresh-token'] || !setting('client-id') || !setting('idp-issuer-url')) return tokens['id-token'];

  async function refresh(refreshToken: string) {
    const ca = await authoritiesOf(runtime, context, setting);
    const connection = openConnection(runtime, { timeoutMs, ca, onlyCa: true });
    const fresh = await askIssuer(connection.send, setting, refreshToken).finally(connection.close);
    for (const token of Object.values(fresh)) runtime.secrets.add(token);
    await keepTokens(runtime.log, context, stored, fresh);
    if (!fresh['id-token']) throw new UserError('the issuer sent no id_token');
    return { id_token: fresh['id-token'], refresh_token: fresh['refresh-token'] };
  }

  // Unlike kubectl, the library would not refresh when there is no ID token at all.
  const config = { ...written, ...tokens, 'id-token': tokens['id-token'] || 'expired' };
  const options = { headers: {} };
  try {
    await new OpenIDConnectAuth().applyAuthentication({ name: '', authProvider: { config } }, options, { refresh });
  } catch (thrown) {
    runtime.signal.throwIfAborted();
    const next = "log in again, or use a service account's token: many issuers take a refresh token only once";
    throw new UserError(`the OIDC token of ${context.identity} could not be refreshed (${causeOf(thrown)}); ${next}`);
  }
  return config['id-token'];
}
