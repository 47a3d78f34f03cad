// A clean checkout has nothing to do against its own commit, however git treats its files.
import { symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { gitRepo, tempDir } from '../../support/index.js';
import { chartFiles, specText } from '../../support/runner.js';
import { actionsOf, planAgainst } from './base.js';

const WEB = chartFiles('web', '1.0.0', { 'files/id.txt': '$Id$ $Format:%H$\ntwo lines\n' });
const UNCHANGED = { web: 'unchanged' };

const againstItself = async (dir, options) => actionsOf(await planAgainst(dir, 'HEAD', options));

async function cloneOf(repo, ...flags) {
  const dir = tempDir('clone');
  await repo.git('clone', '--quiet', ...flags, `file://${repo.dir}`, dir);
  return dir;
}

test.each(['.', 'charts', 'charts/web'])('with the path %s', async (path) => {
  expect(await againstItself((await gitRepo(WEB)).dir, { path })).toEqual(UNCHANGED);
});

test('from inside a chart, with no remote', async () => {
  expect(await againstItself(join((await gitRepo(WEB, { origin: null })).dir, 'charts/web'))).toEqual(UNCHANGED);
});

test("with a chart that fills the repository's root, and takes its name", async () => {
  const files = Object.entries(WEB).map(([path, content]) => [path.replace('charts/web/', ''), content]);
  const repo = await gitRepo(Object.fromEntries(files));
  const dir = join(tempDir(), 'shop');
  await repo.git('clone', '--quiet', repo.dir, dir);
  expect(await againstItself(dir)).toEqual({ shop: 'unchanged' });
});

test('with links to a file and to a folder, and a file:// library outside the path', async () => {
  const dependency = 'dependencies:\n  - {name: lib, version: 1.0.0, repository: "file://../../lib"}\n';
  const repo = await gitRepo({
    ...WEB,
    'charts/web/Chart.yaml': WEB['charts/web/Chart.yaml'] + dependency,
    'lib/Chart.yaml': 'apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n',
    'shared/a.txt': 'a',
  });
  symlinkSync('../../shared/a.txt', join(repo.dir, 'charts/web/a.txt'));
  symlinkSync('../../shared', join(repo.dir, 'charts/web/shared'));
  await repo.commit();
  expect(await againstItself(repo.dir, { path: 'charts' })).toEqual(UNCHANGED);

  repo.write({ 'shared/a.txt': 'b' });
  const { changes } = await planAgainst(repo.dir, 'HEAD', { path: 'charts' });
  expect(changes[0].files.map(({ path }) => path)).toEqual(['a.txt', 'shared/a.txt']);
});

test.each(['*.yaml export-ignore', '*.txt export-subst', '*.txt ident', '* text eol=crlf'])(
  'with the attribute %s, before and after git has checked the files out',
  async (attribute) => {
    const repo = await gitRepo({ ...WEB, '.gitattributes': `${attribute}\n` });
    expect(await againstItself(repo.dir)).toEqual(UNCHANGED);
    expect(await againstItself(await cloneOf(repo))).toEqual(UNCHANGED);
  },
);

test('with core.autocrlf, set before or after the checkout', async () => {
  const repo = await gitRepo({ ...WEB, 'charts/web/files/dos.txt': 'a\r\nb\r\n' });
  expect(await againstItself(await cloneOf(repo, '--config', 'core.autocrlf=true'))).toEqual(UNCHANGED);
  await repo.git('config', 'core.autocrlf', 'true');
  expect(await againstItself(repo.dir)).toEqual(UNCHANGED);
});

test('with names that git quotes or could take for options', async () => {
  const names = ['größe.txt', 'a "b".txt', '--force', ':(top)*'];
  const repo = await gitRepo(chartFiles('web', '1.0.0', Object.fromEntries(names.map((name) => [name, 'a']))));
  expect(await againstItself(repo.dir)).toEqual(UNCHANGED);

  repo.write(Object.fromEntries(names.map((name) => [`charts/web/${name}`, 'b'])));
  const { changes } = await planAgainst(repo.dir, 'HEAD');
  expect(changes[0].files.map(({ path, edit }) => [path, edit])).toEqual(names.sort().map((name) => [name, 'changed']));
});

test('with external, versioned and kept AppCharts, and options in chartsync.yaml', async () => {
  const metadata = '  labels: {team: a}\n  annotations: {chartsync/keep: "true"}\n';
  const { dir } = await gitRepo({
    ...WEB,
    ...chartFiles('draft', 'broken'),
    'chartsync.yaml': 'in-use: versioned\nprune: true\nowner: team\nignore: [charts/draft]\n',
    'vendor.yaml': specText('vendor', `${metadata}spec:\n  helmChart: https://charts.invalid/vendor.tgz\n`),
  });
  expect(await againstItself(dir)).toEqual({ vendor: 'unchanged', 'web-1-0-0': 'unchanged' });
});

test('in a shallow clone, a linked work tree and a sparse checkout', async () => {
  const repo = await gitRepo(WEB);
  expect(await againstItself(await cloneOf(repo, '--depth=1'))).toEqual(UNCHANGED);
  const linked = tempDir('linked');
  await repo.git('worktree', 'add', '--quiet', '--detach', linked);
  expect(await againstItself(linked)).toEqual(UNCHANGED);

  await repo.commit(chartFiles('other'));
  await repo.git('sparse-checkout', 'set', 'charts/web');
  expect(await againstItself(repo.dir)).toEqual(UNCHANGED);
});

test('with --root inside the checkout, or above it', async () => {
  const { dir } = await gitRepo(WEB);
  expect(await againstItself(dir, { path: 'charts', root: 'charts' })).toEqual(UNCHANGED);
  expect(await againstItself(join(dir, '..'), { path: basename(dir), root: '.' })).toEqual(UNCHANGED);
});

test('with a submodule, whose earlier commit is read too, or named if it is missing', async () => {
  const [repo, inner] = await Promise.all([gitRepo(), gitRepo(WEB)]);
  const allowed = ['-c', 'protocol.file.allow=always'];
  await repo.git(...allowed, 'submodule', '--quiet', 'add', `file://${inner.dir}`, 'vendor');
  await repo.commit();
  expect(await againstItself(repo.dir)).toEqual(UNCHANGED);

  await inner.commit(chartFiles('web', '2.0.0'));
  await repo.git(...allowed, 'submodule', '--quiet', 'update', '--remote');
  await repo.commit();
  expect(actionsOf(await planAgainst(repo.dir, 'HEAD~'))).toEqual({ web: 'update' });

  const shallow = tempDir('clone');
  await repo.git(...allowed, 'clone', '--quiet', '--recurse-submodules', '--shallow-submodules', repo.dir, shallow);
  expect(actionsOf(await planAgainst(shallow, 'HEAD~'))).toEqual([
    expect.stringContaining('the submodule vendor lacks'),
  ]);
});
