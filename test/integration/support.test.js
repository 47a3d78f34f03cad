import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  needs,
  pathWith,
  ROOT,
  request,
  run,
  start,
  startCluster,
  startEpinioStack,
  startProxy,
  tempDir,
  tools,
  waitFor,
  writeTree,
} from '../support/index.js';
import { kubeApi } from '../support/kube-api.js';

describe('programs that tests start', () => {
  test('end when the process that started them is killed', async () => {
    const server =
      'require("http").createServer((_, r) => r.end()).listen(0, "127.0.0.1", function () { console.log(this.address().port) })';
    const parent = start(process.execPath, [
      '--input-type=module',
      '--eval',
      `import { start } from ${JSON.stringify(new URL('../support/process.js', import.meta.url))};
       start(process.execPath, ['--eval', ${JSON.stringify(server)}], { env: { HOME: process.env.HOME } }).child.stdout.pipe(process.stdout);`,
    ]);
    const url = `http://127.0.0.1:${await waitFor(() => parent.stdout.trim())}`;
    const outcome = () =>
      request(url).then(
        ({ status }) => status,
        ({ code }) => code,
      );
    expect(await outcome()).toBe(200);
    await parent.stop();
    await expect.poll(outcome).toBe('ECONNREFUSED');
  });
});

needs('helm4')('on a machine with Helm, git settings and variables of its own', () => {
  test('the tests that could notice still pass', async () => {
    const HOME = writeTree(tempDir('home'), {
      '.gitconfig': '[commit]\ngpgsign = true\n[core]\nautocrlf = true\n',
      '.kube/config': 'not: [a kubeconfig',
    });
    const env = {
      HOME,
      PATH: [pathWith({ helm: tools.helm4, 'docker-credential-desktop': '/bin/false' }), process.env.PATH].join(
        delimiter,
      ),
      GIT_CONFIG_NOSYSTEM: undefined,
      GIT_CONFIG_SYSTEM: join(HOME, '.gitconfig'),
      GIT_DIR: HOME,
      KUBECONFIG: join(HOME, '.kube/config'),
      CHARTSYNC_NO_RENDER: 'true',
      GITHUB_ACTIONS: 'true',
      TZ: 'Pacific/Kiritimati',
    };
    const files = ['test/unit/machine.test.js', 'test/unit/cli/plain-output.test.js'];
    const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--maxWorkers=1', ...files];
    const { status, stdout, stderr } = await run(process.execPath, vitest, { cwd: ROOT, env });
    expect(status, stdout + stderr).toBe(0);
  });
});

needs('cluster')('a shared cluster', () => {
  test('holds nothing that its last user stored', async () => {
    const role = '/apis/rbac.authorization.k8s.io/v1/clusterroles/system:discovery';
    const first = await startCluster();
    await first.createNamespace('left');
    const metadata = { namespace: 'left', name: 'behind', finalizers: ['example.com/never'] };
    await first.apply({ apiVersion: 'application.epinio.io/v1', kind: 'App', metadata, spec: { origin: {} } });
    const { rules } = await first.api('GET', role);
    await first.api('PATCH', role, { rules: [] });
    await first.stop();

    const second = await startCluster();
    onTestFinished(second.stop);
    expect(second.url).toBe(first.url);
    expect((await second.api('GET', '/apis/application.epinio.io/v1/apps')).items).toEqual([]);
    expect((await second.tryApi('GET', '/api/v1/namespaces/left')).status).toBe(404);
    expect((await second.api('GET', role)).rules).toEqual(rules);
  });
});

needs('stack')('the servers that tests run against', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  test('the cluster knows tokens, service accounts and client certificates, and enforces RBAC', async () => {
    const { cluster } = stack;
    const as = async (token) => (await kubeApi({ ...cluster, token }).tryApi('GET', '/api/v1/secrets')).status;
    expect(await as(cluster.tokens.admin)).toBe(200);
    expect(await as(cluster.tokens.nobody)).toBe(403);
    expect(await as(await cluster.serviceAccountToken('default', 'robot'))).toBe(403);
    expect(await as('wrong')).toBe(401);
    const { cert, key } = await cluster.clientCertificate('dana', ['system:masters']);
    expect((await request(`${cluster.url}/api/v1/secrets`, { ca: cluster.ca, cert, key })).status).toBe(200);
  });

  test('a new installation starts with no AppCharts and no Apps', async () => {
    const first = await stack.newInstallation();
    await first.createAppChart('web', { helmChart: 'https://charts.example.com/web.tgz' });
    await first.createApp({ name: 'shop', chart: 'web' });
    const second = await stack.newInstallation();
    expect((await first.appChart('web')).spec.helmChart).toBe('https://charts.example.com/web.tgz');
    expect(await second.appChart('web')).toBeUndefined();
    expect(await second.tags('web')).toEqual([]);
    expect((await stack.cluster.api('GET', '/apis/application.epinio.io/v1/apps')).items).toEqual([]);
  });

  test('a proxy can lose the reply to a write that the registry served', async () => {
    const { registry } = stack;
    const proxy = await startProxy({ upstream: registry });
    const path = '/v2/lost/blobs/uploads/';
    expect((await registry.request('POST', `${proxy.url}${path}`)).headers.location).toContain(proxy.url);
    proxy.intercept = async (_, forward) => (await forward()) && 'reset';
    await expect(registry.request('POST', `${proxy.url}${path}`)).rejects.toThrow('socket hang up');
    await proxy.stop();
    expect(proxy.writes().map(({ status }) => status)).toEqual([202, 'reset']);
    expect((await registry.requests()).filter((served) => served.path === path)).toHaveLength(2);
  });
});
