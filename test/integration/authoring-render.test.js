import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { load, loadAll } from 'js-yaml';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { check } from '../../src/commands/check.ts';
import { copyLiveChart } from '../../src/commands/init/copy.ts';
import { init } from '../../src/commands/init/init.ts';
import { render } from '../../src/commands/render.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { renderDocuments } from '../../src/report/documents.ts';
import { deployApps } from '../support/deployed-apps.js';
import { startHelmRepository } from '../support/helm-repository.js';
import { chartsync, needs, startEpinioStack, tempDir, testRuntime, tools, writeTree } from '../support/index.js';
import { smallChart, specText } from '../support/repository.js';
import { directorySite } from '../support/sites.js';

const TEMPLATE = `apiVersion: v1
kind: ConfigMap
metadata: { name: "{{ .Values.epinio.appName | sha1sum }}" }
data:
  token: "{{ .Values.chartConfig.token }}"
  encoded: "{{ .Values.chartConfig.token | b64enc }}"
  signs: "{{ .Values.chartConfig.signs }} {{ .Values.chartConfig.signs | urlquery }}" # 21 40 23
  region: "{{ .Values.chartConfig.region }}"
  port: "{{ (.Values.userConfig).port }}"
  owner: "{{ (.Values.userConfig).owner }}"
{{- if eq (toString .Values.chartConfig.token) "Zq7xK2" }}
  branch: taken
{{- end }}
---
{ apiVersion: v1, kind: Secret, metadata: { name: login }, stringData: { password: written-in-the-chart } }
`;
const SPEC = {
  values: { token: 'Zq7xK2', signs: '!@#', region: 'north' },
  settings: { port: { type: 'integer', minimum: '1' }, owner: { type: 'string' } },
};
const annotations = { 'chartsync/public-values': 'region', 'chartsync/in-use': 'versioned' };
const FILES = {
  ...smallChart('web', '1.0.0', {
    'templates/note.yaml': TEMPLATE,
    'appchart.yaml': specText('web', SPEC, { annotations }),
  }),
  'charts/broken/Chart.yaml': 'name: broken\n',
};

async function printed(name, options, cwd = writeTree(tempDir('repo'), FILES)) {
  const request = { path: '.', options: { helm: tools.helm3, ...options }, runtime: testRuntime({ cwd }) };
  return renderDocuments(await render(request, name));
}

test('a wrong name, setting or app says what would be right', async () => {
  const cwd = writeTree(tempDir('repo'), { ...FILES, 'charts/broken': null });
  const site = await directorySite();
  await site.createApp({ name: 'shop', chart: 'web' });
  await expect(printed('wep', {}, cwd)).rejects.toThrow('there is no AppChart wep\ndid you mean web?');
  await expect(printed('broken')).rejects.toThrow('version is missing');
  await expect(printed('web', { set: ['prot=1'] })).rejects.toThrow('prot is not declared\ndid you mean port?');
  await expect(printed('web', { set: ['a=1', 'b=2'] })).rejects.toThrow('the settings a, b are not declared\nuse one');
  await expect(printed('web', { set: ['port=0'] })).rejects.toThrow('port is below the minimum 1');
  await expect(printed('web', { set: ['port'] })).rejects.toThrow('SETTING=VALUE');
  await expect(printed('web', { ...site.options, app: 'shop' })).rejects.toThrow('did you mean workspace/shop?');
});

test('without Helm or a kubeconfig, the values can still be printed', async () => {
  const options = { cwd: writeTree(tempDir('repo'), FILES), env: { KUBECONFIG: '' } };
  const objects = await chartsync(['render', 'web'], options);
  expect(objects).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('render needs Helm') });
  const values = await chartsync(
    ['render', 'web-1-0-0', '--print-values', '--set', 'port=80', '--set', 'owner=a=b,c'],
    options,
  );
  expect(load(values.stdout)).toMatchObject({
    epinio: { appName: 'sample-application' },
    chartConfig: { token: '(hidden)', region: 'north' },
    userConfig: { port: 80, owner: 'a=b,c' },
  });
  expect(values.stderr).toContain('--show-values');
});

