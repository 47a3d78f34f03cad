import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { BUNDLED_REGISTRY } from '../../src/model/location.ts';
import { openTarget, pushedPut, startClusterProxy } from '../support/cluster-target.js';
import { chartsync, gitRepo, needs, ROOT, startEpinioStack, testRuntime } from '../support/index.js';
import { startKubelet } from '../support/kubelet.js';
import { resolveToLoopback } from '../support/network.js';
import { smallChart } from '../support/repository.js';
import { sized } from '../support/size.js';

const MIB = 1024 * 1024;
const LARGE_FILES = sized(3, 10);
const namespace = 'epinio';
const labels = { 'app.kubernetes.io/name': 'epinio-registry' };
const PODS = `/api/v1/namespaces/${namespace}/pods`;

needs('stack')('the bundled registry, from outside the cluster', () => {
  let stack;
  let kubelet;
  let epinio;

  const runPod = (name, more) =>
    kubelet.runPod({ namespace, name, labels, port: 5443, portName: 'https', to: stack.registry.port, ...more });
  const setService = (spec) =>
    stack.cluster.apply({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { namespace, name: 'registry' },
      spec: { selector: labels, ports: [{ port: 5000, targetPort: 'https' }], ...spec },
    });
  const podsUsed = () => [...new Set(kubelet.forwards.map(({ pod }) => pod))];

  async function observed(options, runtime) {
    const target = await openTarget({ ...epinio.options, ...options }, runtime);
    await target.observe();
    return target;
  }
  const stateOf = async (options, runtime) => (await observed(options, runtime)).inspect('none', '1.0.0');

  beforeAll(async () => {
    stack = await startEpinioStack();
    kubelet = await startKubelet(stack.cluster);
    const registryVia = { host: 'registry.epinio.svc.cluster.local:5000', ca: stack.registry.ca };
    epinio = await stack.newInstallation({ namespace, registryNamespace: 'apps', registryVia });
  });
  beforeEach(async () => {
    await Promise.all([stack.cluster.api('DELETE', PODS), stack.cluster.api('DELETE', epinio.appChartsPath)]);
    await setService();
    kubelet.forwards.length = 0;
    kubelet.intercept = undefined;
  });
  afterAll(() => Promise.all([kubelet?.stop(), stack?.stop()]));

  test('is reached through a ready Pod of its Service, once it is used and until it is closed', async () => {
    await runPod('a-starting', { ready: false });
    await runPod('b-unrelated', { labels: {} });
    await runPod('c-ready');
    const target = await observed();
    expect(kubelet.forwards).toEqual([]);
    await target.put(pushedPut(BUNDLED_REGISTRY, 'small'));
    expect(await epinio.tags('small')).toEqual(['1.0.0']);
    expect(podsUsed()).toEqual(['c-ready']);
    await target.close();
    await expect.poll(kubelet.openConnections).toBe(0);
  });

  test('the uploads that go through it have locations which name the in-cluster host', async () => {
    await runPod('a');
    const runtime = testRuntime();
    await (await observed({}, runtime)).put(pushedPut(BUNDLED_REGISTRY, 'located'));
    const host = 'registry.epinio.svc.cluster.local:5000';
    const path = `/v2/${epinio.repository('located')}/blobs/uploads/`;
    const { headers } = await stack.registry.request('POST', path, { headers: { host } });
    expect(headers.location).toContain(`https://${host}${path}`);
    expect(runtime.logs.filter(({ message }) => message.startsWith(`PUT https://${host}${path}`))).toHaveLength(2);
  });

  test('takes a target port by number', async () => {
    await setService({ ports: [{ port: 5000, targetPort: 5001 }] });
    await runPod('a', { port: 5001, portName: undefined });
    expect(await stateOf()).toEqual({ state: 'absent' });
  });

  test(`${3 * LARGE_FILES} MiB get there and back, although the tunnel drops on the way`, async () => {
    await runPod('a');
    const files = Object.fromEntries(
      Array.from({ length: LARGE_FILES }, (_, n) => [`files/${n}`, randomBytes(3 * MIB)]),
    );
    let sent = 0;
    kubelet.intercept = (_, length) => {
      sent += length;
      if (sent < 5 * MIB) return undefined;
      kubelet.intercept = undefined;
      return 'drop';
    };
    const target = await observed();
    const put = pushedPut(BUNDLED_REGISTRY, 'large', files);
    await target.put(put);
    expect(kubelet.intercept).toBeUndefined();
    expect(await target.inspect('large', '1.0.0')).toMatchObject({ state: 'present', digest: put.marks.digest });
  });

  test('moves to another Pod when its own is gone', async () => {
    await runPod('a');
    const target = await observed();
    await target.inspect('none', '1.0.0');
    await stack.cluster.api('DELETE', `${PODS}/a`);
    await runPod('b');
    kubelet.intercept = (pod) => (pod === 'a' ? 'drop' : undefined);
    expect(await target.inspect('none', '1.0.0')).toEqual({ state: 'absent' });
    expect(podsUsed()).toEqual(['a', 'b']);
  });

  test('moves to another Pod when nothing listens in a ready one', async () => {
    await runPod('a', { to: undefined });
    expect((await stateOf()).reason).toMatch('error forwarding port 5443: connection refused');
    await runPod('b');
    expect(await stateOf()).toEqual({ state: 'absent' });
  });

  test('goes through HTTPS_PROXY', async () => {
    await runPod('a');
    const proxy = await startClusterProxy(stack.cluster);
    const cluster = { 'tls-server-name': 'localhost' };
    const kubeconfig = stack.cluster.kubeconfig('admin', { server: 'https://cluster.invalid', cluster });
    expect(await stateOf({ kubeconfig }, testRuntime({ env: { HTTPS_PROXY: proxy.url } }))).toEqual({
      state: 'absent',
    });
    expect(new Set(proxy.asked())).toEqual(new Set(['cluster.invalid:443']));
  });

  test('goes round the proxy when NO_PROXY names the cluster', async () => {
    resolveToLoopback();
    await runPod('a');
    const proxy = await startClusterProxy(stack.cluster);
    const server = stack.cluster.url.replace('127.0.0.1', 'cluster.invalid');
    const kubeconfig = stack.cluster.kubeconfig('admin', { server, cluster: { 'tls-server-name': 'localhost' } });
    const runtime = testRuntime({ env: { HTTPS_PROXY: proxy.url, NO_PROXY: 'cluster.invalid' } });
    expect(await stateOf({ kubeconfig }, runtime)).toEqual({ state: 'absent' });
    expect([podsUsed(), proxy.asked()]).toEqual([['a'], []]);
  });

  test("--registry-endpoint needs no tunnel, and AppCharts keep the registry's own name", async () => {
    const { dir } = await gitRepo(smallChart('direct'));
    const args = ['apply', '--no-render', ...epinio.args, '--registry-endpoint', stack.registry.host];
    expect(await chartsync(args, { cwd: dir })).toMatchObject({ status: 0 });
    expect(await epinio.appCharts()).toMatchObject([{ spec: { helmRepo: BUNDLED_REGISTRY } }]);
    expect([await epinio.tags('direct'), kubelet.forwards]).toEqual([['1.0.0'], []]);
  });

  test.each([
    ['has no ready Pod', {}],
    ['has no port 5000', { ports: [{ port: 443 }] }],
    ['has no selector', { selector: undefined }],
  ])('says when the Service %s', async (fact, spec) => {
    await setService(spec);
    expect((await stateOf()).reason).toMatch(new RegExp(`Service epinio/registry ${fact}.*\n.*--registry-endpoint`));
  });

  describe('with the identities that may forward ports', () => {
    // Since release 0.3.0, the identity of plans reads the registry through the chart server.
    const files = { plan: 'test/fixtures/releases/0.2.0/rbac/plan.yaml', apply: 'examples/rbac/apply.yaml' };
    const example = (name) => readFileSync(join(ROOT, files[name]), 'utf8');
    const identities = {};

    beforeAll(async () => {
      for (const name of ['plan', 'apply']) {
        await stack.cluster.apply(example(name));
        const token = await stack.cluster.serviceAccountToken(namespace, `chartsync-${name}`);
        identities[name] = stack.cluster.kubeconfig({ token });
      }
    });

    test('one plans, and the other applies', async () => {
      await runPod('a');
      const chart = (name, version) => ({
        [`${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
      });
      const repo = await gitRepo({ ...chart('web', '1.0.0'), ...chart('old', '1.0.0') });
      async function run(command, identity) {
        const args = [command, '--kubeconfig', identities[identity], '--prune', '--no-render', '--format', 'json'];
        const { status, stdout, stderr } = await chartsync(args, { cwd: repo.dir });
        const { changes, problems, notes } = JSON.parse(stdout);
        const done = changes.map(({ name, action, outcome }) => [action, name, outcome].join(' ').trim()).sort();
        return { status, done, said: JSON.stringify([problems, notes, changes, stderr]) };
      }
      const allowed = (...done) => ({ status: 0, done, said: expect.not.stringContaining('may not') });

      expect(await run('plan', 'plan')).toEqual(allowed('create old', 'create web'));
      expect(await run('apply', 'plan')).toMatchObject({ status: 1, said: expect.stringContaining('may not') });
      expect(await epinio.tags('web')).toEqual([]);
      expect(await run('apply', 'apply')).toEqual(allowed('create old done', 'create web done'));
      await repo.commit({ ...chart('web', '1.1.0'), old: null });
      expect(await run('plan', 'plan')).toEqual(allowed('delete old', 'update web'));
      expect(await run('apply', 'apply')).toEqual(allowed('delete old done', 'update web done'));
      expect(await run('plan', 'plan')).toEqual(allowed('unchanged web'));
      const spec = { helmRepo: BUNDLED_REGISTRY, helmChart: 'epinio_appchart_web:1.1.0' };
      expect(await epinio.appCharts()).toMatchObject([{ spec }]);
    });

    test('the one that applies can leave Events', async () => {
      await (await observed({ kubeconfig: identities.apply })).announce('web', 'create', 'announced');
      const { items } = await stack.cluster.api('GET', `/api/v1/namespaces/${namespace}/events`);
      expect(items.filter(({ message }) => message === 'announced')).toMatchObject([{ reason: 'Created' }]);
    });

    test.each([
      ['pods/portforward', /needs the right to get and create pods\/portforward.*\n.*--registry-endpoint/],
      ['pods', /may not list pods in the namespace epinio.*\n.*--registry-endpoint/],
    ])('without the rule for %s, the right is named', async (resource, message) => {
      await runPod('a');
      const name = `without-${resource.replace('/', '-')}`;
      await stack.cluster.apply(example('plan').replaceAll('chartsync-plan', name).replace(`[${resource}]`, '[none]'));
      const kubeconfig = stack.cluster.kubeconfig({ token: await stack.cluster.serviceAccountToken(namespace, name) });
      await expect.poll(() => stateOf({ kubeconfig }).then(({ reason }) => reason, String)).toMatch(message);
    });
  });
});
