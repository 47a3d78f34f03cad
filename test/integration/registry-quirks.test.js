// A proxy gives the real registry the habits of hosted ones.
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { needs, startProxy, startRegistry } from '../support/index.js';
import { forTest, pushSmall, registryError, testStore } from '../support/network.js';

const referenceOf = ({ path }) => path.split('/manifests/')[1];

needs('registry')('the habits of hosted registries', () => {
  let registry;
  let proxy;
  let store;
  let name;
  let count = 0;
  const tags = () => registry.tags(`apps/${name}`);
  beforeAll(async () => {
    registry = await startRegistry();
  });
  afterAll(() => registry?.stop());
  beforeEach(async () => {
    proxy = await forTest(startProxy({ upstream: registry }));
    store = testStore(proxy, { credentials: registry.credentials });
    name = `chart-${++count}`;
  });

  /** Blob storage on another host, which needs no login of the client. */
  const startStorage = () =>
    forTest(
      startProxy({
        tls: true,
        intercept: ({ method, path, body }) => registry.request(method, path, { body }),
      }),
    );

  it('follows a redirect to blob storage without credentials, and logs no signature', async () => {
    const { archive } = await pushSmall(store, name);
    const storage = await startStorage();
    proxy.intercept = ({ path }) =>
      path.includes('/blobs/') ? { status: 307, headers: { location: `${storage.url}${path}?sig=MARKER` } } : undefined;
    expect(await store.pull(name, '1.0.0')).toEqual(archive);
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
    expect(JSON.stringify(store.runtime.logs)).not.toContain('MARKER');
  });

  it('uploads to another host without credentials, with the query as it was given', async () => {
    const storage = await startStorage();
    const given = [];
    proxy.intercept = async ({ method }, forward) => {
      if (method !== 'POST') return undefined;
      const { pathname, search } = new URL((await forward()).headers.location);
      given.push(`${pathname}${search}&sig=a%2Fb+c~`);
      return { status: 202, headers: { location: storage.url + given.at(-1) } };
    };
    await pushSmall(store, name);
    expect(storage.requests.map(({ path }) => path.split('&digest=')[0]).sort()).toEqual(given.sort());
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
  });

  it('keeps TLS when a registry behind a TLS front names itself with http', async () => {
    proxy.intercept = async ({ method }, forward) => {
      if (method !== 'POST') return undefined;
      return { status: 202, headers: { location: (await forward()).headers.location.replace('https:', 'http:') } };
    };
    await pushSmall(store, name);
    expect(await tags()).toEqual(['1.0.0']);
  });

  it('hashes the manifest when the digest header is left out', async () => {
    const { manifest } = await pushSmall(store, name);
    proxy.intercept = async (_, forward) => ({ ...(await forward()), headers: {} });
    expect(await store.resolve(name, '1.0.0')).toEqual({ state: 'present', manifest });
  });

  it('follows a paged tag list to its end (Quay)', async () => {
    for (const version of ['1.0.0', '2.0.0', '3.0.0']) await pushSmall(store, name, version);
    proxy.intercept = async ({ path }) => {
      const { pathname, searchParams } = new URL(path, proxy.url);
      if (!pathname.endsWith('/tags/list')) return undefined;
      const [tag, more] = (await tags()).filter((each) => each > (searchParams.get('last') ?? ''));
      return { body: { tags: [tag] }, headers: more && { link: `<${pathname}?n=1&last=${tag}>; rel="next"` } };
    };
    expect(await store.removeAll(name)).toEqual({});
    expect(await tags()).toEqual([]);
  });

  it.each([
    ['as Retry-After says', { 'retry-after': '7' }, 7000],
    ['about a second without Retry-After (Docker Hub)', {}, 750],
  ])('waits after a 429 %s, at every step of a push', async (_, headers, least) => {
    const limited = new Set();
    proxy.intercept = ({ method, path }) => {
      if (limited.has(method + path)) return undefined;
      limited.add(method + path);
      return registryError(429, 'TOOMANYREQUESTS', 'slow down', headers);
    };
    await pushSmall(store, name);
    expect(await tags()).toEqual(['1.0.0']);
    expect(store.waits).toHaveLength(4);
    for (const wait of store.waits) expect(wait).toBeGreaterThanOrEqual(least);
  });

  it('gives the reason of a policy that refuses a HEAD (Harbor)', async () => {
    proxy.intercept = () => registryError(412, 'PROJECTPOLICYVIOLATION', 'The image is not signed');
    expect(await store.resolve(name, '1.0.0')).toEqual({
      state: 'unknown',
      reason: expect.stringContaining('The image is not signed'),
    });
  });

  it('says that the repository has to be created first (ECR)', async () => {
    proxy.intercept = () => registryError(404, 'NAME_UNKNOWN', 'The repository does not exist');
    await expect(pushSmall(store, name)).rejects.toThrow(/NAME_UNKNOWN.*\ncreate the repository there first/);
  });

  it('takes a Basic challenge for one repository as a missing project, not a wrong password (Harbor)', async () => {
    const refusal = registryError(401, 'UNAUTHORIZED', 'project not found', { 'www-authenticate': 'Basic realm="h"' });
    proxy.intercept = ({ path }) => (path.includes(name) ? refusal : undefined);
    expect((await store.resolve(name, '1.0.0')).state).toBe('denied');
    await expect(pushSmall(store, name)).rejects.toThrow(/project not found\n.*its project exists/);
    expect(await store.resolve('other', '1.0.0')).toEqual({ state: 'absent' });
  });

  it.each([
    ['Harbor', registryError(412, 'PRECONDITION', "Failed to process request due to 'a:1' configured as immutable.")],
    ['ECR', registryError(400, 'TAG_INVALID')],
    ['ACR', registryError(405, 'REGISTRY_DISALLOWED_OPERATION')],
    ['Quay', registryError(409, 'TAG_IMMUTABLE')],
  ])('takes an immutable tag that has the content, and explains one that has other (%s)', async (_, refusal) => {
    const { manifest } = await pushSmall(store, name);
    proxy.intercept = (request) => (request.method === 'PUT' && referenceOf(request) ? refusal : undefined);
    expect((await pushSmall(store, name)).manifest).toBe(manifest);
    await expect(pushSmall(store, name, '1.0.0', 'other')).rejects.toThrow(/is immutable.*\n.*a new version/);
  });

  describe('deletes', () => {
    const manifestPath = (reference) => `/v2/apps/${name}/manifests/${reference}`;
    /** What registries that can delete by tag do, and distribution 2 cannot. */
    async function untag(tag) {
      const { headers } = await registry.request('HEAD', manifestPath(tag));
      return registry.request('DELETE', manifestPath(headers['docker-content-digest']));
    }

    /** `byTag` and `byDigest` are replies, or give them. Without one, the registry answers. */
    async function removeWith({ byTag, byDigest }) {
      await Promise.all(['1.0.0', '2.0.0'].map((version) => pushSmall(store, name, version)));
      proxy.intercept = (request, forward) => {
        if (request.method !== 'DELETE') return undefined;
        const reply = referenceOf(request).startsWith('sha256:') ? byDigest : byTag;
        return typeof reply === 'function' ? reply(referenceOf(request), forward) : reply;
      };
      return store.removeAll(name);
    }

    it.each([
      ['Distribution 2: by digest', {}],
      ['Distribution 3, Quay, GitLab: by tag', { byTag: untag }],
      ['Docker Hub: no digest that has a tag', { byTag: untag, byDigest: registryError(403, 'DENIED') }],
      ['GAR: likewise', { byTag: untag, byDigest: registryError(400, 'GOOGLE_MANIFEST_DANGLING_TAG') }],
      ['Harbor: not by tag', { byTag: registryError(400, 'UNSUPPORTED') }],
      ['a 404 for every tag', { byTag: { status: 404 } }],
      [
        'Docker Hub: a 500 while it deletes in the background',
        { byDigest: async (_, forward) => ((await forward()).status === 202 ? { status: 500 } : undefined) },
      ],
    ])('go through with %s', async (_, habits) => {
      expect(await removeWith(habits)).toEqual({});
      expect(await tags()).toEqual([]);
    });

    it('go back for a manifest that was refused while it had a tag', async () => {
      await removeWith({ byTag: untag, byDigest: registryError(403, 'DENIED') });
      const deleted = proxy.requests.filter(({ method }) => method === 'DELETE').map(referenceOf);
      expect(deleted.slice(0, 3)).toEqual([
        expect.stringMatching(/^sha256:/),
        expect.stringMatching(/^\d/),
        deleted[0],
      ]);
    });

    it('leave the tags where deletes are off, though distribution 3 would remove them', async () => {
      const { refused } = await removeWith({ byTag: untag, byDigest: registryError(405, 'UNSUPPORTED') });
      expect([refused, await tags()]).toEqual([expect.stringMatching(/^405/), ['1.0.0', '2.0.0']]);
    });

    it.each([
      ['GHCR', 405, 'UNSUPPORTED'],
      ['a locked tag in ACR', 405, 'REGISTRY_DISALLOWED_OPERATION'],
      ['an immutable tag in Harbor', 412, 'PRECONDITION'],
      ['an immutable tag in Quay', 409, 'TAG_IMMUTABLE'],
      ['a robot without the right', 401, 'UNAUTHORIZED'],
      ['a rule in GitLab', 403, 'DENIED'],
    ])('are reported as refused by %s', async (_, status, code) => {
      const refusal = registryError(status, code);
      const { refused } = await removeWith({ byTag: refusal, byDigest: refusal });
      expect(refused).toMatch(new RegExp(`^${status} .*${code}`));
      expect(await tags()).toEqual(['1.0.0', '2.0.0']);
    });

    it.each([
      [500, /could not delete.*500/],
      [202, /still there/],
    ])('fail when a %i leaves the tag', async (status, message) => {
      await expect(removeWith({ byTag: { status }, byDigest: { status } })).rejects.toThrow(message);
    });
  });
});
