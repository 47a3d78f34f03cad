// A delete needs proof that the AppChart is gone. The origin remote is a folder here, and git fetches from it.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { apply } from '../../../src/commands/apply.ts';
import { plan } from '../../../src/commands/plan.ts';
import { tempDir, testRuntime, writeTree } from '../../support/index.js';
import { changeOf, OWNER, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { directorySite, fileStates } from '../../support/sites.js';

const chartIn = (folder, ...args) =>
  Object.fromEntries(Object.entries(smallChart(...args)).map(([path, text]) => [path.replace('charts', folder), text]));
const EXTERNAL = { helmChart: 'https://charts.example.com/x-1.0.0.tgz' };
const verdictOf = (report, name = 'web') =>
  `${changeOf(report, name).action}: ${changeOf(report, name).reasonCodes[0]}`;

async function applied(files = {}) {
  const site = await directorySite();
  const repo = await syncedRepo({ ...chartIn('a', 'stays'), ...chartIn('a', 'web'), ...files }, site.options);
  await repo.git('config', 'uploadpack.allowFilter', 'true');
  await repo.apply();
  const pruneIn = (cwd, { env, path = '.', ...options } = {}) =>
    plan({
      path,
      options: { ...site.options, noRender: true, prune: true, owner: OWNER, ...options },
      runtime: testRuntime({ cwd, env }),
    });
  async function clone(...flags) {
    const dir = tempDir('clone');
    await repo.git('clone', '--quiet', ...flags, `file://${repo.dir}`, dir);
    return dir;
  }
  return { site, repo, pruneIn, clone };
}

describe('a chart that has left the scanned folder', () => {
  test('is kept while another folder declares it, and the plan says where', async () => {
    const { repo } = await applied();
    await repo.commit({ 'a/web': null, ...chartIn('b', 'web') });
    const report = await repo.plan({ path: 'a', prune: true });
    expect(changeOf(report, 'web')).toMatchObject({ action: 'kept', reasons: [expect.stringContaining('b/web')] });
    expect(verdictOf(await repo.plan({ path: 'a', prune: true, ignore: ['b'] }))).toBe('delete: gone');
    expect(verdictOf(await repo.apply({ path: 'b' }))).toBe('update: source-moved');
  });

  test('is told from what is declared elsewhere, even where that has faults', async () => {
    const { repo } = await applied();
    repo.write({ 'a/web': null });
    const cases = [
      [{ 'b/x.yaml': specText('web', EXTERNAL) }, 'kept: declared-elsewhere'],
      [{ 'b/x.yaml': specText('web', { typo: 1 }) }, 'kept: declared-elsewhere'],
      [{ 'b/web/Chart.yaml': ': [' }, 'kept: declared-elsewhere'],
      [{ 'b/x.yaml': `${specText('web')}\t: [` }, 'kept: repository-unread'],
      [{ 'b/x.yaml': specText('other', { typo: 1 }), 'b/y.yaml': ': [' }, 'delete: gone'],
      [chartIn('b', 'web', '1.0.0', { 'appchart.yaml': specText('other') }), 'delete: gone'],
      [chartIn('b', 'web', '1.0.0\ntype: library'), 'delete: gone'],
    ];
    for (const [files, verdict] of cases) {
      repo.write(files);
      expect([files, verdictOf(await repo.plan({ path: 'a', prune: true }))]).toEqual([files, verdict]);
      repo.write({ b: null });
    }
  });

  test('keeps its old version while the new one is declared elsewhere', async () => {
    const { repo } = await applied();
    await repo.apply({ inUse: 'versioned', prune: true });
    await repo.commit({ 'a/web': null, ...chartIn('b', 'web', '2.0.0') });
    const report = await repo.plan({ path: 'a', prune: true, inUse: 'versioned' });
    expect(verdictOf(report, 'web-1-0-0')).toBe('kept: declared-elsewhere');
  });

  test('is found in what a sparse and partial clone leaves out', async () => {
    const { repo, clone, pruneIn } = await applied(chartIn('a', 'old'));
    await repo.commit({ 'a/web': null, 'a/old': null, 'b/x.yaml': specText('web', EXTERNAL) });
    const dir = await clone('--depth=1', '--filter=blob:none', '--sparse');
    await repo.git('-C', dir, 'sparse-checkout', 'set', 'a');
    expect(verdictOf(await pruneIn(dir, { offline: true }), 'old')).toBe('kept: repository-unread');
    const report = await pruneIn(dir);
    expect([verdictOf(report), verdictOf(report, 'old')]).toEqual(['kept: declared-elsewhere', 'delete: gone']);
  });

  test('may be in a submodule that is not checked out', async () => {
    const { repo } = await applied();
    const vendor = await syncedRepo(smallChart('web'));
    await repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '--quiet', vendor.dir, 'vendor');
    await repo.commit({ 'a/web': null });
    await repo.git('submodule', 'deinit', '--quiet', 'vendor');
    expect(verdictOf(await repo.plan({ prune: true }))).toBe('kept: repository-unread');
    expect(verdictOf(await repo.plan({ prune: true, ignore: ['vendor'] }))).toBe('delete: gone');
  });
});

test('with no .git, a prune needs --root, so that runs from two folders do not delete what the other wrote', async () => {
  const dir = writeTree(tempDir('plain'), { ...chartIn('a', 'web'), ...chartIn('b', 'api') });
  const shared = { targetDir: tempDir('target'), noRender: true, prune: true, owner: OWNER };
  const applyIn = (folder, options) =>
    apply({ path: '.', options: { ...shared, ...options }, runtime: testRuntime({ cwd: join(dir, folder) }) });
  await applyIn('a');
  const report = await applyIn('b');
  expect(verdictOf(report)).toBe('kept: root-unknown');
  expect(report.problems).toMatchObject([{ severity: 'warning', message: expect.stringContaining('\npass --root') }]);

  await applyIn('.', { root: '.' });
  writeTree(dir, { a: null });
  expect(verdictOf(await applyIn('.', { root: '.' }))).toBe('delete: gone');
});

