import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { environmentsRepo, limitedText, messagesOf, overlayText, PINNED } from '../../support/environments.js';
import { tempDir, writeTree } from '../../support/files.js';
import { smallChart, specText } from '../../support/repository.js';

const charts = (version, ...names) => Object.assign({}, ...names.map((name) => smallChart(name, version)));

test('says what moves, leaves alone what has not changed, and writes only the lock', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'web', 'api') });
  const first = await repo.git('rev-parse', '--short=7', 'HEAD');
  expect((await repo.promote()).lines).toContain(`+ web: not promoted -> 1.0.0 (${first})`);
  expect(await repo.git('status', '--short')).toBe('?? chartsync.lock');
  const { api } = repo.lock();
  const second = await repo.commit(charts('1.1.0', 'web'));
  expect(await repo.promote()).toEqual({
    warnings: [],
    lines: [
      `~ web: 1.0.0 (${first}) -> 1.1.0 (${second.slice(0, 7)})`,
      '',
      'Wrote chartsync.lock: 1 promoted to production, 1 unchanged.',
      'Next: chartsync plan --env production, then commit the file.',
    ],
  });
  const pin = {
    version: '1.1.0',
    commit: second,
    digest: expect.stringMatching(/^v1:sha256:/),
    overlay: 'none',
    source: 'charts/web',
  };
  expect(Object.entries(repo.lock())).toEqual([
    ['api', api],
    ['web', { production: pin }],
  ]);
});

test('refuses uncommitted changes in what it records, and no others', async () => {
  const library = 'dependencies: [{name: common, version: 1.0.0, repository: file://../common}]';
  const repo = await environmentsRepo({
    ...PINNED,
    '.gitignore': '*.log',
    'charts/web/Chart.yaml': `apiVersion: v2\nname: web\nversion: 1.0.0\n${library}`,
    'charts/common/Chart.yaml': 'apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library',
    'web.yaml': specText('web', {}, { annotations: { 'chartsync/chart': 'charts/web' } }),
    ...smallChart('api'),
  });
  const edits = [
    ['charts/web/templates/new.txt', 'new'],
    ['charts/common/templates/_new.tpl', 'new'],
    ['web.yaml', specText('web', { description: 'New' }, { annotations: { 'chartsync/chart': 'charts/web' } })],
  ];
  for (const [path, text] of edits) {
    repo.write({ [path]: text });
    await expect(repo.promote(['web'])).rejects.toThrow(`web has uncommitted changes (${path})`);
    await repo.commit();
  }
  repo.write({ 'charts/web/debug.log': 'x' });
  expect((await repo.promote(['web'])).warnings).toEqual([
    expect.stringContaining('git ignores this, so it is left out'),
  ]);
  repo.write({
    'charts/web/debug.log': null,
    'charts/api/Chart.yaml': 'broken: [',
    'charts/web/staging.yaml': overlayText('web', 'staging', {}),
  });
  expect((await repo.promote(['web'])).warnings).toEqual([]);
  repo.write({ 'production.yaml': overlayText('web', 'production', {}) });
  for (const overlayOnly of [false, true]) {
    await expect(repo.promote(['web'], { overlayOnly })).rejects.toThrow('uncommitted changes (production.yaml)');
  }
});

test("--from copies another environment's pins, of what both environments have", async () => {
  const repo = await environmentsRepo({
    'chartsync.yaml': 'environments: {dev: {}, staging: {pinned: true}, production: {pinned: true}}',
    ...smallChart('web', '1.0.0', {
      'canary.yaml': limitedText('canary', 'dev, staging'),
      'web.yaml': specText('web'),
    }),
    ...smallChart('api', '1.0.0', { 'api.yaml': limitedText('api', 'staging, production') }),
  });
  await repo.promote([], { to: 'staging', from: 'dev' });
  await repo.commit(charts('2.0.0', 'web'));
  await repo.promote([], { from: 'staging' });
  const { staging } = repo.lock().web;
  expect(repo.lock()).toEqual({ canary: { staging: expect.anything() }, web: { production: staging, staging } });

  for (const [names, options, message] of [
    [['canary'], { from: 'staging' }, /declares no canary for production/],
    [['canary'], {}, /chartsync\/environments keeps canary out of production/],
    [['api'], { from: 'staging' }, /api was never promoted to staging/],
    [['wbe'], {}, /declares no AppChart wbe\ndid you mean web/],
    [[], { to: 'dev' }, /dev is not pinned/],
    [[], { to: 'prod' }, /no environment prod/],
    [[], { from: 'qa' }, /no environment qa/],
    [[], { from: 'production' }, /both name production/],
    [[], { to: undefined }, /needs --to/],
    [[], { from: 'staging', ref: 'main' }, /--from or --ref, not both/],
    [[], { ref: 'nowhere' }, /no commit "nowhere"/],
    [['api'], { overlayOnly: true }, /api was never promoted to production/],
    [[], { remove: true }, /--remove needs the names/],
    [['api'], { remove: true }, /api is not pinned in production/],
  ]) {
    await expect(repo.promote(names, options)).rejects.toThrow(message);
  }
});

