import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load, loadAll } from 'js-yaml';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { runSetup, startChartServer, startServerProcess } from '../support/chart-server.js';
import { forThisTest } from '../support/cluster-target.js';
import {
  chartsync,
  gitRepo,
  needs,
  output,
  request,
  startEpinioStack,
  startProxy,
  tempDir,
  tools,
} from '../support/index.js';
import { createInstallation } from '../support/installation.js';
import { smallChart } from '../support/repository.js';

needs(
  'stack',
  'kubectl',
  'node24',
  'helm3',
)('chartsync setup', () => {
  let stack;
  let cluster;
  let epinio;
  let proxy;

  beforeAll(async () => {
    stack = await startEpinioStack();
    ({ cluster } = stack);
  });
  beforeEach(async () => {
    proxy = forThisTest(await startProxy({ upstream: cluster }));
    epinio = await stack.newInstallation({ version: 'v1.14.2', clusterVia: proxy });
  });
  afterAll(() => stack?.stop());

  const setup = (args, how) => runSetup(epinio, args, { helm: tools.helm3, ...how });
  const running = async (options) => forThisTest(await startChartServer(epinio, options));
  const core = (plural, name = '') => `/api/v1/namespaces/${epinio.namespace}/${plural}/${name}`;
  const deploymentPath = () => `/apis/apps/v1/namespaces/${epinio.namespace}/deployments/chartsync-server`;
  const podSpec = async () => (await cluster.api('GET', deploymentPath())).spec.template.spec;

  test('installs a server that runs on Node 24, and a second run only checks', async () => {
    const first = await setup();
    expect(first).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^warning +Chart server: it is installed, and does not answer yet/m),
    });
    expect(first.stdout).toContain(`+ create Deployment ${epinio.namespace}/chartsync-server`);

    await running({ node: tools.node24 });
    proxy.clear();
    const second = await setup();
    expect(second.stdout.match(/^\w+ +[A-Z][\w ]+:/gm).map((line) => line.replace(/ +/, ' '))).toEqual([
      ...['ok Epinio:', 'ok Registry:', 'ok Chart server:', 'ok Helm:', 'ok Identity plan:', 'ok Identity apply:'],
    ]);
    expect([second.status, second.stderr, proxy.writes()]).toEqual([0, '', []]);
  });

  test('gives two Pods that Pod Security admits as restricted, and no way in from outside', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await cluster.api('PATCH', `/api/v1/namespaces/${epinio.namespace}`, { metadata: { labels } });
    await setup();
    const spec = await podSpec();
    const create = (name, itsSpec) =>
      cluster.tryApi('POST', `${core('pods')}?dryRun=All`, { metadata: { name }, spec: itsSpec });
    await expect.poll(async () => (await create('lax', { ...spec, securityContext: {} })).status).toBe(403);
    expect((await create('server', spec)).status).toBe(201);
    expect((await cluster.api('GET', deploymentPath())).spec.replicas).toBe(2);
    const service = (await cluster.api('GET', core('services', 'chartsync-server'))).spec;
    expect([service.type, service.externalIPs]).toEqual(['ClusterIP', undefined]);
    const [{ env, ports }] = spec.containers;
    expect(env).toContainEqual({ name: 'CHARTSYNC_LISTEN', value: `:${ports[0].containerPort}` });
    expect(service.ports[0].targetPort).toBe(ports[0].name);
  });

  test("the server's account reads the login and Epinio's Deployment, and nothing else", async () => {
    await setup();
    const token = await cluster.serviceAccountToken(epinio.namespace, 'chartsync-server');
    const review = await cluster.api(
      'POST',
      '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews',
      { spec: { namespace: epinio.namespace } },
      { authorization: `Bearer ${token}` },
    );
    expect(review.status.resourceRules.filter(({ resources }) => !resources[0].startsWith('selfsubject'))).toEqual([
      {
        apiGroups: [''],
        resources: ['secrets'],
        resourceNames: ['registry-creds', 'epinio-registry-tls'],
        verbs: ['get'],
      },
      { apiGroups: ['apps'], resources: ['deployments'], resourceNames: ['epinio-server'], verbs: ['get'] },
    ]);
  });

  test('--dry-run writes nothing, and prints manifests that kubectl applies to the same result', async () => {
    const { status, stdout } = await setup(['--dry-run']);
    expect([status, proxy.writes()]).toEqual([0, []]);
    const openToFlux = loadAll(stdout).filter(
      ({ metadata }) => metadata.annotations?.['kustomize.toolkit.fluxcd.io/substitute'] !== 'disabled',
    );
    expect(JSON.stringify(openToFlux)).not.toMatch(/\$\{/);
    const env = { KUBECONFIG: cluster.kubeconfig() };
    await output(tools.kubectl, ['apply', '--validate=strict', '-f', '-'], { env, input: stdout });
    await running();
    expect(await setup()).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`All ${loadAll(stdout).length} objects are as they should be`),
    });
    expect(proxy.writes()).toEqual([]);
  });

  test('keeps a mirror of the image and what others added, and repairs what they changed', async () => {
    await setup(['--image', 'mirror.example.com/node:24-alpine']);
    await running();
    await cluster.api('PATCH', core('serviceaccounts', 'chartsync-server'), { imagePullSecrets: [{ name: 'mirror' }] });
    await cluster.api('PATCH', core('configmaps', 'chartsync-server-server-js'), { data: { 'server.js': 'older' } });
    await cluster.api('PATCH', deploymentPath(), { spec: { replicas: 0 } });
    const { stdout } = await setup();
    expect(stdout.match(/^[+~] .*/gm)).toEqual([
      `~ update ConfigMap ${epinio.namespace}/chartsync-server-server-js`,
      `~ update Deployment ${epinio.namespace}/chartsync-server`,
    ]);
    expect((await podSpec()).containers[0].image).toBe('mirror.example.com/node:24-alpine');
    expect((await cluster.api('GET', core('serviceaccounts', 'chartsync-server'))).imagePullSecrets).toHaveLength(1);
    expect((await request(`${forThisTest(await startServerProcess(epinio)).url}/readyz`)).status).toBe(200);
  });

  test('finds nothing to write after an administrator has given the server a proxy', async () => {
    await running();
    const containers = [{ name: 'server', env: [{ name: 'HTTPS_PROXY', value: 'http://proxy.example.com:3128' }] }];
    const type = { 'content-type': 'application/strategic-merge-patch+json' };
    await cluster.api('PATCH', deploymentPath(), { spec: { template: { spec: { containers } } } }, type);
    proxy.clear();
    expect([(await setup()).status, proxy.writes()]).toEqual([0, []]);
  });

  describe('gives a next step', () => {
    const MIRROR = ['--image', 'mirror.example.com/node:24-alpine'];
    const BRIEFLY = ['--request-timeout', '4s'];
    const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
    const NO_IMAGE = { containerStatuses: [{ name: 'server', state: { waiting: { reason: 'ImagePullBackOff' } } }] };

    /** As the Deployment's controller would make it now. */
    async function addPod(status) {
      const { metadata, spec } = (await cluster.api('GET', deploymentPath())).spec.template;
      const pod = await cluster.api('POST', core('pods'), { metadata: { ...metadata, generateName: 'server-' }, spec });
      await cluster.api('PATCH', core('pods', `${pod.metadata.name}/status`), { status });
    }

    async function expectFault(pattern, args) {
      const { status, stdout } = await setup(args);
      expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringMatching(pattern) });
    }

    test('for a server with no ready Pod', async () => {
      await (await running()).stop();
      await expectFault(/^failed +Chart server: .* has no ready Pod\n +\| look at its Pods/m);
    });

    test('for an image that cannot be pulled', async () => {
      await setup();
      await addPod(NO_IMAGE);
      await expectFault(/^failed +Chart server: a Pod does not start \(ImagePullBackOff\)\n +\| .*--image/m);

      // The Pod with the earlier image stays until a new one is ready.
      expect(await setup([...MIRROR, ...BRIEFLY])).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/^warning +Chart server: it is installed, and does not answer yet/m),
      });
    });

    test('for an upgrade whose new Pods have not replaced the ones that answer', async () => {
      await running();
      await addPod(READY);
      expect((await setup([...MIRROR, ...BRIEFLY])).stdout).toMatch(/^warning +Chart server: it still has Pods from/m);
      await addPod(NO_IMAGE);
      await expectFault(/^failed +Chart server: a Pod does not start/m);
    });

    test('for ready Pods that cannot be reached, also in a run that changes the server', async () => {
      await (await running()).stop();
      await addPod(READY);
      await cluster.api('PATCH', deploymentPath(), { spec: { replicas: 1 } });
      await expectFault(/^failed +Chart server: /m, BRIEFLY);
    });

    test('for a login that the registry refuses', async () => {
      await running();
      await createInstallation(cluster, stack.registry, {
        ...epinio,
        version: 'v1.14.2',
        credentials: { username: 'epinio', password: 'not-the-password' },
      });
      await expectFault(/^failed +Registry: .*refused the login.*\n +\| .*registry-creds/m);
    });

    test('for an identity of pull requests that another binding lets read Secrets', async () => {
      await running();
      const rules = [{ apiGroups: [''], resources: ['secrets'], verbs: ['list'] }];
      const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name: 'all', namespace: epinio.namespace }];
      const subjects = [{ kind: 'Group', name: 'system:serviceaccounts' }];
      await cluster.apply([
        { apiVersion, kind: 'Role', metadata, rules },
        { apiVersion, kind: 'RoleBinding', metadata, subjects, roleRef: { kind: 'Role', name: 'all' } },
      ]);
      await expectFault(/^failed +Identity plan: it may also list secrets\n +\| remove the other binding/m);
    });

    test('for a machine with no Helm, which is no fault of the installation', async () => {
      await running();
      expect(await setup([], { helm: undefined })).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/^warning +Helm: .*\n +\| install Helm/m),
      });
    });
  });

  describe('--kubeconfig-dir', () => {
    const tokenIn = (file) => load(readFileSync(file, 'utf8')).users[0].user.token;
    const planWith = async (kubeconfig) =>
      chartsync(['plan', '--kubeconfig', kubeconfig, '--namespace', epinio.namespace, '--no-render'], {
        cwd: (await gitRepo(smallChart('web'))).dir,
      });
    const dayIn = (days) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 7);

    test('writes files that only their owner reads, and keeps them while their tokens last', async () => {
      await running();
      const dir = join(tempDir(), 'new');
      const first = await setup(['--kubeconfig-dir', dir]);
      const files = ['plan', 'apply'].map((name) => join(dir, `${name}.kubeconfig`));
      expect(files.map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
      expect(first.stdout).toContain(`plan.kubeconfig: it is written, and its token ends on ${dayIn(90)}`);
      const tokens = files.map(tokenIn);
      for (const token of tokens) expect(first.stdout + first.stderr).not.toContain(token);
      expect(await planWith(files[0])).toMatchObject({ status: 0, stderr: expect.not.stringContaining('token') });

      proxy.clear();
      chmodSync(files[0], 0o644);
      expect((await setup(['--kubeconfig-dir', dir])).stdout).toContain('plan.kubeconfig: it is kept');
      expect([files.map(tokenIn), proxy.writes()]).toEqual([tokens, []]);
      expect(statSync(files[0]).mode & 0o777).toBe(0o600);
    });

    test('tells the true end on a cluster that shortens tokens, and a run warns of it', async () => {
      await running();
      proxy.intercept = ({ path }, forward) =>
        path.endsWith('/token')
          ? forward({ body: JSON.stringify({ spec: { expirationSeconds: 86_400 } }) })
          : undefined;
      const dir = tempDir();
      const { status, stdout } = await setup(['--kubeconfig-dir', dir, '--identity', 'plan']);
      const file = join(dir, 'plan.kubeconfig');
      const { exp } = JSON.parse(Buffer.from(tokenIn(file).split('.')[1], 'base64url'));
      const end = `ends on ${new Date(exp * 1000).toISOString().slice(0, 16).replace('T', ' at ')} UTC`;
      expect(exp * 1000 - Date.now()).toBeLessThanOrEqual(86_400_000);
      expect({ status, stdout }).toEqual({
        status: 0,
        stdout: expect.stringMatching(new RegExp(`^warning .*${end}\n +\\| .*cloud`, 'm')),
      });
      expect(await planWith(file)).toMatchObject({
        status: 0,
        stderr: expect.stringContaining(`${end}\n  | chartsync setup`),
      });
    });

    test('refuses a folder that git would add, also behind a link, before it writes anything', async () => {
      const repo = await gitRepo({ '.gitignore': 'private/\n' });
      const link = join(tempDir(), 'link');
      symlinkSync(repo.dir, link);
      for (const dir of ['.', 'new/folder', link]) {
        const refused = await setup(['--kubeconfig-dir', dir], { cwd: repo.dir });
        expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/git would add \S*plan.kubeconfig/) });
      }
      expect([proxy.writes(), await repo.git('status', '--porcelain')]).toEqual([[], '']);
      await running();
      expect((await setup(['--kubeconfig-dir', 'private'], { cwd: repo.dir })).status).toBe(0);
      expect([existsSync(join(repo.dir, 'private/plan.kubeconfig')), await repo.git('status', '--porcelain')]).toEqual([
        true,
        '',
      ]);
    });

    test('does not replace a file that it did not write', async () => {
      const dir = join(tempDir(), 'kube');
      mkdirSync(dir);
      writeFileSync(join(dir, 'apply.kubeconfig'), 'mine');
      expect(await setup(['--kubeconfig-dir', dir])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('setup did not write it'),
      });
      expect(readFileSync(join(dir, 'apply.kubeconfig'), 'utf8')).toBe('mine');
    });
  });

  describe('finds Epinio', () => {
    beforeEach(async () => {
      const { items } = await cluster.api('GET', '/apis/apps/v1/deployments?fieldSelector=metadata.name=epinio-server');
      for (const { metadata } of items.filter(({ metadata }) => metadata.namespace !== epinio.namespace)) {
        await cluster.api('DELETE', `/apis/apps/v1/namespaces/${metadata.namespace}/deployments/epinio-server`);
      }
    });

    test('in another namespace', async () => {
      const { stdout } = await chartsync(['setup', '--kubeconfig', epinio.kubeconfig]);
      expect(stdout).toContain(`Give other commands --namespace ${epinio.namespace}.`);
      expect(await podSpec()).toMatchObject({ serviceAccountName: 'chartsync-server' });
    });

    test.each(['setup', 'apply'])('and %s names it when --namespace is wrong', async (command) => {
      // Epinio's Helm chart has the login copied into every namespace.
      const { type, data } = await cluster.api('GET', core('secrets', 'registry-creds'));
      const annotations = { 'reflector.v1.k8s.emberstack.com/reflects': `${epinio.namespace}/registry-creds` };
      const metadata = { name: 'registry-creds', namespace: 'default', annotations };
      await cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata, type, data });
      const { dir } = await gitRepo(smallChart('web'));
      const { status, stdout, stderr } = await chartsync(
        [command, '--kubeconfig', epinio.kubeconfig, '--namespace', 'default'],
        { cwd: dir },
      );
      expect(stdout + stderr).toMatch(
        new RegExp(`Epinio is not in the namespace default.*\n +\\| pass --namespace ${epinio.namespace}$`, 'm'),
      );
      expect([status, proxy.writes()]).toEqual([1, []]);
    });
  });
});
