import { isMap, parseJson } from '../../lib/data.ts';
import { MIB } from '../../model/bytes.ts';
import { UserError } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';
import { basicAuth } from '../http/auth.ts';
import { describeResponse, describeUrl } from '../http/errors.ts';
import type { HttpRequest, HttpResponse, Send } from '../http/types.ts';

const MAX_RESPONSE_BYTES = MIB;
const DEFAULT_LIFETIME_S = 60;
const RENEW_AT = 0.8;

/** Docker's user name for a password that is an OAuth refresh token. */
export const IDENTITY_TOKEN_USER = '<token>';

export interface Credentials {
  username: string;
  password: string;
  /** Where they are kept, for messages. */
  origin?: string;
}

export interface TokenServer {
  realm: URL;
  service?: string;
}

export type Grant = { authorization: string; renewAt: number } | { refusal: HttpResponse };

export interface Tokens {
  /** Shared by concurrent callers and cached, unless it is the `rejected` one. */
  get(scope: string, rejected?: Grant): Promise<Grant>;
  forget(scope: string): void;
}

function tokenRequest(secrets: Secrets, server: TokenServer, scope: string, login?: Credentials): HttpRequest {
  const url = new URL(server.realm);
  if (login?.username === IDENTITY_TOKEN_USER) {
    const form = { grant_type: 'refresh_token', client_id: 'chartsync', service: server.service ?? '', scope };
    const body = new URLSearchParams({ ...form, refresh_token: login.password }).toString();
    return { method: 'POST', url, headers: { 'content-type': 'application/x-www-form-urlencoded' }, body };
  }
  if (server.service) url.searchParams.set('service', server.service);
  for (const part of scope.split(' ').filter(Boolean)) url.searchParams.append('scope', part);
  return {
    method: 'GET',
    url,
    headers: login && { authorization: basicAuth(secrets, login.username, login.password) },
  };
}

export function createTokens(send: Send, secrets: Secrets, server: TokenServer, login?: Credentials): Tokens {
  const grants = new Map<string, Promise<Grant>>();

  async function fetchGrant(scope: string): Promise<Grant> {
    const asked = Date.now();
    const request = tokenRequest(secrets, server, scope, login);
    const response = await send({ ...request, repeatable: true, maxBytes: MAX_RESPONSE_BYTES });
    if (response.status === 401 || response.status === 403) return { refusal: response };
    // A 404 here says nothing about the chart, so it must not pass for the registry's.
    if (response.status === 404) return { refusal: { ...response, status: 403 } };
    const answer = response.status === 200 ? parseJson(response.body) : undefined;
    const { token, access_token, expires_in } = isMap(answer) ? answer : {};
    const value = token || access_token;
    if (!value || typeof value !== 'string') {
      const said = response.status === 200 ? 'with no token' : describeResponse(response, secrets);
      throw new UserError(`the token server ${describeUrl(server.realm)} answered ${said}`, 'try again, or check it');
    }
    secrets.add(value);
    const lifetime = Number(expires_in) > 0 ? Number(expires_in) : DEFAULT_LIFETIME_S;
    return { authorization: `Bearer ${value}`, renewAt: asked + lifetime * 1000 * RENEW_AT };
  }

  async function get(scope: string, rejected?: Grant): Promise<Grant> {
    const cached = grants.get(scope);
    if (cached) {
      const grant = await cached;
      if ('refusal' in grant || (grant !== rejected && Date.now() < grant.renewAt)) return grant;
    }
    // Another caller may have renewed it meanwhile.
    const current = grants.get(scope);
    if (current && current !== cached) return current;
    const fresh = fetchGrant(scope);
    grants.set(scope, fresh);
    const drop = () => grants.delete(scope);
    fresh.then((grant) => 'refusal' in grant && drop(), drop);
    return fresh;
  }

  return { get, forget: (scope) => void grants.delete(scope) };
}
