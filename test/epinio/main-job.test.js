// From tarball AppCharts with running apps to chart folders that reach those apps, all through the command line and
// with the identities that setup makes. One story, in order, on the real server or on the stand-in.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { installIdentities, startChartServer } from '../support/chart-server.js';
import { applicationChart, IS_REAL, startEpinio } from '../support/epinio.js';
import { chartsync, gitRepo, needs, tools } from '../support/index.js';
import { RUNS_ALL_WRITTEN } from '../support/size.js';
import { ROLES } from './fleet.js';

const DEFAULTS = { 'values.yaml': 'userConfig:\n  account: null\n  storage: 1Gi\n' };
const SETTINGS = { port: { type: 'integer' }, storage: { type: 'string' } };
const APPS = [
  { namespace: 'team-a', name: 'blog', chart: 'web', settings: { port: '8080' } },
  { namespace: 'team-a', name: 'mail', chart: 'worker', environment: { QUEUE: 'mail' } },
  { namespace: 'team-b', name: 'shop', chart: 'web', instances: 2, routes: ['shop.example.com'] },
];
const NAMESPACES = ['team-a', 'team-b'];

// A real server is the version that it is.
for (const version of RUNS_ALL_WRITTEN && !IS_REAL ? ['v1.14.2', 'v1.14.1'] : ['v1.14.2']) {
  const title = `the main job, on ${IS_REAL ? 'the real server' : `the stand-in for ${version}`}`;
  needs('scheduling', 'registry', 'helm3')(title, { timeout: 600_000 }, () => {
    let epinio;
    let chartServer;
    let repo;
    let kubeconfigs;
    beforeAll(async () => {
      [epinio, repo] = await Promise.all([startEpinio({ version, roles: ROLES }), gitRepo({ 'README.md': 'Charts' })]);
      await Promise.all(NAMESPACES.map(epinio.createNamespace));
      await epinio.addUser('roller', { roles: ['rollout'], namespaces: NAMESPACES });
      for (const name of ['web', 'worker', 'unused']) {
        const helmChart = await epinio.charts.publish(applicationChart(name, '1.0.0', DEFAULTS));
        await epinio.installation.createAppChart(name, { helmChart, settings: SETTINGS });
      }
      await Promise.all(APPS.map(epinio.pushApp));
      kubeconfigs = { admin: epinio.installation.kubeconfig };
    }, 600_000);
    afterAll(() => Promise.all([chartServer?.stop()]).finally(() => epinio?.stop()));

    /** Runs a command in the repository as one of `kubeconfigs`, and gives its output once its exit status is right. */
    async function run(identity, args, expectedStatus = 0) {
      const connection = identity ? ['--kubeconfig', kubeconfigs[identity]] : [];
      const how = { cwd: repo.dir, helm: tools.helm3, env: args[0] === 'rollout' ? epinio.envAs('roller') : {} };
      const { status, stdout, stderr } = await chartsync([...args, ...connection], how);
      expect(status, `chartsync ${args.join(' ')}\n${stdout}${stderr}`).toBe(expectedStatus);
      return stdout;
    }

    const apply = (...args) => run('apply', ['apply', '--in-use', 'update', ...args]);
    const rollout = (...args) => run('rollout', ['rollout', ...epinio.args, '--soak', '1', ...args]);
    const releases = () => Promise.all(APPS.map(epinio.release));
    const versions = async () =>
      (await releases()).map(({ chart, info }) => `${chart.metadata.version} ${info.status}`);
    const editedPods = () =>
      NAMESPACES.flatMap(epinio.cluster.kubelet.pods).filter(({ metadata }) => metadata.annotations.edited).length;

    test('import --unpack makes folders of the tarballs, which are blocked until setup has run', async () => {
      expect(await run('admin', ['import', '.', '--unpack'])).toMatch(/Imported 3 of 3 AppCharts.*chartsync setup/);
      await repo.commit({}, 'Import the AppCharts');
      expect(await run('admin', ['plan', '--adopt', '--in-use', 'update'], 1)).toMatch(/blocked web.*chartsync setup/s);
    });

    test('after setup they are adopted, and no app is behind', async () => {
      chartServer = await startChartServer(epinio.installation);
      epinio.services.set(chartServer.clusterUrl, chartServer.url);
      Object.assign(kubeconfigs, await installIdentities(epinio.installation, ['plan', 'apply', 'rollout']));
      expect(await apply('--adopt')).toContain('Result: 3 replaced');
      expect((await epinio.installation.appChart('web')).spec.helmChart).toContain(chartServer.clusterUrl);
      expect(await run('plan', ['plan', '--detailed-exitcode'])).toContain('Nothing to do');
      expect(await run('rollout', ['status', '--detailed-exitcode'])).toContain('3 apps: 3 current.');
    });

    test('an edit is raised, planned, applied and rolled out, with a restart of Epinio midway', async () => {
      for (const name of ['web', 'worker']) {
        const path = `charts/${name}/templates/deployment.yaml`;
        const text = readFileSync(join(repo.dir, path), 'utf8');
        repo.write({ [path]: text.replace('      annotations:\n', '$&        edited: "yes"\n') });
      }
      expect(await run(undefined, ['bump', '--base', 'HEAD'])).toContain('Raised 2 charts.');
      await repo.commit({}, 'Annotate the Pods');
      const planned = await run('plan', ['plan', '--in-use', 'update']);
      expect(planned).toMatch(/update web.*1\.0\.0 -> 1\.0\.1.*\+ +edited:/s);
      expect(await apply()).toContain('Result: 2 updated');
      expect(await run('rollout', ['status', '--detailed-exitcode'], 2)).toContain('3 apps: 3 behind.');

      expect(await rollout('web', '--apps', 'team-a/blog')).toContain('Rollout: 1 deployed.');
      // It forgets its downloads, and asks the chart server again.
      await epinio.restartServer();
      expect(await rollout('--all')).toContain('Rollout: 2 deployed, 1 already current.');
      expect(await versions()).toEqual(APPS.map(() => '1.0.1 deployed'));
      await expect.poll(editedPods).toBe(4);
      const { apps } = JSON.parse(await run('rollout', ['status', '--format', 'json']));
      expect(apps).toMatchObject(APPS.map(() => ({ state: 'current', health: 'healthy', reasons: [] })));
    });

    test('a revert takes the apps back', async () => {
      await repo.git('revert', '--no-edit', 'HEAD');
      expect(await apply()).toContain('Result: 2 updated');
      expect(await rollout('web', 'worker')).toContain('Rollout: 3 deployed.');
      expect(await versions()).toEqual(APPS.map(() => '1.0.0 deployed'));
      await expect.poll(editedPods).toBe(0);
      expect((await releases())[0].config.userConfig).toMatchObject({ port: 8080, storage: '1Gi' });
    });

    test('a prune deletes the AppChart that no app uses, and refuses the one in use', async () => {
      await repo.commit({ 'charts/unused': null, 'charts/worker': null }, 'Retire two charts');
      expect(await run('apply', ['apply', '--prune'], 1)).toContain('Result: 1 deleted, 1 unchanged, 1 blocked.');
      const { installation } = epinio;
      expect((await installation.appCharts()).map(({ metadata }) => metadata.name)).toEqual(['web', 'worker']);
      expect(await installation.tags('unused')).toEqual([]);
      await epinio.restartServer();
      for (const app of APPS) expect((await epinio.restartApp(app)).error).toBeUndefined();
    });
  });
}
