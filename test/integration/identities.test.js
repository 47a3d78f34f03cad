import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load, loadAll } from 'js-yaml';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { installIdentities, runSetup, startChartServer } from '../support/chart-server.js';
import { forThisTest } from '../support/cluster-target.js';
import { startControlPlane } from '../support/control-plane.js';
import { chartsync, installCrds, needs, ROOT, run, startEpinioStack, startProxy, tools } from '../support/index.js';
import { createInstallation, EPINIO_API } from '../support/installation.js';
import { kubeApi } from '../support/kube-api.js';
import { smallChart, specText, syncedRepo } from '../support/repository.js';

const NAMES = ['plan', 'apply', 'dry-run', 'rollout'];
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const inNamespace = (text, namespace) => text.replaceAll('namespace: epinio', `namespace: ${namespace}`);

/** The manual's table, as `[what, { plan: true, … }]`. */
const TABLE = [...read('docs/guides/set-up.md').matchAll(/^\| (.+?) +((?:\| (?:Yes|No) +){4})\|$/gm)].map(
  ([, what, cells]) => [
    what,
    Object.fromEntries(cells.match(/Yes|No/g).map((cell, index) => [NAMES[index], cell === 'Yes'])),
  ],
);

const object = (name, rest) => ({ metadata: { name }, ...rest });
const POD = { spec: { containers: [{ name: 'main', image: 'images.example.com/main' }] } };

/** For each row of the table, the requests that show it. An identity may send all of them, or none. */
function requestsIn(namespace, name) {
  const core = `/api/v1/namespaces/${namespace}`;
  const appCharts = `${EPINIO_API}/namespaces/${namespace}/appcharts`;
  const leases = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
  const lease = name === 'rollout' ? 'chartsync-rollout' : 'chartsync';
  const gets = (...paths) => paths.map((path) => ['GET', path]);
  const appChart = { apiVersion: 'application.epinio.io/v1', kind: 'AppChart', ...object(`by-${name}`, { spec: {} }) };
  return {
    'List AppCharts': gets(
      appCharts,
      `${EPINIO_API}/apps`,
      '/api/v1/services',
      '/api/v1/nodes',
      '/api/v1/resourcequotas',
    ),
    'Read stored charts': gets(`${core}/services/chartsync-server:80/proxy/v1/info`),
    "Read the registry's login": gets(name === 'rollout' ? `${core}/secrets` : `${core}/secrets/registry-creds`),
    'Read every Secret': gets(
      '/api/v1/secrets',
      '/api/v1/namespaces/default/secrets',
      '/api/v1/pods',
      '/apis/apps/v1/deployments',
    ),
    'List the Pods': gets(`${core}/pods`),
    'Forward ports': gets(`${core}/pods/missing/portforward`),
    'Reach any other Service': [
      ...gets(
        `${core}/services/registry:5000/proxy/`,
        `${core}/services/epinio-server/proxy/`,
        `${core}/pods/missing/proxy/`,
      ),
      ...gets(
        `${core}/pods/missing/exec`,
        `${core}/pods/missing/log`,
        '/api/v1/namespaces/default/pods/missing/portforward',
      ),
      ...gets('/api/v1/namespaces/default/services/chartsync-server:80/proxy/'),
      ['POST', `${core}/services/chartsync-server:80/proxy/v1/info`, {}],
    ],
    'Write AppCharts': [
      ['POST', appCharts, appChart],
      ['DELETE', `${appCharts}/by-${name}`],
      ['POST', `${core}/events`, object(`by-${name}`, { involvedObject: { namespace } })],
    ],
    'Take a Lease': [['PUT', `${leases}/${lease}`, object(lease)]],
    'Send dry runs': [
      ['POST', '/api/v1/namespaces/default/pods?dryRun=All', object('trial', POD)],
      ['POST', '/api/v1/namespaces/default/configmaps?dryRun=All', object('trial')],
    ],
    'Write anything else': [
      ['POST', '/api/v1/namespaces/default/pods', object('real', POD)],
      ['POST', `${core}/secrets`, object('real')],
      ['POST', leases, object('other')],
      ['POST', `${core}/serviceaccounts/chartsync-apply/token`, {}],
      ['PATCH', `${core}/secrets/registry-creds`, { metadata: { labels: { edited: 'yes' } } }],
      ['PATCH', `/apis/apps/v1/namespaces/${namespace}/deployments/epinio-server/scale`, { spec: { replicas: 1 } }],
      ['PATCH', `${RBAC}/clusterroles/chartsync-dry-run`, { metadata: { labels: { edited: 'yes' } } }],
      ['DELETE', `${POLICIES}ybindings/chartsync-dry-run`],
      ['DELETE', `${POLICIES}ies/chartsync-dry-run`],
    ],
  };
}

