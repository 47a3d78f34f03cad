import { expect, test } from 'vitest';
import { apply } from '../../../src/commands/apply.ts';
import { check } from '../../../src/commands/check.ts';
import { servedLocation } from '../../../src/model/location.ts';
import { renderAppsText } from '../../../src/report/apps.ts';
import { exitStatus } from '../../../src/report/summary.ts';
import { renderText } from '../../../src/report/text.ts';
import { tempDir, testRuntime, writeTree } from '../../support/index.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../../support/repository.js';

const TARBALL = { helmChart: 'https://charts.example.com/web-1.0.0.tgz' };
const textOf = (plan) => renderText(plan, { colour: false });

function requestFor(files, options = {}) {
  return { path: '.', options, runtime: testRuntime({ cwd: writeTree(tempDir(), files) }) };
}

const messagesOf = async (files) => (await check(requestFor(files))).problems.map(({ message }) => message);

test('check says that it rendered no external chart', async () => {
  const report = await check(requestFor({ 'a.yaml': specText('a', TARBALL), 'b.yaml': specText('b', TARBALL) }));
  expect(report).toMatchObject({ checked: ['a', 'b'], rendered: [] });
  expect(textOf(report)).toBe(
    'Note: external charts are fetched and rendered by plan, and not by check: a, b\n\nChecked 2 AppCharts, and rendered none: no problems.\n',
  );
});

test('with --no-render, check and a plan say that charts were not checked', async () => {
  const note = 'charts were not rendered or checked, since --no-render is on';
  expect((await check(requestFor(smallChart('web'), { noRender: true }))).notes).toEqual([note]);
  const repo = await syncedRepo(smallChart('web'), { targetDir: tempDir() });
  expect((await repo.apply()).notes).toEqual([note]);
  expect((await repo.plan()).notes).toEqual([]);
});

test("a chart server's URL is shown only when more than the version changes", () => {
  const url = (server, version) => servedLocation(server, 'web', version, `v1:sha256:${'a'.repeat(64)}`).helmChart;
  const textFor = (to) => {
    const fields = [{ field: 'helmChart', edit: 'changed', from: url('http://one', '1.0.0'), to }];
    const change = { name: 'web', action: 'update', reasons: [], usedBy: [], fields, files: [] };
    return textOf({ command: 'plan', changes: [change], problems: [], notes: [] });
  };
  expect(textFor(url('http://one', '1.1.0'))).not.toContain('helmChart');
  expect(textFor(url('http://two', '1.1.0'))).toContain('-> http://two/');
});

test('status lists what is wrong before what is not known', () => {
  const rows = [
    { reasonCodes: ['health-unread'] },
    { state: 'unknown' },
    { state: 'behind' },
    { nextDeploy: 'breaks' },
  ];
  const apps = rows.map((row) => ({ app: 'a/b', appChart: 'web', reasons: [], reasonCodes: [], ...row }));
  const text = renderAppsText({ command: 'status', appCharts: [], apps, problems: [], notes: [] }, { colour: false });
  expect(text.match(/^.*(?= \(1\)$)/gm)).toEqual(['Next deploy breaks', 'Behind', 'Not known', 'Health not known']);
});

test('a plan that is not confirmed is no error, and still exits with 1', async () => {
  const request = requestFor(smallChart('web'), { targetDir: tempDir(), noRender: true });
  const report = await apply({ ...request, confirm: async () => false });
  expect(report).toMatchObject({ declined: true, problems: [], changes: [{ action: 'create', outcome: 'skipped' }] });
  expect(textOf(report)).not.toMatch(/error/);
  expect(textOf(report)).toMatch(/The plan was not confirmed, so nothing was written\.\n$/);
  expect(exitStatus(report, false)).toBe(1);
  expect(actionsOf(await apply(request))).toEqual({ web: 'create' });
});

test("a spec that lies in its chart's folder is not told to move there", async () => {
  expect(await messagesOf({ ...smallChart('web'), 'charts/web/appchart.yaml': specText('web', TARBALL) })).toEqual([
    expect.stringMatching(/to push the chart, remove helmChart and helmRepo from the spec$/),
  ]);
});

test('a folder with only a library chart is told why that is not published', async () => {
  const library = { 'common/Chart.yaml': 'apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n' };
  expect(await messagesOf(library)).toEqual([expect.stringMatching(/a library chart is published only inside/)]);
});

test('chartsync/allow-breaking holds for one version of one AppChart, and causes no write by itself', async () => {
  const targetDir = tempDir();
  const filesOf = (name, version, settings, allowed) => ({
    ...smallChart(name, version),
    [`charts/${name}/appchart.yaml`]: specText(
      name,
      { settings },
      { annotations: allowed ? { 'chartsync/allow-breaking': allowed } : {} },
    ),
  });
  const [a, b] = [{ a: { type: 'string' } }, { b: { type: 'string' } }];
  const both = { ...a, ...b };
  const repo = await syncedRepo(
    { ...filesOf('web', '1.0.0', both), ...filesOf('api', '1.0.0', both) },
    { targetDir, inUse: 'update' },
  );
  await repo.apply();
  for (const name of ['web', 'api']) {
    const app = { metadata: { namespace: 'shop', name }, spec: { chartname: name, settings: { a: '1', b: '2' } } };
    const text = JSON.stringify({ apiVersion: 'application.epinio.io/v1', kind: 'App', ...app });
    writeTree(targetDir, { [`apps/${name}.yaml`]: text });
  }

  repo.write({ ...filesOf('web', '2.0.0', a, '2.0.0'), ...filesOf('api', '2.0.0', a) });
  const report = await repo.apply();
  expect(actionsOf(report)).toEqual({ web: 'update', api: 'blocked' });
  expect(changeOf(report, 'web').reasonCodes).toContain('breaking-allowed');
  expect(changeOf(report, 'api').reasons[0]).toMatch('the annotation chartsync/allow-breaking: 2.0.0');

  repo.write(filesOf('web', '2.0.1', {}, '2.0.0'));
  expect(actionsOf(await repo.plan()).web).toBe('blocked');
  repo.write(filesOf('web', '2.0.0', a));
  expect(actionsOf(await repo.plan()).web).toBe('unchanged');
  repo.write(filesOf('web', '2.0.0', a, 'true'));
  expect((await repo.plan()).problems).toMatchObject([{ message: expect.stringMatching(/such as 2\.0\.0$/) }]);
});

test.each(['skip-rules: env, setting-unread\n', 'skip-rules:\n  - env\n  - setting-unread\n'])(
  'skip-rules in chartsync.yaml holds for every chart: %j',
  async (config) => {
    const spec = specText('web', { settings: { unused: { type: 'bool' } } });
    const files = { ...smallChart('web'), 'charts/web/appchart.yaml': spec };
    expect(await messagesOf(files)).toHaveLength(1);
    expect(await messagesOf({ ...files, 'chartsync.yaml': config })).toEqual([]);
    expect(await messagesOf({ ...files, 'chartsync.yaml': config.replace('unread', 'unred') })).toEqual([
      'skip-rules: "setting-unred" is not known\ndid you mean setting-unread?',
    ]);
  },
);
