import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { gitRepo, isWrite, needs, ROOT, startEpinioStack, startProxy, waitFor } from '../support/index.js';
import { chartAt, startWatch } from '../support/watch.js';

needs('stack')('watch on a cluster', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  async function proxyTo(upstream) {
    const proxy = await startProxy({ upstream });
    onTestFinished(proxy.stop);
    return proxy;
  }
  const eventsIn = async ({ namespace }) =>
    (await stack.cluster.api('GET', `/api/v1/namespaces/${namespace}/events`)).items;
  const leaseOf = ({ namespace }) => `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases/chartsync`;
  const holderOf = async (epinio) => (await stack.cluster.api('GET', leaseOf(epinio))).spec.holderIdentity;
  const argsVia = ({ namespace }, proxy) => [
    ...['--kubeconfig', stack.cluster.kubeconfig('admin', { server: proxy.url })],
    ...['--namespace', namespace],
  ];

  /** Holds back the first request that `matches`, until `release` is called. */
  function holdBack(proxy, matches) {
    return new Promise((arrived) => {
      proxy.intercept = async (request) => {
        if (!matches(request)) return;
        proxy.intercept = undefined;
        await new Promise((release) => arrived({ release }));
      };
    });
  }

  test("applies, mends drift and prunes, with only the rights of the example's service account", async () => {
    const epinio = await stack.newInstallation({ namespace: 'epinio' });
    const [runner, rights] = ['runner/runner.yaml', 'rbac/apply.yaml'].map((file) =>
      readFileSync(join(ROOT, 'examples', file), 'utf8'),
    );
    await stack.cluster.apply(rights);
    const { serviceAccountName } = loadAll(runner)[0].spec.template.spec;
    const token = await stack.cluster.serviceAccountToken('epinio', serviceAccountName);
    const repository = await gitRepo({ ...chartAt('web', '1.0.0'), ...chartAt('old', '1.0.0') });
    const watch = await startWatch(repository.dir, [...epinio.argsAs({ token }), '--prune', '--verbose']);

    await watch.applied(await repository.git('rev-parse', 'HEAD'));
    const commit = await repository.commit({ ...chartAt('web', '1.1.0'), 'charts/old': null });
    await watch.applied(commit);
    const web = await epinio.appChart('web');
    expect(web.spec.helmChart).toBe('epinio_appchart_web:1.1.0');
    expect(web.metadata.annotations).toMatchObject({
      'chartsync/commit': commit,
      'chartsync/source': 'charts/web/appchart.yaml',
    });
    expect(await epinio.appChart('old')).toBeUndefined();

    await epinio.patchAppChart('web', { spec: { description: 'Edited by hand' } });
    await watch.line({ event: 'change', message: 'description changed', outcome: 'done', commit });
    expect((await epinio.appChart('web')).spec.description).toBe('First');
    const manifest = web.metadata.annotations['chartsync/manifest'];
    await stack.registry.request('DELETE', `/v2/${epinio.repository('web')}/manifests/${manifest}`);
    await watch.line({ message: 'chart 1.1.0 is not in the registry, and is stored again', outcome: 'done' });
    expect(await epinio.tags('web')).toEqual(['1.0.0', '1.1.0']);

    const events = await eventsIn(epinio);
    expect(events.map(({ involvedObject, reason }) => `${involvedObject.name} ${reason}`).sort()).toEqual([
      ...['old Created', 'old Deleted'],
      ...['web Created', 'web Updated', 'web Updated', 'web Updated'],
    ]);
    expect(events.find(({ message }) => message.includes('1.0.0 -> 1.1.0'))).toMatchObject({
      type: 'Normal',
      involvedObject: { kind: 'AppChart', uid: web.metadata.uid },
    });
    expect(events.map(({ involvedObject }) => involvedObject.uid)).not.toContain(undefined);
    expect(await watch.metrics()).toMatchObject({
      'changes_total{action="create",outcome="done"}': 2,
      'changes_total{action="update",outcome="done"}': 3,
      'changes_total{action="delete",outcome="done"}': 1,
    });
    expect([...watch.all({ level: 'warn' }), ...watch.all({ level: 'error' })]).toEqual([]);
    for (const secret of [token, stack.registry.password]) expect(watch.stderr).not.toContain(secret);
  });

  test('is silent when nothing changes, writes nothing for a bad commit, and recovers', async () => {
    const [clusterVia, registryVia] = await Promise.all([proxyTo(stack.cluster), proxyTo(stack.registry)]);
    const epinio = await stack.newInstallation({ clusterVia, registryVia });
    const repository = await gitRepo({ ...chartAt('web', '1.0.0'), ...chartAt('api', '1.0.0') });
    const watch = await startWatch(repository.dir, [...epinio.args, '--prune']);
    await watch.line({ event: 'cycle', result: 'success' });
    clusterVia.clear();
    registryVia.clear();

    await watch.applied(await repository.commit({ 'README.md': 'Charts' }));
    const bad = await repository.commit({
      ...chartAt('web', '2.0.0'),
      'charts/api/appchart.yaml': 'kind: AppChart\nspec: [',
    });
    await watch.line({ event: 'cycle', result: 'failure', commit: bad });
    expect(await watch.line({ event: 'problem', commit: bad })).toMatchObject({
      level: 'error',
      file: 'charts/api/appchart.yaml',
      line: 2,
    });
    expect([...clusterVia.writes(), ...registryVia.writes()]).toEqual([]);
    expect((await watch.get('/readyz')).status).toBe(503);
    expect((await watch.get('/healthz')).status).toBe(200);

    await watch.applied(await repository.commit(chartAt('api', '1.0.0')));
    expect((await epinio.appChart('web')).spec.helmChart).toBe('epinio_appchart_web:2.0.0');
    expect((await watch.get('/readyz')).status).toBe(200);
  });

  test('outlives a cluster that is out of reach, and counts what is blocked', async () => {
    const clusterVia = await proxyTo(stack.cluster);
    const epinio = await stack.newInstallation({ clusterVia });
    const repository = await gitRepo(chartAt('web', '1.0.0'));
    clusterVia.intercept = () => 'reset';
    const watch = await startWatch(repository.dir, epinio.args);
    await watch.line({ event: 'cycle', result: 'failure' });
    expect((await watch.line({ event: 'problem' })).message).toContain(clusterVia.host);
    expect(await watch.metrics()).toMatchObject({ last_success_timestamp_seconds: 0 });

    clusterVia.intercept = undefined;
    await watch.line({ event: 'change', action: 'create', outcome: 'done' });
    await epinio.createApp({ name: 'shop', chart: 'web' });
    const commit = await repository.commit(chartAt('web', '2.0.0'));
    expect(await watch.line({ event: 'change', commit })).toMatchObject({ level: 'warn', action: 'blocked' });
    const metrics = await watch.metrics();
    expect(metrics.blocked_charts).toBe(1);
    expect(metrics.last_success_timestamp_seconds).toBeGreaterThan(0);
    expect((await watch.get('/readyz')).status).toBe(200);
  });

  test('gives no count of apps while it cannot list them, or cannot reach the cluster', async () => {
    const clusterVia = await proxyTo(stack.cluster);
    const epinio = await stack.newInstallation({ clusterVia });
    const watch = await startWatch((await gitRepo(chartAt('web', '1.0.0'))).dir, [...epinio.args, '--dry-run']);
    const unhealthy = async () => (await watch.metrics()).apps_unhealthy;
    const forbidden = { status: 403, body: { kind: 'Status', reason: 'Forbidden', message: 'apps is forbidden' } };
    for (const intercept of [({ path }) => (/\/v1\/apps\b/.test(path) ? forbidden : undefined), () => 'reset']) {
      clusterVia.intercept = undefined;
      await expect.poll(unhealthy).toBe(0);
      clusterVia.intercept = intercept;
      await expect.poll(unhealthy).toBeUndefined();
    }
  });

  test('--dry-run reports what is pending and writes nothing', async () => {
    const [clusterVia, registryVia] = await Promise.all([proxyTo(stack.cluster), proxyTo(stack.registry)]);
    const epinio = await stack.newInstallation({ clusterVia, registryVia });
    const watch = await startWatch((await gitRepo(chartAt('web', '1.0.0'))).dir, [...epinio.args, '--dry-run']);
    expect(await watch.line({ event: 'cycle' })).toMatchObject({ result: 'success', message: 'Plan: 1 to create.' });
    await watch.next({ event: 'cycle' });
    expect(await watch.metrics()).toMatchObject({
      pending_changes: 1,
      'changes_total{action="create",outcome="done"}': 0,
    });
    expect([...clusterVia.writes(), ...registryVia.writes()]).toEqual([]);
  });

  test('two replicas write each change once', async () => {
    const clusterVia = await proxyTo(stack.cluster);
    const epinio = await stack.newInstallation({ clusterVia });
    const repository = await gitRepo(chartAt('web', '1.0.0'));
    const replicas = await Promise.all([0, 1].map(() => startWatch(repository.dir, epinio.args)));
    await Promise.all(replicas.map((replica) => replica.line({ event: 'cycle', result: 'success' })));
    for (const version of ['1.1.0', '1.2.0']) {
      const commit = await repository.commit(chartAt('web', version));
      await Promise.all(replicas.map((replica) => replica.applied(commit)));
    }
    const writes = clusterVia.writes().filter(({ path }) => path.includes('/appcharts') && !path.includes('dryRun'));
    expect(writes.map(({ body }) => JSON.parse(body).spec.helmChart.split(':')[1])).toEqual([
      '1.0.0',
      '1.1.0',
      '1.2.0',
    ]);
    expect(replicas.flatMap((replica) => replica.all({ level: 'error' }))).toEqual([]);
  });

  test('a replica with an older commit does not undo a newer one', async () => {
    const slowWay = await proxyTo(stack.cluster);
    const epinio = await stack.newInstallation();
    const repository = await gitRepo(chartAt('web', '1.0.0', { description: 'Older' }));
    const older = await repository.git('rev-parse', 'HEAD');
    const held = holdBack(slowWay, ({ path }) => path.includes('/leases'));
    const slow = await startWatch(repository.dir, argsVia(epinio, slowWay), { interval: '1h' });
    const { release } = await held;

    const newer = await repository.commit(chartAt('web', '1.0.0', { description: 'Newer' }));
    await (await startWatch(repository.dir, epinio.args, { interval: '1h' })).applied(newer);
    const written = await epinio.appChart('web');
    release();

    await slow.applied(newer);
    expect(slow.all({ commit: older })).toMatchObject([{ event: 'cycle', result: 'superseded', level: 'info' }]);
    expect(await epinio.appChart('web')).toEqual(written);
  });

  test('SIGTERM in the middle of an apply starts nothing new, frees the Lease and removes the clone', async () => {
    const clusterVia = await proxyTo(stack.cluster);
    const epinio = await stack.newInstallation({ clusterVia });
    const repository = await gitRepo({ ...chartAt('web', '1.0.0'), ...chartAt('old', '1.0.0') });
    const watch = await startWatch(repository.dir, [...epinio.args, '--prune']);
    await watch.line({ event: 'cycle', result: 'success' });
    const held = holdBack(clusterVia, (request) => isWrite(request) && request.path.includes('/appcharts/web'));
    const commit = await repository.commit({ ...chartAt('web', '2.0.0'), 'charts/old': null });
    const { release } = await held;
    expect(await holderOf(epinio)).toBeTruthy();

    const ended = watch.terminate();
    // Its answer shows that the process has had a turn, and so has seen the signal.
    await waitFor(() => watch.get('/healthz'));
    release();
    expect(await ended).toMatchObject({ status: 0, stdout: '' });
    expect(watch.all({ event: 'change', commit, chart: 'old' })).toMatchObject([{ outcome: 'skipped' }]);
    expect(watch.lines().at(-1).event).toBe('stop');
    expect(await epinio.appChart('old')).toBeDefined();
    expect(await holderOf(epinio)).toBeFalsy();
    expect(readdirSync(watch.tmp)).toEqual([]);
  });
});
