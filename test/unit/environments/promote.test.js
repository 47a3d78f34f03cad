import { expect, test } from 'vitest';
import { environmentsRepo, limitedText, messagesOf, overlayText, PINNED } from '../../support/environments.js';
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
  const pin = { version: '1.1.0', commit: second, digest: expect.stringMatching(/^v1:sha256:/), source: 'charts/web' };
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
    'charts/web/production.yaml': overlayText('web', 'production', {}),
  });
  expect((await repo.promote(['web'])).warnings).toEqual([]);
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
    [['wbe'], {}, /declares no AppChart wbe; did you mean web/],
    [[], { to: 'dev' }, /dev is not pinned/],
    [[], { to: 'prod' }, /no environment prod/],
    [[], { from: 'qa' }, /no environment qa/],
    [[], { from: 'production' }, /both name production/],
    [[], { to: undefined }, /needs --to/],
  ]) {
    await expect(repo.promote(names, options)).rejects.toThrow(message);
  }
});

test('git merges promotions of neighbouring entries, new ones too', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'web', 'web-a') });
  await repo.promote();
  const names = ['api', 'cron', 'web', 'web-a', 'web-b', 'zoo'];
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

test('on a branch, it records a commit that outlives a squash where there is one, and else warns', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts('1.0.0', 'web', 'api') });
  const main = await repo.git('rev-parse', 'HEAD');
  await repo.git('switch', '--quiet', '--create', 'topic');
  const topic = await repo.commit(charts('2.0.0', 'web'));
  expect((await repo.promote()).warnings).toEqual([expect.stringMatching(/^web .* a squash or rebase would drop it/)]);
  expect(repo.lock()).toMatchObject({ api: { production: { commit: main } }, web: { production: { commit: topic } } });

  await repo.commit();
  await repo.git('switch', '--quiet', 'main');
  await repo.git('merge', '--quiet', '--squash', 'topic');
  const squashed = await repo.commit();
  await repo.git('branch', '--quiet', '-D', 'topic');
  await repo.git('reflog', 'expire', '--expire=now', '--all');
  await repo.git('gc', '--quiet', '--prune=now');
  expect(messagesOf(await repo.plan('production'))).toEqual([expect.stringMatching(/^web is pinned .* squash merge/)]);

  await repo.promote();
  expect(repo.lock()).toMatchObject({
    api: { production: { commit: main } },
    web: { production: { commit: squashed } },
  });
  // The base's lost commit must not fail the change that replaces it.
  expect((await repo.plan('production', { base: 'HEAD', targetDir: undefined })).problems).toEqual([]);
});
