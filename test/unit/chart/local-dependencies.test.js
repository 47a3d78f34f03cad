import { expect, test } from 'vitest';
import { compareCharts } from '../../../src/chart/compare.ts';
import { writeTree } from '../../support/files.js';
import { chartFolder, load, loadClean, local, pathsOf, repositoryOf, tgzOf, under } from '../../support/helm-charts.js';

const needing = (name, ...dependencies) => chartFolder(name, { dependencies });
const subchartsOf = (chart) => pathsOf(chart).flatMap((path) => /^(.*)\/Chart\.yaml$/.exec(path)?.[1] ?? []);
const vendored = { name: 'db', version: '^1' };

test('two aliases store the chart once, and a library reached two ways is stored under each', async () => {
  const root = repositoryOf(
    needing('web', local('db', { alias: 'a' }), local('db', { alias: 'b' }), local('base')),
    needing('db', local('base')),
    chartFolder('base'),
  );
  expect(subchartsOf(await loadClean(root))).toEqual(['charts/base', 'charts/db', 'charts/db/charts/base']);
});

test('a source inside charts/ is stored once, with its own dependencies', async () => {
  const root = repositoryOf(
    needing('web', local('db', { repository: 'file://./charts/db' })),
    under('web/charts', needing('db', local('base', { repository: 'file://../../../base' }))),
    chartFolder('base'),
  );
  expect(subchartsOf(await loadClean(root))).toEqual(['charts/db', 'charts/db/charts/base']);
});

test('the library that changed is named, even below another', async () => {
  const root = repositoryOf(
    needing('web', local('common'), local('other')),
    needing('common', local('base')),
    chartFolder('base'),
    chartFolder('other'),
  );
  const before = await loadClean(root);
  const after = await loadClean(writeTree(root, { 'base/values.yaml': 'a: 1\n', 'web/README.md': 'new\n' }));
  const { files, dependencies } = compareCharts(before, after);
  expect(dependencies).toEqual(['base']);
  expect(files.map(({ path }) => path)).toEqual(['README.md', 'charts/common/charts/base/values.yaml']);
});

