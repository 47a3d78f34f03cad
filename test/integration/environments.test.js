import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { GOOD } from '../support/check-charts.js';
import { environmentsRepo, messagesOf, overlayText, PINNED, UNPINNED } from '../support/environments.js';
import { serveRepository } from '../support/git-server.js';
import { GITHUB_TOKENS, startGitHub } from '../support/github.js';
import { startHelmRepository } from '../support/helm-repository.js';
import { basic, chartsync, needs, startEpinioApi, startEpinioStack, tempDir, tools } from '../support/index.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../support/repository.js';
import { runAction } from '../support/runner.js';
import { startWatch } from '../support/watch.js';
import { startRemote } from '../support/watch-remote.js';

const TIER = 'templates/tier.yaml';

/** A chart that meets Epinio's contract, with a ConfigMap that holds `data`. */
function webChart(version, data) {
  const configMap = `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-tier\ndata:\n  ${data}\n`;
  const files = { ...GOOD, 'Chart.yaml': GOOD['Chart.yaml'].replace('1.0.0', version), [TIER]: configMap };
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`charts/web/${path}`, text]));
}

needs(
  'etcd',
  'kubeApiserver',
  'registry',
  'helm4',
)('two installations', () => {
  let stacks = [];
  beforeAll(async () => {
    stacks = await Promise.all([startEpinioStack(), startEpinioStack()]);
  });
  afterAll(() => Promise.all(stacks.map((stack) => stack.stop())));

  test('a change goes to staging, is promoted, is rolled back, and fills a wiped registry again', async () => {
    const [staging, production] = await Promise.all(stacks.map((stack) => stack.newInstallation()));
    expect(staging.cluster.url).not.toBe(production.cluster.url);
    const annotations = { 'chartsync/public-values': 'tier' };
    const repo = await syncedRepo({
      'chartsync.yaml': 'in-use: update\nenvironments:\n  staging:\n  production: {pinned: true}\n',
      ...webChart('1.0.0', 'note: first'),
      'charts/web/appchart.yaml': specText('web', { values: { tier: 'bronze', key: 'walrus' } }, { annotations }),
      'charts/web/production.yaml': overlayText('web', 'production', { values: { tier: 'platinum' } }),
    });
    const promote = () => chartsync(['promote', 'web', '--to', 'production'], { cwd: repo.dir });
    const [toStaging, toProduction] = Object.entries({ staging, production }).map(
      ([env, { options }]) =>
        (more) =>
          repo.apply({ env, prune: true, ...options, ...more }),
    );
    async function stateOf(installation) {
      const { metadata, spec } = await installation.appChart('web');
      return { chart: spec.helmChart, digest: metadata.annotations['chartsync/digest'], tier: spec.values.tier };
    }

    await promote();
    await repo.commit();
    await Promise.all([toStaging(), toProduction(), production.createApp({ name: 'shop', chart: 'web' })]);
    const first = await stateOf(staging);
    expect(first).toMatchObject({ chart: 'epinio_appchart_web:1.0.0', tier: 'bronze' });
    expect(await stateOf(production)).toEqual({ ...first, tier: 'platinum' });

    await repo.commit(webChart('1.1.0', 'note: {{ .Values.chartConfig.tier }} and {{ .Values.chartConfig.key }}'));
    expect(actionsOf(await toStaging())).toEqual({ web: 'update' });
    expect(actionsOf(await toProduction())).toEqual({ web: 'unchanged' });
    expect(actionsOf(await toStaging(production.options))).toEqual({ web: 'blocked' });
    expect(await production.tags('web')).toEqual(['1.0.0']);

    expect(await promote()).toMatchObject({ status: 0, stdout: expect.stringMatching(/^~ web: 1.0.0 .* -> 1.1.0 /) });
    const promotion = await repo.commit();
    const plan = join(tempDir('plan'), 'plan.json');
    const rendering = { noRender: false, helm: tools.helm4 };
    const planned = await repo.plan({ env: 'production', ...production.options, ...rendering, out: plan });
    const { files, impact } = changeOf(planned, 'web');
    expect(files.map(({ path }) => path)).toEqual(['Chart.yaml', TIER]);
    expect(impact.groups).toMatchObject([{ apps: ['workspace/shop'], breaking: [] }]);
    expect(impact.groups[0].diff).toMatch(/^\+ +note: platinum and \(hidden\)$/m);
    expect((await toProduction({ plan, ...rendering })).changes).toMatchObject([{ push: true, outcome: 'done' }]);
    expect(await stateOf(production)).toEqual({ ...(await stateOf(staging)), tier: 'platinum' });

    await repo.git('revert', '--no-edit', promotion);
    expect((await toProduction()).changes).toMatchObject([{ action: 'update', push: false, outcome: 'done' }]);
    expect(await stateOf(production)).toEqual({ ...first, tier: 'platinum' });

    rmSync(production.registry.dataDir, { recursive: true });
    expect(await production.tags('web')).toEqual([]);
    expect((await toProduction()).changes).toMatchObject([{ action: 'update', push: true, outcome: 'done' }]);
    expect(await production.tags('web')).toEqual(['1.0.0']);
    expect(actionsOf(await toProduction({ verify: true }))).toEqual({ web: 'unchanged' });
    expect(await stateOf(production)).toEqual({ ...first, tier: 'platinum' });
  });

  test("the environment is recorded through Epinio's API too, on an AppChart that is in use", async () => {
    const installation = await stacks[0].newInstallation();
    const epinio = await startEpinioApi(installation);
    onTestFinished(() => epinio.stop());
    const repo = await syncedRepo(smallChart('web'), epinio.options);
    await repo.apply();
    await installation.createApp({ name: 'shop', chart: 'web' });
    repo.write(UNPINNED);
    expect((await repo.apply({ env: 'production' })).changes).toMatchObject([{ push: false, outcome: 'done' }]);
    expect(actionsOf(await repo.plan({ env: 'production' }))).toEqual({ web: 'unchanged' });
    expect(actionsOf(await repo.plan({ env: 'staging' }))).toEqual({ web: 'blocked' });
  });
});

