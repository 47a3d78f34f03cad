// Epinio's registry, as plan and apply meet it.
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { plan } from '../../src/commands/plan.ts';
import { startForwardProxy } from '../support/forward-proxy.js';
import {
  basic,
  createAuthority,
  gitRepo,
  needs,
  serverCertificate,
  startEpinioStack,
  startProxy,
  startRegistry,
} from '../support/index.js';
import { forTest, registryError, resolveToLoopback, runCore } from '../support/network.js';
import { actionsOf, smallChart } from '../support/repository.js';
import { startTokenServer } from '../support/token-server.js';

const DONE = [{ name: 'web', action: 'create', outcome: 'done' }];
const blocked = (reason) => [{ action: 'blocked', reasons: [expect.stringMatching(reason)] }];

needs('stack')("reaching Epinio's registry", () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  const startFront = (options) => forTest(startProxy({ upstream: stack.registry, ...options }));

  async function setUp(options, files = smallChart('web')) {
    const [site, repo] = await Promise.all([stack.newInstallation(options), gitRepo(files)]);
    const runWith = (command) => (more) => runCore(command, repo.dir, { ...site.options, ...more });
    return { ...site, repo, plan: runWith(plan), apply: runWith(apply) };
  }

  it('sends seven requests for a new chart, and one for an unchanged one', async () => {
    const front = await startFront();
    const site = await setUp({ registryVia: front });
    expect((await site.apply()).changes).toMatchObject(DONE);
    expect(
      front
        .clear()
        .map(({ method }) => method)
        .sort()
        .join(' '),
    ).toBe('HEAD HEAD POST POST PUT PUT PUT');
    expect(actionsOf(await site.apply())).toEqual({ web: 'unchanged' });
    expect(front.requests.map(({ method }) => method)).toEqual(['HEAD']);
  });

  it('blocks every chart on a wrong password', async () => {
    const site = await setUp({ credentials: { username: 'epinio', password: 'wrong-password' } });
    expect((await site.apply()).changes).toMatchObject(blocked(/refused the login.*\ncheck the user name/));
    expect(await site.appCharts()).toEqual([]);
  });

  it('asks for pull rights alone in a plan, and for more as an apply needs them', async () => {
    const tokens = await forTest(startTokenServer());
    const registry = await forTest(startRegistry({ auth: tokens.auth }));
    const site = await setUp({ registry, credentials: tokens.credentials });
    const options = { env: { SSL_CERT_FILE: registry.caFile } };
    const rights = () => new Set(tokens.issued.splice(0).flatMap(({ scopes }) => scopes[0].split(':')[2].split(',')));

    expect((await site.apply(options)).changes).toMatchObject(DONE);
    expect(rights()).toEqual(new Set(['pull', 'push']));
    await site.repo.commit({ 'charts/web': null });
    const pruning = { ...options, prune: true, allowEmpty: true };
    await site.plan(pruning);
    await site.repo.commit(smallChart('web', '2.0.0'));
    expect(actionsOf(await site.plan(options))).toEqual({ web: 'update' });
    expect(rights()).toEqual(new Set(['pull']));
    await site.repo.commit({ 'charts/web': null });
    expect((await site.apply(pruning)).changes).toMatchObject([{ outcome: 'done', detail: undefined }]);
    expect(rights()).toContain('delete');
  });

  it.each([401, 403])('makes the first push after a %i, and later takes that as unknown', async (status) => {
    const front = await startFront();
    const site = await setUp({ registryVia: front });
    const refuseReads = ({ method }) => (method === 'HEAD' ? registryError(status, 'DENIED') : undefined);
    front.intercept = async (request) => ((await site.tags('web')).length === 0 ? refuseReads(request) : undefined);
    const { changes } = await site.apply();
    expect(changes).toMatchObject(DONE);
    expect(changes[0].reasons.join()).toMatch(/does not tell whether the chart exists/);
    expect(actionsOf(await site.plan())).toEqual({ web: 'unchanged' });

    front.intercept = refuseReads;
    front.clear();
    expect((await site.apply({ overwrite: true })).changes).toMatchObject(blocked(/could not check the registry/));
    expect(front.writes()).toEqual([]);
  });

  it.each([
    ['a capital letter', 'localhost', 'Apps', /capital letter/],
    ['a path too deep for Docker Hub', 'registry.hub.docker.com', 'acme/team', /directly below an account/],
  ])('refuses %s before any request', async (_, host, registryNamespace, reason) => {
    const front = await startFront();
    const site = await setUp({ registryVia: { host, ca: front.ca }, registryNamespace });
    expect((await site.apply({ registryEndpoint: front.host })).changes).toMatchObject(blocked(reason));
    expect(front.requests).toEqual([]);
    expect(await site.appCharts()).toEqual([]);
  });

  it('leaves the AppChart as it was when --overwrite meets an immutable tag', async () => {
    const front = await startFront();
    const site = await setUp({ registryVia: front });
    await site.apply();
    const before = await site.appChart('web');
    front.intercept = ({ method, path }) =>
      method === 'PUT' && path.includes('/manifests/') ? registryError(409, 'TAG_IMMUTABLE') : undefined;
    await site.repo.commit({ 'charts/web/README.md': 'More.\n' });
    expect((await site.apply({ overwrite: true })).changes).toMatchObject([
      { outcome: 'failed', detail: expect.stringMatching(/immutable.*\n.*a new version/) },
    ]);
    expect(await site.appChart('web')).toEqual(before);
  });

  it('deletes the AppChart with a warning when the registry, here without TLS, refuses deletes', async () => {
    const site = await setUp({ registry: await forTest(startRegistry({ deletes: false, tls: false })) });
    expect((await site.plan({ plainHttp: false })).changes).toMatchObject(blocked(/--plain-http/));
    await site.apply();
    await site.repo.commit({ 'charts/web': null });
    expect((await site.apply({ prune: true, allowEmpty: true })).changes).toMatchObject([
      { action: 'delete', outcome: 'done', detail: expect.stringMatching(/refuses deletes \(405/) },
    ]);
    expect([await site.appCharts(), await site.tags('web')]).toEqual([[], ['1.0.0']]);
  });

  describe('under a name that is not inside the cluster', () => {
    let certificate;
    let stranger;
    beforeAll(async () => {
      [certificate, stranger] = await Promise.all([serverCertificate(['registry.test']), createAuthority('stranger')]);
    });
    beforeEach(resolveToLoopback);

    /** `configured` is the certificate that Epinio is configured with. */
    async function setUpNamed(configured) {
      const front = await startFront({ tls: certificate });
      return { front, site: await setUp({ registryVia: { host: `registry.test:${front.port}`, ca: configured } }) };
    }

    it("trusts the certificate that Epinio is configured with, the system's and --registry-ca, and no other", async () => {
      expect((await (await setUpNamed(certificate.ca)).site.apply()).changes).toMatchObject(DONE);
      const { site, front } = await setUpNamed(stranger.cert);
      expect((await site.apply()).changes).toMatchObject(blocked(/certificate of registry.test.*is not trusted/));
      expect(front.requests).toEqual([]);
      expect(actionsOf(await site.plan({ env: { SSL_CERT_FILE: certificate.caFile } }))).toEqual({ web: 'create' });
      expect(actionsOf(await site.plan({ registryCa: certificate.caFile }))).toEqual({ web: 'create' });
    });

    it('does not verify localhost, as Epinio does not', async () => {
      const site = await setUp({ registryVia: { host: stack.registry.host, ca: stranger.cert } });
      expect((await site.apply()).changes).toMatchObject(DONE);
    });

    it('goes through HTTPS_PROXY, unless NO_PROXY names the registry', async () => {
      const { site, front } = await setUpNamed(certificate.ca);
      const proxy = await forTest(startForwardProxy({ port: front.port, authorization: basic('me', 'p@ss') }));
      const HTTPS_PROXY = `http://me:p%40ss@${proxy.host}`;
      expect((await site.apply({ env: { HTTPS_PROXY } })).changes).toMatchObject(DONE);
      const asked = new Set(proxy.requests.splice(0).map(({ method, target }) => `${method} ${target}`));
      expect(asked).toEqual(new Set([`CONNECT registry.test:${front.port}`]));
      expect(front.requests.filter(({ headers }) => headers['proxy-authorization'])).toEqual([]);

      const direct = await site.plan({ env: { HTTPS_PROXY, NO_PROXY: 'example.com, .test' } });
      expect([actionsOf(direct), proxy.requests]).toEqual([{ web: 'unchanged' }, []]);
      expect((await site.plan({ env: { HTTPS_PROXY: proxy.url } })).changes).toMatchObject(blocked(/answered 407/));
    });
  });
});