test('nothing is deleted from a checkout that git cannot read, whichever folder is its root', async () => {
  const { repo, pruneIn } = await applied();
  await repo.git('sparse-checkout', 'set', 'a/stays');
  const report = await pruneIn(repo.dir, { env: { PATH: tempDir('empty') } });
  expect(report.changes).toEqual([]);
  expect(report.problems).toMatchObject([
    { severity: 'error', message: expect.stringContaining('git is not on PATH') },
  ]);

  const options = { targetDir: tempDir('target'), root: 'a', path: 'a' };
  await repo.git('sparse-checkout', 'disable');
  await repo.apply({ ...options, owner: OWNER });
  await repo.git('sparse-checkout', 'set', 'a/stays');
  expect(changeOf(await pruneIn(repo.dir, options), 'web')).toBeUndefined();
});

describe('the commit that wrote an AppChart', () => {
  test('keeps it from a run on an older commit, whatever the dates say, and so it does an update', async () => {
    const { repo, clone, pruneIn } = await applied();
    const stale = [await clone(), await clone('--depth=1')];
    const newer = await repo.commitAt(-1, { ...chartIn('a', 'new'), ...chartIn('a', 'web', '1.1.0') });
    await repo.apply();
    await repo.git('branch', 'latest');
    await repo.git('checkout', '--quiet', '--detach', 'HEAD~');
    const before = fileStates(stale[1]);
    for (const dir of [repo.dir, ...stale]) {
      const report = await pruneIn(dir);
      expect([verdictOf(report, 'new'), changeOf(report, 'web').action]).toEqual(['kept: newer-commit', 'blocked']);
      expect(report.problems).toMatchObject([{ severity: 'warning', message: expect.stringContaining(newer) }]);
    }
    expect(fileStates(stale[1])).toEqual(before);
  });

  test('is placed by its date when a shallow clone cannot ask its remote', async () => {
    const { repo, clone, pruneIn } = await applied();
    const old = await clone('--depth=1');
    await repo.commitAt(1, chartIn('a', 'new'));
    await repo.apply();
    await repo.commitAt(1.5, {});
    await repo.commitAt(2, { 'a/new': null });
    const later = await clone('--depth=1');
    renameSync(join(repo.dir, '.git'), join(repo.dir, 'moved'));
    expect(verdictOf(await pruneIn(old), 'new')).toBe('kept: newer-commit');
    expect(verdictOf(await pruneIn(later), 'new')).toBe('kept: history-unknown');
    expect(verdictOf(await pruneIn(later, { allowUnchecked: true }), 'new')).toBe('delete: gone');
  });

  test('does not keep it from a revert that a shallow clone sees with an earlier date', async () => {
    const { repo, clone, pruneIn } = await applied();
    await repo.commit(chartIn('a', 'new'));
    await repo.apply();
    await repo.git('revert', '--no-edit', 'HEAD');
    await repo.commitAt(-1, {});
    expect(verdictOf(await pruneIn(await clone('--depth=1')), 'new')).toBe('delete: gone');
  });

  test('does not keep it after a force-push and a new commit', async () => {
    const { repo, clone, pruneIn } = await applied();
    await repo.commit(chartIn('a', 'new'));
    await repo.apply();
    await repo.git('reset', '--quiet', '--hard', 'HEAD~');
    await repo.commit({ 'README.md': 'After the force-push\n' });
    expect(verdictOf(await pruneIn(repo.dir, { offline: true }), 'new')).toBe('delete: gone');
    await repo.git('reflog', 'expire', '--expire=now', '--all');
    await repo.git('gc', '--quiet', '--prune=now');
    for (const dir of [await clone(), await clone('--depth=1')]) {
      expect(verdictOf(await pruneIn(dir), 'new')).toBe('delete: gone');
    }
  });

  test('keeps it from a branch that began before it', async () => {
    const { repo, clone, pruneIn } = await applied();
    await repo.commit(chartIn('a', 'new'));
    await repo.apply();
    await repo.git('checkout', '--quiet', '-b', 'feature', 'HEAD~');
    await repo.commitAt(1, {});
    for (const dir of [await clone(), await clone('--depth=1')]) {
      expect(changeOf(await pruneIn(dir), 'new')).toMatchObject({
        action: 'kept',
        reasons: [expect.stringContaining('of origin/main wrote it')],
      });
    }
  });

  test('keeps it from a commit that was made in a clone that has not fetched since', async () => {
    const { repo, clone, pruneIn } = await applied();
    const stale = await clone();
    await repo.commitAt(-1, chartIn('a', 'new'));
    await repo.apply();
    await repo.git('-C', stale, 'commit', '--quiet', '--allow-empty', '-m', 'Local');
    expect(verdictOf(await pruneIn(stale), 'new')).toBe('kept: newer-commit');
  });

  test('does not keep it from a deletion after a squash merge, while the merged branch is still there', async () => {
    const { repo, clone, pruneIn } = await applied();
    await repo.git('checkout', '--quiet', '-b', 'feature');
    await repo.commit(chartIn('a', 'new'));
    await repo.apply();
    await repo.git('checkout', '--quiet', 'main');
    await repo.commit(chartIn('a', 'new'), 'Squashed');
    await repo.commit({ 'a/new': null });
    await repo.commit();
    for (const dir of [await clone(), await clone('--depth=1')]) {
      expect(verdictOf(await pruneIn(dir), 'new')).toBe('delete: gone');
    }
  });
});
