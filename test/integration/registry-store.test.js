import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { sha256Digest } from '../../src/clients/oci/manifest.ts';
import { needs, startProxy, startRegistry } from '../support/index.js';
import { forTest, pushSmall, testStore } from '../support/network.js';

const isBlobPut = ({ method, path }) => method === 'PUT' && path.includes('/blobs/');
const isManifestPut = ({ method, path }) => method === 'PUT' && path.includes('/manifests/');

needs('registry')('charts in a registry with Basic auth', () => {
  let registry;
  let proxy;
  let store;
  let name;
  let count = 0;
  beforeAll(async () => {
    registry = await startRegistry();
  });
  afterAll(() => registry?.stop());
  beforeEach(async () => {
    proxy = await forTest(startProxy({ upstream: registry }));
    store = testStore(proxy, { credentials: registry.credentials });
    name = `chart-${++count}`;
  });

  it('stores a chart in five requests, finds it in one, and gives back its bytes', async () => {
    expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'absent' });
    expect(proxy.clear()).toHaveLength(1);
    const { archive, manifest } = await pushSmall(store, name);
    const requests = proxy.clear().map(({ method, status }) => `${method} ${status}`);
    expect(requests.sort()).toEqual(['POST 202', 'POST 202', 'PUT 201', 'PUT 201', 'PUT 201']);
    expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'present', manifest });
    expect(proxy.clear().map(({ method }) => method)).toEqual(['HEAD']);
    expect(await store.pull(name, '1.0.0')).toEqual(archive);
    expect(await store.pull(name, manifest)).toEqual(archive);
  });

  it('carries 30 MiB both ways', async () => {
    const archive = randomBytes(30 * 2 ** 20);
    const direct = testStore(registry, { credentials: registry.credentials });
    await direct.push(name, '1.0.0', archive, { name, version: '1.0.0' });
    expect(sha256Digest(await direct.pull(name, '1.0.0'))).toBe(sha256Digest(archive));
  });

  it('stops sending a password that is wrong, and never calls the chart absent', async () => {
    const wrong = testStore(proxy, { credentials: { username: registry.username, password: 'MARKER' } });
    const first = await wrong.resolve(name, '1.0.0');
    expect(first).toEqual({ state: 'unknown', reason: expect.stringMatching(/refused the login.*\n.*the password$/) });
    proxy.clear();
    expect(await wrong.resolve('other', '1.0.0')).toEqual(first);
    await expect(wrong.removeAll(name)).rejects.toThrow(/refused the login/);
    expect(proxy.requests).toEqual([]);
  });

  it('says when a login is wanted', async () => {
    expect((await testStore(proxy).resolve(name, '1.0.0')).reason).toMatch(/asks for a login.*\ngive credentials/);
  });

  it('names --plain-http for a registry without TLS, and works with it and with relative locations', async () => {
    const plain = await forTest(startRegistry({ tls: false, relativeUrls: true }));
    const { credentials } = plain;
    const overTls = await testStore(plain, { credentials, plainHttp: false }).resolve(name, '1.0.0');
    expect(overTls.reason).toMatch(/does not speak TLS\n.*--plain-http/);
    await pushSmall(testStore(plain, { credentials }), name);
    expect(await plain.tags(`apps/${name}`)).toEqual(['1.0.0']);
  });

  it('says when --plain-http meets a registry with TLS', async () => {
    const { reason } = await testStore(registry, { plainHttp: true }).resolve(name, '1.0.0');
    expect(reason).toMatch(/HTTP request to an HTTPS server/);
  });

  it('removes every tag, also two on one manifest, and nothing beside them', async () => {
    const { archive, metadata, manifest } = await pushSmall(store, name);
    await store.push(name, 'twin', archive, metadata);
    await pushSmall(store, name, '2.0.0');
    await store.push(`${name}-image`, '1.0.0', archive, metadata);
    expect(await store.removeAll(name)).toEqual({});
    expect(await registry.tags(`apps/${name}`)).toEqual([]);
    expect((await registry.request('GET', `/v2/apps/${name}/manifests/${manifest}`)).status).toBe(404);
    expect(await registry.tags(`apps/${name}-image`)).toEqual(['1.0.0']);
    expect(await store.removeAll(name)).toEqual({});
    expect(await store.removeAll('never-pushed')).toEqual({});
  });

  it('does not take the manifest of a tag that stays', async () => {
    const { archive, metadata, manifest } = await pushSmall(store, name);
    await store.push(name, 'kept', archive, metadata);
    await pushSmall(store, name, '2.0.0');
    const { refused } = await store.removeAll(name, async (tag) => tag === 'kept');
    // Distribution 2 cannot delete a tag by itself.
    expect(await registry.tags(`apps/${name}`)).toEqual(refused ? ['1.0.0', 'kept'] : ['kept']);
    expect(await store.resolve(name, 'kept')).toEqual({ state: 'present', manifest });
  });

  it('takes a chart whose layer is lost as missing, and stores it again', async () => {
    const { archive } = await pushSmall(store, name);
    await registry.request('DELETE', `/v2/apps/${name}/blobs/${sha256Digest(archive)}`);
    expect(await store.pull(name, '1.0.0')).toBeUndefined();
    await pushSmall(store, name);
    expect(await store.pull(name, '1.0.0')).toEqual(archive);
  });

  it.each(['/manifests/', '/blobs/'])('refuses bytes from %s that do not match their digest', async (part) => {
    await pushSmall(store, name);
    proxy.intercept = async ({ path }, forward) => {
      const reply = await forward();
      if (path.includes(part)) return { ...reply, body: Buffer.concat([reply.body, Buffer.from(' ')]) };
    };
    await expect(store.pull(name, '1.0.0')).rejects.toThrow(/does not match its digest/);
  });

  describe('under faults', () => {
    const lostReply = (forward) => forward().then(() => 'reset');

    it.each([
      ['a 500', () => ({ status: 500 })],
      ['a reset', () => 'reset'],
      ['a lost reply', lostReply],
    ])('starts an upload anew after %s', async (_, fault) => {
      proxy.intercept = (request, forward) => {
        if (!isBlobPut(request)) return undefined;
        proxy.intercept = undefined;
        return fault(forward);
      };
      const { archive } = await pushSmall(store, name);
      expect(proxy.requests.filter(({ method }) => method === 'POST')).toHaveLength(3);
      expect(await store.pull(name, '1.0.0')).toEqual(archive);
    });

    it('looks before it fails a push whose replies were all lost', async () => {
      proxy.intercept = (request, forward) => (isManifestPut(request) ? lostReply(forward) : undefined);
      const { manifest } = await pushSmall(store, name);
      expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'present', manifest });
    });

    it('sets no tag when a blob cannot be stored, and explains a 413', async () => {
      proxy.intercept = (request) => (isBlobPut(request) ? { status: 413 } : undefined);
      await expect(pushSmall(store, name)).rejects.toThrow(/413.*\nraise the limit on request bodies/);
      expect(proxy.requests.filter(isManifestPut)).toEqual([]);
    });

    it.each([{ status: 503 }, { status: 200, body: '<html>Sign in</html>' }, 'reset'])(
      'does not know the state after %j',
      async (reply) => {
        proxy.intercept = () => reply;
        expect((await store.resolve(name, '1.0.0')).state).toBe('unknown');
      },
    );

    it('refuses an oversized manifest', async () => {
      proxy.intercept = () => ({ body: Buffer.alloc(4 * 2 ** 20 + 1) });
      await expect(store.pull(name, '1.0.0')).rejects.toThrow(/limit of 4 MiB/);
    });
  });
});
