// A run asks its remote about newer commits: with which login, and what it does without a whole answer.
import { expect, onTestFinished, test } from 'vitest';
import { plan } from '../../src/commands/plan.ts';
import { serveRepository } from '../support/git-server.js';
import { basic, serve } from '../support/http.js';
import { tempDir, testRuntime } from '../support/index.js';
import { changeOf, OWNER, smallChart, syncedRepo } from '../support/repository.js';
import { directorySite } from '../support/sites.js';

const TOKEN = 'the-token';

test("the login is the workflow's token, the runner's or the checkout's own", async () => {
  const site = await directorySite();
  const repo = await syncedRepo({ ...smallChart('web'), ...smallChart('old') }, site.options);
  await repo.apply();
  await repo.commit({ 'charts/old': null });
  await repo.commit();
  const server = await serveRepository(repo.dir, TOKEN);
  onTestFinished(() => server.stop());
  const cwd = tempDir('clone');
  await repo.git('clone', '--quiet', '--depth=1', `file://${repo.dir}`, cwd);
  await repo.git('-C', cwd, 'remote', 'set-url', 'origin', `${server.url}/charts.git`);
  // With no date on record, only the history can tell.
  const { metadata, spec } = await site.appChart('old');
  const { 'chartsync/commit-time': _time, ...annotations } = metadata.annotations;
  await site.createAppChart('old', spec, { annotations });

  async function verdict({ githubToken, gitLogin }) {
    const options = { ...site.options, noRender: true, prune: true, owner: OWNER, githubToken };
    const runtime = testRuntime({ cwd, env: { GITHUB_SERVER_URL: server.url } });
    return changeOf(await plan({ path: '.', options, runtime, gitLogin }), 'old').reasonCodes[0];
  }
  const header = [`http.${server.url}/.extraheader`, `authorization: ${basic('x-access-token', TOKEN)}`];
  expect(await verdict({})).toBe('history-unknown');
  expect(await verdict({ githubToken: TOKEN })).toBe('gone');
  expect(await verdict({ gitLogin: [header] })).toBe('gone');
  await repo.git('-C', cwd, 'config', ...header);
  expect(await verdict({ githubToken: 'another' })).toBe('gone');
});

test('a later commit whose dependency cannot be downloaded is not passed over', async () => {
  const host = await serve(() => {});
  await host.stop();
  const site = await directorySite();
  const repo = await syncedRepo(smallChart('web'), site.options);
  const late = await repo.git('rev-parse', 'HEAD');
  const dependencies = `dependencies: [{ name: db, version: 1.0.0, repository: "${host.url}" }]`;
  await repo.commit({ 'charts/web/Chart.yaml': `apiVersion: v2\nname: web\nversion: 1.2.0\n${dependencies}\n` });
  const path = tempDir('clone');
  await repo.git('clone', '--quiet', `file://${repo.dir}`, path);
  await repo.git('-C', path, 'checkout', '--quiet', '--detach', late);
  const report = await repo.plan({ path, offline: false });
  expect(changeOf(report, 'web')).toMatchObject({ action: 'blocked', reasonCodes: ['history-unknown'] });
});
