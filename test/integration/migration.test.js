// An AppChart that apps use moves from where it was published to a pushed chart.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { webChart } from '../support/example-charts.js';
import { needs, output, startEpinioStack, startProxy, startRegistry, tempDir, tools } from '../support/index.js';
import { changeOf, specText, syncedRepo } from '../support/repository.js';
import { refused, settle } from '../support/settle.js';
import { clusterSite } from '../support/sites.js';
import { shareOf } from '../support/size.js';

needs('stack', 'helm4')('moving an AppChart in use to a pushed chart', () => {
  let stack;
  let archive;
  beforeAll(async () => {
    stack = await startEpinioStack();
    const cwd = tempDir();
    await output(tools.helm4, ['package', webChart()], { cwd });
    archive = join(cwd, 'web-1.0.0.tgz');
  });
  afterAll(() => stack?.stop());

  async function webServer() {
    const index = 'apiVersion: v1\nentries:\n  web:\n  - {name: web, version: 1.0.0, urls: [web-1.0.0.tgz]}\n';
    const files = { '/index.yaml': index, '/web-1.0.0.tgz': readFileSync(archive) };
    const server = await startProxy({ intercept: ({ path }) => files[path] && { body: files[path] } });
    onTestFinished(() => server.stop());
    return server.url;
  }

  const PUBLISHERS = {
    'a tarball URL': async () => ({ helmChart: `${await webServer()}/web-1.0.0.tgz` }),
    'a Helm repository': async () => ({ helmRepo: await webServer(), helmChart: 'web:1.0.0' }),
    async 'an OCI registry'() {
      const registry = await startRegistry({ auth: 'none' });
      onTestFinished(() => registry.stop());
      const helmRepo = `oci://${registry.host}/charts`;
      await output(tools.helm4, ['push', archive, helmRepo, '--ca-file', registry.caFile]);
      return { helmRepo, helmChart: 'web:1.0.0' };
    },
  };

  const MOVE = { adopt: true, inUse: 'update' };

  async function scene(location) {
    const site = await clusterSite(stack);
    const chart = webChart();
    const { settings, values } = load(readFileSync(join(chart, 'appchart.yaml'), 'utf8')).spec;
    await site.createAppChart('web', { ...location, settings, values });
    await site.createApp({ name: 'shop', chart: 'web', routes: ['shop.example.com'], settings: { memoryMiB: '256' } });
    const options = { ...site.options, helm: tools.helm4, noRender: false, offline: false };
    const repo = await syncedRepo({}, options);
    cpSync(chart, join(repo.dir, 'charts/web'), { recursive: true });
    repo.write({
      'charts/web/appchart.yaml': specText('web', { settings, values }),
      'charts/web/appchart-spread.yaml': null,
    });
    return { site, repo };
  }

  test.each(shareOf(Object.keys(PUBLISHERS)))(
    'from %s, the same chart has no effect on its apps',
    async (publisher) => {
      const { site, repo } = await scene(await PUBLISHERS[publisher]());
      expect(changeOf(await settle(site, repo, MOVE), 'web')).toMatchObject({
        action: 'replace',
        push: true,
        impact: { groups: [{ apps: ['workspace/shop'], diff: '', breaking: [] }] },
      });
      expect(changeOf(await repo.plan(), 'web').action).toBe('unchanged');
    },
  );

  test('it takes both flags, and is blocked when the new chart would break an app', async () => {
    const { site, repo } = await scene(await PUBLISHERS['a tarball URL']());
    const reasons = async (options) => changeOf(await refused(site, repo, options), 'web').reasons.join();
    expect(await reasons({})).toContain('--adopt');
    expect(await reasons({ adopt: true })).toContain('used by workspace/shop');
    const path = 'charts/web/templates/deployment.yaml';
    const renamed = '{{ include "app-common.deployment" . | replace "kind: Deployment" "kind: ReplicaSet" }}';
    repo.write({
      [path]: readFileSync(join(repo.dir, path), 'utf8').replace(/^.*app-common\.deployment.*$/m, renamed),
    });
    expect(await reasons(MOVE)).toContain('breaks the next deploy of workspace/shop');
  });

  test('an old chart that cannot be fetched blocks until that is allowed, and is reported as not compared', async () => {
    const { site, repo } = await scene({ helmChart: `${await webServer()}/gone.tgz` });
    // With no old chart to compare with, whatever the namespace lacks is blamed on the change.
    await stack.cluster.apply({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace: 'workspace', name: 'workspace' },
    });
    const blind = { ...MOVE, evidence: 'cluster' };
    expect(changeOf(await repo.plan(blind), 'web').reasonCodes).toEqual(['unchecked']);
    expect(changeOf(await settle(site, repo, { ...blind, allowUnchecked: true }), 'web').impact.notCompared).toMatch(
      /old chart is out of reach.*404/,
    );
  });
});
