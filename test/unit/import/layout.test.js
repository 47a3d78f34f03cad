import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { apply } from '../../../src/commands/apply.ts';
import { plan } from '../../../src/commands/plan.ts';
import { expectOnlyAdoption, importFrom, request } from '../../support/importing.js';
import { ROOT, tempDir, writeTree } from '../../support/index.js';

const chartYaml = (name, version, more) => JSON.stringify({ apiVersion: 'v2', name, version, ...more });
const specYaml = (name, annotations, spec) =>
  JSON.stringify({ apiVersion: 'application.epinio.io/v1', kind: 'AppChart', metadata: { name, annotations }, spec });

/** A directory target after each of these repositories was applied to it. */
async function targetOf(...repositories) {
  const options = { targetDir: tempDir('target') };
  for (const files of repositories) {
    const dir = typeof files === 'string' ? files : writeTree(tempDir(), files);
    const { problems, changes } = await apply(request(dir, options));
    expect([...problems, ...changes.filter(({ action }) => action === 'blocked')]).toEqual([]);
  }
  return options;
}

test('the examples come back from a directory target', async () => {
  const target = await targetOf(join(ROOT, 'examples'));
  const imported = await importFrom(target);
  expect(imported.files()).toEqual(
    expect.arrayContaining([
      'appcharts/from-oci.yaml',
      'charts/web/appchart.yaml',
      'charts/web/charts/app-common/Chart.yaml',
    ]),
  );
  await expectOnlyAdoption(imported.dir, target, Object.keys(imported.results));
});

test('versions stay versions, and the newest gets the plain folder', async () => {
  const annotations = { 'chartsync/in-use': 'versioned' };
  const at = (version) => ({
    'web/Chart.yaml': chartYaml('web', version),
    'web/appchart.yaml': specYaml('web', annotations),
    'vendor.yaml': specYaml('vendor', annotations, {
      helmRepo: 'https://charts.example.com',
      helmChart: `v:${version}`,
    }),
  });
  const target = await targetOf(at('1.9.0'), at('1.10.0+up1'));
  const imported = await importFrom(target);
  expect(imported.results).toMatchObject({
    'web-1-10-0-up1': { detail: 'charts/web' },
    'web-1-9-0': { detail: 'charts/web-1-9-0' },
    'vendor-1-10-0-up1': { detail: 'appcharts/vendor.yaml' },
  });
  expect(load(imported.read('charts/web/appchart.yaml')).metadata).toEqual({ name: 'web', annotations });
  await expectOnlyAdoption(imported.dir, target, Object.keys(imported.results));

  writeTree(imported.dir, { 'charts/web-1-9-0': null });
  const { changes } = await plan(request(imported.dir, { ...target, owner: 'the-importer', prune: true }));
  expect(changes.find(({ name }) => name === 'web-1-9-0').reasons[0]).toBe('superseded by web-1-10-0-up1');
});

test('a version does not take the folder of an AppChart with its plain name', async () => {
  const target = await targetOf(
    { 'web/Chart.yaml': chartYaml('web', '1.0.0'), 'web/a.yaml': specYaml('web', { 'chartsync/keep': 'yes' }) },
    { 'web/Chart.yaml': chartYaml('web', '2.0.0'), 'web/a.yaml': specYaml('web', { 'chartsync/in-use': 'versioned' }) },
  );
  const imported = await importFrom(target);
  expect(imported.results).toMatchObject({
    web: { detail: 'charts/web' },
    'web-2-0-0': { detail: 'charts/web-2-0-0' },
  });
  expect(load(imported.read('charts/web/appchart.yaml')).metadata.annotations).toEqual({ 'chartsync/keep': 'yes' });
  await expectOnlyAdoption(imported.dir, target, ['web', 'web-2-0-0']);
});

test("a chart's own appchart.yaml, which is no spec, is kept", async () => {
  const target = await targetOf({ 'web/Chart.yaml': chartYaml('web', '1.0.0'), 'web/appchart.yaml': 'colour: red\n' });
  const imported = await importFrom(target);
  expect(imported.read('charts/web/chart/appchart.yaml')).toBe('colour: red\n');
  await expectOnlyAdoption(imported.dir, target, ['web']);
});

test('a file:// dependency does not come to mean another imported chart, or the chart itself', async () => {
  const dependencies = [{ name: 'base', version: '1.0.0', repository: 'file://../worker/' }];
  const target = await targetOf({
    'old/api/Chart.yaml': chartYaml('api', '1.0.0', { dependencies }),
    'old/worker/Chart.yaml': chartYaml('base', '1.0.0', { type: 'library' }),
    'old/jobs/Chart.yaml': chartYaml('jobs', '2.0.0', { dependencies }),
    'old/jobs/appchart.yaml': specYaml('worker'),
  });
  const imported = await importFrom(target);
  expect(imported.files()).toContain('charts/api/chart/charts/base/Chart.yaml');
  await expectOnlyAdoption(imported.dir, target, ['api', 'worker']);
});

test('warns of files that git may leave out', async () => {
  const target = await targetOf({ 'web/Chart.yaml': chartYaml('web', '1.0.0'), 'web/.gitignore': 'charts/\n' });
  expect((await importFrom(target)).results.web.warnings).toEqual([expect.stringContaining('git add --force')]);
});

test('overwrites nothing, and imports the rest', async () => {
  const external = (name) => specYaml(name, {}, { helmChart: 'https://charts.example.com/a.tgz' });
  const target = await targetOf({
    'web/Chart.yaml': chartYaml('web', '1.0.0'),
    'api/Chart.yaml': chartYaml('api', '1.0.0'),
    'linked/Chart.yaml': chartYaml('linked', '1.0.0'),
    'vendor.yaml': external('vendor'),
  });
  const mine = { 'charts/web/README.md': 'mine', 'appcharts/vendor.yaml': 'mine' };
  const dir = writeTree(tempDir(), mine);
  mkdirSync(join(dir, 'elsewhere'));
  symlinkSync('../elsewhere', join(dir, 'charts/linked'));
  const imported = await importFrom(target, dir);
  const refused = { outcome: 'failed', detail: expect.stringContaining('exists, and is not overwritten') };
  expect(imported.results).toMatchObject({
    api: { outcome: 'written' },
    web: refused,
    vendor: refused,
    linked: refused,
  });
  expect(imported.files().filter((file) => !file.startsWith('charts/api/'))).toEqual(Object.keys(mine).sort());
  expect(Object.keys(mine).map(imported.read)).toEqual(['mine', 'mine']);
});

test('refuses a file, and a chart, as the folder', async () => {
  const chart = writeTree(tempDir(), { 'Chart.yaml': '' });
  await expect(importFrom({ targetDir: tempDir() }, chart)).rejects.toThrow('is a chart');
  await expect(importFrom({ targetDir: tempDir() }, join(chart, 'Chart.yaml'))).rejects.toThrow('is a file');
});

test('a mistyped --target-dir is not an empty installation', async () => {
  await expect(importFrom({ targetDir: join(tempDir(), 'trail') })).rejects.toThrow('trail does not exist');
});
