import { randomUUID, sign, X509Certificate } from 'node:crypto';
import { createAuthority } from './certificates.js';
import { basic } from './http.js';
import { startProxy } from './proxy.js';

const SERVICE = 'test-registry';
const ISSUER = 'test-issuer';

/**
 * Issues tokens that a real registry accepts when it is started with `auth: server.auth`.
 * `rights(path, loggedIn)` gives the actions to grant, and can be replaced, as can `expiresIn` (seconds) and `intercept`.
 * `issued` holds each `{ scopes, token }`.
 */
export async function startTokenServer({ username = 'robot', password = 'token-password-5c1e' } = {}) {
  const authority = await createAuthority('token signer');
  const signer = await authority.issue();
  const header = { typ: 'JWT', alg: 'ES256', x5c: [new X509Certificate(signer.cert).raw.toString('base64')] };

  function tokenFor(scopes, loggedIn) {
    const access = scopes.map((scope) => {
      const [type, name, actions] = scope.split(':');
      return {
        type,
        name,
        actions: actions.split(',').filter((action) => server.rights(name, loggedIn).includes(action)),
      };
    });
    const now = Math.floor(Date.now() / 1000);
    const claims = {
      iss: ISSUER,
      aud: SERVICE,
      sub: username,
      nbf: now - 60,
      exp: now + 3600,
      jti: randomUUID(),
      access,
    };
    const text = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    const signature = sign('sha256', Buffer.from(text), { key: signer.key, dsaEncoding: 'ieee-p1363' });
    return `${text}.${signature.toString('base64url')}`;
  }

  function answer({ method, path, headers, body }) {
    const query = new URLSearchParams(method === 'POST' ? body.toString() : path.split('?')[1]);
    const loggedIn = headers.authorization === basic(username, password) || query.get('refresh_token') === password;
    if (!loggedIn && (headers.authorization || method === 'POST')) {
      return { status: 401, body: { details: 'incorrect username or password' } };
    }
    if (query.get('service') !== SERVICE) return { status: 400, body: 'unknown service' };
    const scopes = query.getAll('scope').flatMap((scope) => scope.split(' ').filter(Boolean));
    const token = tokenFor(scopes, loggedIn);
    server.issued.push({ scopes, token });
    return { body: { [method === 'POST' ? 'access_token' : 'token']: token, expires_in: server.expiresIn } };
  }

  const proxy = await startProxy({ tls: true, intercept: (request) => server.intercept?.(request) ?? answer(request) });
  const server = {
    auth: { realm: `${proxy.url}/token`, service: SERVICE, issuer: ISSUER, rootcertbundle: authority.certFile },
    credentials: { username, password },
    requests: proxy.requests,
    issued: [],
    reset() {
      proxy.clear();
      server.issued.splice(0);
      server.rights = (_, loggedIn) => (loggedIn ? ['pull', 'push', 'delete'] : []);
      server.expiresIn = 300;
      server.intercept = undefined;
    },
    stop: proxy.stop,
  };
  server.reset();
  return server;
}
