import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { forThisTest } from '../support/cluster-target.js';
import { needs, startEpinioStack, startProxy, startRegistry, testRuntime } from '../support/index.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../support/repository.js';
import { refused, settle } from '../support/settle.js';
import { clusterSite } from '../support/sites.js';

const MIB = 1024 * 1024;
const PRUNE = { prune: true, allowEmpty: true };
const TARBALL = { helmChart: 'https://charts.example.com/web-1.0.0.tgz' };

needs('stack')("the cluster target keeps Epinio's rules for application charts", () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  async function scene(files, options) {
    const site = await clusterSite(stack, options);
    return { site, repo: await syncedRepo(files, site.options) };
  }

  /** With the chart `web` applied, and then taken out of the repository. */
  async function sceneToPrune(options) {
    const { site, repo } = await scene(smallChart('web'), options);
    await repo.apply();
    await repo.commit({ charts: null });
    return { site, repo };
  }

  test('the three sources are registered as written, and neither that nor their deletion touches a registry', async () => {
    const specs = {
      oci: { helmRepo: 'oci://registry.example.com/charts', helmChart: 'web:1.0.0' },
      repository: { helmRepo: 'https://charts.example.com', helmChart: 'web' },
      tarball: TARBALL,
    };
    const documents = Object.entries(specs).map(([name, spec]) => specText(name, spec));
    const { site, repo } = await scene({ 'all.yaml': documents.join('---\n') });
    await settle(site, repo);
    expect((await site.appCharts()).map(({ spec }) => spec)).toEqual(Object.values(specs));
    await repo.commit({ 'all.yaml': null });
    await settle(site, repo, PRUNE);
    expect([await site.appCharts(), site.registryVia.requests]).toEqual([[], []]);
  });

  describe('a pushed chart', () => {
    test.each(['team', ''])("is stored under the AppChart's name, in the namespace %j", async (registryNamespace) => {
      const files = smallChart('inner', '1.2.3+up4', { 'appchart.yaml': specText('outer') });
      const { site, repo } = await scene(files, { registryNamespace });
      await settle(site, repo);
      const spec = { helmRepo: site.helmRepo, helmChart: 'epinio_appchart_outer:1.2.3+up4' };
      expect(await site.appCharts()).toMatchObject([{ spec }]);
      expect([await site.tags('outer'), await site.tags('inner')]).toEqual([['1.2.3_up4'], []]);
    });

    test('cannot be a library', async () => {
      const library = { 'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\ntype: library\n' };
      const { site, repo } = await scene(smallChart('web', '1.0.0', { ...library, 'appchart.yaml': specText('web') }));
      expect(JSON.stringify((await refused(site, repo)).problems)).toContain('library');
    });

    test('over 32 MiB is refused by the plan already', async () => {
      const noise = Array.from({ length: 11 }, (_, index) => [`files/${index}`, randomBytes(3 * MIB)]);
      const { site, repo } = await scene({});
      repo.write(smallChart('web', '1.0.0', Object.fromEntries(noise)));
      expect(JSON.stringify(await repo.plan())).toContain('32 MiB');
      await refused(site, repo);
    });

    test('that cannot be stored leaves no AppChart', async () => {
      const { site, repo } = await scene(smallChart('web'));
      site.registryVia.intercept = ({ method }) => (method === 'PUT' ? { status: 400 } : undefined);
      expect(changeOf(await repo.apply(), 'web').outcome).toBe('failed');
      expect(await site.appCharts()).toEqual([]);
    });

    test('replaces one that an AppChart deleted with kubectl left behind', async () => {
      const { site, repo } = await scene(smallChart('web'));
      await repo.apply();
      await site.deleteAppChart('web');
      await repo.commit(smallChart('web', '1.0.0', { 'values.yaml': 'new: true\n' }));
      expect(changeOf(await settle(site, repo), 'web')).toMatchObject({ action: 'create', push: true });
    });
  });

  describe('deleting', () => {
    test('removes every version first, and nothing from the repositories beside it', async () => {
      const { site, repo } = await scene({ ...smallChart('web'), ...smallChart('web-2') });
      await repo.apply();
      await repo.commit(smallChart('web', '2.0.0'));
      await repo.apply();
      expect(await site.tags('web')).toEqual(['1.0.0', '2.0.0']);
      await repo.commit({ 'charts/web': null });
      let tagsAtDeletion;
      site.clusterVia.intercept = async ({ method }) => {
        if (method === 'DELETE') tagsAtDeletion = await site.tags('web');
      };
      await settle(site, repo, PRUNE);
      expect([tagsAtDeletion, await site.tags('web-2')]).toEqual([[], ['1.0.0']]);
    });

    test('keeps the AppChart when its chart cannot be removed, and can be tried again', async () => {
      const { site, repo } = await sceneToPrune();
      site.registryVia.intercept = ({ method }) => (method === 'DELETE' ? { status: 501 } : undefined);
      expect(changeOf(await repo.apply(PRUNE), 'web').outcome).toBe('failed');
      expect(await site.appCharts()).toHaveLength(1);
      site.registryVia.intercept = undefined;
      expect(actionsOf(await settle(site, repo, PRUNE))).toEqual({ web: 'delete' });
    });

    test.each([405, 401, 403])('goes on with a warning when the registry refuses with %i', async (status) => {
      const registry = status === 405 ? forThisTest(await startRegistry({ deletes: false })) : undefined;
      const { site, repo } = await sceneToPrune({ registry });
      if (!registry) site.registryVia.intercept = ({ method }) => (method === 'DELETE' ? { status } : undefined);
      expect(changeOf(await repo.apply(PRUNE), 'web')).toMatchObject({
        outcome: 'done',
        reasons: ['gone from the repository'],
        detail: expect.stringMatching(`its chart stays in the registry.*${status}`),
      });
      expect([await site.appCharts(), await site.tags('web')]).toEqual([[], ['1.0.0']]);
    });

    test('keeps the AppChart when the credentials cannot read the chart either', async () => {
      const { site, repo } = await sceneToPrune();
      site.registryVia.intercept = ({ headers }, forward) =>
        forward({ headers: { ...headers, authorization: 'Basic bm86Ym9keQ==' } });
      expect(changeOf(await repo.apply(PRUNE), 'web').outcome).toBe('failed');
      expect(await site.appCharts()).toHaveLength(1);
    });

    test('a chart that is not in the registry is no error', async () => {
      const { site, repo } = await sceneToPrune();
      await site.deleteAppChart('web');
      const annotations = { 'chartsync/format': '1', 'chartsync/owner': 'acme', 'chartsync/source': 'charts/lost' };
      await site.createAppChart(
        'lost',
        { helmRepo: site.helmRepo, helmChart: 'epinio_appchart_lost:1.0.0' },
        { annotations },
      );
      const { action, detail } = changeOf(await settle(site, repo, { ...PRUNE, owner: 'acme' }), 'lost');
      expect([action, detail]).toEqual(['delete', undefined]);
    });
  });

  describe('registry access', () => {
    test("Epinio's credentials go to no other host", async () => {
      const other = forThisTest(await startProxy({ upstream: stack.registry }));
      const spec = { helmRepo: `oci://${other.host}/charts`, helmChart: 'web:1.0.0' };
      const { repo } = await scene({ ...smallChart('web'), 'vendor.yaml': specText('vendor', spec) });
      const { problems } = await repo.apply({ offline: false, registryCa: other.caFile });
      expect(problems).toMatchObject([{ severity: 'warning', chart: 'vendor' }]);
      expect(other.requests).not.toEqual([]);
      expect(other.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
    });

    test('a registry-creds that cannot be read blocks pushed charts', async () => {
      const { site, repo } = await scene(smallChart('web'));
      site.clusterVia.intercept = ({ path }) => (path.endsWith('/registry-creds') ? { status: 501 } : undefined);
      expect(changeOf(await refused(site, repo), 'web').reasons.join()).toMatch(/"registry-creds".*501/);
    });

    test('the certificate of a registry on loopback is not verified', async () => {
      const { site, repo } = await scene(smallChart('web'));
      await stack.cluster.api('DELETE', `/api/v1/namespaces/${site.namespace}/secrets/epinio-registry-tls`);
      expect(actionsOf(await settle(site, repo))).toEqual({ web: 'create' });
    });
  });

  test('each change that is announced leaves one Event on its AppChart', async () => {
    const { site, repo } = await scene(smallChart('web'));
    const options = { ...site.options, ...PRUNE, noRender: true };
    const announce = () => apply({ path: '.', options, runtime: testRuntime({ cwd: repo.dir }), announce: true });
    await announce();
    await announce();
    const { uid } = (await site.appChart('web')).metadata;
    await repo.commit({ charts: null });
    await announce();
    const { items } = await stack.cluster.api('GET', `/api/v1/namespaces/${site.namespace}/events`);
    expect(items.map(({ reason, involvedObject }) => [reason, involvedObject.uid]).sort()).toEqual([
      ['Created', uid],
      ['Deleted', uid],
    ]);
  });
});
