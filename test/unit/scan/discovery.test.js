import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir, writeTree } from '../../support/index.js';
import { smallChart, specText } from '../../support/repository.js';
import { HEAD, scanned, TARBALL } from './scanning.js';

const EXTERNAL = `${HEAD}spec:\n${TARBALL}`;
const LIBRARY = { 'charts/common/Chart.yaml': 'apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n' };
const naming = (folder, name = 'web') => specText(name, {}, { annotations: { 'chartsync/chart': folder } });

test("a chart without a spec takes its folder's name and Chart.yaml's description", async () => {
  const chart = 'apiVersion: v2\nname: other\nversion: 1.0.0\ndescription: Ours\n';
  const { appCharts } = await scanned({ 'deep/er/web/Chart.yaml': chart });
  expect(appCharts).toMatchObject([{ name: 'web', source: 'deep/er/web', spec: { description: 'Ours' } }]);
});

test('libraries, charts inside charts, .git and node_modules are not published', async () => {
  const inner = 'apiVersion: v2\nname: inner\nversion: 1.0.0\n';
  const { names, faults } = await scanned({
    ...smallChart('web', '1.0.0', { 'charts/inner/Chart.yaml': inner, 'ci/inner/Chart.yaml': inner }),
    ...LIBRARY,
    'node_modules/x/Chart.yaml': inner,
    'sub/.git/x.yaml': EXTERNAL,
  });
  expect([names, faults]).toEqual([['web'], []]);
});

test('the scanned path may be a chart', async () => {
  const { appCharts } = await scanned({ ...smallChart('web'), ...smallChart('other') }, { path: 'charts/web' });
  expect(appCharts).toMatchObject([{ name: 'web', source: 'charts/web' }]);
});

test('a path that holds nothing is an error that names it, unless that is allowed', async () => {
  const files = { 'nothing/README.md': '', ...smallChart('web') };
  expect((await scanned(files, { path: 'nothing' })).problems[0].message).toMatch(/\/nothing\n.*--allow-empty/);
  expect((await scanned(files, { path: 'nothing', allowEmpty: true })).problems).toEqual([]);
  await expect(scanned(files, { path: 'missing' })).rejects.toThrow('missing does not exist');
});

test('specs are found among other documents and in .yml, and stay out of the archive', async () => {
  const { names, appCharts } = await scanned({
    ...smallChart('web', '1.0.0', { 'deploy.yml': `kind: Namespace\n---\n${HEAD}---\n` }),
    'elsewhere/second.yaml': naming('../charts/web', 'second'),
  });
  expect(names).toEqual(['second', 'web']);
  expect([...(await appCharts[0].chart.load()).files.keys()].sort()).toEqual(['Chart.yaml', 'templates/note.yaml']);
});

test.each(['templates', 'crds'])("an AppChart under a chart's %s is the chart's own", async (folder) => {
  const { names, appCharts } = await scanned(smallChart('mine', '1.0.0', { [`${folder}/chart.yaml`]: EXTERNAL }));
  expect(names).toEqual(['mine']);
  expect((await appCharts[0].chart.load()).files.has(`${folder}/chart.yaml`)).toBe(true);
});

test.each([
  ['broken YAML', 'a: [\n\tb'],
  ['a broken workflow that mentions AppCharts', 'name: Sync each AppChart\non: [\n'],
  ['the CRD', 'kind: CustomResourceDefinition\nspec:\n  group: application.epinio.io\n  names:\n    kind: AppChart\n'],
  ['an App', 'apiVersion: application.epinio.io/v1\nkind: App\nmetadata:\n  name: a\n'],
  ["another group's AppChart", 'apiVersion: example.com/v1\nkind: AppChart\n'],
  ['binary', Buffer.from([0, 255, 254, 1])],
])('%s is none of our business', async (_, content) => {
  const { names, faults } = await scanned({ ...smallChart('web'), 'other.yaml': content });
  expect([names, faults]).toEqual([['web'], []]);
});

