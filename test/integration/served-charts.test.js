import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { unpackChart } from '../../src/chart/archive.ts';
import { render } from '../../src/commands/render.ts';
import { renderDocuments } from '../../src/report/documents.ts';
import { installIdentities, listening, routeService, startChartServer } from '../support/chart-server.js';
import { forThisTest } from '../support/cluster-target.js';
import { environmentsRepo, PINNED } from '../support/environments.js';
import { startEpinioApi } from '../support/epinio-api.js';
import {
  chartsync,
  gitRepo,
  needs,
  request,
  startChartsync,
  startEpinioStack,
  startProxy,
  tempDir,
  testRuntime,
  tools,
} from '../support/index.js';
import { actionsOf, changeOf, OWNER, smallChart, specText, syncedRepo } from '../support/repository.js';
import { startWatch } from '../support/watch.js';

const NOTE = 'templates/note.yaml';
const note = (text) => ({
  [NOTE]: `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: note\ndata:\n  text: ${text}\n`,
});

needs('stack')('a chart folder on an Epinio that cannot pull from a registry', () => {
  let stack;
  let epinio;
  let server;
  let repo;

  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  beforeEach(async () => {
    epinio = await stack.newInstallation({ version: 'v1.14.2' });
    server = forThisTest(await startChartServer(epinio));
    repo = await syncedRepo(smallChart('web'), { ...epinio.options, inUse: 'update' });
  });
  afterAll(() => stack?.stop());

  const locationOf = async (name = 'web') => (await epinio.appChart(name)).spec;
  async function servedNote(name) {
    const { status, body } = await request(server.local((await locationOf(name)).helmChart));
    return status === 200 ? /text: (\w+)/.exec((await unpackChart(body)).files.get(NOTE))[1] : status;
  }
  async function expectApplied(options) {
    const { changes, problems } = await repo.apply(options);
    expect([problems, changes.filter(({ outcome }) => outcome && outcome !== 'done')]).toEqual([[], []]);
    return { changes };
  }
  async function playVersion(tag) {
    const containers = [{ name: 'epinio-server', image: `images.example.com/epinio/epinio-server:${tag}` }];
    const path = `/apis/apps/v1/namespaces/${epinio.namespace}/deployments/epinio-server`;
    await stack.cluster.api(
      'PATCH',
      path,
      { spec: { template: { spec: { containers } } } },
      { 'content-type': 'application/strategic-merge-patch+json' },
    );
  }

  test('is stored as a pushed chart, and its AppChart gets a URL that changes with its content', async () => {
    await expectApplied();
    const first = await locationOf();
    expect(first.helmRepo).toBeUndefined();
    expect(first.helmChart).toMatch(
      new RegExp(`^${server.clusterUrl}/epinio_appchart_web/v1-[0-9a-f]{32}/web-1.0.0.tgz$`),
    );
    expect([await epinio.tags('web'), await servedNote()]).toEqual([['1.0.0'], 'first']);
    expect(actionsOf(await repo.plan({ verify: true }))).toEqual({ web: 'unchanged' });

    await repo.commit(smallChart('web', '1.0.0', note('second')));
    expect(changeOf(await repo.plan(), 'web').reasonCodes).toEqual(['version-taken']);
    await expectApplied({ overwrite: true });
    expect([(await locationOf()).helmChart === first.helmChart, await servedNote()]).toEqual([false, 'second']);

    await repo.commit(smallChart('web', '1.1.0', note('third')));
    expect(changeOf(await expectApplied(), 'web')).toMatchObject({
      action: 'update',
      reasons: ['chart 1.0.0 -> 1.1.0'],
      files: expect.arrayContaining([expect.objectContaining({ path: NOTE })]),
    });
    expect(await servedNote()).toBe('third');
  });

  test('follows the in-use policy, is stored again when it is lost, and is pruned with its tags', async () => {
    await repo.commit(smallChart('old'));
    await expectApplied();
    await epinio.createApp({ name: 'shop', chart: 'web' });
    const manifests = `/v2/${epinio.repository('web')}/manifests`;
    const { headers } = await stack.registry.request('HEAD', `${manifests}/1.0.0`);
    await stack.registry.request('DELETE', `${manifests}/${headers['docker-content-digest']}`);
    expect(await servedNote()).toBe(404);
    expect(changeOf(await expectApplied(), 'web').reasonCodes).toEqual(['chart-lost']);
    expect(await servedNote()).toBe('first');

    await repo.commit({ ...smallChart('web', '1.1.0'), 'charts/old': null });
    expect(changeOf(await repo.plan({ inUse: 'block' }), 'web').reasonCodes).toContain('in-use');
    expect(actionsOf(await expectApplied({ inUse: 'versioned', prune: true }))).toEqual({
      'web-1-1-0': 'create',
      web: 'kept',
      old: 'delete',
    });
    expect([await epinio.tags('old'), await servedNote('web-1-1-0')]).toEqual([[], 'first']);
  });

  test('leaves the registry when it becomes external, and stays while another AppChart points at it', async () => {
    await expectApplied();
    const { helmChart } = await locationOf();
    const external = {
      'charts/web': null,
      'web.yaml': specText('web', { helmChart: 'https://charts.example.com/web-1.0.0.tgz' }),
    };
    await repo.commit({ ...external, 'twin.yaml': specText('twin', { helmChart }) });
    expect(changeOf(await repo.plan(), 'web').reasonCodes).toContain('tags-shared');
    await repo.commit({ 'twin.yaml': null });
    expect(actionsOf(await expectApplied())).toEqual({ web: 'replace' });
    expect(await epinio.tags('web')).toEqual([]);
  });

  test('stays where it is when Epinio is upgraded, until it has new content', async () => {
    await expectApplied();
    await playVersion('v1.14.3');
    expect(actionsOf(await repo.plan())).toEqual({ web: 'unchanged' });
    await repo.commit({ 'charts/web/appchart.yaml': specText('web', { shortDescription: 'New words' }) });
    await expectApplied();
    expect(await servedNote()).toBe('first');

    // The way away from a server that is gone must not need it.
    await server.stop();
    await repo.commit(smallChart('web', '1.1.0'));
    await expectApplied();
    expect(await locationOf()).toMatchObject({ helmRepo: epinio.helmRepo, helmChart: 'epinio_appchart_web:1.1.0' });
  });

  test('is served in place of a location that this Epinio cannot pull from', async () => {
    await playVersion('v1.14.3');
    await expectApplied();
    await playVersion('v1.14.1');
    expect(changeOf(await expectApplied(), 'web')).toMatchObject({
      push: false,
      reasons: [`Epinio gets chart 1.0.0 from ${server.clusterUrl}`],
    });
    expect(await servedNote()).toBe('first');
  });

  test("is served when Epinio's version is not known", async () => {
    await stack.cluster.api('DELETE', `/apis/apps/v1/namespaces/${epinio.namespace}/deployments/epinio-server`);
    await expectApplied({ registryCa: stack.registry.caFile });
    expect(await servedNote()).toBe('first');
  });

  test("waits for a server that is down when Epinio's version is not known", async () => {
    await stack.cluster.api('DELETE', `/apis/apps/v1/namespaces/${epinio.namespace}/deployments/epinio-server`);
    await server.stop();
    expect(changeOf(await repo.plan({ registryCa: stack.registry.caFile }), 'web')).toMatchObject({
      action: 'blocked',
      reasonCodes: ['chart-server-down'],
    });
  });

  test("is an external chart to Epinio's API, and the plan says what that API does with it", async () => {
    await repo.commit(smallChart('old'));
    await expectApplied();
    const api = forThisTest(await startEpinioApi(epinio, { version: 'v1.14.3' }));
    const external = specText('old', { helmChart: 'https://charts.example.com/old-1.0.0.tgz' });
    const other = await syncedRepo(
      { ...smallChart('web'), 'old.yaml': external },
      { ...api.optionsAs('admin'), adopt: true, offline: true },
    );
    const planned = await other.plan();
    expect(changeOf(planned, 'web').reasonCodes).toContain('recreated');
    expect(changeOf(planned, 'old').reasonCodes).toEqual(['adopts', 'location-changed', 'fields-changed']);
  });

  test.each([
    ['names no version', { status: 404, body: { kind: 'Status', reason: 'NotFound' } }, 'blocked'],
    ['answers 500', { status: 500, headers: { 'retry-after': '0' } }, 'blocked'],
    ['may not be read', { status: 403, body: { kind: 'Status', reason: 'Forbidden' } }, 'replace'],
  ])('with no server, a tarball in use and a Deployment of Epinio that %s', async (_, reply, action) => {
    const intercept = ({ path }) => (path.endsWith('/deployments/epinio-server') ? reply : undefined);
    const clusterVia = forThisTest(await startProxy({ upstream: stack.cluster, intercept }));
    const bare = await stack.newInstallation({ version: 'v1.14.2', clusterVia });
    await bare.createAppChart('web', { helmChart: 'https://charts.example.com/web-1.0.0.tgz' });
    await bare.createApp({ name: 'shop', chart: 'web' });
    const options = { ...bare.options, adopt: true, allowBreaking: true };
    const plan = await repo.plan(options);
    expect(changeOf(plan, 'web').action).toBe(action);
    expect(JSON.stringify(plan)).toContain("Epinio's version is not known");
    expect(changeOf(await repo.plan({ ...options, allowUnchecked: true }), 'web').action).toBe('replace');
  });

  describe('is not pointed at a server', () => {
    beforeEach(async () => {
      await expectApplied();
      await epinio.createApp({ name: 'shop', chart: 'web' });
    });

    test.each([
      ['that has no ready Pod', () => server.stop(), /has no ready Pod\nlook at its Pods/],
      [
        'that was removed',
        async () => {
          await stack.cluster.api('DELETE', `/api/v1/namespaces/${epinio.namespace}/services/chartsync-server`);
        },
        /no chart server at \S+\ninstall it with chartsync setup/,
      ],
    ])('%s, and plan and status say so', async (_, stop, message) => {
      const before = await epinio.appChart('web');
      await stop();
      expect((await repo.plan()).problems).toMatchObject([
        { severity: 'error', chart: 'web', message: expect.stringMatching(message) },
      ]);
      const status = await chartsync(['status', ...epinio.args, '--no-render', '--format', 'json']);
      expect(JSON.parse(status.stdout).apps).toMatchObject([
        { nextDeploy: 'breaks', reasons: expect.arrayContaining([expect.stringMatching(message)]) },
      ]);

      await repo.commit(smallChart('web', '1.1.0', note('second')));
      const change = changeOf(await repo.apply(), 'web');
      expect(change).toMatchObject({ action: 'blocked', reasons: [expect.stringMatching(message)] });
      expect(change.files.map(({ path }) => path)).toContain(NOTE);
      expect([await epinio.appChart('web'), await epinio.tags('web')]).toEqual([before, ['1.0.0']]);
    });

    test('that answers, but does not hand out the new chart', async () => {
      const before = await epinio.appChart('web');
      const front = forThisTest(
        await startProxy({
          upstream: server,
          intercept: ({ path }) => (path.endsWith('.tgz') ? { status: 200, body: 'a login page' } : undefined),
        }),
      );
      await routeService(epinio, front.port);
      await repo.commit(smallChart('web', '1.1.0', note('second')));
      expect(changeOf(await repo.apply(), 'web')).toMatchObject({
        outcome: 'failed',
        detail: expect.stringContaining('does not hand out'),
      });
      expect(await epinio.appChart('web')).toEqual(before);
      front.intercept = undefined;
      await expectApplied();
      expect(await servedNote()).toBe('second');
    });
  });

  describe('--chart-server', () => {
    const serve = async (args) =>
      forThisTest(await listening(await startChartsync(['serve', '--listen', '127.0.0.1:0', ...args])));

    test('names a server that setup did not install, and is refused in chartsync.yaml', async () => {
      const own = await serve(epinio.args);
      await expectApplied({ chartServer: `${own.url}/` });
      expect((await request((await locationOf()).helmChart)).status).toBe(200);
      expect(actionsOf(await repo.plan({ chartServer: own.url }))).toEqual({ web: 'unchanged' });

      await repo.commit({ 'chartsync.yaml': `chart-server: ${own.url}\n` });
      expect((await repo.plan()).problems).toMatchObject([{ severity: 'error', file: 'chartsync.yaml' }]);
    });

    test('must read the registry that the charts are stored in', async () => {
      const other = await serve((await stack.newInstallation()).args);
      expect(changeOf(await repo.plan({ chartServer: other.url }), 'web').reasons).toEqual([
        expect.stringContaining(`and charts are stored in ${epinio.helmRepo}`),
      ]);
    });

    test.each(['charts.example.com', 'https://user:password@charts.example.com', 'https://charts.example.com/?key=1'])(
      'refuses %s',
      async (chartServer) => {
        expect((await repo.plan({ chartServer })).problems).toMatchObject([
          { message: expect.stringMatching(/^--chart-server is not the address/) },
        ]);
      },
    );
  });

  test('keeps its pinned content in a pinned environment', async () => {
    const pinned = await environmentsRepo({ ...PINNED, ...smallChart('web') });
    const there = { ...epinio.options, targetDir: undefined };
    await pinned.promote(['web']);
    await pinned.commit(smallChart('web', '1.1.0', note('second')));
    expect(changeOf(await pinned.apply('production', there), 'web')).toMatchObject({ outcome: 'done' });
    expect([await servedNote(), actionsOf(await pinned.plan('production', there))]).toEqual([
      'first',
      { web: 'unchanged' },
    ]);
    await pinned.promote(['web']);
    await pinned.commit();
    await pinned.apply('production', there);
    expect(await servedNote()).toBe('second');
  });

  test('is published by watch, which goes on when the server is back', async () => {
    const watch = await startWatch(repo.dir, epinio.args);
    await watch.applied(await repo.git('rev-parse', 'HEAD'));
    await routeService(epinio);
    const commit = await repo.commit(smallChart('web', '1.1.0', note('second')));
    await watch.line({ event: 'cycle', commit });
    expect(await servedNote()).toBe('first');
    await routeService(epinio, server.port);
    await watch.applied(commit);
    expect(await servedNote()).toBe('second');
  });

  test('is rendered for a live app, from the repository and as it is stored', async () => {
    await expectApplied();
    await epinio.createApp({ name: 'shop', chart: 'web' });
    await repo.commit(smallChart('web', '1.1.0', note('second')));
    const { plan: kubeconfig } = await installIdentities(epinio, ['plan']);
    const options = { ...epinio.options, kubeconfig, helm: tools.helm3, app: 'workspace/shop' };
    const rendered = async (cwd) =>
      renderDocuments(await render({ path: '.', options, runtime: testRuntime({ cwd }) }, 'web'));
    expect(await rendered(repo.dir)).toContain('text: second');

    const { helmChart } = await locationOf();
    const pointing = await gitRepo({ 'web.yaml': specText('web', { helmChart }) });
    expect(await rendered(pointing.dir)).toContain('text: first');
  });

  test('shows the same files and reasons with --base as against the cluster', async () => {
    await expectApplied();
    const base = await repo.git('rev-parse', 'HEAD');
    expect(actionsOf(await repo.plan({ base }))).toEqual({ web: 'unchanged' });
    await repo.commit(smallChart('web', '1.1.0', note('second')));
    const { action, reasons, files } = changeOf(await repo.plan(), 'web');
    await server.stop();
    expect(files.map(({ path }) => path)).toContain(NOTE);
    expect(changeOf(await repo.plan({ base }), 'web')).toMatchObject({ action, reasons, files });
  });

  test('is still served after another installation on the same registry path has pruned it', async () => {
    const { registryNamespace } = epinio;
    const other = await stack.newInstallation({ version: 'v1.14.2', registryNamespace });
    forThisTest(await startChartServer(other));
    await expectApplied(other.options);
    expect(changeOf(await expectApplied(), 'web')).toMatchObject({ action: 'create', push: false });

    const { plan: kubeconfig } = await installIdentities(other, ['plan']);
    await repo.commit(smallChart('web', '1.0.0', note('second')));
    const overwrite = await repo.plan({ ...other.options, kubeconfig });
    expect(changeOf(overwrite, 'web')).toMatchObject({ action: 'blocked', reasonCodes: ['version-taken'] });

    await repo.commit({ 'charts/web': null });
    const pruned = await expectApplied({ ...other.options, prune: true, allowEmpty: true });
    expect([actionsOf(pruned), await servedNote()]).toEqual([{ web: 'delete' }, 'first']);
  });

  test('goes through a saved plan', async () => {
    const out = join(tempDir(), 'plan.json');
    await repo.plan({ out });
    await expectApplied({ plan: out });
    expect(await servedNote()).toBe('first');
  });

  test('is imported and copied as the folder that it came from', async () => {
    await expectApplied();
    const copy = await gitRepo();
    const run = (...args) => chartsync([...args, ...epinio.args], { cwd: copy.dir });
    expect((await run('import', '.')).status).toBe(0);
    expect(readFileSync(join(copy.dir, 'charts/web/appchart.yaml'), 'utf8')).not.toContain('helmChart');
    await copy.commit();
    const planned = await run('plan', '--owner', OWNER, '--no-render', '--format', 'json');
    expect(changeOf(JSON.parse(planned.stdout), 'web')).toMatchObject({ push: false, fields: [], files: [] });
    expect((await run('init', 'second', '--from', 'web')).status).toBe(0);
    expect(readFileSync(join(copy.dir, 'charts/second', NOTE), 'utf8')).toContain('text: first');
  });
});