test('git merges promotions of neighbouring entries, and new ones between them', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'cron', 'web', 'web-a') });
  await repo.promote();
  const names = ['api', 'cron', 'shop', 'web', 'web-a', 'zoo'];
  await repo.commit(charts('2.0.0', ...names));
  for (const name of names) {
    await repo.git('switch', '--quiet', '--create', name, 'main');
    await repo.promote([name]);
    await repo.git('commit', '--quiet', '--all', '--message', name);
  }
  await repo.git('switch', '--quiet', 'main');
  for (const name of names) await repo.git('merge', '--quiet', '--no-edit', name);
  expect(Object.keys(repo.lock())).toEqual(names);
  expect((await repo.promote()).lines).toEqual([expect.stringMatching(/^Nothing to promote/)]);
});

test("a branch's own commit is refused, since a squash would drop it, and the rest is pinned below the branch", async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'web', 'api', 'cron') });
  const main = await repo.git('rev-parse', 'HEAD');
  await repo.git('switch', '--quiet', '--create', 'topic');
  await repo.commit({ ...charts('2.0.0', 'web'), 'cron.yaml': overlayText('cron', 'production', {}) });
  await expect(repo.promote(['web'])).rejects.toThrow(
    /^web is in a commit that only a branch has.*\nmerge the change first/,
  );
  await expect(repo.promote(['web'], { ref: 'topic' })).rejects.toThrow('merge the change first');
  await expect(repo.promote(['cron'])).rejects.toThrow(/^the overlay of cron is in a commit that only a branch has/);
  await repo.promote(['api']);
  expect(repo.lock().api.production.commit).toBe(main);
});

test('origin names a default branch that the clone does not know, and without it only a tag will do', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'web') });
  await repo.git('branch', '--move', 'trunk');
  const cwd = tempDir('clone');
  const git = (...args) => repo.git('-C', cwd, ...args);
  await repo.git('clone', '--quiet', `file://${repo.dir}`, cwd);
  await git('remote', 'set-head', 'origin', '--delete');
  await expect(repo.promote([], { cwd })).rejects.toThrow('git remote set-head origin --auto');
  const online = { cwd, offline: false, dryRun: true };
  expect((await repo.promote([], online)).lines[0]).toMatch(/^\+ web/);
  await git('switch', '--quiet', '--create', 'topic');
  writeTree(cwd, charts('2.0.0', 'web'));
  await git('commit', '--quiet', '--all', '--message', 'Change');
  await expect(repo.promote([], online)).rejects.toThrow('merge the change first');
  await git('tag', 'release');
  expect((await repo.promote([], { cwd })).lines[0]).toMatch(/^\+ web/);
});

test('a history that git cannot read stops the promotion, and is not taken for no default branch', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'web') });
  await repo.git('switch', '--quiet', '--create', 'topic');
  const damaged = await repo.commit(charts('1.1.0', 'web'));
  await repo.commit(charts('2.0.0', 'web'));
  rmSync(join(repo.dir, '.git/objects', damaged.slice(0, 2), damaged.slice(2)));
  await expect(repo.promote()).rejects.toThrow(/^git .* failed/);
});

test('a commit of the default branch that the remote lacks gets a warning, and one that it has is preferred', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'web', 'api') });
  await repo.git('branch', '--move', 'trunk');
  await repo.git('update-ref', 'refs/remotes/origin/trunk', 'HEAD');
  await repo.git('symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/trunk');
  const local = await repo.commit(charts('2.0.0', 'web'));
  expect((await repo.promote(['api'])).warnings).toEqual([]);
  expect((await repo.promote(['web'])).warnings).toEqual([
    expect.stringContaining(`${local.slice(0, 7)} is not pushed`),
  ]);
});

test('a commit that was named with --ref and then lost is replaced by promoting again', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'web') });
  await repo.git('switch', '--quiet', '--create', 'topic');
  await repo.commit(charts('2.0.0', 'web'));
  await repo.git('switch', '--quiet', 'main');
  expect((await repo.promote([], { ref: 'topic' })).warnings).toEqual([expect.stringMatching(/keep it with a tag/)]);
  await repo.commit();
  await repo.git('merge', '--quiet', '--squash', 'topic');
  const squashed = await repo.commit();
  await repo.git('branch', '--quiet', '-D', 'topic');
  await repo.git('reflog', 'expire', '--expire=now', '--all');
  await repo.git('gc', '--quiet', '--prune=now');
  expect(messagesOf(await repo.plan('production'))).toEqual([
    expect.stringMatching(/^web is pinned.*\n.*squash merge/),
  ]);

  await repo.promote();
  expect(repo.lock().web.production.commit).toBe(squashed);
  // The base's lost commit must not fail the change that replaces it.
  expect((await repo.plan('production', { base: 'HEAD', targetDir: undefined })).problems).toEqual([]);
});

