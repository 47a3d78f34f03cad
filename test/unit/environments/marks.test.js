import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { environmentsRepo, limitedText, messagesOf, overlayText, UNPINNED } from '../../support/environments.js';
import { tempDir } from '../../support/index.js';
import { actionsOf, changeOf, smallChart, specText } from '../../support/repository.js';

const environmentOf = ({ metadata }) => metadata.annotations['chartsync/environment'];

test('declaring environments takes over a running installation with no flag, and then --env is needed', async () => {
  const repo = await environmentsRepo(smallChart('web'));
  await repo.apply('production', { env: undefined });
  const { spec } = repo.live('production', 'web');
  repo.write(UNPINNED);
  expect(messagesOf(await repo.apply('production', { env: undefined }))).toEqual([
    'chartsync.yaml declares environments\nchoose one with --env: staging, production',
  ]);
  expect((await repo.apply('production')).changes).toMatchObject([
    { action: 'update', push: false, fields: [], outcome: 'done', reasonCodes: ['environment-recorded'] },
  ]);
  expect(repo.live('production', 'web').spec).toEqual(spec);
  expect(environmentOf(repo.live('production', 'web'))).toBe('production');
  expect(actionsOf(await repo.plan('production'))).toEqual({ web: 'unchanged' });
});

test("nothing is written to another environment's target, until --adopt-env names that one", async () => {
  const repo = await environmentsRepo({
    'chartsync.yaml': 'environments:\n  staging: {owner: another}\n  production:\n',
    ...smallChart('web', '1.0.0', { 'appchart.yaml': limitedText('web', 'production') }),
    ...smallChart('canary', '1.0.0', { 'appchart.yaml': limitedText('canary', 'staging') }),
  });
  await repo.apply('production');
  const before = repo.live('production', 'web');
  const wrong = { targetDir: repo.target('production'), prune: true, adopt: true };
  const staging = await repo.apply('staging', wrong);
  expect(actionsOf(staging)).toEqual({ canary: 'blocked' });
  expect(staging.changes[0].reasons[0]).toMatch(/written for the environment production \(web\).*is for staging/);

  repo.write({ 'chartsync.yaml': null, 'charts/canary': null, 'charts/web/appchart.yaml': specText('web') });
  expect((await repo.apply('none', { ...wrong, env: undefined })).changes).toMatchObject([
    { action: 'blocked', reasons: [expect.stringContaining('this run has no environment')] },
  ]);
  expect([repo.live('production', 'web'), repo.live('production', 'canary')]).toEqual([before, undefined]);

  repo.write({ 'chartsync.yaml': 'environments: {prod: {}}' });
  await repo.apply('prod', { targetDir: repo.target('production'), adoptEnv: 'production' });
  expect(environmentOf(repo.live('production', 'web'))).toBe('prod');
});

test('another repository may call the same target something else', async () => {
  const ours = await environmentsRepo({ ...UNPINNED, ...smallChart('web') });
  const theirs = await environmentsRepo({ ...UNPINNED, ...smallChart('api') }, { origin: 'https://example.com/b/c' });
  await ours.apply('production');
  expect(actionsOf(await theirs.apply('staging', { targetDir: ours.target('production') }))).toEqual({ api: 'create' });
});

test('a spec that leaves an environment is pruned there, though its overlay file and chart stay', async () => {
  const repo = await environmentsRepo({
    ...UNPINNED,
    ...smallChart('web', '1.0.0', { 'appchart.yaml': specText('web') }),
  });
  await repo.apply('production');
  await repo.commit({
    'charts/web/appchart.yaml': limitedText('web', 'staging'),
    'envs/staging.yaml': overlayText('web', 'staging', {}),
  });
  expect(actionsOf(await repo.plan('production', { prune: true, path: 'charts' }))).toEqual({ web: 'delete' });
});

test('a saved plan is for its own environment', async () => {
  const repo = await environmentsRepo({ ...UNPINNED, ...smallChart('web') });
  const plan = join(tempDir('plan'), 'plan.json');
  const targetDir = repo.target('staging');
  expect(await repo.plan('staging', { out: plan })).toMatchObject({ environment: 'staging' });
  expect(messagesOf(await repo.apply('production', { plan, targetDir }))).toEqual([
    expect.stringContaining('it was made with --env staging, and this run has --env production'),
  ]);
  expect((await repo.apply('staging', { plan })).changes).toMatchObject([{ outcome: 'done' }]);
});

test('ignored values are left alone, and public ones are printed', async () => {
  const annotations = { 'chartsync/ignore-values': 'token, seed', 'chartsync/public-values': 'tier' };
  const files = (tier) => ({
    'charts/web/appchart.yaml': specText('web', { values: { tier, key: `k-${tier}`, seed: 'first' } }, { annotations }),
  });
  const repo = await environmentsRepo({ ...UNPINNED, ...smallChart('web'), ...files('low') });
  await repo.apply('staging');
  const manifest = join(repo.target('staging'), 'appcharts/web.yaml');
  writeFileSync(manifest, readFileSync(manifest, 'utf8').replace('seed: first', 'seed: theirs\n    token: theirs'));
  expect(actionsOf(await repo.plan('staging'))).toEqual({ web: 'unchanged' });

  repo.write(files('high'));
  expect(changeOf(await repo.apply('staging'), 'web').fields).toEqual([
    { field: 'values.key', edit: 'changed', secret: true },
    { field: 'values.tier', edit: 'changed', from: 'low', to: 'high' },
  ]);
  expect(repo.live('staging', 'web').spec.values).toEqual({
    tier: 'high',
    key: 'k-high',
    seed: 'theirs',
    token: 'theirs',
  });
});

test('check covers every environment, and two may each have a spec of one name', async () => {
  const external = (env) => limitedText('vendor', env, { helmChart: `https://example.com/${env}-1.0.0.tgz` });
  const repo = await environmentsRepo({
    ...UNPINNED,
    'vendor.yaml': `${external('staging')}---\n${external('production')}`,
  });
  expect(await repo.check()).toMatchObject({ problems: [], checked: ['vendor'] });
  repo.write({ 'production.yaml': overlayText('vendor', 'production', { valuez: {} }) });
  expect((await repo.check()).problems).toMatchObject([{ rule: 'unknown-field', file: 'production.yaml' }]);
  expect((await repo.check({ env: 'staging' })).problems).toEqual([]);
});