needs('helm3')('render', () => {
  test('hides values and Secrets, and keeps the objects that the real values give', async () => {
    const site = await directorySite();
    await site.createApp({ name: 'shop', chart: 'web-1-0-0', settings: { owner: 'Wv9pT4m', port: '81' } });
    const text = await printed('web', { ...site.options, app: 'workspace/shop', set: ['port=8443'] });
    const [map, secret] = loadAll(text);
    const hidden = { token: '(hidden)', encoded: '(hidden)', signs: '(hidden)', owner: '(hidden)' };
    expect(map.data).toEqual({ ...hidden, region: 'north', port: '8443', branch: 'taken' });
    expect(map.metadata.name).toMatch(/^[0-9a-f]{40}$/);
    expect(secret.stringData).toEqual({ password: '(hidden)' });
  });

  test('gives what Helm gives for the printed values, also for texts that YAML or a terminal could misread', async () => {
    const texts = ['yes', 'n', '0755', '1e3', '1_000', '12:30', '2026-01-02', '~', '<<', 'a\n b\n'];
    for (const each of [texts, ['a\n::1 localhost\n', '##[error]', '\u001b[2J\u202e😀']]) {
      const values = Object.fromEntries(each.map((text, index) => [`key${index}`, text]));
      const note =
        'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: note }\ndata: {{ toJson .Values.chartConfig }}\n';
      const files = { 'templates/note.yaml': note, 'appchart.yaml': specText('web', { values }) };
      const cwd = writeTree(tempDir('repo'), smallChart('web', '1.0.0', files));
      const input = await printed('web', { showValues: true, printValues: true }, cwd);
      const args = ['template', join(cwd, 'charts/web'), '--values', '-'];
      const { stdout, stderr } = spawnSync(tools.helm3, args, { input, encoding: 'utf8', env: { HOME: cwd } });
      expect(stderr).toBe('');
      const objects = await printed('web', { showValues: true }, cwd);
      expect(load(stdout).data).toEqual(values);
      expect(load(objects)).toEqual(load(stdout));
      expect(objects).not.toMatch(/^\s*::|##\[|\u202e/m);
    }
  });

  test('names the line of a template that fails, without the value', async () => {
    const files = { ...FILES, 'charts/web/templates/note.yaml': '\n{{ fail .Values.chartConfig.token }}\n' };
    await expect(printed('web', {}, writeTree(tempDir('repo'), files))).rejects.toThrow(
      /^charts\/web\/templates\/note.yaml:2: web-1-0-0 does not render: \(hidden\)$/,
    );
  });

  test('fetches an external chart, unless offline', async ({ onTestFinished }) => {
    const host = await startHelmRepository({ tls: false });
    onTestFinished(() => host.stop());
    await host.publish('vendor', '1.0.0');
    const spec = specText('vendor', { helmRepo: host.repository, helmChart: 'vendor:1.0.0' });
    const cwd = writeTree(tempDir('repo'), { 'vendor.yaml': spec });
    await expect(printed('vendor', { offline: true }, cwd)).rejects.toThrow('--no-offline');
    expect(host.paths()).toEqual([]);
    await printed('vendor', {}, cwd);
    expect(host.paths()).toContain('/charts/vendor-1.0.0.tgz');
  });
});

needs(
  'cluster',
  'registry',
  'helm3',
)('with a deployed app', () => {
  let stack;
  let site;
  let repo;
  beforeAll(async () => {
    stack = await startEpinioStack();
    site = await stack.newInstallation();
    const app = {
      namespace: 'first',
      name: 'shop',
      env: { DB_URL: 'Zq7xK2' },
      configurations: ['database'],
      instances: 6,
    };
    repo = await (await deployApps(site, [app])).change();
  });
  afterAll(() => stack?.stop());

  test('render --app has its real values, and never its environment or configurations', async () => {
    const options = { ...site.options, app: 'first/shop', showValues: true };
    const objects = await printed('good', options, repo.dir);
    const values = await printed('good', { ...options, printValues: true }, repo.dir);
    expect(loadAll(objects).find(({ kind }) => kind === 'Deployment').spec.replicas).toBe(6);
    expect(load(values).epinio).toMatchObject({ appName: 'shop', configurations: ['database'] });
    expect(objects + values).not.toMatch(/Zq7x|DB_URL|configuration-content/);
  });

  test("init --from takes a chart that lies on Epinio's server from the app's release", async () => {
    await site.patchAppChart('good', { spec: { helmRepo: null, helmChart: '/assets/good.tgz' } });
    const runtime = testRuntime();
    await init(runtime, {
      name: 'mine',
      copy: () => copyLiveChart(runtime, withDefaults(site.options), 'good', 'mine'),
    });
    const report = await check({ path: '.', options: { helm: tools.helm3 }, runtime });
    expect(report).toMatchObject({ checked: ['mine'], problems: [] });
  });
});