test.each([
  ['two specs', { 'a.yaml': EXTERNAL, 'b.yaml': EXTERNAL }, /a\.yaml:4 and b\.yaml:4/],
  [
    'two folders',
    { ...smallChart('web'), 'more/web/Chart.yaml': 'apiVersion: v2\nname: w\nversion: 1.0.0\n' },
    /charts\/web.* and more\/web/,
  ],
  [
    'an external spec and the folder that its tarball was unpacked to',
    { ...smallChart('web'), 'a.yaml': specText('web', { helmChart: 'https://example.com/web-1.0.0.tgz' }) },
    /a\.yaml:4 and charts\/web.*\n.*move the spec into charts\/web without its helmChart/,
  ],
])('%s with one name are an error that names both', async (_, files, places) => {
  expect((await scanned(files)).problems).toMatchObject([
    { rule: 'duplicate-name', message: expect.stringMatching(places) },
  ]);
});

test.each([['charts/old'], ['charts/old/'], ['./charts/old'], ['charts\\old'], ['**/old'], ['charts/o*/**']])(
  '--ignore %s leaves that path out',
  async (glob) => {
    expect((await scanned({ ...smallChart('web'), ...smallChart('old') }, { ignore: [glob] })).names).toEqual(['web']);
  },
);

test('chartsync/chart may be written with backslashes', async () => {
  const { appCharts } = await scanned({ ...smallChart('web'), 'specs/web.yaml': naming('..\\charts\\web') });
  expect(appCharts).toMatchObject([{ name: 'web', chart: { directory: 'charts/web' } }]);
});

test.each([
  ['no chart beside it', { 'web.yaml': HEAD }, 'no Chart.yaml beside it'],
  ['a folder that is missing', { 'web.yaml': naming('gone') }, 'there is no Chart.yaml in gone'],
  ['a folder outside', { 'web.yaml': naming('../..') }, 'leaves the repository'],
  ['a library', { ...LIBRARY, 'web.yaml': naming('charts/common') }, 'is a library chart'],
  ['a folder that cannot be a name', smallChart('My_Chart'), 'cannot name an AppChart'],
  ['chart.yml', { 'web/chart.yml': 'name: web\n', 'web/templates/a.yaml': '' }, 'Helm reads only Chart.yaml'],
])('%s is an error', async (_, files, message) => {
  expect((await scanned(files)).problems).toMatchObject([
    { severity: 'error', message: expect.stringContaining(message) },
  ]);
});

test.each([
  ['chart', 'charts/web', 'linked'],
  ['spec', 'web.yaml', 'linked.yaml'],
])('a link to a %s outside the repository is refused', async (_, target, link) => {
  const outside = writeTree(tempDir(), { ...smallChart('web'), 'web.yaml': EXTERNAL });
  const dir = tempDir();
  symlinkSync(join(outside, target), join(dir, link));
  expect((await scanned(dir)).faults).toEqual([`${link} symlink`]);
});

test('a directory target inside the repository is not scanned', async () => {
  const { names } = await scanned({
    ...smallChart('mine'),
    'out/chartsync-target.json': '{}',
    'out/appcharts/web.yaml': EXTERNAL,
  });
  expect(names).toEqual(['mine']);
});

test('all problems come in one run, each with its file and line', async () => {
  const { faults } = await scanned({
    ...smallChart('web', '1.x'),
    'a.yaml': `${HEAD.replace('web', 'a')}spec:\n${TARBALL}  settings:\n    on:\n      type: boolean\n`,
    'b.yaml': `${HEAD.replace('web', 'b')}spec:\n${TARBALL}  valuez: {}\n`,
  });
  expect(faults).toEqual([
    'a.yaml:9 setting-type',
    'b.yaml:7 unknown-field',
    expect.stringMatching(/^charts\/web\/Chart.yaml:3 /),
  ]);
});

test.each([
  [smallChart('web', '1.2.0-RC.1+b5'), 'web-1-2-0-rc-1-b5'],
  [{ 'web.yaml': EXTERNAL }, 'web-1-0-0'],
  [{ 'web.yaml': specText('web', { helmRepo: 'https://charts.example.com', helmChart: 'x:^1.0' }) }, 'web'],
])('the versioned policy puts an exact version into the name (%#)', async (files, name) => {
  expect((await scanned(files, { inUse: 'versioned' })).names).toEqual([name]);
});
