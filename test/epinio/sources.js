import { test } from 'vitest';
import { unpackChart } from '../../src/chart/archive.ts';
import { openRemoteCharts } from '../../src/clients/chart-hosts/downloads.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { testRuntime } from '../support/index.js';
import { syncedRepo } from '../support/repository.js';
import { appOf, bareChart, declared } from './scene.js';

const versionOf = async (epinio, app) => (await epinio.release(app)).chart.metadata.version;

export function sourceTests(scene) {
  test('with no version, Epinio and we take the newest, prereleases included', async ({ expect }) => {
    const { epinio } = scene;
    for (const version of ['1.0.0', '2.0.0-rc.1']) await epinio.charts.publish(bareChart('newest', version));
    const spec = { helmRepo: `${epinio.charts.url}/newest`, helmChart: 'newest' };
    await (await declared(epinio, 'newest')).apply(spec);
    const remote = openRemoteCharts(testRuntime(), withDefaults({}));
    const ours = await remote.external(spec).then(unpackChart).finally(remote.close);
    const app = await epinio.pushApp(appOf('newest', 'newest'));
    expect([ours.metadata.version, await versionOf(epinio, app)]).toEqual(['2.0.0-rc.1', '2.0.0-rc.1']);
  });

  test('a chart that only Helm 4 renders fails at the linter, and installs nothing', async ({ expect }) => {
    const { epinio } = scene;
    const chart = { ...bareChart('four'), 'templates/four.yaml': '# {{ mustToYaml 4 }}\n' };
    await epinio.installation.createAppChart('four', { helmChart: await epinio.charts.publish(chart) });
    const app = appOf('four', 'four');
    await epinio.createApp(app);
    expect(await epinio.deployApp(app)).toMatchObject({
      status: 500,
      error: expect.stringMatching(/^linting .* failed$/),
    });
    expect(await epinio.revisions(app)).toEqual([]);
  });

  test('before 1.14.3, an AppChart in an OCI registry is stored and cannot deploy', async ({ expect, skip }) => {
    const { epinio } = scene;
    skip(epinio.since('1.14.3'), 'this Epinio deploys from a registry');
    await epinio.installation.createAppChart('oci', { helmRepo: epinio.installation.helmRepo, helmChart: 'web:1.0.0' });
    const app = appOf('oci', 'oci');
    await epinio.createApp(app);
    expect((await epinio.deployApp(app)).status).toBe(500);
  });
}

/** These restart the server. */
export function staleSourceTests(scene) {
  test('a new version in a repository, and new bytes at a URL, are not seen until the server restarts', async ({
    expect,
  }) => {
    const { epinio } = scene;
    const web = await declared(epinio, 'indexed');
    const at = (version) => ({ helmRepo: `${epinio.charts.url}/indexed`, helmChart: `indexed:${version}` });
    const url = await epinio.charts.publish(bareChart('indexed'));
    expect((await web.apply(at('1.0.0'))).reasonCodes).not.toContain('index-cached');
    await epinio.installation.createAppChart('cached', { helmChart: url });
    const apps = await Promise.all(['indexed', 'cached'].map((name) => epinio.pushApp(appOf(name, name))));
    const restartAll = () =>
      Promise.all(apps.map((app) => epinio.restartApp(app).then(({ error }) => error ?? versionOf(epinio, app))));

    await epinio.charts.publish(bareChart('indexed', '1.1.0'), url);
    expect((await web.apply(at('1.1.0'))).reasons).toContain(
      "Epinio reads a Helm repository's index only once: if indexed 1.1.0 was published after that, every deploy of it fails\nrestart the Deployment epinio-server after the apply",
    );
    expect(await restartAll()).toEqual([
      expect.stringMatching(/"indexed" matching 1\.1\.0 not found in .* index/),
      '1.0.0',
    ]);
    await epinio.restartServer();
    expect(await restartAll()).toEqual(['1.1.0', '1.1.0']);
  });
}

export function pushTests(scene) {
  test('an app deploys from a chart that we stored in the registry', async ({ expect }) => {
    const { epinio } = scene;
    const files = Object.entries(bareChart('pushed', '1.0.0+a')).map(([path, text]) => [`pushed/${path}`, text]);
    await (await syncedRepo(Object.fromEntries(files), epinio.installation.options)).apply();
    expect(await versionOf(epinio, await epinio.pushApp(appOf('pushed', 'pushed')))).toBe('1.0.0+a');
  });
}
