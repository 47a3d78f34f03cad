import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { externalPut, forThisTest, observe, openTarget, pushedPut } from '../support/cluster-target.js';
import { isWrite, needs, startEpinioStack, startProxy, testRuntime } from '../support/index.js';

const base64 = (text) => Buffer.from(text).toString('base64');
const refusal = (status, reason) => ({ status, body: { kind: 'Status', reason, message: reason } });
const listsApps = ({ path }) => path.includes('/v1/apps?');

needs('stack')('the cluster target', () => {
  let stack;
  let proxy;
  let epinio;

  beforeAll(async () => {
    stack = await startEpinioStack();
    proxy = await startProxy({ upstream: stack.cluster });
  });
  beforeEach(async () => {
    epinio = await stack.newInstallation({ clusterVia: proxy });
    proxy.intercept = undefined;
    proxy.clear();
  });
  afterAll(() => Promise.all([proxy?.stop(), stack?.stop()]));

  const inNamespace = (plural, name) => `/api/v1/namespaces/${epinio.namespace}/${plural}/${name}`;

  describe('observing', () => {
    test("does not take a namespace for Epinio's when the read that would tell fails", async () => {
      proxy.intercept = ({ path }) => (path.endsWith('/registry-creds') ? refusal(500, 'InternalError') : undefined);
      await expect(observe({ ...epinio.options, namespace: 'default' })).rejects.toThrow('"registry-creds"');
    });

    test('takes four requests', async () => {
      await epinio.createAppChart('web', { helmChart: 'https://charts.example.com/web.tgz' });
      await epinio.createApp({ name: 'shop', chart: 'web', settings: { size: '2' }, routes: ['shop.example.com'] });
      const runtime = testRuntime();
      expect(await observe(epinio.options, runtime)).toEqual({
        appCharts: [expect.objectContaining({ name: 'web' })],
        apps: [
          { namespace: 'workspace', name: 'shop', chart: 'web', settings: { size: '2' }, routes: ['shop.example.com'] },
        ],
        registry: { url: epinio.helmRepo },
        epinioVersion: 'v1.14.3',
        epinioStartedAt: expect.any(Number),
        limits: {},
        notes: [],
      });
      expect(proxy.requests).toHaveLength(4);
      expect(runtime.added).toContain(stack.registry.password);
    });

    test('reads every page, and starts again when the snapshot expires', async () => {
      const names = ['a', 'b', 'c', 'd', 'e'];
      for (const name of names) await epinio.createAppChart(name, {});
      for (const name of names) await epinio.createApp({ namespace: `team-${name}`, name, chart: 'a' });
      let expiries = 1;
      proxy.intercept = (request, forward) =>
        listsApps(request) && request.path.includes('continue=') && expiries-- > 0
          ? refusal(410, 'Expired')
          : forward({ path: request.path.replace('limit=500', 'limit=2') });
      const { appCharts, apps } = await observe(epinio.options);
      expect([appCharts, apps].map((list) => list.map(({ name }) => name))).toEqual([names, names]);
      expect(proxy.requests.filter(listsApps)).toHaveLength(2 + 3);

      expiries = Infinity;
      expect(await observe(epinio.options)).toMatchObject({ apps: [], appsUnknown: expect.stringContaining('410') });
    });

    test('says what it may not read, and goes on', async () => {
      const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'little' } };
      const rules = [{ apiGroups: ['application.epinio.io'], resources: ['appcharts'], verbs: ['list'] }];
      const binding = { roleRef: { kind: 'Role', name: 'little' }, subjects: [{ kind: 'User', name: 'alice' }] };
      const objects = [
        { ...rbac, kind: 'Role', rules },
        { ...rbac, kind: 'RoleBinding', ...binding },
      ];
      await stack.cluster.apply(objects, { namespace: epinio.namespace });
      const target = await openTarget({ ...epinio.options, kubeconfig: stack.cluster.kubeconfig('alice') });
      await expect
        .poll(() => target.observe().catch(() => {}))
        .toMatchObject({
          appsUnknown: expect.stringContaining('alice may not list apps.application.epinio.io in all namespaces'),
          registry: { unknown: expect.stringContaining('may not get secrets "registry-creds"') },
          epinioVersion: undefined,
          notes: [expect.stringMatching(/version is not known: .*get deployments.apps "epinio-server"/)],
        });
      expect(await target.inspect('web', '1.0.0')).toMatchObject({ state: 'unknown' });
      await expect(target.usersOf('web')).rejects.toThrow('may not list apps');
      await expect(target.put(externalPut('web'))).rejects.toThrow('alice may not create appcharts');
      await expect(target.lock()).rejects.toThrow('alice may not get leases.coordination.k8s.io "chartsync"');
    });

    test.each([
      ['mirror.example.com:5000/epinio-server:v1.14.1', 'v1.14.1'],
      [`mirror.example.com/epinio-server:v1.15.0-rc1@sha256:${'a'.repeat(64)}`, 'v1.15.0-rc1'],
      [`mirror.example.com:5000/epinio-server@sha256:${'a'.repeat(64)}`, 'v1.14.3'],
      ['mirror.example.com/epinio-server:stable', 'v1.14.3'],
    ])('the image %s is version %s', async (image, version) => {
      const path = `/apis/apps/v1/namespaces/${epinio.namespace}/deployments/epinio-server`;
      const containers = [
        { name: 'sidecar', image: 'mirror.example.com/sidecar:v1.0.0' },
        { name: 'epinio-server', image },
      ];
      await stack.cluster.api('PATCH', path, { spec: { template: { spec: { containers } } } });
      expect((await observe(epinio.options)).epinioVersion).toBe(version);
    });

    test('a second look reads only AppCharts and apps', async () => {
      await epinio.createAppChart('web', {});
      const target = await openTarget(epinio.options);
      const first = await target.observe();
      proxy.clear();
      expect(await target.observe()).toEqual(first);
      expect(proxy.requests).toHaveLength(2);
    });

    test('those who ask for users at once share a listing, and a later one gets a new one', async () => {
      const target = await openTarget(epinio.options);
      expect(await Promise.all(['a', 'b', 'web'].map(target.usersOf))).toEqual([[], [], []]);
      await epinio.createApp({ name: 'shop', chart: 'web' });
      expect(await target.usersOf('web')).toEqual(['workspace/shop']);
      expect(proxy.requests).toHaveLength(2);
    });
  });

  describe('the ids that a stored chart names', () => {
    const isServer = ({ path }) => path.endsWith('/deployments/epinio-server');
    const isNamespace = ({ path }) => path === `/api/v1/namespaces/${epinio.namespace}`;
    const stored = () =>
      stack.registry.request('GET', `/v2/${epinio.repository('web')}/manifests/1.0.0`, {
        headers: { accept: 'application/vnd.oci.image.manifest.v1+json' },
      });
    const storedIds = async () => (await stored()).json.annotations['chartsync.v1.installation'].split(',');
    const uidAt = async (path) => (await stack.cluster.api('GET', path)).metadata.uid;
    const secretUid = () => uidAt(inNamespace('secrets', 'registry-creds'));
    const push = (target) => target.put(pushedPut(epinio.helmRepo, 'web'));
    async function observed() {
      const target = await openTarget(epinio.options);
      await target.observe();
      return target;
    }

    test('leave out an object that may not be read', async () => {
      proxy.intercept = (request) => (isServer(request) ? refusal(403, 'Forbidden') : undefined);
      await push(await observed());
      expect(await storedIds()).toEqual([await secretUid()]);
    });

    test('are whole after an outage, during which nothing is stored', async () => {
      proxy.intercept = (request) => (isServer(request) ? refusal(500, 'InternalError') : undefined);
      const target = await observed();
      await expect(push(target)).rejects.toThrow('could not get deployments.apps "epinio-server"');
      expect(await stored()).toMatchObject({ status: 404 });

      proxy.intercept = undefined;
      await push(target);
      const serverUid = await uidAt(`/apis/apps/v1/namespaces/${epinio.namespace}/deployments/epinio-server`);
      expect(await storedIds()).toEqual([await secretUid(), serverUid]);
    });

    test("are not the server's address when the namespace's read fails", async () => {
      proxy.intercept = async (request, forward) => {
        if (isServer(request)) return refusal(403, 'Forbidden');
        if (isNamespace(request)) return refusal(500, 'InternalError');
        const reply = await forward();
        return { ...reply, body: Buffer.from(String(reply.body).replace('"uid"', '"old"')) };
      };
      await expect(push(await observed())).rejects.toThrow('could not get namespaces');
      expect(await stored()).toMatchObject({ status: 404 });
    });
  });

  describe('the registry', () => {
    function setCreds(auths, path = 'apps') {
      const metadata = { annotations: { 'epinio.io/registry-namespace': path } };
      const data = { '.dockerconfigjson': base64(JSON.stringify({ auths })) };
      return stack.cluster.api('PATCH', inNamespace('secrets', 'registry-creds'), { metadata, data });
    }
    async function stateOf(options) {
      const target = await openTarget({ ...epinio.options, ...options });
      await target.observe();
      return target.inspect('web', '1.0.0');
    }

    test.each([
      [['127.0.0.1:30500', 'r.invalid:5000'], 'apps', { url: 'oci://r.invalid:5000/apps' }],
      [['https://r.invalid/'], '', { url: 'oci://r.invalid' }],
      [['127.0.0.1:30500'], 'apps', { unknown: expect.stringContaining('names no registry but 127.0.0.1') }],
      [['a.invalid', 'b.invalid'], '', { unknown: expect.stringContaining('several registries (a.invalid, b.inv') }],
      [['no host'], '', { unknown: expect.stringContaining('which is no address') }],
    ])('of the keys %j and the namespace %j', async (keys, path, registry) => {
      await setCreds(Object.fromEntries(keys.map((key) => [key, {}])), path);
      expect((await observe(epinio.options)).registry).toEqual(registry);
    });

    test('takes credentials from auth alone', async () => {
      const { host, username, password } = stack.registry;
      await setCreds({ [host]: { auth: base64(`${username}:${password}`) } });
      expect(await stateOf()).toEqual({ state: 'absent' });
    });

    test('is unknown without registry-creds, unless --registry names one', async () => {
      await stack.cluster.api('DELETE', inNamespace('secrets', 'registry-creds'));
      expect((await observe(epinio.options)).registry.unknown).toMatch(/registry-creds .* does not exist\ncheck/);
      const registry = 'oci://own.invalid/charts';
      expect((await observe({ ...epinio.options, registry })).registry).toEqual({ url: registry });
    });

    test("outside the cluster is verified, with Epinio's certificate or --registry-ca", async () => {
      await setCreds({ 'registry.invalid': stack.registry.credentials });
      const registryEndpoint = stack.registry.host;
      expect(await stateOf({ registryEndpoint })).toEqual({ state: 'absent' });
      await stack.cluster.api('DELETE', inNamespace('secrets', 'epinio-registry-tls'));
      expect((await stateOf({ registryEndpoint })).reason).toMatch(/certificate .* is not trusted/);
      expect(await stateOf({ registryEndpoint, registryCa: stack.registry.caFile })).toEqual({ state: 'absent' });
    });

    test('without TLS takes --plain-http, or a key that says so', async () => {
      const { host } = forThisTest(await startProxy({ upstream: stack.registry, tls: false }));
      await setCreds({ [host]: stack.registry.credentials });
      expect(await stateOf()).toMatchObject({ state: 'unknown' });
      expect(await stateOf({ plainHttp: true })).toEqual({ state: 'absent' });
      await setCreds({ [`http://${host}`]: stack.registry.credentials });
      expect(await stateOf()).toEqual({ state: 'absent' });
    });
  });

  describe('writing', () => {
    let target;
    let live;
    const update = () => target.put(externalPut('web', { description: 'new' }, live));
    const remove = () => target.remove({ live, removeTags: false });
    const meddle = () => epinio.patchAppChart('web', { spec: { description: 'theirs' } });

    async function start(metadata) {
      const spec = { helmChart: 'https://charts.example.com/web.tgz', settings: { old: { type: 'bool' } } };
      await epinio.createAppChart('web', spec, metadata);
      target = await openTarget(epinio.options);
      [live] = (await target.observe()).appCharts;
    }

    test('stores a chart where Epinio looks for it', async () => {
      await start();
      const put = pushedPut(epinio.helmRepo, 'api');
      await target.put(put);
      expect(await epinio.tags('api')).toEqual(['1.0.0']);
      expect(await target.inspect('api', '1.0.0')).toMatchObject({ state: 'present', digest: put.marks.digest });
    });

    test("replaces the whole spec in one request, and keeps others' metadata", async () => {
      await start({ labels: { team: 'a' }, finalizers: ['example.com/hold'] });
      proxy.clear();
      await update();
      const { metadata, spec } = await epinio.appChart('web');
      expect(spec).toEqual({ description: 'new', helmChart: 'https://charts.example.com/web-1.0.0.tgz' });
      expect(metadata).toMatchObject({ labels: { team: 'a' }, finalizers: ['example.com/hold'] });
      expect(proxy.requests.map(({ method }) => method)).toEqual(['PUT']);
    });

    test.each([
      ['create', () => target.put(externalPut('web'))],
      ['update', update],
      ['delete', remove],
    ])('a change just before the %s is reported, not overwritten', async (_, write) => {
      await start();
      proxy.intercept = async (request) => void (isWrite(request) && (await meddle()));
      await expect(write()).rejects.toThrow('the AppChart web changed after planning\nplan again');
      expect((await epinio.appChart('web')).spec.description).toBe('theirs');
    });

    test('an AppChart that vanished is not brought back, and counts as deleted', async () => {
      await start();
      proxy.intercept = async (request) =>
        void (isWrite(request) && (await epinio.deleteAppChart('web').catch(String)));
      await expect(remove()).resolves.toEqual({});
      await expect(update()).rejects.toThrow('changed after planning');
      expect(await epinio.appCharts()).toEqual([]);
    });

    test.each([
      ['is cut', 'reset'],
      ['is an error', { status: 504 }],
    ])('a write whose reply %s counts as done', async (_, reply) => {
      await start({ finalizers: ['example.com/hold'] });
      proxy.intercept = async (_, forward) => {
        const real = await forward();
        return real.status < 300 && isWrite(proxy.requests.at(-1)) ? reply : real;
      };
      await target.put(externalPut('api', { values: { a: 'b' }, settings: { size: { type: 'integer' } } }));
      await update();
      live = (await target.observe()).appCharts.find(({ name }) => name === 'web');
      await remove();
      expect(await epinio.appCharts()).toMatchObject([
        { metadata: { name: 'api' } },
        { metadata: { deletionTimestamp: expect.any(String) }, spec: { description: 'new' } },
      ]);
    });

    test('a write that did not happen fails with the cause', async () => {
      await start();
      await expect(target.put(externalPut('Not_A_Name'))).rejects.toThrow(/could not create appcharts.*422.*invalid/);
      proxy.intercept = (request) => (isWrite(request) ? { status: 404, body: 'no route' } : undefined);
      await expect(update()).rejects.toThrow('404 Not Found: no route');
      await expect(remove()).rejects.toThrow('404 Not Found: no route');
    });

    test('announces a change as an Event on the AppChart, or warns', async () => {
      await start();
      await target.announce('web', 'update', 'chart 1.0.0 -> 1.1.0');
      const { items } = await stack.cluster.api('GET', inNamespace('events', ''));
      const involvedObject = { kind: 'AppChart', name: 'web', uid: (await epinio.appChart('web')).metadata.uid };
      expect(items).toMatchObject([{ involvedObject, reason: 'Updated', message: 'chart 1.0.0 -> 1.1.0' }]);

      const runtime = testRuntime();
      const powerless = await openTarget({ ...epinio.options, kubeconfig: stack.cluster.kubeconfig('bob') }, runtime);
      await powerless.announce('web', 'update', '');
      expect(runtime.logs).toContainEqual({ level: 'warn', message: expect.stringContaining('may not create events') });
    });
  });
});
