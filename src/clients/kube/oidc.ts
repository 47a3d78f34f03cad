// The kubeconfig's `auth-provider: oidc`. The library decides when to refresh. Its own client for the issuer cannot be
// used: it fails on the issuer's URL, and knows no client secret, authority, proxy or time limit.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import * as openid from 'openid-client';
import { mapAt, parseObject, textAt } from '../../lib/data.ts';
import { updateFile } from '../../lib/write-files.ts';
import { decodeText, fromBase64 } from '../../model/bytes.ts';
import { messageOf, UserError, withWayOut } from '../../model/problem.ts';
import type { Runtime, Secrets } from '../../model/runtime.ts';
import { openConnection } from '../http/connection.ts';
import { basicAuth, type HttpRequest, isLoopback, type Send } from '../http/request.ts';
import { readCaFile } from '../http/trust.ts';
import type { KubeContext } from './context.ts';

type ReadSetting = (name: string) => string;

type OidcTokens = Record<'id-token' | 'refresh-token', string>;

/** By the refresh token that was read. `watch` reads the kubeconfig in each cycle, and often cannot write it. */
const refreshed = new Map<string, { tokens: OidcTokens; inFile: OidcTokens }>();

function newestTokens(stored: OidcTokens): OidcTokens {
  return refreshed.get(stored['refresh-token'])?.tokens ?? stored;
}

/** Changes that one value, so that comments and layout stay. A JSON string is also a YAML one. */
function replaceValue(text: string, key: string, old: string, fresh: string): string {
  const field = new RegExp(`(${key}["']?\\s*:\\s*)(?:[>|][-+]?\\s+)?(["']?)([^\\s"',}]+)\\2`, 'g');
  return text.replace(field, (whole, start, _, value) => (value === old ? start + JSON.stringify(fresh) : whole));
}

function rewrite(file: string, old: OidcTokens, fresh: OidcTokens): Promise<void> {
  return updateFile(file, () => {
    const before = decodeText(readFileSync(file));
    const text = replaceValue(before, 'refresh-token', old['refresh-token'], fresh['refresh-token']);
    if (!text.includes(JSON.stringify(fresh['refresh-token']))) throw new Error('it no longer holds the old one');
    return replaceValue(text, 'id-token', old['id-token'], fresh['id-token'] || old['id-token']);
  });
}

/**
 * Remembers the new tokens. Many issuers replace a refresh token when it is used, and losing the new one would log the user
 * out, of kubectl too. So then it also saves them in the kubeconfig, as kubectl does.
 */
async function keepTokens(
  { log, kubeconfigInput }: Runtime,
  { userFile = '' }: KubeContext,
  stored: OidcTokens,
  fresh: OidcTokens,
) {
  const key = stored['refresh-token'];
  const entry = { tokens: fresh, inFile: refreshed.get(key)?.inFile ?? stored };
  refreshed.set(key, entry);
  if (fresh['refresh-token'] === entry.inFile['refresh-token']) return;
  const fact = 'The OIDC issuer replaced the refresh token';
  if (userFile === kubeconfigInput?.path) {
    log.warn(
      withWayOut(`${fact}, so the input kubeconfig may not work again`, "give the workflow a service account's token"),
    );
    return;
  }
  try {
    await rewrite(userFile, entry.inFile, fresh);
    entry.inFile = fresh;
    log.info(`${fact}. The new one is saved in ${userFile}, and copies of that file may stop working.`);
  } catch (thrown) {
    log.warn(
      withWayOut(
        `${fact}, and ${userFile} cannot take the new one (${messageOf(thrown)})`,
        'log in again before the next run',
      ),
    );
  }
}

/**
 * Logs the client in as kubectl does: with Basic and, if that is refused, in the form. What an issuer says it takes is no
 * guide, since it may allow each client only one way. A request that got no answer may have spent the token, and is not repeated.
 */
