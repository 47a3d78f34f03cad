import { afterAll, afterEach, beforeAll, beforeEach, expect, it, vi } from 'vitest';
import { needs, startProxy, startRegistry } from '../support/index.js';
import { forTest, pushSmall, registryError, testStore } from '../support/network.js';
import { startTokenServer } from '../support/token-server.js';

needs('registry')('a registry that asks for tokens', () => {
  let tokens;
  let registry;
  let proxy;
  let store;
  let name;
  let count = 0;
  const actions = () => tokens.issued.map(({ scopes }) => scopes.join(' ').replace(`repository:apps/${name}:`, ''));
  // The registry lists the actions of a scope in any order.
  const asked = () => actions().map((text) => text.split(',').sort().join(','));

  beforeAll(async () => {
    tokens = await startTokenServer();
    registry = await startRegistry({ auth: tokens.auth });
  });
  afterAll(() => Promise.all([tokens?.stop(), registry?.stop()]));
  beforeEach(async () => {
    tokens.reset();
    proxy = await forTest(startProxy({ upstream: registry }));
    store = testStore(proxy, { credentials: tokens.credentials });
    name = `chart-${++count}`;
  });
  afterEach(() => vi.useRealTimers());

  it('asks for each right when it is needed, and for a delete as the challenge says', async () => {
    expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'absent' });
    expect(asked()).toEqual(['pull']);
    const { archive } = await pushSmall(store, name);
    expect(asked()).toEqual(['pull', 'pull,push']);
    expect(await store.pull(name, '1.0.0')).toEqual(archive);
    expect(await store.removeAll(name)).toEqual({});
    expect(asked().at(-1)).toBe('delete');
    expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'absent' });
    for (const { token } of tokens.issued) expect(store.runtime.added).toContain(token);
  });

  it.each([
    ['metadata_read', 'metadata_read'],
    ['metadata_read,pull,push', 'metadata_read,pull'],
    ['*', 'pull'],
  ])('answers a read that is challenged for %s by asking for %s', async (challenged, expected) => {
    await pushSmall(store, name);
    tokens.reset();
    const challenge = `Bearer realm="${tokens.auth.realm}",service="${tokens.auth.service}",scope="repository:apps/${name}:${challenged}"`;
    let pullToken;
    // As Azure's registry does, a token for pulling is refused for the list of tags.
    proxy.intercept = ({ path, headers }, forward) => {
      if (!path.includes('/tags/list')) return undefined;
      if (pullToken) return forward({ headers: { ...headers, authorization: pullToken } });
      pullToken = headers.authorization;
      return { status: 401, headers: { 'www-authenticate': challenge } };
    };
    expect(await store.removeAll(name)).toEqual({});
    expect(asked().slice(0, 2)).toEqual(['pull', expected]);
  });

  it('shares a token among requests, and is challenged once for all repositories', async () => {
    await store.resolve('first', '1.0.0');
    tokens.reset();
    proxy.clear();
    await Promise.all(['1.0.0', '2.0.0', '3.0.0'].map((tag) => store.resolve(name, tag)));
    expect(asked()).toEqual(['pull']);
    expect(proxy.requests.map(({ status }) => status)).toEqual([404, 404, 404]);
  });

  it.each([
    [300, 200, 290],
    [undefined, 40, 55],
  ])('keeps a token that expires in %s s for %i s, and renews it by %i s', async (expiresIn, keptAt, renewedAt) => {
    const start = Date.now();
    vi.useFakeTimers({ toFake: ['Date'], now: start - 300_000 });
    tokens.expiresIn = expiresIn;
    const issuedBy = async (seconds) => {
      vi.setSystemTime(start + (seconds - 300) * 1000);
      expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'absent' });
      return tokens.issued.length;
    };
    expect([await issuedBy(0), await issuedBy(keptAt), await issuedBy(renewedAt)]).toEqual([1, 1, 2]);
  });

  it('renews a token that the registry stops taking in mid-push', async () => {
    let revoked;
    proxy.intercept = ({ method, headers }, forward) => {
      if (method === 'PUT') revoked ??= headers.authorization;
      if (revoked && headers.authorization === revoked) {
        return forward({ headers: { ...headers, authorization: 'Bearer expired' } });
      }
    };
    await store.resolve(name, '1.0.0');
    const { archive } = await pushSmall(store, name);
    expect(asked().slice(0, 3)).toEqual(['pull', 'pull,push', 'pull,push']);
    expect(await store.pull(name, '1.0.0')).toEqual(archive);
  });

  it('never asks to push in a read, whatever the challenge names (Quay would create the repository)', async () => {
    proxy.intercept = async (_, forward) => {
      const { status, headers } = await forward();
      const challenge = headers['www-authenticate']?.replace(':pull', ':pull,push');
      if (challenge) return { status, headers: { 'www-authenticate': challenge } };
    };
    expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'absent' });
    expect(asked()).toEqual(['pull']);
  });

  it('does not ask for "delete" unless challenged to (Quay cannot parse it)', async () => {
    await pushSmall(store, name);
    tokens.intercept = ({ path }) => (path.includes('delete') ? { status: 400 } : undefined);
    let isDeleted = false;
    proxy.intercept = ({ method }) => {
      isDeleted ||= method === 'DELETE';
      if (isDeleted) return { status: method === 'DELETE' ? 202 : 404 };
    };
    expect(await store.removeAll(name)).toEqual({});
    expect(isDeleted).toBe(true);
    expect(new Set(asked())).toEqual(new Set(['pull', 'pull,push']));
  });

  it('finds the token server of a registry that names it only to a request without credentials', async () => {
    proxy.intercept = ({ headers }) =>
      headers.authorization?.startsWith('Basic') ? registryError(403, 'DENIED') : undefined;
    expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'absent' });
  });

  it("trades Docker's identity token for tokens, and sends it to the token server alone", async () => {
    const credentials = { username: '<token>', password: tokens.credentials.password };
    await pushSmall(testStore(proxy, { credentials }), name);
    expect(new Set(tokens.requests.map(({ method }) => method))).toEqual(new Set(['POST']));
    expect(proxy.requests.filter(({ headers }) => headers.authorization?.startsWith('Basic'))).toEqual([]);
  });

  it('tells a wrong password from a missing right', async () => {
    const wrong = testStore(proxy, { credentials: { username: 'robot', password: 'MARKER' } });
    expect(await wrong.resolve(name, '1.0.0')).toEqual({
      state: 'unknown',
      reason: expect.stringMatching(/refused the login.*incorrect username or password/),
    });
    tokens.rights = () => ['pull'];
    await expect(pushSmall(store, name)).rejects.toThrow(/could not push to .*401.*\n.*the rights to it/);
  });

  it('reports a token that may not delete as a refusal', async () => {
    await pushSmall(store, name);
    tokens.rights = () => ['pull', 'push'];
    expect((await store.removeAll(name)).refused).toMatch(/^401/);
  });

  it.each([
    ['a token with no rights', undefined],
    ['a 403 from the token server', { status: 403 }],
    ['a 404 from the token server', { status: 404 }],
  ])('pushes to a new repository whose read ends in %s', async (_, reply) => {
    const exists = () => proxy.requests.some(({ status }) => status === 201);
    const isRead = ({ path }) => path.endsWith('%3Apull');
    tokens.intercept = (request) => {
      tokens.rights = () => (exists() || !isRead(request) ? ['pull', 'push'] : []);
      return isRead(request) && !exists() ? reply : undefined;
    };
    expect((await store.resolve(name, '1.0.0')).state).toBe('denied');
    const { manifest } = await pushSmall(store, name);
    expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'present', manifest });
  });

  it.each([{ status: 500 }, { body: {} }])('does not know the state when the token server gives %j', async (reply) => {
    tokens.intercept = () => reply;
    expect(await store.resolve(name, '1.0.0')).toEqual({
      state: 'unknown',
      reason: expect.stringMatching(/the token server/),
    });
  });

  it('sends the login to no token server without TLS', async () => {
    const plain = await forTest(startProxy());
    proxy.intercept = () => ({ status: 401, headers: { 'www-authenticate': `Bearer realm="${plain.url}"` } });
    expect((await store.resolve(name, '1.0.0')).reason).toMatch(/token server without TLS/);
    expect(plain.requests).toEqual([]);
  });
});
