import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { copyLiveChart } from '../../src/commands/init/copy.ts';
import { init } from '../../src/commands/init/init.ts';
import { plan } from '../../src/commands/plan.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { startHelmRepository } from '../support/helm-repository.js';
import { importFrom, request } from '../support/importing.js';
import { chartsync, tempDir, testRuntime } from '../support/index.js';
import { actionsOf, smallChart, syncedRepo } from '../support/repository.js';
import { directorySite } from '../support/sites.js';

const SETTINGS = { port: { type: 'integer', minimum: '0' } };
const BY_HELM = {
  labels: { 'app.kubernetes.io/managed-by': 'Helm' },
  annotations: { 'meta.helm.sh/release-name': 'epinio' },
};

let host;
let tarball;
beforeAll(async () => {
  host = await startHelmRepository({ tls: false });
  await host.publish('upstream', '1.2.0');
  tarball = { helmChart: `${host.repository}/upstream-1.2.0.tgz`, settings: SETTINGS };
});
afterAll(() => host.stop());

test('import --unpack gives chart folders that replace the tarballs, and loses none that it cannot download', async () => {
  const site = await directorySite();
  await site.createAppChart('web', tarball);
  await site.createAppChart('lost', { helmChart: `${host.repository}/lost-1.0.0.tgz` });
  await site.createAppChart('vendor', { helmRepo: host.repository, helmChart: 'upstream:1.2.0' });
  await site.createAppChart('standard', tarball, BY_HELM);
  const dir = tempDir('imported');
  const { status, stdout } = await chartsync(['import', dir, '--unpack', '--target-dir', site.dir]);
  expect(stdout).toMatch(
    /lost: not unpacked: appcharts\/lost.yaml\n.*404.*standard: left out.*vendor: written: appcharts.*web: written: charts\/web/s,
  );
  expect(status).toBe(1);

  const options = { ...site.options, owner: 'us', adopt: true };
  expect((await apply(request(dir, options))).changes).toMatchObject([
    { name: 'lost', action: 'update', fields: [] },
    { name: 'vendor', action: 'update', fields: [] },
    { name: 'web', action: 'replace', push: true, outcome: 'done' },
  ]);
  expect((await site.appChart('web')).spec.settings).toEqual(SETTINGS);
  expect(new Set(Object.values(actionsOf(await plan(request(dir, options)))))).toEqual(new Set(['unchanged']));
});

test('import --unpack declares nothing twice, and tells when apps would block the move', async () => {
  const site = await directorySite();
  await site.createAppChart('web', tarball);
  await site.createApp({ name: 'shop', chart: 'web' });
  const unpacking = { ...site.options, unpack: true };
  const again = await importFrom(unpacking, (await importFrom(site.options)).dir);
  expect(again.results.web).toMatchObject({ outcome: 'failed', detail: expect.stringContaining('web.yaml exists') });
  expect(again.files()).toEqual([join('appcharts', 'web.yaml')]);
  expect((await importFrom(unpacking)).results.web).toMatchObject({
    warnings: [],
    movesApps: true,
  });
});

test('init --from copies a tarball, a chart of a Helm repository or a pushed one, under the new name', async () => {
  const site = await directorySite();
  const include = (name) => `{{ include "${name}/templates/note.yaml" . | sha256sum }}`;
  await (
    await syncedRepo(smallChart('pushed', '1.0.0', { 'templates/_sum.tpl': include('pushed') }), site.options)
  ).apply();
  await site.createAppChart('standard', tarball, BY_HELM);
  await site.createAppChart('vendor', { helmRepo: host.repository, helmChart: 'upstream' });
  await site.createAppChart('on-disk', { helmChart: '/assets/chart.tgz' });
  const runtime = testRuntime();
  const start = (name, from) =>
    init(runtime, { name, copy: () => copyLiveChart(runtime, withDefaults(site.options), from, name) });
  const read = (file) => readFileSync(join(runtime.cwd, 'charts', file), 'utf8');

  await expect(start('web', 'standart')).rejects.toThrow('did you mean standard?');
  await expect(start('web', 'on-disk')).rejects.toThrow("a file on Epinio's server");
  expect(readdirSync(runtime.cwd)).toEqual([]);

  const copied = await chartsync(['init', 'web', '--from', 'standard', '--target-dir', site.dir], { cwd: runtime.cwd });
  expect(copied.status).toBe(0);
  await start('1.10', 'vendor');
  await start('copy', 'pushed');
  await expect(start('web', 'vendor')).rejects.toThrow('charts/web already exists');
  expect(load(read('web/Chart.yaml'))).toMatchObject({ name: 'web', version: '1.2.0' });
  expect(load(read('1.10/Chart.yaml')).name).toBe('1.10');
  expect(read('copy/templates/_sum.tpl')).toBe(include('copy'));
  const { metadata, spec } = load(read('web/appchart.yaml'));
  expect({ metadata, spec }).toEqual({ metadata: { name: 'web' }, spec: { settings: SETTINGS } });
  expect(actionsOf(await plan(request(runtime.cwd, site.options)))).toEqual({
    '1.10': 'create',
    copy: 'create',
    web: 'create',
  });
});
