import { describe, expect, test } from 'vitest';
import { plan } from '../../../src/commands/plan.ts';
import { exitStatus } from '../../../src/report/summary.ts';
import { environmentsRepo, PINNED } from '../../support/environments.js';
import { tempDir } from '../../support/index.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { testRuntime } from '../../support/runtime.js';
import { refused } from '../../support/settle.js';
import { directorySite } from '../../support/sites.js';

const web = (version) => smallChart('web', version);

/** How a run gets its commit from the remote. */
const CHECKOUTS = {
  async 'a whole clone'({ git }, remote, dir, commit) {
    await git('clone', '--quiet', '--no-checkout', `file://${remote}`, dir);
    await git('-C', dir, 'fetch', '--quiet', 'origin', commit);
  },
  async 'the whole history that actions/checkout fetches'({ git }, remote, dir, commit) {
    await git('init', '--quiet', dir);
    await git('-C', dir, 'remote', 'add', 'origin', `file://${remote}`);
    await git('-C', dir, 'fetch', '--quiet', 'origin', '+refs/heads/*:refs/remotes/origin/*', commit);
  },
  async 'the shallow clone of actions/checkout'({ git }, remote, dir, commit) {
    await git('init', '--quiet', dir);
    await git('-C', dir, 'remote', 'add', 'origin', `file://${remote}`);
    await git('-C', dir, 'fetch', '--quiet', '--depth=1', 'origin', `+${commit}:refs/remotes/origin/main`);
  },
};