test.for([
  [
    'a cycle, as its whole path',
    [needing('web', local('a')), needing('a', local('b')), needing('b', local('c')), needing('c', local('a'))],
    'c/Chart.yaml:5: dependency a: charts depend on each other in a cycle: web -> a -> b -> c -> a\nremove one',
  ],
  ['a chart that needs itself', [needing('web', local('web'))], 'in a cycle: web -> web\n'],
  ['a missing folder', [needing('web', local('db'))], 'web/Chart.yaml:5: dependency db: file://../db does not exist'],
  [
    'a missing folder, whatever archive was left',
    [needing('web', local('db')), { 'web/charts/db-1.0.0.tgz': tgzOf('db') }],
    'file://../db does not exist',
  ],
  ['a folder that is no chart', [needing('web', local('db')), { 'db/a': '' }], 'db: this folder has no Chart.yaml'],
  [
    'an archive by file://',
    [needing('web', local('db', { repository: 'file://../db.tgz' })), { 'db.tgz': tgzOf('db') }],
    'is not a folder\nto use an archive, put it in charts/',
  ],
  [
    'another name',
    [needing('web', local('db', { name: 'store' })), chartFolder('db')],
    'the chart in db is named db\nwrite that name, and "alias: store"',
  ],
  [
    'another version',
    [needing('web', local('db')), chartFolder('db', { version: '2.0.0' })],
    'the chart in db has the version 2.0.0, which is not "1.0.0"',
  ],
  ['a malformed range', [needing('web', local('db', { version: 'latest' }))], '"latest" is not a version or a range'],
  ['a path without file://', [needing('web', local('db', { repository: '../db' }))], 'written as file://../NAME'],
  [
    'a path with backslashes',
    [needing('web', local('db', { repository: 'file://..\\db' })), chartFolder('db')],
    'file://..\\db has a backslash, which only Windows takes for a separator\nwrite file://../db',
  ],
  [
    'a fault in the library, at its own place',
    [needing('web', local('db')), chartFolder('db', {}, { 'values.yaml': 'a: 1\n\tb: 2\n' })],
    'db/values.yaml:2: this line is indented with a tab',
  ],
  [
    'two charts of one name and version',
    [
      needing('web', local('db'), local('db', { alias: 'b', repository: 'file://../fork/db' })),
      chartFolder('db'),
      under('fork', chartFolder('db', { description: 'fork' })),
    ],
    'two different subcharts are both db 1.0.0',
  ],
  [
    'two versions that both satisfy one range',
    [
      needing('web', local('db', { version: '^1' }), { ...vendored, version: '1.5.0', alias: 'b' }),
      chartFolder('db'),
      { 'web/charts/db-1.5.0.tgz': tgzOf('db', { version: '1.5.0' }) },
    ],
    'dependency db: 1.0.0 and 1.5.0 are both packaged and both satisfy it',
  ],
  ['nothing vendored', [needing('web', vendored)], 'it names no repository, and charts/ has no chart of that name'],
  [
    'a vendored archive of another version',
    [needing('web', vendored), { 'web/charts/db-2.0.0.tgz': tgzOf('db', { version: '2.0.0' }) }],
    'charts/ has it as 2.0.0, which is not "^1"',
  ],
  [
    'two vendored archives in the range',
    [
      needing('web', vendored),
      under('web/charts', { 'a.tgz': tgzOf('db'), 'b.tgz': tgzOf('db', { version: '1.1.0' }) }),
    ],
    'web/charts/a.tgz and web/charts/b.tgz each satisfy it',
  ],
  [
    'a vendored archive that .helmignore hides',
    [needing('web', vendored), { 'web/charts/db-1.0.0.tgz': tgzOf('db'), 'web/.helmignore': '# old\n*.tgz' }],
    'at line 2 of .helmignore, the rule "*.tgz" hides charts/db-1.0.0.tgz',
  ],
  [
    'an archive that Git LFS has not fetched',
    [chartFolder('web'), { 'web/charts/db-1.0.0.tgz': 'version https://git-lfs.example.com/spec/v1\n' }],
    'is a Git LFS pointer\nrun git lfs pull',
  ],
  ['a stray file in charts/', [chartFolder('web'), { 'web/charts/README.md': '' }], 'only chart folders and .tgz'],
])('refuses %s', async ([, trees, message]) => {
  const { chart, problems } = await load(repositoryOf(...trees));
  expect(chart).toBeUndefined();
  expect(problems).toEqual([expect.stringContaining(message)]);
});

test('every faulty dependency is reported in one run', async () => {
  const { problems } = await load(repositoryOf(needing('web', local('a'), local('b'), vendored)));
  expect(problems.map((problem) => /dependency (\w+)/.exec(problem)[1])).toEqual(['a', 'b', 'db']);
});

test.for([
  [
    'an archive that no dependency names',
    [needing('web', local('db')), chartFolder('db'), { 'web/charts/old-1.0.0.tgz': tgzOf('old') }],
    ['charts/db'],
    'web/charts/old-1.0.0.tgz: this is not packaged, as no dependency is named old',
  ],
  [
    'the archive that the last dependency left',
    [
      chartFolder('web'),
      under('web', { 'charts/old-1.0.0.tgz': tgzOf('old'), 'Chart.lock': 'dependencies: [name: old]' }),
    ],
    [],
    'this is not packaged, as no dependency is named old',
  ],
  [
    'an archive that was vendored by hand',
    [chartFolder('web'), { 'web/charts/db-1.0.0.tgz': tgzOf('db') }],
    ['charts/db'],
    'this is packaged, though no dependency is named db',
  ],
  [
    'a copy of a file:// source',
    [needing('web', local('db')), chartFolder('db'), under('web/charts', chartFolder('db', { description: 'old' }))],
    ['charts/db'],
    'web/charts/db: this is not packaged, as the dependency db comes from elsewhere',
  ],
  [
    'a vendored chart without its own dependency',
    [needing('web', vendored), under('web/charts', needing('db', local('base')))],
    ['charts/db'],
    'without its own dependency base',
  ],
  [
    'an alias that Helm will ignore',
    [needing('web', { name: 'db', alias: 'main', repository: 'file://../db' }), chartFolder('db')],
    ['charts/db'],
    'Helm ignores the alias main while there is no version',
  ],
])('warns of %s', async ([, trees, subcharts, message]) => {
  const { chart, problems } = await load(repositoryOf(...trees));
  expect(problems).toEqual([expect.stringContaining(message)]);
  expect(subchartsOf(chart)).toEqual(subcharts);
});