const clientWith = (cluster, token) => kubeApi({ url: cluster.url, ca: cluster.ca, token });

async function mayReallyCreatePods(cluster, namespace) {
  const { tryApi } = clientWith(cluster, await cluster.serviceAccountToken(namespace, 'chartsync-dry-run'));
  return (
    (await tryApi('POST', '/api/v1/namespaces/default/pods', { metadata: { generateName: 'real-' }, ...POD }))
      .status !== 403
  );
}

needs('stack', 'kubectl')('the identities', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  describe.each([
    ['epinio', 'v1.14.2'],
    ['paas', 'v1.14.3'],
  ])('that setup makes in the namespace %s, for Epinio %s', (namespace, version) => {
    let epinio;
    let server;
    let kubeconfigs;

    beforeAll(async () => {
      epinio = await stack.newInstallation({ namespace, version });
      server = await startChartServer(epinio);
      kubeconfigs = await installIdentities(epinio, NAMES);
    });
    afterAll(() => server?.stop());

    test('have a row in the manual for each kind of request', () => {
      expect(TABLE).toHaveLength(Object.keys(requestsIn(namespace)).length);
    });

    test.each(TABLE)('%s', async (what, expected) => {
      for (const name of NAMES) {
        const { tryApi } = clientWith(stack.cluster, load(readFileSync(kubeconfigs[name], 'utf8')).users[0].user.token);
        const [, requests] = Object.entries(requestsIn(namespace, name)).find(([start]) => what.startsWith(start));
        for (const [method, path, body] of requests) {
          const { status } = await tryApi(method, path, body);
          expect({ name, method, path, isAllowed: status !== 403 }).toEqual({
            name,
            method,
            path,
            isAllowed: expected[name],
          });
          expect(status).toBeOneOf([200, 201, 403, 404]);
        }
      }
    });

    test("plan gets the administrator's plan with no Secret, and apply carries it out", async () => {
      const repo = await syncedRepo(
        { ...smallChart('web'), ...smallChart('lost'), ...smallChart('old') },
        { namespace, prune: true, inUse: 'update' },
      );
      const as = (name) => ({ kubeconfig: kubeconfigs[name] });
      await repo.apply(as('apply'));
      await epinio.createApp({ name: 'shop', chart: 'lost' });
      const manifests = `/v2/${epinio.repository('lost')}/manifests`;
      await stack.registry.request(
        'DELETE',
        `${manifests}/${(await stack.registry.request('HEAD', `${manifests}/1.0.0`)).headers['docker-content-digest']}`,
      );
      await repo.commit({
        ...smallChart('web', '1.1.0+up1', { 'files/new': 'text' }),
        ...smallChart('new'),
        'charts/old': null,
      });

      const out = join(repo.dir, '../', `${namespace}-plan.json`);
      const [planned, complete] = [
        await repo.plan({ ...as('plan'), verify: true, out }),
        await repo.plan({ ...epinio.options, verify: true }),
      ];
      expect(planned).toEqual(complete);
      expect(planned.changes.map(({ name, action, files }) => [name, action, files.length])).toEqual([
        ['lost', 'update', 0],
        ['new', 'create', 0],
        ['web', 'update', 2],
        ['old', 'delete', 0],
      ]);

      const refused = await repo.apply(as('plan'));
      expect(refused.problems).toMatchObject([{ message: expect.stringContaining('may not') }]);
      const applied = await repo.apply({ ...as('apply'), plan: out });
      expect([applied.problems, applied.changes.map(({ outcome }) => outcome)]).toEqual([[], Array(4).fill('done')]);
    });

    test('plan says that the chart server is down, and takes no chart for absent', async () => {
      await server.stop();
      const repo = await syncedRepo(smallChart('other'), { namespace, kubeconfig: kubeconfigs.plan });
      expect((await repo.plan()).changes[0]).toMatchObject({
        action: 'blocked',
        reasons: [expect.stringContaining('has no ready Pod')],
      });
    });
  });

  test("plan sees that an external AppChart names a version that another AppChart's repository lacks", async () => {
    const epinio = await stack.newInstallation();
    forThisTest(await startChartServer(epinio));
    const { plan: kubeconfig } = await installIdentities(epinio, ['plan']);
    const twin = specText('twin', { helmRepo: epinio.helmRepo, helmChart: 'epinio_appchart_web:9.9.9' });
    const repo = await syncedRepo({ 'twin.yaml': twin }, epinio.options);
    await repo.apply();
    await epinio.createApp({ name: 'shop', chart: 'twin' });
    expect((await repo.plan({ kubeconfig })).problems).toMatchObject([
      { severity: 'error', message: expect.stringContaining('has no version 9.9.9') },
    ]);
  });

  test('those of release 0.2.0 keep working with no chart server, and setup replaces their rights', async () => {
    const epinio = await stack.newInstallation();
    const { cluster, namespace } = epinio;
    const kubeconfigs = {};
    for (const name of ['plan', 'apply']) {
      await cluster.apply(inNamespace(read(`test/fixtures/releases/0.2.0/rbac/${name}.yaml`), namespace));
      kubeconfigs[name] = cluster.kubeconfig({
        token: await cluster.serviceAccountToken(namespace, `chartsync-${name}`),
      });
    }
    const repo = await syncedRepo(smallChart('web'), { namespace });
    expect((await repo.apply({ kubeconfig: kubeconfigs.apply })).changes).toMatchObject([{ outcome: 'done' }]);
    expect((await repo.plan({ kubeconfig: kubeconfigs.plan })).changes).toMatchObject([{ action: 'unchanged' }]);

    forThisTest(await startChartServer(epinio));
    const { tryApi } = clientWith(cluster, await cluster.serviceAccountToken(namespace, 'chartsync-plan'));
    expect((await tryApi('GET', `/api/v1/namespaces/${namespace}/secrets/registry-creds`)).status).toBe(403);
    expect((await repo.plan({ kubeconfig: kubeconfigs.plan })).changes).toMatchObject([{ action: 'unchanged' }]);
  });

  test('examples/rbac holds what setup installs, but for the binding of the rights to send dry runs', async () => {
    const epinio = await stack.newInstallation({ namespace: 'epinio', version: null });
    const { stdout } = await runSetup(epinio, ['--dry-run', ...NAMES.flatMap((name) => ['--identity', name])]);
    const id = ({ kind, metadata }) => `${kind} ${metadata.name}`;
    const inExamples = NAMES.flatMap((name) => loadAll(read(`examples/rbac/${name}.yaml`))).map(id);
    const installed = loadAll(stdout)
      .map(id)
      .filter((each) => !each.includes('chartsync-server'));
    expect(installed.filter((each) => !inExamples.includes(each))).toEqual(['ClusterRoleBinding chartsync-dry-run']);
    expect(inExamples.filter((each) => !installed.includes(each))).toEqual([]);
  });

  describe('the rights to send dry runs', () => {
    const setupDryRun = (epinio, ...args) => runSetup(epinio, ['--identity', 'dry-run', ...args]);
    const isGrant = ({ method, path }) =>
      method === 'PATCH' && /clusterrolebindings\/chartsync-dry-run(-in-|\?)/.test(path);
    const removePolicy = async () => {
      for (const ending of ['ybindings', 'ies'])
        await stack.cluster.tryApi('DELETE', `${POLICIES}${ending}/chartsync-dry-run`);
    };

    test('are granted after the policy was seen in force, and belong to it', async () => {
      await removePolicy();
      const proxy = forThisTest(await startProxy({ upstream: stack.cluster }));
      const epinio = await stack.newInstallation({ clusterVia: proxy });
      const printed = async () =>
        loadAll((await setupDryRun(epinio, '--dry-run')).stdout).map(
          ({ roleRef }) => roleRef?.kind === 'ClusterRole' && roleRef.name,
        );
      expect(await printed()).not.toContain('chartsync-dry-run');

      await setupDryRun(epinio);
      const probes = proxy.requests
        .slice(0, proxy.requests.findIndex(isGrant))
        .filter(({ path }) => path.includes('configmaps?dryRun=All'));
      expect(probes.slice(-5).map(({ status }) => status)).toEqual(Array(5).fill(403));
      const binding = await stack.cluster.api(
        'GET',
        `${RBAC}/clusterrolebindings/chartsync-dry-run-in-${epinio.namespace}`,
      );
      const [policy, policyBinding] = await Promise.all(
        ['ies', 'ybindings'].map((ending) => stack.cluster.api('GET', `${POLICIES}${ending}/chartsync-dry-run`)),
      );
      expect([binding, policyBinding].map(({ metadata }) => metadata.ownerReferences[0].uid)).toEqual([
        policyBinding.metadata.uid,
        policy.metadata.uid,
      ]);
      expect(await mayReallyCreatePods(stack.cluster, epinio.namespace)).toBe(false);
      expect(await printed()).toContain('chartsync-dry-run');

      proxy.clear();
      await setupDryRun(epinio);
      expect(proxy.writes()).toEqual([]);
    });

    test('are confined again where the released file was applied in another namespace', async () => {
      await removePolicy();
      const epinio = await stack.newInstallation();
      await stack.cluster.apply(inNamespace(read('test/fixtures/releases/0.2.0/rbac/dry-run.yaml'), epinio.namespace));
      await expect.poll(() => mayReallyCreatePods(stack.cluster, epinio.namespace)).toBe(true);
      await runSetup(epinio);
      expect(await mayReallyCreatePods(stack.cluster, epinio.namespace)).toBe(false);
    });

    test('are taken away when the cluster refuses the policy', async () => {
      const refusal = {
        status: 404,
        body: { kind: 'Status', reason: 'NotFound', message: 'the server could not find the requested resource' },
      };
      const proxy = forThisTest(await startProxy({ upstream: stack.cluster }));
      const epinio = await stack.newInstallation({ clusterVia: proxy });
      await setupDryRun(epinio);
      proxy.intercept = ({ path }) => (path.startsWith(POLICIES) ? refusal : undefined);
      expect(await setupDryRun(epinio)).toMatchObject({
        status: 1,
        stdout: expect.stringMatching(/^failed +Identity dry-run: it has no rights to send dry runs/m),
      });
      expect(
        (await stack.cluster.tryApi('GET', `${RBAC}/clusterrolebindings/chartsync-dry-run-in-${epinio.namespace}`))
          .status,
      ).toBe(404);
    });

    test('are given neither by setup nor by examples/rbac on a cluster that stores the policy and does not enforce it', async () => {
      const disabled = { 'disable-admission-plugins': 'ServiceAccount,ValidatingAdmissionPolicy' };
      const cluster = forThisTest(await startControlPlane([], disabled));
      await installCrds(cluster);
      const epinio = await createInstallation(cluster, stack.registry, {
        namespace: 'paas',
        registryNamespace: 'apps',
      });
      const input = inNamespace(read('examples/rbac/dry-run.yaml'), 'paas');
      expect(
        (await run(tools.kubectl, ['apply', '-f', '-'], { input, env: { KUBECONFIG: cluster.kubeconfig() } })).status,
      ).toBe(0);
      expect(await mayReallyCreatePods(cluster, 'paas')).toBe(false);

      await cluster.apply(inNamespace(read('test/fixtures/releases/0.2.0/rbac/dry-run.yaml'), 'paas'));
      await expect.poll(() => mayReallyCreatePods(cluster, 'paas')).toBe(true);
      expect(await setupDryRun(epinio)).toMatchObject({
        status: 1,
        stdout: expect.stringContaining('does not enforce its admission policy'),
      });
      await expect.poll(() => mayReallyCreatePods(cluster, 'paas')).toBe(false);
    });
  });

  test('setup names the right that it lacks', async () => {
    const epinio = await stack.newInstallation();
    expect(await chartsync(['setup', ...epinio.argsAs('nobody')])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/nobody may not get deployments.*\n.*administrator/),
    });
  });
});