describe.each(Object.keys(CHECKOUTS))('in %s', (kind) => {
  /** The test's repository is the remote. `at(commit)` has `plan` and `apply` in a new checkout of that commit. */
  function withRuns(repo) {
    return async (commit) => {
      const path = tempDir('checkout');
      await CHECKOUTS[kind](repo, repo.dir, path, commit);
      await repo.git('-C', path, 'checkout', '--quiet', '--detach', commit);
      return { path, owner: 'acme', offline: false };
    };
  }

  async function start(files = web('1.0.0')) {
    const site = await directorySite();
    const repo = await syncedRepo(files, site.options);
    await repo.git('config', 'uploadpack.allowAnySHA1InWant', 'true');
    const at = withRuns(repo);
    const applyAt = async (commit, options) => repo.apply({ ...(await at(commit)), ...options });
    const refusedAt = async (commit, options) => refused(site, repo, { ...(await at(commit)), ...options });
    const version = async () => (await site.appChart('web')).spec.helmChart.split(':')[1];
    return { site, repo, at, applyAt, refusedAt, version, first: await repo.git('rev-parse', 'HEAD') };
  }

  test('the run of an older commit is blocked, whatever the dates say, unless --allow-older', async () => {
    const { repo, applyAt, refusedAt, version } = await start();
    const older = await repo.commitAt(1, web('1.1.0'));
    await repo.commit();
    const newer = await repo.commit(web('1.2.0'));
    await applyAt(newer);
    expect(changeOf(await refusedAt(older), 'web')).toMatchObject({
      reasonCodes: ['newer-commit'],
      reasons: [expect.stringMatching(new RegExp(`${newer}.*\n.*--allow-older`))],
    });
    await applyAt(older, { allowOlder: true });
    expect(await version()).toBe('1.1.0');
    await applyAt(newer);
    expect(await version()).toBe('1.2.0');
  });

  test('an older commit neither brings back what was pruned, nor undoes a revert that wrote nothing', async () => {
    const vendor = (value) => ({
      'vendor.yaml': specText('vendor', { helmChart: 'https://charts.example.com/x-1.0.0.tgz', values: { value } }),
    });
    const { repo, applyAt, refusedAt, first } = await start({ ...web('1.0.0'), ...smallChart('old'), ...vendor('a') });
    await applyAt(first);
    const late = await repo.commit(vendor('b'));
    await applyAt(await repo.commit({ ...vendor('a'), ...web('1.1.0'), 'charts/old': null }), { prune: true });
    expect(actionsOf(await refusedAt(late))).toEqual({ old: 'blocked', vendor: 'blocked', web: 'blocked' });
  });

  test('an older commit does not undo a newer run that wrote nothing, or only deleted', async () => {
    const { repo, applyAt, first } = await start({ ...web('1.0.0'), ...smallChart('old'), ...smallChart('back') });
    await applyAt(first);
    const late = await repo.commit({ ...web('1.1.0'), 'charts/back': null });
    await applyAt(await repo.commit({ ...web('1.0.0'), ...smallChart('back'), 'charts/old': null }), { prune: true });
    const report = await applyAt(late, { prune: true });
    expect(actionsOf(report)).toEqual({ back: 'kept', old: 'blocked', web: 'blocked' });
    expect(changeOf(report, 'old').reasons).toEqual([expect.stringContaining('has taken this change back')]);
    const allowed = await applyAt(late, { prune: true, allowOlder: true });
    expect(actionsOf(allowed)).toEqual({ back: 'delete', old: 'create', web: 'update' });
  });

  test('a revert counts also when later commits change the AppChart again, or break chartsync.yaml', async () => {
    const { repo, applyAt, refusedAt, first } = await start();
    await applyAt(first);
    const late = await repo.commit(web('1.1.0'));
    const revert = await repo.commit(web('1.0.0'));
    await applyAt(revert);
    await repo.commit(web('1.2.0'));
    await repo.commit({ 'chartsync.yaml': 'no-such-option: true\n' });
    expect(changeOf(await refusedAt(late), 'web').reasons).toEqual([
      expect.stringContaining(`${revert} of the default branch has taken this change back`),
    ]);
  });

  test('a revert counts also when a "git pull" has made it the second parent of a merge', async () => {
    const { repo, applyAt, refusedAt, first } = await start();
    await applyAt(first);
    const late = await repo.commit(web('1.1.0'));
    const revert = await repo.commit(web('1.0.0'));
    await repo.git('reset', '--quiet', '--hard', first);
    await repo.commit({ 'notes.txt': 'made meanwhile' });
    await repo.git('merge', '--quiet', '--no-edit', revert);
    expect(changeOf(await refusedAt(late), 'web').reasons).toEqual([
      expect.stringContaining('has taken this change back'),
    ]);
  });

  test('nothing is changed or pruned while origin cannot be asked, unless that is accepted', async () => {
    const { site, repo, at, applyAt, first } = await start({ ...web('1.0.0'), ...smallChart('old') });
    await applyAt(first);
    const options = { ...(await at(await repo.commit({ ...web('1.1.0'), 'charts/old': null }))), prune: true };
    await repo.git('-C', options.path, 'remote', 'set-url', 'origin', `file://${tempDir('gone')}`);
    const report = await repo.apply(options);
    expect(actionsOf(report)).toEqual({ old: 'kept', web: 'blocked' });
    expect(changeOf(report, 'web').reasons).toEqual([expect.stringMatching(/origin cannot be read.*\n.*--offline/)]);
    for (const accepted of [{ allowUnchecked: true }, { offline: true }]) {
      expect(actionsOf(await repo.plan({ ...options, ...accepted }))).toEqual({ old: 'delete', web: 'update' });
    }
    const runtime = testRuntime();
    const { path, ...rest } = options;
    await plan({ path, options: { ...site.options, ...rest, offline: true, noRender: true }, runtime });
    expect(runtime.logs).toContainEqual({ level: 'info', message: expect.stringContaining('origin was not asked') });
  });

  test.each(['block', 'versioned'])(
    'a commit that the default branch has gone on from is applied, under %s',
    async (inUse) => {
      const { repo, applyAt, first } = await start({ ...web('1.0.0'), 'chartsync.yaml': `in-use: ${inUse}\n` });
      await applyAt(first);
      const release = await repo.commit({ ...web('1.1.0'), ...smallChart('api') });
      await repo.commit(web('1.2.0'));
      const { changes } = await applyAt(release);
      expect(changes.filter(({ outcome }) => outcome === 'done')).toHaveLength(2);
    },
  );

  test('a branch that lacks what the default branch wrote is blocked, until it has merged that', async () => {
    const { repo, applyAt, refusedAt, version, first } = await start();
    await applyAt(await repo.commit(web('1.1.0')));
    await repo.git('checkout', '--quiet', '-b', 'stale', first);
    const stale = await repo.commitAt(1, { 'README.md': 'x' });
    await repo.git('checkout', '--quiet', 'main');
    expect(changeOf(await refusedAt(stale), 'web').reasons).toEqual([expect.stringContaining('default branch')]);
    await repo.git('checkout', '--quiet', 'stale');
    await repo.git('merge', '--quiet', '--no-edit', 'main');
    const merged = await repo.commit(web('1.2.0'));
    await repo.git('checkout', '--quiet', 'main');
    await applyAt(merged);
    expect(await version()).toBe('1.2.0');
  });

  test('the default branch may have any name', async () => {
    const { repo, applyAt, refusedAt, first } = await start();
    await repo.git('branch', '--move', 'trunk');
    await applyAt(await repo.commit(web('1.1.0')));
    await repo.git('checkout', '--quiet', '-b', 'stale', first);
    const stale = await repo.commitAt(1);
    await repo.git('checkout', '--quiet', 'trunk');
    expect(changeOf(await refusedAt(stale), 'web').reasons).toEqual([expect.stringContaining('default branch')]);
  });

  test('a revert goes through', async () => {
    const { repo, applyAt, version, first } = await start();
    await applyAt(first);
    await applyAt(await repo.commit(web('1.1.0')));
    await repo.git('revert', '--no-edit', 'HEAD');
    await applyAt(await repo.commit());
    expect(await version()).toBe('1.0.0');
  });

  test.each([
    ['still has', false],
    ['has lost', true],
  ])('a force-push and a new commit go through when the remote %s the dropped commit', async (_, isLost) => {
    const { repo, applyAt, refusedAt, version, first } = await start();
    const dropped = await repo.commit(web('1.1.0'));
    await applyAt(dropped);
    await repo.git('reset', '--quiet', '--hard', first);
    if (isLost) {
      await repo.git('reflog', 'expire', '--expire=now', '--all');
      await repo.git('gc', '--quiet', '--prune=now');
    }
    await applyAt(await repo.commit(web('1.0.1')));
    expect(await version()).toBe('1.0.1');
    if (!isLost) expect(actionsOf(await refusedAt(dropped))).toEqual({ web: 'blocked' });
  });

  test('the squash merge of a branch that was applied goes through', async () => {
    const { repo, applyAt, version } = await start();
    await repo.git('checkout', '--quiet', '-b', 'feature');
    const tried = await repo.commit(web('1.1.0'));
    await repo.commit(web('1.2.0'));
    await repo.git('checkout', '--quiet', 'main');
    await applyAt(tried);
    await repo.git('merge', '--quiet', '--squash', 'feature');
    await applyAt(await repo.commit());
    expect(await version()).toBe('1.2.0');
  });

  test("two branches that each change another AppChart do not block one another's", async () => {
    const { repo, applyAt, first } = await start({ ...web('1.0.0'), ...smallChart('api') });
    await applyAt(first);
    await repo.git('checkout', '--quiet', '-b', 'one');
    const one = await repo.commit(smallChart('api', '1.1.0'));
    await repo.git('checkout', '--quiet', '-b', 'two', first);
    const two = await repo.commitAt(1, web('1.1.0'));
    await repo.git('checkout', '--quiet', 'main');
    await applyAt(two);
    expect(actionsOf(await applyAt(one))).toEqual({ api: 'update', web: 'blocked' });
  });

  test('in a pinned environment the commit of the lock counts, so only the revert of a promotion goes back', async () => {
    const repo = await environmentsRepo({ ...PINNED, ...web('1.0.0') });
    await repo.git('config', 'uploadpack.allowAnySHA1InWant', 'true');
    const at = withRuns(repo);
    const pinned = [await repo.git('rev-parse', 'HEAD')];
    async function applyAt(commit) {
      const options = await at(commit);
      await repo.git(
        '-C',
        options.path,
        'fetch',
        '--quiet',
        ...(kind.includes('shallow') ? ['--depth=1'] : []),
        'origin',
        ...pinned,
      );
      return repo.apply('production', options);
    }
    await repo.promote(['web']);
    await repo.commit();
    // It includes both pinned commits, and has the older lock.
    const beforePromotion = await repo.commit(web('1.1.0'));
    pinned.push(beforePromotion);
    await repo.promote(['web']);
    const promotion = await repo.commit();
    await applyAt(promotion);
    expect(repo.live('production', 'web').metadata.annotations).toMatchObject({
      'chartsync/commit': pinned[1],
      'chartsync/lock-commit': promotion,
    });
    expect(changeOf(await applyAt(beforePromotion), 'web').reasonCodes).toContain('newer-commit');
    await repo.git('revert', '--no-edit', 'HEAD');
    expect(exitStatus(await applyAt(await repo.commit()), false)).toBe(0);
    expect(repo.live('production', 'web').spec.helmChart).toMatch(/:1\.0\.0$/);

    pinned.push(await repo.git('rev-parse', 'HEAD'));
    await repo.promote(['web']);
    const neverApplied = await repo.commit();
    await repo.git('revert', '--no-edit', 'HEAD');
    expect(changeOf(await applyAt(neverApplied), 'web').reasons[0]).toContain('has taken this change back');
  });
});

test('--allow-older also lets an older commit prune what a newer one wrote', async () => {
  const repo = await syncedRepo(web('1.0.0'), (await directorySite()).options);
  await repo.commit(smallChart('api'));
  await repo.apply();
  await repo.git('checkout', '--quiet', 'HEAD~');
  expect(changeOf(await repo.plan({ prune: true }), 'api').action).toBe('kept');
  expect(changeOf(await repo.plan({ prune: true, allowOlder: true }), 'api').action).toBe('delete');
});

test.each(['allow-older', 'allow-dirty'])('%s does not come from chartsync.yaml', async (option) => {
  const repo = await syncedRepo(
    { ...web('1.0.0'), 'chartsync.yaml': `${option}: true\n` },
    (await directorySite()).options,
  );
  expect((await repo.apply()).problems).toMatchObject([{ message: expect.stringContaining('cannot be set here') }]);
});
