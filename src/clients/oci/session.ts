// Logs in to a registry, with Basic auth or with the tokens of the server that the registry names.

import { isMap, parseJson } from '../../lib/data.ts';
import { once } from '../../lib/memo.ts';
import { MIB } from '../../model/bytes.ts';
import { UserError, withWayOut } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';
import { describeResponse, describeUrl, NetworkError } from '../http/errors.ts';
import { basicAuth, type HttpRequest, type HttpResponse, type Send } from '../http/request.ts';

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

interface TokenServer {
  realm: URL;
  service?: string;
}

type Grant = { authorization: string; renewAt: number } | { refusal: HttpResponse };

interface Tokens {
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

function createTokens(send: Send, secrets: Secrets, server: TokenServer, login?: Credentials): Tokens {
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

/** A registry's 401 or 403. */
export class RefusalError extends UserError {
  /** The message without its next step. */
  readonly fact: string;
  /** Whether the login as such is refused. Otherwise it is one repository, which may just not exist yet. */
  readonly isLoginRefused: boolean;

  constructor(fact: string, advice: string, isLoginRefused: boolean) {
    super(fact, advice);
    this.fact = fact;
    this.isLoginRefused = isLoginRefused;
  }
}

export function isDenied(thrown: unknown): thrown is RefusalError {
  return thrown instanceof RefusalError && !thrown.isLoginRefused;
}

interface Challenge {
  /** In lower case, as are the parameters' names. */
  scheme: string;
  parameters: Map<string, string>;
}

/** A word alone names a scheme. Quoted values hold commas, as in `scope="repository:web:pull,push"`. */
const PART = /([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/gs;

/** Reads a `WWW-Authenticate` header, which may offer several schemes. */
export function parseChallenges(header: string): Challenge[] {
  const challenges: Challenge[] = [];
  for (const [, word = '', quoted, bare] of header.matchAll(PART)) {
    const value = quoted?.replace(/\\(.)/gs, '$1') ?? bare;
    if (value === undefined) challenges.push({ scheme: word.toLowerCase(), parameters: new Map() });
    else challenges.at(-1)?.parameters.set(word.toLowerCase(), value);
  }
  return challenges;
}

export type Access = 'pull' | 'push' | 'delete';

/** Requests to one registry as one identity. */
export interface RegistrySession {
  /** The registry's `/v2/`. */
  readonly base: URL;
  readonly hasLogin: boolean;
  /** Answers the registry's challenges. Throws once the login is known to be wrong. */
  send(path: string, access: Access, request: HttpRequest): Promise<HttpResponse>;
  /** To ask after a 401 or 403. Throws when the registry refuses the login as such, and not just one repository. */
  assertLogin(): Promise<void>;
  /** Drops the token that was issued for reading a repository, perhaps before it existed. */
  forget(path: string): void;
  describe(response: HttpResponse): string;
}

export function isUnauthorized({ status }: HttpResponse): boolean {
  return status === 401 || status === 403;
}

/** Quay cannot parse `delete`, so that is asked for only when a challenge names it. */
function usualScope(path: string, access: Access): string {
  return `repository:${path}:${access === 'pull' ? 'pull' : 'pull,push'}`;
}

/** Asking to push can create a repository, which a read must never do. Azure lists tags with `metadata_read`. */
function forReading(scopes: string): string {
  return scopes.replace(/(?<=:)[^: ]*(?= |$)/g, (actions) => {
    const reading = actions.split(',').filter((action) => /^(pull|(\w+_)?read)$/.test(action));
    return reading.join(',') || 'pull';
  });
}

function withPlainHttpAdvice(send: Send, base: URL): Send {
  return (request) =>
    send(request).catch((thrown) => {
      const lacksTls = thrown instanceof NetworkError && thrown.failure === 'not-tls';
      if (!lacksTls || request.url.origin !== base.origin) throw thrown;
      throw new NetworkError(
        withWayOut(`${base.host} does not speak TLS`, 'check the port, or pass --plain-http'),
        'not-tls',
      );
    });
}

export function createSession(connection: Send, secrets: Secrets, base: URL, login?: Credentials): RegistrySession {
  const send = withPlainHttpAdvice(connection, base);
  secrets.add(login?.password);
  // Sent unasked, since a challenge first would double the requests to a registry that takes it.
  const basic =
    login && login.username !== IDENTITY_TOKEN_USER ? basicAuth(secrets, login.username, login.password) : undefined;
  const challengedScopes = new Map<string, string>();
  const describe = (response: HttpResponse) => describeResponse(response, secrets);
  const ping: HttpRequest = { method: 'GET', url: base, maxBytes: MIB };
  let tokens: Tokens | undefined;
  let wrongLogin: RefusalError | undefined;

  /** Accepts a Bearer challenge, and returns its parameters. Only the registry itself may name a token server. */
  function acceptChallenge(response: HttpResponse): Map<string, string> | undefined {
    if (response.status !== 401 || response.url.origin !== base.origin) return undefined;
    const challenges = parseChallenges(response.headers['www-authenticate'] ?? '');
    const parameters = challenges.find(({ scheme }) => scheme === 'bearer')?.parameters;
    const realm = URL.parse(parameters?.get('realm') ?? '');
    if (!parameters || !realm) return undefined;
    if (realm.protocol !== 'https:' && realm.protocol !== base.protocol) {
      throw new UserError(`${base.host} names a token server without TLS, ${realm.host}`, 'have it name an https one');
    }
    tokens ??= createTokens(send, secrets, { realm, service: parameters.get('service') }, login);
    return parameters;
  }

  /** Some registries that issue tokens say so only to a request without credentials. */
  const askForChallenge = once(async () => acceptChallenge(await send(ping)));

  async function attempt(request: HttpRequest, grant: Grant | undefined): Promise<HttpResponse> {
    if (grant && 'refusal' in grant) return grant.refusal;
    const authorization = grant?.authorization ?? basic;
    return send(authorization ? { ...request, headers: { ...request.headers, authorization } } : request);
  }

  async function authorized(request: HttpRequest, scope: string, rescope: (challenged: string) => string) {
    const grant = tokens && (await tokens.get(scope));
    const response = await attempt(request, grant);
    if (!isUnauthorized(response) || (grant && 'refusal' in grant)) return response;
    const challenge = acceptChallenge(response);
    if (!challenge && !grant && basic) await askForChallenge();
    if (!tokens || (grant && response.status !== 401)) return response;
    const challenged = challenge?.get('scope');
    return attempt(request, await tokens.get(challenged ? rescope(challenged) : scope, grant));
  }

  const checkLogin = once(async () => {
    const response = await authorized(ping, '', () => '');
    // A token server may refuse anonymous callers a token for nothing, and still serve public repositories.
    if (!isUnauthorized(response) || (!login && tokens)) return;
    const fact = `the registry ${base.host} ${login ? 'refused the' : 'asks for a'} login (${describe(response)})`;
    const place = login?.origin ? ` in ${login.origin}` : '';
    wrongLogin = new RefusalError(
      fact,
      login ? `check the user name and the password${place}` : 'give credentials for it',
      true,
    );
  });

  return {
    base,
    hasLogin: login !== undefined,
    describe,
    async send(path, access, request) {
      if (wrongLogin && login) throw wrongLogin;
      if (request.url.origin !== base.origin) return send(request);
      const key = `${access} ${path}`;
      return authorized(request, challengedScopes.get(key) ?? usualScope(path, access), (challenged) => {
        const scope = access === 'pull' ? forReading(challenged) : challenged;
        challengedScopes.set(key, scope);
        return scope;
      });
    },
    async assertLogin() {
      await checkLogin();
      if (wrongLogin) throw wrongLogin;
    },
    forget: (path) => tokens?.forget(challengedScopes.get(`pull ${path}`) ?? usualScope(path, 'pull')),
  };
}
