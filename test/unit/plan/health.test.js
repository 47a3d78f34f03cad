import { expect, test } from 'vitest';
import { plan } from '../../../src/commands/plan.ts';
import { exitStatus } from '../../../src/report/summary.ts';
import { tempDir, testRuntime } from '../../support/index.js';
import { actionsOf, changeOf, OWNER, smallChart, syncedRepo } from '../../support/repository.js';
import { settle } from '../../support/settle.js';
import { directorySite } from '../../support/sites.js';

const OLD = 'web-1-0-0';

/** An app uses an old version, whose chart the target has lost. */
async function lostOldVersion(uncommitted = {}) {
  const site = await directorySite();
  const repo = await syncedRepo(
    { ...smallChart('web'), ...smallChart('other') },
    { ...site.options, inUse: 'versioned' },
  );
  repo.write(uncommitted);
  await repo.apply();
  await site.createApp({ name: 'shop', chart: OLD });
  await repo.commit(smallChart('web', '1.1.0'));
  await repo.apply();
  await site.loseChart(OLD, '1.0.0');
  return { site, repo };
}

const lostError = (cause) => ({
  severity: 'error',
  rule: 'chart-lost',
  message: expect.stringMatching(new RegExp(`workspace/shop.*${cause}`)),
});

test.each(['.', 'charts/other'])('a lost old version is stored again from its commit, by a run on %s', async (path) => {
  const { site, repo } = await lostOldVersion();
  const before = await site.appChart(OLD);
  expect(changeOf(await settle(site, repo, { path, prune: true }), OLD)).toMatchObject({
    action: 'update',
    push: true,
    reasonCodes: ['chart-lost'],
    usedBy: ['workspace/shop'],
  });
  // The repair is a write, so only the history has grown.
  before.metadata.annotations['chartsync/history'] = expect.stringMatching(/("version":"1\.0\.0".*){2}/);
  expect([await site.tags(OLD), await site.appChart(OLD)]).toEqual([['1.0.0'], before]);
});

test('a shallow clone fetches that commit, and names the apps when it cannot', async () => {
  const { site, repo } = await lostOldVersion();
  const cwd = tempDir('clone');
  await repo.git('clone', '--quiet', '--depth=1', `file://${repo.dir}`, cwd);
  const options = { ...site.options, noRender: true, inUse: 'versioned', owner: OWNER };
  const planWith = (more) => plan({ path: '.', options: { ...options, ...more }, runtime: testRuntime({ cwd }) });
  expect((await planWith({ offline: true })).problems).toMatchObject([lostError('--offline')]);
  expect(changeOf(await planWith(), OLD)).toMatchObject({ action: 'update', push: true });
});

test('other content than was stored is not put in its place, and the other changes go on', async () => {
  const { site, repo } = await lostOldVersion({ 'charts/web/uncommitted.txt': 'x' });
  await repo.commit(smallChart('other', '1.1.0'));
  const report = await repo.apply();
  expect(report.problems).toMatchObject([lostError('does not give the content')]);
  expect([exitStatus(report, false), changeOf(report, 'other-1-1-0').outcome]).toEqual([1, 'done']);
  expect(await site.tags(OLD)).toEqual([]);
});

test('a lost chart that no app uses is left as it is', async () => {
  const { site, repo } = await lostOldVersion();
  await site.deleteApp({ name: 'shop' });
  expect(await repo.plan().then((report) => [actionsOf(report)[OLD], report.problems])).toEqual(['kept', []]);
});

test('a blocked change does not hide that the chart in use is lost', async () => {
  const site = await directorySite();
  const repo = await syncedRepo(smallChart('web'), site.options);
  await repo.apply();
  await site.createApp({ name: 'shop', chart: 'web' });
  await site.loseChart('web', '1.0.0');
  await repo.commit(smallChart('web', '1.1.0'));
  expect(await repo.plan()).toMatchObject({ changes: [{ action: 'blocked' }], problems: [lostError('1.0.0')] });
  expect((await repo.apply({ inUse: 'update' })).problems).toEqual([]);
});
