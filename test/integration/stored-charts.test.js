// What chartsync stores, as Helm, oras and the registry see it.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { epinioValues } from '../support/example-charts.js';
import { chartsync, needs, output, ROOT, startEpinioStack, startRegistry, tempDir, tools } from '../support/index.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../support/repository.js';
import { refused, settle } from '../support/settle.js';
import { clusterSite, directorySite } from '../support/sites.js';
import { helms } from '../support/size.js';

const EDITED = {
  'templates/note.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: note\ndata:\n  text: second\n',
};

const render = (helm, chart) =>
  output(helm, ['template', 'shop', chart, '--values', '-'], { input: JSON.stringify(epinioValues()) });

async function renderedSource(helm) {
  const charts = tempDir('charts');
  cpSync(join(ROOT, 'examples/charts'), charts, { recursive: true });
  await output(helm, ['dependency', 'build', join(charts, 'web')]);
  return render(helm, join(charts, 'web'));
}

needs('oras', 'helm4')('the directory target', () => {
  test('is an OCI layout that oras reads, and holds the archive that package writes', async () => {
    const [site, work] = [await directorySite(), tempDir()];
    const applied = await chartsync(['apply', join(ROOT, 'examples'), '--target-dir', site.dir]);
    expect(applied.status).toBe(0);
    const layout = join(site.dir, 'charts/epinio_appchart_web');
    const oras = (...args) => output(tools.oras, [...args, '--oci-layout']);
    expect(await oras('repo', 'tags', layout)).toBe('1.0.0\n');
    const { config, layers } = JSON.parse(await oras('manifest', 'fetch', `${layout}:1.0.0`));
    expect(config.mediaType).toBe('application/vnd.cncf.helm.config.v1+json');
    await oras('blob', 'fetch', `${layout}@${layers[0].digest}`, '--output', join(work, 'stored.tgz'));
    expect(await render(tools.helm4, join(work, 'stored.tgz'))).toBe(await renderedSource(tools.helm4));

    await chartsync(['package', join(ROOT, 'examples/charts/web'), '--output', 'packaged.tgz'], { cwd: work });
    expect(readFileSync(join(work, 'packaged.tgz')).equals(readFileSync(join(work, 'stored.tgz')))).toBe(true);
  });
});