describe('a hotfix', () => {
  const BOTH = { 'chartsync.yaml': 'environments: {staging: {pinned: true}, production: {pinned: true}}' };
  const spec = (tier) => ({ 'charts/web/appchart.yaml': specText('web', { values: { tier } }) });
  const overlay = (size) => ({ 'production.yaml': overlayText('web', 'production', { values: { size } }) });

  /** Both environments have web 1.0.0, and the tag `fix` has these changes on top of that. */
  async function withFix(changes) {
    const repo = await environmentsRepo({ ...BOTH, ...charts('1.0.0', 'web', 'api'), ...spec('low'), ...overlay('1') });
    await repo.git('switch', '--quiet', '--detach');
    const fix = await repo.commit(changes);
    await repo.git('tag', 'fix');
    await repo.git('switch', '--quiet', 'main');
    for (const to of ['staging', 'production']) await repo.promote([], { to });
    await repo.commit();
    return { ...repo, fix };
  }

  test('comes from --ref, and keeps an overlay that was promoted since', async () => {
    const repo = await withFix(charts('1.0.1', 'web'));
    await repo.commit({ ...charts('2.0.0', 'web'), ...spec('next'), ...overlay('2') });
    expect((await repo.promote(['web'], { overlayOnly: true })).lines[0]).toMatch(/^~ web: stays at 1.0.0 .* overlay/);
    await repo.commit(overlay('3'));
    expect((await repo.promote(['web'], { ref: 'fix' })).warnings).toEqual([]);
    await repo.apply('production');
    expect(repo.live('production', 'web')).toMatchObject({
      metadata: { annotations: { 'chartsync/commit': repo.fix } },
      spec: { helmChart: 'epinio_appchart_web:1.0.1', values: { tier: 'low', size: '2' } },
    });
    expect((await repo.promote(['web'])).warnings).toEqual([
      expect.stringMatching(/2.0.0 is newer, but .* not include/),
    ]);
  });

  test.for([
    ['a new version', charts('1.0.1', 'web'), /web: 1.0.1 .* -> 1.0.0 .*: its version is older/],
    ['a new spec', spec('fixed'), /it does not include the pinned commit/],
    ['a new overlay', overlay('fixed'), /its overlay lacks a change that the pinned one has/],
  ])('with %s is not undone without --allow-older', async ([, changes, message]) => {
    const repo = await withFix(changes);
    const before = repo.lock().web;
    await repo.promote(['web'], { ref: 'fix' });
    await repo.commit(charts('1.1.0', 'api'));
    await repo.promote(['api'], { to: 'staging' });
    const text = repo.lockText();
    for (const options of [{ from: 'staging' }, {}]) {
      await expect(repo.promote([], options)).rejects.toThrow(message);
      const { lines } = await repo.promote([], { ...options, dryRun: true });
      expect(lines.at(-1)).toMatch(/1 would be promoted to production, 1 refused/);
    }
    expect(repo.lockText()).toBe(text);
    await repo.promote([], { from: 'staging', allowOlder: true });
    const { version, digest } = before.production;
    expect(repo.lock().web.production).toMatchObject({ version, digest });
    await repo.apply('production');
    expect(repo.live('production', 'web').spec.values).toEqual({ tier: 'low', size: '1' });
  });

  test.for([
    ['spec', spec('fixed'), {}],
    ['overlay', overlay('fixed'), charts('1.1.0', 'web')],
  ])('with a new %s is not undone from a shallow clone', async ([, changes, onMain]) => {
    const repo = await withFix(changes);
    await repo.promote(['web'], { ref: 'fix' });
    await repo.commit({ ...onMain, ...charts('1.1.0', 'api') });
    const cwd = tempDir('clone');
    await repo.git('clone', '--quiet', '--depth=1', `file://${repo.dir}`, cwd);
    await expect(repo.promote(['web'], { cwd })).rejects.toThrow(/shallow clone does not show .*\n.*--unshallow/);
    expect((await repo.promote(['api'], { cwd })).lines[0]).toMatch(/^~ api: 1.0.0 .* -> 1.1.0/);
  });

  test('is shown by --dry-run with its versions, commits and files', async () => {
    const repo = await withFix({ ...smallChart('web', '1.0.1', { 'new.txt': '' }), ...spec('fixed'), ...overlay('2') });
    const [text, old, fix] = [repo.lockText(), repo.lock().web.production.commit.slice(0, 7), repo.fix.slice(0, 7)];
    expect((await repo.promote([], { ref: 'fix', dryRun: true })).lines).toEqual([
      `~ web: 1.0.0 (${old}) -> 1.0.1 (${fix}), overlay production.yaml (${old}) -> production.yaml (${fix})`,
      '    changed charts/web/Chart.yaml',
      '    added charts/web/new.txt',
      '    changed charts/web/appchart.yaml',
      '    changed production.yaml',
      '',
      'Dry run: 1 would be promoted to production, 1 unchanged.',
    ]);
    await repo.promote(['web'], { remove: true, dryRun: true });
    expect(repo.lockText()).toBe(text);
  });
});