async function postAsClient(send: Send, secrets: Secrets, setting: ReadSetting, request: HttpRequest, form: string) {
  const [id, secret] = [setting('client-id'), setting('client-secret')];
  const encode = (text: string) => encodeURIComponent(text).replaceAll('%20', '+');
  const authorization = basicAuth(secrets, encode(id), encode(secret));
  const basic = await send({ ...request, headers: { ...request.headers, authorization }, body: form });
  if (basic.status < 400) return basic;
  const login = new URLSearchParams({ client_id: id, ...(secret && { client_secret: secret }) });
  const inForm = await send({ ...request, body: `${form}&${login}` });
  // An issuer that takes only Basic has given its true reason the first time.
  return inForm.status === 401 || textAt(parseObject(inForm.body), 'error') === 'invalid_client' ? basic : inForm;
}

function fetchWith(send: Send, secrets: Secrets, setting: ReadSetting): openid.CustomFetch {
  return async (address, { method, headers, body }) => {
    const url = new URL(address);
    if (url.protocol !== 'https:' && !isLoopback(url.host)) throw new UserError(`${url.origin} does not use https`);
    const response = await (method === 'POST'
      ? postAsClient(send, secrets, setting, { method, url, headers }, String(body))
      : send({ method: 'GET', url, headers }));
    const type = response.headers['content-type'] ?? '';
    return new Response(response.body.toString() || null, {
      status: response.status,
      headers: { 'content-type': type },
    });
  };
}

async function readAuthorities(
  runtime: Runtime,
  { userFile = '' }: KubeContext,
  setting: ReadSetting,
): Promise<string[]> {
  const [data, file] = [setting('idp-certificate-authority-data'), setting('idp-certificate-authority')];
  if (data) return [fromBase64(data)];
  return readCaFile(runtime, file && resolve(dirname(userFile), file), 'idp-certificate-authority');
}

async function askIssuer(fetch: openid.CustomFetch, setting: ReadSetting, refreshToken: string): Promise<OidcTokens> {
  // `postAsClient` adds the login.
  const auth = () => {};
  const issuer = await openid.discovery(new URL(setting('idp-issuer-url')), setting('client-id'), undefined, auth, {
    [openid.customFetch]: fetch,
    // `fetchWith` allows plain HTTP on loopback only.
    execute: [openid.allowInsecureRequests],
  });
  const answer = await openid.refreshTokenGrant(issuer, refreshToken);
  return { 'id-token': answer.id_token ?? '', 'refresh-token': answer.refresh_token ?? refreshToken };
}

/** openid-client keeps the issuer's error code, or what our connection threw, inside an error of its own. */
function describeCause(thrown: unknown): string {
  return (
    textAt(thrown, 'error') ||
    messageOf(thrown instanceof Error && thrown.cause instanceof Error ? thrown.cause : thrown)
  );
}

export async function oidcToken(runtime: Runtime, context: KubeContext, timeoutMs: number): Promise<string> {
  const written = mapAt(context.user.authProvider, 'config');
  const setting: ReadSetting = (name) => textAt(written, name);
  const stored = { 'id-token': setting('id-token'), 'refresh-token': setting('refresh-token') };
  const tokens = newestTokens(stored);
  runtime.secrets.add(tokens['refresh-token']);
  // The API server then says whether the token is still good.
  if (!tokens['refresh-token'] || !setting('client-id') || !setting('idp-issuer-url')) return tokens['id-token'];

  async function refresh(refreshToken: string) {
    const ca = await readAuthorities(runtime, context, setting);
    const connection = openConnection(runtime, { timeoutMs, ca, onlyCa: true });
    const fetch = fetchWith(connection.send, runtime.secrets, setting);
    const fresh = await askIssuer(fetch, setting, refreshToken).finally(connection.close);
    for (const token of Object.values(fresh)) runtime.secrets.add(token);
    await keepTokens(runtime, context, stored, fresh);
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
    throw new UserError(`the OIDC token of ${context.identity} could not be refreshed: ${describeCause(thrown)}`, next);
  }
  return config['id-token'];
}
