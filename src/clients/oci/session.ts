import { once } from '../../lib/memo.ts';
import { MIB } from '../../model/bytes.ts';
import { UserError, withWayOut } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';
import { basicAuth } from '../http/auth.ts';
import { describeResponse, NetworkError } from '../http/errors.ts';
import type { HttpRequest, HttpResponse, Send } from '../http/types.ts';
import { type Credentials, createTokens, type Grant, IDENTITY_TOKEN_USER, type Tokens } from './tokens.ts';

/** A registry's 401 or 403. */
export class RefusalError extends UserError {
  /** The message without its next step. */
  readonly fact: string;
  /** Whether the login as such is refused. Otherwise it is one repository, which may just not exist yet. */
  readonly ofLogin: boolean;

  constructor(fact: string, advice: string, ofLogin: boolean) {
    super(fact, advice);
    this.fact = fact;
    this.ofLogin = ofLogin;
  }
}

export function isDenied(thrown: unknown): thrown is RefusalError {
  return thrown instanceof RefusalError && !thrown.ofLogin;
}

export interface Challenge {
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

export function isRefusal({ status }: HttpResponse): boolean {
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

  /** Takes up a Bearer challenge, and returns its parameters. Only the registry itself may name a token server. */
  function takeUpChallenge(response: HttpResponse): Map<string, string> | undefined {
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
  const askForChallenge = once(async () => takeUpChallenge(await send(ping)));

  async function attempt(request: HttpRequest, grant: Grant | undefined): Promise<HttpResponse> {
    if (grant && 'refusal' in grant) return grant.refusal;
    const authorization = grant?.authorization ?? basic;
    return send(authorization ? { ...request, headers: { ...request.headers, authorization } } : request);
  }

  async function authorized(request: HttpRequest, scope: string, rescope: (challenged: string) => string) {
    const grant = tokens && (await tokens.get(scope));
    const response = await attempt(request, grant);
    if (!isRefusal(response) || (grant && 'refusal' in grant)) return response;
    const challenge = takeUpChallenge(response);
    if (!challenge && !grant && basic) await askForChallenge();
    if (!tokens || (grant && response.status !== 401)) return response;
    const challenged = challenge?.get('scope');
    return attempt(request, await tokens.get(challenged ? rescope(challenged) : scope, grant));
  }

  const checkLogin = once(async () => {
    const response = await authorized(ping, '', () => '');
    // A token server may refuse anonymous callers a token for nothing, and still serve public repositories.
    if (!isRefusal(response) || (!login && tokens)) return;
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
