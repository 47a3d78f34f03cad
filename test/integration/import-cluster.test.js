import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { copyLiveChart } from '../../src/commands/init/copy.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { expectOnlyAdoption, importFrom, request } from '../support/importing.js';
import {
  chartsync,
  needs,
  output,
  serve,
  startEpinioApi,
  startEpinioStack,
  tempDir,
  testRuntime,
  tools,
  writeTree,
} from '../support/index.js';
import { helms } from '../support/size.js';
import { chartAt } from '../support/watch.js';

const TARBALL = { helmChart: 'https://charts.example.com/vendor-1.0.0.tgz' };
const HELM_OWNED = { annotations: { 'meta.helm.sh/release-name': 'epinio' } };
const VALUES = {
  ...Object.fromEntries(['1.10', 'yes', 'no', '0644', '1e3', '~', 'null', '<<', '2024-01-01'].map((v) => [v, v])),
  empty: '',
  padded: ' a ',
  lines: 'one\n  two\r\n\n',
  marks: '# {a: [b]} *c \u001b \u0085 é',
};

const chartYaml = (name, more = {}) => JSON.stringify({ apiVersion: 'v2', name, version: '1.0.0', ...more });

needs(
  'stack',
  'helm3',
  'helm4',
)('import', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack({ registry: { auth: 'none', tls: false } });
  });
  afterAll(() => stack?.stop());

  test("writes specs without the server's noise, and leaves Epinio's own out", async () => {
    const epinio = await stack.newInstallation();
    const spec = {
      ...TARBALL,
      description: 'From a vendor\n',
      values: VALUES,
      settings: { mode: { type: 'string', enum: ['yes', '1.10'] }, size: { type: 'integer', minimum: '0' } },
    };
    await epinio.createAppChart('standard', TARBALL, HELM_OWNED);
    await epinio.createAppChart('vendor', spec, {
      finalizers: ['example.com/hold'],
      labels: { team: '007', 'app.kubernetes.io/managed-by': 'epinio', 'epinio.io/area': 'epinio' },
      annotations: {
        'example.com/ticket': '1.10',
        'argocd.argoproj.io/tracking-id': 'charts',
        'kubectl.kubernetes.io/last-applied-configuration': '{}',
      },
    });
    const cwd = tempDir();
    const { status, stdout } = await chartsync(['import', 'repo', ...epinio.args], { cwd });
    expect(stdout.split('\n')).toEqual([
      'standard: left out: it belongs to the Helm release epinio',
      'vendor: written: appcharts/vendor.yaml',
      'Imported 1 of 2 AppCharts. Next, on the same target: chartsync plan repo --adopt',
      '',
    ]);
    expect(status).toBe(0);
    const file = join(cwd, 'repo/appcharts/vendor.yaml');
    expect(load(readFileSync(file, 'utf8'))).toEqual({
      apiVersion: 'application.epinio.io/v1',
      kind: 'AppChart',
      metadata: { name: 'vendor', labels: { team: '007' }, annotations: { 'example.com/ticket': '1.10' } },
      spec,
    });
    // kubectl reads YAML 1.1, where these are no text unless quoted.
    expect(readFileSync(file, 'utf8')).toMatch(/['"]yes['"]: ['"]yes['"]/);
    await expectOnlyAdoption(join(cwd, 'repo'), epinio.options, ['vendor']);
    expect((await epinio.appChart('vendor')).spec).toEqual(spec);
  });

  test.each(helms('helm3'))('unpacks what %s packaged and pushed, dependencies and all', async (name) => {
    const epinio = await stack.newInstallation();
    const helm = (...args) => output(tools[name], args, { cwd: source });
    const index = await serve(({ url }, response) => response.end(readFileSync(join(source, 'served', url))));
    onTestFinished(index.stop);
    const dependencies = [
      { name: 'common', version: '1.x', repository: 'file://../common' },
      { name: 'cache', version: '^1.0.0', repository: index.url, alias: 'sessions' },
      { name: 'queue', version: '1.0.0', repository: `oci://${stack.registry.host}/${name}` },
      { name: 'inline', version: '1.0.0' },
    ];
    const note = 'kind: ConfigMap\napiVersion: v1\nmetadata:\n  name: {{ .Chart.Name | replace "_" "-" }}\n';
    const source = writeTree(tempDir(), {
      'common/Chart.yaml': chartYaml('common', { type: 'library' }),
      'cache/Chart.yaml': chartYaml('cache'),
      'cache/README.md': 'Hidden by the rules of the parent',
      'cache/templates/note.yaml': note,
      'queue/Chart.yaml': chartYaml('queue'),
      'web/Chart.yaml': chartYaml('epinio_appchart_web', { version: '1.2.0+up4', dependencies }),
      'web/.helmignore': '*.md\n',
      'web/NOTES.md': 'Never packaged',
      'web/appchart.yaml': 'apiVersion: application.epinio.io/v1\nkind: AppChart\nmetadata:\n  name: stale\n',
      'web/files/logo.bin': Buffer.from([0, 255, 13, 10]),
      'web/templates/note.yaml': note,
      'web/charts/inline/Chart.yaml': chartYaml('inline'),
    });
    await helm('package', 'cache', 'queue', '--destination', 'served');
    await helm('repo', 'index', 'served');
    await helm('push', 'served/queue-1.0.0.tgz', dependencies[2].repository, '--plain-http');
    await helm('dependency', 'update', 'web', '--plain-http');
    await helm('package', 'web');
    const archive = 'epinio_appchart_web-1.2.0+up4.tgz';
    await helm('push', archive, epinio.helmRepo, '--plain-http');
    await epinio.createAppChart('web', { helmRepo: epinio.helmRepo, helmChart: 'epinio_appchart_web:1.2.0+up4' });
    await epinio.createApp({ name: 'shop', chart: 'web' });
    await index.stop();
    const earlier = (await stack.registry.requests()).length;

    const imported = await importFrom(epinio.options);
    expect(imported.results).toEqual({ web: { outcome: 'written', detail: 'charts/web', withheld: [], warnings: [] } });
    const files = ['.helmignore', 'Chart.lock', 'charts/cache/README.md', 'charts/common/Chart.yaml', 'files/logo.bin'];
    expect(imported.files()).toEqual(expect.arrayContaining(files.map((file) => `charts/web/${file}`)));
    expect(load(imported.read('charts/web/appchart.yaml')).metadata.name).toBe('web');
    expect(await helm('template', join(imported.dir, 'charts/web'))).toBe(await helm('template', archive));
    await expectOnlyAdoption(imported.dir, epinio.options, ['web']);
    const requests = (await stack.registry.requests()).slice(earlier);
    expect(requests.filter(({ method, path }) => !/GET|HEAD/.test(method) || path.includes('queue'))).toEqual([]);
  });

  test('warns of a stored chart whose .helmignore hides its own files', async () => {
    const epinio = await stack.newInstallation();
    const name = 'epinio_appchart_web';
    const cwd = writeTree(tempDir(), {
      [`${name}/Chart.yaml`]: chartYaml(name),
      [`${name}/.helmignore`]: '*.md\n',
      [`${name}/README.md`]: 'Packed by tar',
    });
    await output('tar', ['-czf', 'web.tgz', name], { cwd });
    await output(tools.helm4, ['push', 'web.tgz', epinio.helmRepo, '--plain-http'], { cwd });
    await epinio.createAppChart('web', { helmRepo: epinio.helmRepo, helmChart: `${name}:1.0.0` });
    const { results } = await importFrom(epinio.options);
    expect(results.web.warnings).toEqual([expect.stringContaining('does not package to the stored chart')]);
  });

  test('an AppChart that cannot be had fails alone, and one that plan would refuse is pointed out', async () => {
    const epinio = await stack.newInstallation();
    await epinio.createAppChart('lost', { helmRepo: epinio.helmRepo, helmChart: 'epinio_appchart_lost:1.0.0' });
    await epinio.createAppChart('latest', { helmRepo: epinio.helmRepo, helmChart: 'epinio_appchart_latest' });
    await epinio.createAppChart('hollow', { description: 'No chart' });
    await epinio.createAppChart('vendor', { ...TARBALL, settings: { debug: { type: 'boolean' } } });
    const imported = await importFrom(epinio.options);
    const failed = (text) => ({ outcome: 'failed', detail: expect.stringContaining(text) });
    expect(imported.results).toMatchObject({
      lost: failed('the registry holds no readable chart 1.0.0'),
      latest: failed('names no version'),
      hollow: failed('has no helmChart'),
      vendor: {
        outcome: 'written',
        warnings: [expect.stringMatching(/^appcharts\/vendor.yaml:9:.*\ndid you mean bool/)],
      },
    });
    expect(imported.files()).toEqual(['appcharts/vendor.yaml']);
    expect((await chartsync(['import', 'repo', ...epinio.args])).status).toBe(1);
  });

  test("through Epinio's API, a pushed chart stays where it is", async () => {
    const epinio = await stack.newInstallation();
    const api = await startEpinioApi(epinio);
    onTestFinished(api.stop);
    await apply(request(writeTree(tempDir(), chartAt('web', '1.0.0')), { ...api.options, owner: 'earlier' }));
    await epinio.createAppChart('standard', TARBALL, HELM_OWNED);
    await epinio.createAppChart('vendor', { ...TARBALL, values: { tag: '1.10' } });

    const imported = await importFrom(api.options);
    expect(imported.results.standard.outcome).toBe('left out');
    expect(imported.results.web.warnings.join()).toContain('import with a kubeconfig to get its files');
    expect(load(imported.read('appcharts/web.yaml')).spec).toEqual({
      description: 'First',
      helmRepo: epinio.helmRepo,
      helmChart: 'epinio_appchart_web:1.0.0',
    });
    await expectOnlyAdoption(imported.dir, api.options, ['vendor', 'web']);
    expect(await epinio.tags('web')).toEqual(['1.0.0']);

    api.version = 'v1.13.0';
    await expect(importFrom(api.options)).rejects.toThrow('does not show spec.values');
    const copy = copyLiveChart(testRuntime({ cwd: tempDir() }), withDefaults(api.options), 'vendor', 'mine');
    await expect(copy).rejects.toThrow('does not show spec.values');
  });
});
