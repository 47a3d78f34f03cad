// Seeded property tests over people's habits with git: uncommitted edits, ignored files, worktrees, Windows checkouts,
// old runs, reverts, force-pushes, squash merges and deletions. After any apply with default options, each AppChart
// equals the commit that its marks name, and that commit is never older than the one before.
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { needs, startEpinioStack, tempDir, writeTree } from '../support/index.js';
import { smallChart, specText, syncedRepo } from '../support/repository.js';
import { clusterSite } from '../support/sites.js';
import { SEED, sized } from '../support/size.js';
import { scanned } from '../unit/scan/scanning.js';

const NAMES = ['web', 'api'];

const oneOf = fc.constantFrom;
const record = (fields) => fc.record(fields, { noNullPrototype: true });
const step = record({
  name: oneOf(...NAMES),
  edit: oneOf('chart', 'values'),
  how: oneOf('commit', 'commit', 'revert', 'force-push', 'squash', 'delete'),
  checkout: oneOf('whole', 'shallow', 'windows'),
  habit: oneOf('none', 'edit', 'untracked', 'ignored', 'worktree'),
  /** Then the run of an earlier commit ends, if this picks one. */
  late: fc.option(fc.nat(9), { nil: undefined, freq: 2 }),
});

/** Every edit gets a number of its own, so equal content means the same edit. */
function filesOf(name, edit, number) {
  if (edit === 'chart') return smallChart(name, `1.${number}.0`, { 'content.txt': `${number}\n` });
  return { [`charts/${name}/appchart.yaml`]: specText(name, { values: { number: `${number}` } }) };
}

const CLONE_FLAGS = {
  whole: [],
  shallow: ['--depth=1'],
  windows: ['-c', 'core.autocrlf=true', '-c', 'core.symlinks=false'],
};

async function checkOut(repo, commit, kind = 'whole') {
  const dir = tempDir('checkout');
  await repo.git('clone', '--quiet', ...CLONE_FLAGS[kind], `file://${repo.dir}`, dir);
  await repo.git('-C', dir, 'fetch', '--quiet', ...(kind === 'shallow' ? CLONE_FLAGS.shallow : []), 'origin', commit);
  await repo.git('-C', dir, 'checkout', '--quiet', '--detach', commit);
  return dir;
}

async function holds(site, steps) {
  const start = NAMES.flatMap((name) => ['chart', 'values'].map((edit) => filesOf(name, edit, 0)));
  const repo = await syncedRepo(Object.assign({ '.gitignore': '.env\n.worktrees/\n' }, ...start), site.options);
  await repo.git('config', 'uploadpack.allowAnySHA1InWant', 'true');
  /** In the order in which they were made, each with what a plain clone of it declares. */
  const commits = [];
  const positions = new Map();
  let edits = 0;

  async function commit(files) {
    // A minute apart, since dates order commits of which neither descends from the other.
    const id = await repo.commitAt((commits.length + 1) / 1440, files);
    const { appCharts } = await scanned(await checkOut(repo, id));
    const declared = appCharts.map(({ name, spec, chart }) => [name, { values: spec.values, digest: chart.digest }]);
    commits.push({ id, declared: Object.fromEntries(declared) });
    return commits.at(-1);
  }

  async function applyAt({ id }, { checkout, habit, name, prune = false } = {}) {
    const path = await checkOut(repo, id, checkout);
    if (habit === 'edit') writeTree(path, filesOf(name, 'values', 'uncommitted'));
    if (habit === 'untracked') writeTree(path, filesOf(name, 'chart', 99));
    if (habit === 'ignored') writeTree(path, { [`charts/${name}/.env`]: 'TOKEN=x' });
    if (habit === 'worktree')
      await repo.git('-C', path, 'worktree', 'add', '--quiet', '--detach', join(path, '.worktrees/a'));
    const { problems } = await repo.apply({ path, owner: 'acme', offline: false, allowDirty: false, prune });
    expect(problems.filter(({ rule }) => rule !== 'uncommitted' && rule !== 'git-ignored')).toEqual([]);

    const state = {};
    for (const { metadata, spec } of await site.appCharts()) {
      const position = commits.findIndex((each) => each.id === metadata.annotations['chartsync/commit']);
      state[metadata.name] = { values: spec.values, digest: metadata.annotations['chartsync/digest'] };
      expect(state[metadata.name]).toEqual(commits[position].declared[metadata.name]);
      expect(position).toBeGreaterThanOrEqual(positions.get(metadata.name) ?? 0);
      positions.set(metadata.name, position);
    }
    return state;
  }

  await applyAt(await commit({}));
  for (const { name, edit, how, late, ...run } of steps) {
    if (how === 'force-push' && (await repo.git('rev-list', '--count', 'HEAD')) > 2)
      await repo.git('reset', '--quiet', '--hard', 'HEAD~');
    if (how === 'revert') {
      await applyAt(await commit(filesOf(name, edit, ++edits)));
      await repo.git('revert', '--no-commit', 'HEAD');
    }
    if (how === 'squash') {
      await repo.git('checkout', '--quiet', '-b', `try-${++edits}`);
      const tried = await commit(filesOf(name, edit, edits));
      await repo.git('checkout', '--quiet', 'main');
      await applyAt(tried);
      await repo.git('merge', '--quiet', '--squash', tried.id);
    }
    if (how === 'delete') {
      const added = await commit({ ...filesOf('extra', 'chart', ++edits), ...filesOf('extra', 'values', edits) });
      await applyAt(added);
      const withoutIt = await applyAt(await commit({ 'charts/extra': null }), { prune: true });
      expect(withoutIt.extra).toBeUndefined();
      expect(await applyAt(added, { checkout: run.checkout })).toEqual(withoutIt);
    }
    const newest = await commit(how === 'revert' ? {} : filesOf(name, edit, ++edits));
    const state = await applyAt(newest, { ...run, name });
    // Caution must not hold up the newest commit.
    if (run.habit !== 'edit' && run.habit !== 'untracked') expect(state).toEqual(newest.declared);
    if (late !== undefined) await applyAt(commits[late % commits.length], { checkout: run.checkout });
  }
}

needs('stack')('on the real servers', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  const histories = fc.sample(fc.array(step, { minLength: 4, maxLength: 6 }), {
    seed: SEED,
    numRuns: sized(2, 20),
    unbiased: true,
  });
  test.each(histories.map((steps) => ({ steps })))(
    `a cluster holds only commits, in order, in history %# of seed ${SEED}`,
    async ({ steps }) => {
      await holds(await clusterSite(stack), steps);
    },
  );
});
