import { hostname, userInfo } from 'node:os';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { history } from '../../src/commands/history.ts';
import { chartsync, gitRepo, needs, startEpinioStack, testRuntime } from '../support/index.js';
import { smallChart } from '../support/repository.js';
import { clusterSite, copyAppChart, directorySite, epinioSite } from '../support/sites.js';

const GITHUB = {
  GITHUB_SERVER_URL: 'https://github.example.com',
  GITHUB_REPOSITORY: 'acme/charts',
  GITHUB_RUN_ID: '812',
  GITHUB_ACTOR: 'octocat',
};
const RUN = 'https://github.example.com/acme/charts/actions/runs/812';
const TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);

needs('stack')('history', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  async function sceneOn(site) {
    const repo = await gitRepo(smallChart('web'));
    async function applyAs(env, more) {
      const options = { ...site.options, noRender: true, offline: true, ...more };
      const report = await apply({ path: '.', options, runtime: testRuntime({ cwd: repo.dir, env }) });
      expect(report.problems).toEqual([]);
    }
    return { repo, applyAs, read: (name = 'web') => history(name, site.options, testRuntime()) };
  }

  test('has a line for each write, and names the commit of a revert', async () => {
    const site = await clusterSite(stack);
    const { repo, applyAs, read } = await sceneOn(site);
    const first = await repo.git('rev-parse', 'HEAD');
    await applyAs({ USER: 'dana' });
    const second = await repo.commit(smallChart('web', '1.1.0'));
    await applyAs(GITHUB);
    await repo.git('revert', '--no-edit', 'HEAD');
    await applyAs({ ...GITHUB, GITHUB_RUN_ATTEMPT: '2', GITHUB_TRIGGERING_ACTOR: 'hubot' });
    const revert = await repo.git('rev-parse', 'HEAD');
    await repo.commit({ 'README.md': 'No chart changes' });
    expect(await site.writesOf(() => applyAs(GITHUB))).toEqual([]);

    const { writes } = await read();
    expect(writes).toEqual([
      { time: TIME, version: '1.0.0', commit: revert, by: 'hubot', run: `${RUN}/attempts/2` },
      { time: TIME, version: '1.1.0', commit: second, by: 'octocat', run: RUN },
      { time: TIME, version: '1.0.0', commit: first, by: `dana@${hostname()}` },
    ]);
    const connection = ['--kubeconfig', site.kubeconfig, '--namespace', site.namespace];
    const text = await chartsync(['history', 'web', ...connection]);
    expect(
      text.stdout
        .trimEnd()
        .split('\n')
        .map((line) => line.split(/ +/)),
    ).toEqual(writes.map(({ time, version, commit, by, run = '-' }) => [time, version, commit.slice(0, 12), by, run]));
    const json = await chartsync(['history', 'web', ...connection, '--format', 'json']);
    expect(JSON.parse(json.stdout)).toMatchObject({ formatVersion: 1, appChart: 'web', writes });

    const { items } = await stack.cluster.api('GET', `/api/v1/namespaces/${site.namespace}/events`);
    expect(items.map(({ reason }) => reason).sort()).toEqual(['Created', 'Updated', 'Updated']);
    expect(items.map(({ message }) => message)).toContainEqual(
      expect.stringMatching(`1.1.0.*; by octocat, in ${RUN}$`),
    );
  });

  test('keeps the last 20 writes, and says which had uncommitted changes', async () => {
    const { repo, applyAs, read } = await sceneOn(await directorySite());
    for (let minor = 1; minor <= 22; minor++) {
      repo.write(smallChart('web', `1.${minor}.0`));
      await applyAs({ GITLAB_USER_LOGIN: 'a\nb', CI_JOB_URL: 'https://user:token@ci.example.com/1' });
    }
    const { writes } = await read();
    expect([writes.length, writes.at(-1).version]).toEqual([20, '1.3.0']);
    expect(writes[0]).toMatchObject({ version: '1.22.0', dirty: true, run: 'https://ci.example.com/1' });
  });

  test('an AppChart of an earlier release gets no write for its record, and shows its last one', async () => {
    const site = await clusterSite(stack);
    const { repo, applyAs, read } = await sceneOn(site);
    await applyAs(GITHUB);
    const old = { time: TIME, version: '1.0.0', commit: await repo.git('rev-parse', 'HEAD') };
    for (const record of [null, 'damaged', '{"formatVersion":1,"writes":[null]}']) {
      await site.patchAppChart('web', { metadata: { annotations: { 'chartsync/history': record } } });
      expect(await site.writesOf(() => applyAs(GITHUB))).toEqual([]);
      expect((await read()).writes).toEqual([old]);
    }
    await repo.commit(smallChart('web', '1.1.0'));
    await applyAs(GITHUB);
    expect((await read()).writes).toMatchObject([{ version: '1.1.0', by: 'octocat' }, old]);
  });

  test('tells of an edit by hand, gives a copy no past, and refuses a misspelt name', async () => {
    const site = await clusterSite(stack);
    const { applyAs, read } = await sceneOn(site);
    await applyAs(GITHUB);
    await copyAppChart(site, 'web', 'copy');
    await site.patchSpec('web', { helmChart: 'epinio_appchart_web:0.9.0' });
    expect((await read()).notes).toEqual([expect.stringMatching(/pointed it at 0\.9\.0/)]);
    expect(await read('copy')).toMatchObject({ writes: [], notes: ['chartsync has not written copy'] });
    await expect(read('wbe')).rejects.toThrow('did you mean web?');
  });

  test('marks of a newer format are an error that asks for an upgrade, and not an empty history', async () => {
    const site = await clusterSite(stack);
    const { applyAs, read } = await sceneOn(site);
    await applyAs({});
    expect((await read()).writes).toMatchObject([{ by: `${userInfo().username}@${hostname()}` }]);
    await site.patchAppChart('web', { metadata: { annotations: { 'chartsync/format': '4' } } });
    await expect(read()).rejects.toThrow(/marks of format 4.*\nupgrade chartsync$/);
  });

  test("a write through Epinio's API is on record too, and the next one through the cluster keeps it", async () => {
    const site = await epinioSite(stack);
    const { repo, applyAs, read } = await sceneOn(site);
    await applyAs(GITHUB);
    const first = {
      time: TIME,
      version: '1.0.0',
      commit: await repo.git('rev-parse', 'HEAD'),
      by: 'octocat',
      run: RUN,
    };
    expect((await read()).writes).toEqual([first]);
    await repo.commit(smallChart('web', '1.1.0'));
    const cluster = { epinioUrl: undefined, kubeconfig: site.kubeconfig, namespace: site.namespace };
    await applyAs(GITHUB, cluster);
    expect((await history('web', cluster, testRuntime())).writes).toMatchObject([{ version: '1.1.0' }, first]);
  });
});