needs(
  'stack',
  'helm3',
  'helm4',
  'oras',
)('the cluster target', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  const login = ({ registry }) => [
    '--ca-file',
    registry.caFile,
    '--username',
    registry.username,
    '--password',
    registry.password,
  ];

  async function applied(files = smallChart('web'), siteOptions = {}) {
    const site = await clusterSite(stack, siteOptions);
    const repo = await syncedRepo(files, site.options);
    await settle(site, repo);
    return { site, repo };
  }

  /** Stores a chart folder under web's name, as someone with Helm would. */
  async function helmPush(helm, site, folder) {
    const work = tempDir();
    await output(helm, ['package', folder, '--destination', work]);
    const archive = join(work, 'web-1.0.0.tgz');
    const config = `${join(folder, 'Chart.yaml')}:application/vnd.cncf.helm.config.v1+json`;
    const layer = `${archive}:application/vnd.cncf.helm.chart.content.v1.tar+gzip`;
    const reference = `${site.registry.host}/${site.repository('web')}:1.0.0`;
    await output(tools.oras, [
      'push',
      reference,
      '--disable-path-validation',
      '--plain-http=false',
      '--config',
      config,
      layer,
      ...login(site),
    ]);
  }

  async function storedManifest(site) {
    const { headers, json } = await site.registry.request('GET', `/v2/${site.repository('web')}/manifests/1.0.0`);
    return { digest: headers['docker-content-digest'], layer: json.layers[0].digest };
  }

  describe.each(helms('helm3'))('with %s', (name) => {
    test('helm pulls each stored example, and renders what it renders from the source', async () => {
      const site = await stack.newInstallation();
      expect(await chartsync(['apply', join(ROOT, 'examples'), '--offline', ...site.args])).toMatchObject({
        status: 0,
      });
      const expected = await renderedSource(tools[name]);
      for (const appChart of ['web', 'web-spread']) {
        const { helmRepo, helmChart } = (await site.appChart(appChart)).spec;
        const [repository, version] = helmChart.split(':');
        const cwd = tempDir();
        await output(tools[name], ['pull', `${helmRepo}/${repository}`, '--version', version, ...login(site)], { cwd });
        expect(await render(tools[name], join(cwd, `${repository}-${version}.tgz`))).toBe(expected);
      }
    });

    test('the same content from helm package is unchanged', async () => {
      const { site, repo } = await applied();
      const ours = await storedManifest(site);
      await helmPush(tools[name], site, join(repo.dir, 'charts/web'));
      expect((await storedManifest(site)).layer).not.toBe(ours.layer);
      expect(actionsOf(await settle(site, repo))).toEqual({ web: 'unchanged' });
    });
  });

  test('a tag that was deleted is stored again, even while in use', async () => {
    const { site, repo } = await applied();
    await site.createApp({ name: 'shop', chart: 'web' });
    await site.registry.request(
      'DELETE',
      `/v2/${site.repository('web')}/manifests/${(await storedManifest(site)).digest}`,
    );
    expect(changeOf(await settle(site, repo), 'web')).toMatchObject({ action: 'update', push: true });
    expect(await site.tags('web')).toEqual(['1.0.0']);
  });

  test('a tag that was overwritten is stored again, and the plan shows what was there', async () => {
    const { site, repo } = await applied();
    const ours = await storedManifest(site);
    const other = await syncedRepo(smallChart('web', '1.0.0', EDITED));
    await helmPush(tools.helm4, site, join(other.dir, 'charts/web'));
    const change = changeOf(await settle(site, repo), 'web');
    expect(change.reasons).toEqual(['chart 1.0.0 was overwritten in the registry, and is stored again']);
    expect(change.files).toMatchObject([
      { path: 'templates/note.yaml', diff: expect.stringContaining('-  text: second') },
    ]);
    expect(await storedManifest(site)).toEqual(ours);
  });

  test('--verify finds a layer that the registry lost', async () => {
    const { site, repo } = await applied(smallChart('lossy'));
    rmSync(join(site.registry.dataDir, 'docker/registry/v2/repositories', site.repository('lossy'), '_layers'), {
      recursive: true,
    });
    expect(changeOf(await settle(site, repo, { verify: true }), 'lossy')).toMatchObject({
      action: 'update',
      push: true,
    });
  });

  test('going back to a stored version only re-points the AppChart', async () => {
    const { site, repo } = await applied();
    repo.write(smallChart('web', '1.1.0', EDITED));
    await settle(site, repo);
    repo.write(smallChart('web'));
    const writes = await site.writesOf(async () => expect(changeOf(await repo.apply(), 'web').push).toBe(false));
    expect(writes.filter((write) => !write.includes('/leases'))).toEqual([
      `PUT ${site.appChartsPath}/web`,
      `POST /api/v1/namespaces/${site.namespace}/events`,
    ]);
  });

  test('a chart that an earlier AppChart left in the registry is replaced', async () => {
    const { site, repo } = await applied();
    await site.deleteAppChart('web');
    repo.write(smallChart('web', '1.0.0', EDITED));
    expect(changeOf(await settle(site, repo), 'web')).toMatchObject({ action: 'create', push: true });
  });

  test('where the registry refuses deletes, the AppChart goes with a warning', async () => {
    const registry = await startRegistry({ deletes: false });
    onTestFinished(() => registry.stop());
    const { site, repo } = await applied(smallChart('web'), { registry });
    repo.write({ charts: null });
    const options = { prune: true, allowEmpty: true };
    // Only the attempt shows that the tags stay, so here the result has one reason less than the plan.
    expect(changeOf(await repo.plan(options), 'web').reasonCodes).toEqual(['gone', 'tags-removed']);
    const result = await repo.apply(options);
    expect(result.problems).toEqual([]);
    expect(await site.writesOf(() => repo.apply(options))).toEqual([]);
    expect(changeOf(result, 'web')).toMatchObject({
      action: 'delete',
      outcome: 'done',
      reasons: ['gone from the repository'],
      reasonCodes: ['gone'],
      detail: expect.stringContaining('refuses deletes'),
    });
    expect([await site.appChart('web'), await site.tags('web')]).toEqual([undefined, ['1.0.0']]);
  });

  test('a registry that fails blocks the pushed charts, and plans neither a push nor a delete', async () => {
    const { site, repo } = await applied();
    site.registryVia.intercept = () => ({ status: 403 });
    repo.write({ 'other.yaml': specText('other', { helmChart: 'https://charts.example.com/a-1.0.0.tgz' }) });
    const plan = await repo.plan();
    expect(actionsOf(plan)).toEqual({ other: 'create', web: 'blocked' });
    expect(changeOf(plan, 'web').reasons[0]).toContain('could not check the registry');
  });

  test('when apps cannot be listed, every chart counts as in use', async () => {
    const { site, repo } = await applied({ ...smallChart('web'), ...smallChart('old') });
    site.clusterVia.intercept = ({ path }) => (/\/apps(\?|$)/.test(path) ? { status: 403 } : undefined);
    repo.write({ ...smallChart('web', '1.1.0'), 'charts/old': null });
    expect(actionsOf(await refused(site, repo, { prune: true }))).toEqual({ web: 'blocked', old: 'blocked' });
  });

  test("keeps others' labels, and drops those that the spec no longer has", async () => {
    const spec = (labels) => ({ 'charts/web/appchart.yaml': specText('web', {}, { labels }) });
    const { site, repo } = await applied({ ...smallChart('web'), ...spec({ ours: 'a', dropped: 'b' }) });
    await site.patchAppChart('web', { metadata: { labels: { theirs: 'c' }, annotations: { note: 'd' } } });
    expect(actionsOf(await repo.plan())).toEqual({ web: 'unchanged' });
    const commit = await repo.commit(spec({ ours: 'z' }));
    await settle(site, repo);
    const { labels, annotations } = (await site.appChart('web')).metadata;
    expect(labels).toEqual({ ours: 'z', theirs: 'c' });
    expect(annotations).toMatchObject({
      note: 'd',
      'chartsync/owner': 'git.example.com/acme/charts',
      'chartsync/source': 'charts/web/appchart.yaml',
      'chartsync/commit': commit,
    });
  });

  test('a plan with nothing to do asks the registry once for each chart, and the cluster as often for any number', async () => {
    const requestsFor = async (amount) => {
      const files = Object.assign({}, ...Array.from({ length: amount }, (_, index) => smallChart(`chart-${index}`)));
      const { site, repo } = await applied(files);
      for (let index = 0; index < amount; index++)
        await site.createApp({ name: `app-${index}`, chart: `chart-${index}` });
      await site.writesOf(() => repo.plan());
      return { registry: site.registryVia.requests.length, cluster: site.clusterVia.requests.length };
    };
    const [one, many] = [await requestsFor(1), await requestsFor(20)];
    expect([one.registry, many.registry, many.cluster]).toEqual([1, 20, one.cluster]);
  });
});
