import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { forThisTest } from '../support/cluster-target.js';
import { openTarget } from '../support/epinio-target.js';
import { startForwardProxy } from '../support/forward-proxy.js';
import {
  APP_SECRET,
  chartsync,
  needs,
  passwordOf,
  serverCertificate,
  startEpinioApi,
  startEpinioStack,
  tempDir,
  testRuntime,
  tokenOf,
  writeTree,
} from '../support/index.js';
import { resolveToLoopback } from '../support/network.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../support/repository.js';

const TARBALL = { helmChart: 'https://charts.example.com/vendor-1.0.0.tgz' };
const web = (spec, version = '1.0.0') => smallChart('web', version, { 'appchart.yaml': specText('web', spec) });
const FILES = { ...web({ values: { tier: 'gold' } }), 'vendor.yaml': specText('vendor', TARBALL) };

needs('stack')("whole runs against the stand-in for Epinio's API", () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  async function scene(serverOptions) {
    const installation = await stack.newInstallation();
    const epinio = forThisTest(await startEpinioApi(installation, serverOptions));
    const repo = await syncedRepo(FILES, epinio.options);
    const run = (command, env, args = epinio.args) =>
      chartsync([command, '--no-render', '--offline', '--verbose', ...args], { cwd: repo.dir, env });
    return { installation, epinio, repo, run };
  }
  const printed = (status, text) => ({ status, stdout: expect.stringMatching(text) });

  describe('through the command line', () => {
    test("a password applies, and a token and the Epinio CLI's settings plan; no secret is printed", async () => {
      const { installation, epinio, run } = await scene();
      await installation.createApp({ name: 'shop', chart: 'standard' });
      const pass = Buffer.from(passwordOf('viewer')).toString('base64');
      const settings = JSON.stringify({ api: epinio.url, user: 'viewer', pass, certs: epinio.ca });
      const XDG_CONFIG_HOME = writeTree(tempDir(), { 'epinio/settings.yaml': settings });
      const results = [
        await run('apply', epinio.envAs('manager')),
        await run('plan', { CHARTSYNC_EPINIO_TOKEN: tokenOf('viewer') }),
        await run('plan', { XDG_CONFIG_HOME }, ['--epinio-url', epinio.url]),
      ];
      expect(results).toMatchObject([printed(0, '2 created'), printed(0, '2 unchanged'), printed(0, '2 unchanged')]);
      expect(results[1].stdout).toMatch(/Note: .*no file diffs and cannot see drift in the registry/);
      for (const secret of [APP_SECRET, passwordOf('manager'), passwordOf('viewer'), tokenOf('viewer'), pass]) {
        expect(JSON.stringify(results)).not.toContain(secret);
      }
    });

    test.each([
      [
        'a wrong password',
        {},
        { CHARTSYNC_EPINIO_PASSWORD: 'mistyped' },
        /401 .*\n +\| check CHARTSYNC_EPINIO_USER and/,
      ],
      ['a token without Dex', { dex: false }, { CHARTSYNC_EPINIO_TOKEN: 'some-token' }, /without Dex takes no tokens/],
      [
        'a user without chart_write',
        {},
        { CHARTSYNC_EPINIO_TOKEN: tokenOf('viewer') },
        /viewer may not.*\n.*chart_write/,
      ],
      [
        'an Epinio that cannot write',
        { version: 'v1.14.0' },
        {},
        /Epinio v1.14.0\n.*this takes Epinio 1.14.1 or later/,
      ],
    ])('%s stops the run before any write', async (_, serverOptions, env, message) => {
      const { epinio, run } = await scene(serverOptions);
      expect(await run('apply', { ...epinio.env, ...env })).toMatchObject(printed(1, message));
      expect(epinio.writes()).toEqual([]);
    });
  });

  test('HTTPS_PROXY carries the requests, unless NO_PROXY names the host', async () => {
    resolveToLoopback();
    const { epinio } = await scene({ tls: await serverCertificate(['epinio.invalid']) });
    const proxy = forThisTest(await startForwardProxy(epinio));
    const host = `epinio.invalid:${epinio.port}`;
    async function hostsAsked(env) {
      const runtime = testRuntime({ env: { HTTPS_PROXY: `http://${proxy.host}`, ...env } });
      await (await openTarget({ ...epinio.options, epinioUrl: `https://${host}` }, runtime)).observe();
      return [...new Set(proxy.requests.splice(0).map(({ target }) => target))];
    }
    expect(await hostsAsked({})).toEqual([host]);
    expect(await hostsAsked({ NO_PROXY: '.invalid' })).toEqual([]);
  });

  test('with no Helm, a change to the values of an AppChart in use is not published', async () => {
    const { installation, epinio, repo } = await scene();
    await repo.apply();
    await installation.createApp({ name: 'shop', chart: 'web' });
    repo.write(web({ values: { tier: 'silver' } }));
    const before = epinio.writes().length;
    expect(changeOf(await repo.apply({ noRender: false }), 'web')).toMatchObject({
      action: 'blocked',
      reasonCodes: ['unchecked'],
      reasons: [expect.stringContaining('no helm on PATH')],
    });
    expect(epinio.writes()).toHaveLength(before);
    expect(changeOf(await repo.apply({ noRender: false, allowUnchecked: true }), 'web').outcome).toBe('done');
  });

  test('Epinio 1.14.2 takes external charts, and pushed ones are blocked', async () => {
    const { repo } = await scene({ version: 'v1.14.2' });
    const result = await repo.apply();
    expect(actionsOf(result)).toEqual({ vendor: 'create', web: 'blocked' });
    expect(changeOf(result, 'vendor').outcome).toBe('done');
  });

  describe('while apps use a chart', () => {
    test('a user who cannot list them can change its values, and not its chart', async () => {
      const { installation, epinio, repo } = await scene();
      await repo.apply();
      await installation.createApp({ name: 'shop', chart: 'web' });
      await repo.commit(web({ values: { tier: 'silver' } }));
      const result = await repo.apply(epinio.optionsAs('publisher'));
      expect(changeOf(result, 'web')).toMatchObject({ action: 'update', outcome: 'done' });
      expect(result.notes.join()).toContain('not all apps could be seen');
      await repo.commit(web({}, '2.0.0'));
      expect(actionsOf(await repo.plan(epinio.optionsAs('publisher'))).web).toBe('blocked');
    });

    test('--in-use update is blocked by the plan, since Epinio would refuse it', async () => {
      const { installation, repo } = await scene();
      await repo.apply();
      await installation.createApp({ name: 'shop', chart: 'web' });
      await repo.commit(web({}, '2.0.0'));
      expect(changeOf(await repo.plan({ inUse: 'update' }), 'web').reasons.join()).toContain('this target refuses');
    });

    test('an app that is half deleted, which Epinio does not list, keeps its chart', async () => {
      const { installation, repo } = await scene();
      await repo.apply();
      await installation.createApp({ name: 'shop', chart: 'web' });
      const path = '/apis/application.epinio.io/v1/namespaces/workspace/apps/shop';
      const setFinalizers = (finalizers) => stack.cluster.api('PATCH', path, { metadata: { finalizers } });
      await setFinalizers(['example.com/hold']);
      await installation.deleteApp({ name: 'shop' });
      await repo.commit({ charts: null });
      const result = await repo.plan({ prune: true });
      await setFinalizers([]);
      expect(changeOf(result, 'web')).toMatchObject({ action: 'blocked', usedBy: [] });
    });
  });

  test.each([
    ['deleted', { charts: null }],
    ['made external', { charts: null, 'web.yaml': specText('web', TARBALL) }],
  ])('a chart that another AppChart points at is not %s, since Epinio would remove its tags', async (_, changes) => {
    const { installation, repo } = await scene();
    await repo.apply();
    await installation.createAppChart('theirs', (await installation.appChart('web')).spec);
    await installation.patchAppChart('theirs', { spec: { description: 'Theirs' } });
    await repo.commit(changes);
    expect(changeOf(await repo.apply({ prune: true }), 'web')).toMatchObject({
      action: 'blocked',
      reasons: [expect.stringContaining('the AppChart theirs points at')],
    });
    expect(await installation.tags('web')).toEqual(['1.0.0']);
  });

  describe('moving to the cluster target', () => {
    const onCluster = ({ options }) => ({ ...options, epinioUrl: undefined });

    test('needs no adoption and no push, and the next write moves the marks to annotations', async () => {
      const { installation, repo, run } = await scene();
      await repo.apply();
      await installation.createApp({ name: 'shop', chart: 'web' });
      const unchanged = await run('plan', {}, [...installation.args, '--detailed-exitcode']);
      expect(unchanged).toMatchObject(printed(0, '2 unchanged'));

      await repo.commit({ ...web({ description: 'New' }), 'vendor.yaml': null });
      const { changes } = await repo.apply({ ...onCluster(installation), prune: true });
      expect(changes).toHaveLength(2);
      expect(changeOf({ changes }, 'web')).toMatchObject({ action: 'update', push: false, outcome: 'done' });
      expect(changeOf({ changes }, 'vendor')).toMatchObject({ action: 'delete', outcome: 'done' });
      const { metadata, spec } = await installation.appChart('web');
      expect(spec.description).toBe('New');
      expect(metadata.annotations).toHaveProperty(['chartsync/owner'], 'git.example.com/acme/charts');
    });

    test('the way back takes --adopt, since the API shows no annotations', async () => {
      const { installation, repo } = await scene();
      await repo.apply(onCluster(installation));
      expect(actionsOf(await repo.plan())).toEqual({ vendor: 'blocked', web: 'blocked' });
      expect((await repo.apply({ adopt: true })).changes).toMatchObject([{ outcome: 'done' }, { outcome: 'done' }]);
      expect(actionsOf(await repo.plan())).toEqual({ vendor: 'unchanged', web: 'unchanged' });
      expect(actionsOf(await repo.plan(onCluster(installation)))).toEqual({ vendor: 'unchanged', web: 'unchanged' });
    });
  });
});
