import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { chartsync, gitRepo, tempDir, writeTree } from '../../support/index.js';
import { chartFiles, specText } from '../../support/runner.js';
import { actionsOf, planAgainst } from './base.js';

const NO_RENDER = 'charts were not rendered or checked, since --no-render is on';

function snapshot(dir) {
  return readdirSync(dir, { recursive: true })
    .sort()
    .filter((path) => lstatSync(join(dir, path)).isFile())
    .map((path) => [path, lstatSync(join(dir, path)).mtimeMs, readFileSync(join(dir, path), 'base64')]);
}

test('the command shows each kind of change, and leaves the work tree, the index and .git as they were', async () => {
  const repo = await gitRepo({ ...chartFiles('api'), ...chartFiles('old'), ...chartFiles('web') });
  await repo.commit({ 'charts/old': null });
  repo.write(chartFiles('api', '1.1.0', { 'values.yaml': 'staged: true\n' }));
  await repo.git('add', '--all');
  repo.write({ ...chartFiles('untracked'), 'charts/web/templates/config.yaml': '# not staged\n' });
  // With this, writing any index leaves a file in .git.
  await repo.git('config', 'core.splitIndex', 'true');
  const before = snapshot(repo.dir);

  const TMPDIR = tempDir();
  const args = ['plan', '--base', 'main~1', '--prune', '--format', 'json'];
  const { status, stdout } = await chartsync(args, { cwd: repo.dir, env: { TMPDIR } });
  const plan = JSON.parse(stdout);
  expect(actionsOf(plan)).toEqual({ api: 'update', old: 'delete', untracked: 'create', web: 'blocked' });
  expect(plan.changes[0].files).toContainEqual(expect.objectContaining({ path: 'values.yaml', edit: 'added' }));
  expect(plan.notes[0]).toContain('the cluster was not consulted');
  expect([status, plan.target.kind]).toEqual([1, 'revision']);
  expect(snapshot(repo.dir)).toEqual(before);
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test("inside a git hook, the hook's index is left alone", async () => {
  const { dir } = await gitRepo(chartFiles('web'));
  const before = snapshot(dir);
  const env = { GIT_DIR: '.git', GIT_INDEX_FILE: '.git/index' };
  expect(actionsOf(await planAgainst(dir, 'HEAD', { path: 'charts', env }))).toEqual({ web: 'unchanged' });
  expect(snapshot(dir)).toEqual(before);
});

test('a base with no charts, or without the path, makes everything new', async () => {
  const repo = await gitRepo();
  await repo.commit(chartFiles('web'));
  for (const path of ['.', 'charts/web']) {
    const plan = await planAgainst(repo.dir, 'HEAD~', { path });
    expect([actionsOf(plan), plan.notes.slice(1)]).toEqual([{ web: 'create' }, [NO_RENDER]]);
  }
});

test("the base is scanned with its own chartsync.yaml, beneath the run's options", async () => {
  const repo = await gitRepo({
    ...chartFiles('api'),
    ...chartFiles('web'),
    'chartsync.yaml': 'ignore: [charts/api]\n',
  });
  repo.write({ 'chartsync.yaml': null });
  expect(actionsOf(await planAgainst(repo.dir, 'HEAD'))).toEqual({ api: 'create', web: 'unchanged' });
  expect(actionsOf(await planAgainst(repo.dir, 'HEAD', { ignore: ['charts/web'] }))).toEqual({ api: 'unchanged' });
});

describe('errors at the base', () => {
  const spec = (rest) => ({ 'charts/web/appchart.yaml': specText('shop', rest) });

  test.each([
    ['a chart', chartFiles('web', '1.x'), 'charts/web/Chart.yaml'],
    ['a spec that does not parse', spec('spec: [\n'), 'charts/web/appchart.yaml'],
    ['a spec with an unknown field', spec('spec: {colour: red}\n'), 'charts/web/appchart.yaml'],
  ])('in %s do not fail the change that mends them', async (_, broken, place) => {
    const sound = { ...chartFiles('api'), ...chartFiles('web'), ...spec() };
    const repo = await gitRepo({ ...sound, ...broken });
    repo.write({ ...sound, ...chartFiles('new') });
    const plan = await planAgainst(repo.dir, 'HEAD', { prune: true });
    expect(actionsOf(plan)).toEqual({ api: 'unchanged', new: 'create', shop: 'update' });
    expect(plan.notes.slice(1)).toEqual([
      expect.stringContaining(place),
      expect.stringContaining('shop is unknown'),
      NO_RENDER,
    ]);
  });

  test('in chartsync.yaml make everything unknown', async () => {
    const repo = await gitRepo({ ...chartFiles('web'), 'chartsync.yaml': 'prnue: true\n' });
    repo.write({ 'chartsync.yaml': 'prune: true\n' });
    expect(actionsOf(await planAgainst(repo.dir, 'HEAD'))).toEqual({ web: 'update' });
  });

  test('that are still there are reported once, on the work tree', async () => {
    const { dir } = await gitRepo(chartFiles('web', '1.x'));
    expect(await planAgainst(dir, 'HEAD')).toMatchObject({
      changes: [],
      problems: [{ file: 'charts/web/Chart.yaml' }],
    });
  });
});

describe('the revision', () => {
  test('may be a tag, a branch or a short id', async () => {
    const repo = await gitRepo(chartFiles('web'));
    await repo.git('tag', '--annotate', '--message', 'First', 'v1');
    await repo.git('branch', 'charts');
    const id = await repo.git('rev-parse', '--short=7', 'HEAD');
    await repo.commit(chartFiles('web', '2.0.0'));
    for (const ref of ['v1', 'charts', id]) {
      const plan = await planAgainst(repo.dir, ref);
      expect([actionsOf(plan), plan.target.name]).toEqual([{ web: 'update' }, `the repository at ${id}`]);
    }
  });

  test.each(['nowhere', '--index-output=written', '--help', '-h', 'HEAD:charts', 'HEAD\nHEAD', 'HEAD..HEAD'])(
    '%j is no commit, and no option either',
    async (ref) => {
      const { dir } = await gitRepo(chartFiles('web'));
      expect(actionsOf(await planAgainst(dir, ref))).toEqual([expect.stringContaining(`there is no commit "${ref}"`)]);
      expect(existsSync(join(dir, 'written'))).toBe(false);
    },
  );

  test('needs a checkout, and git', async () => {
    const needsGit = [expect.stringContaining('--base needs git and a git checkout')];
    expect(actionsOf(await planAgainst(writeTree(tempDir(), chartFiles('web')), 'HEAD'))).toEqual(needsGit);
    const { dir } = await gitRepo(chartFiles('web'));
    expect(actionsOf(await planAgainst(dir, 'HEAD', { env: { PATH: tempDir() } }))).toEqual([
      expect.stringContaining('git is not on PATH'),
    ]);
  });
});