test('a pinned chart whose remote dependency has moved on is refused, as promote had warned', async () => {
  const host = await startHelmRepository({ tls: false });
  onTestFinished(host.stop);
  await host.publish('cache', '1.0.0');
  const dependency = `dependencies: [{name: cache, version: 1.x, repository: "${host.repository}"}]`;
  const chartYaml = `apiVersion: v2\nname: web\nversion: 1.0.0\n${dependency}`;
  const repo = await environmentsRepo({ ...PINNED, ...smallChart('web', '1.0.0', { 'Chart.yaml': chartYaml }) });
  const online = { offline: false };
  expect((await repo.promote([], online)).warnings).toEqual([expect.stringContaining('no Chart.lock pins')]);
  expect(actionsOf(await repo.plan('production', online))).toEqual({ web: 'create' });
  await host.publish('cache', '1.1.0');
  expect(messagesOf(await repo.plan('production', online))).toEqual([expect.stringContaining('the recorded digest')]);
});

needs('helm4')('check', () => {
  test('renders what each environment has, and says where a fault is', async () => {
    const repo = await environmentsRepo({
      ...PINNED,
      ...webChart('1.0.0', 'note: {{ required "a tier is needed" .Values.chartConfig.tier }}'),
      'charts/web/appchart.yaml': specText('web', { values: { tier: 'bronze' } }),
    });
    await repo.promote();
    await repo.commit({
      ...webChart('1.1.0', 'note: {{ required "a size is needed" (.Values.chartConfig).size }}'),
      'production.yaml': overlayText('web', 'production', { values: { tier: '', size: 'large' } }),
    });
    await repo.promote([], { overlayOnly: true });
    const { problems } = await repo.check({ noRender: false, helm: tools.helm4 });
    expect(messagesOf({ problems: problems.filter(({ severity }) => severity === 'error') })).toEqual([
      expect.stringMatching(/a size is needed.*\(in staging\)$/m),
      expect.stringMatching(/a tier is needed.*\(in production, as pinned at \w{7}\)$/m),
    ]);

    repo.write(webChart('1.1.0', 'note: {{ fail "wrong everywhere" }}'));
    const everywhere = messagesOf(await repo.check({ noRender: false, helm: tools.helm4 }));
    expect(everywhere.filter((message) => message.includes('everywhere'))).toEqual([expect.stringMatching(/where$/)]);
  });
});

/** Production is pinned to web 1.0.0, and the branch has moved on to 2.0.0. */
async function movedOn() {
  const repo = await environmentsRepo({ ...PINNED, ...smallChart('web') });
  await repo.promote();
  await repo.commit(smallChart('web', '2.0.0'));
  return repo;
}

test('the Action fetches a pinned commit into a shallow checkout, and keeps a comment for each environment', async () => {
  const repo = await movedOn();
  const { token } = GITHUB_TOKENS.job;
  const [server, github] = await Promise.all([serveRepository(repo.dir, token), startGitHub()]);
  onTestFinished(() => Promise.all([server.stop(), github.stop()]));
  const workspace = tempDir('workspace');
  const header = `http.extraheader=authorization: ${basic('x-access-token', token)}`;
  await repo.git('-c', header, 'clone', '--quiet', '--depth=1', `${server.url}/acme/charts`, workspace);
  const job = {
    workspace,
    event: { pull_request: { number: 7 } },
    env: { ...github.env, GITHUB_SERVER_URL: server.url },
  };
  const inputs = { 'target-dir': tempDir('target'), 'github-token': token };
  for (const env of ['production', 'staging', 'production']) {
    expect(await runAction({ ...inputs, env }, job)).toMatchObject({ status: 0, errors: [] });
  }
  expect(github.comments.map(({ body }) => body)).toEqual([
    expect.stringMatching(/Environment: `production`.*chart 1.0.0/s),
    expect.stringMatching(/Environment: `staging`.*chart 2.0.0/s),
  ]);
});

test('watch fetches a pinned commit with its own login, and writes nothing when one is gone', async () => {
  const repo = await movedOn();
  const login = { username: 'runner', password: 'git-password-7c1e' };
  const { gitUrl } = await startRemote(repo, { login });
  const env = { CHARTSYNC_GIT_USERNAME: login.username, CHARTSYNC_GIT_PASSWORD: login.password };
  const args = ['--env', 'production', '--prune', '--target-dir', repo.target('production')];
  const watch = await startWatch(gitUrl, args, { env });
  await watch.applied(await repo.git('rev-parse', 'HEAD'));
  const before = repo.live('production', 'web');
  expect(before.spec.helmChart).toBe('epinio_appchart_web:1.0.0');

  const lost = repo.lockText().replace(repo.lock().web.production.commit, 'a'.repeat(40));
  await watch.line({ event: 'cycle', result: 'failure', commit: await repo.commit({ 'chartsync.lock': lost }) });
  expect(watch.stderr).toMatch(/the commit a{40} cannot be fetched.*promote again/);
  expect(repo.live('production', 'web')).toEqual(before);
});
