// A change that could not be checked is not published.
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { chartsync } from '../support/chartsync.js';
import { DEPLOYMENT, EXTRA, edited, NEXT_VERSION } from '../support/check-charts.js';
import { deployApps, LABELLED } from '../support/deployed-apps.js';
import { faultyHelm } from '../support/faults/helm.js';
import { startHelmRepository } from '../support/helm-repository.js';
import { needs, startEpinioStack, startProxy, tempDir, tools } from '../support/index.js';
import { changeOf, specText, syncedRepo } from '../support/repository.js';

const SELECTOR = { [DEPLOYMENT]: ['    matchLabels:\n', '    matchLabels:\n      epinio.io/app-container: main\n'] };
const inPod = (line) => ({ [DEPLOYMENT]: ['      containers:', `      ${line}\n      containers:`] });
const OUT_OF_ORDER = {
  status: 500,
  headers: { 'retry-after': '0' },
  body: { kind: 'Status', reason: 'InternalError', message: 'out of order' },
};

/** The action, and the codes of the reasons. */
const verdictOf = (plan, name = 'good') => [changeOf(plan, name).action, ...new Set(changeOf(plan, name).reasonCodes)];
const reasonsOf = (plan, name = 'good') => changeOf(plan, name).reasons.join('\n');
const UNCHECKED = ['blocked', 'unchecked'];
const BREAKING = ['blocked', 'breaks-apps'];

needs(
  'cluster',
  'registry',
  'helm3',
)('what could not be checked', () => {
  let stack;
  let site;
  let cluster;
  let registry;
  let change;
  const failing = (pattern) => (request) => (pattern.test(request.path) ? OUT_OF_ORDER : undefined);
  const cli = async (args, options) => {
    const { status, stdout, stderr } = await chartsync([...args, ...site.args], options);
    return { status, stdout, stderr, json: () => JSON.parse(stdout) };
  };

  beforeAll(async () => {
    stack = await startEpinioStack();
    [cluster, registry] = await Promise.all(
      [stack.cluster, stack.registry].map((upstream) => startProxy({ upstream })),
    );
    site = await stack.newInstallation({ clusterVia: cluster, registryVia: registry });
    ({ change } = await deployApps(site, [{ namespace: 'team', name: 'shop' }]));
  });
  afterEach(() => {
    [cluster.intercept, registry.intercept] = [];
  });
  afterAll(() => Promise.all([cluster?.stop(), registry?.stop(), stack?.stop()]));

  test('with no Helm, only --allow-unchecked and --no-render let a change to an AppChart in use through', async () => {
    const repo = await change(SELECTOR);
    const plan = await repo.plan({ helm: undefined });
    expect([plan.evidence, ...verdictOf(plan)]).toEqual([undefined, ...UNCHECKED]);
    expect(reasonsOf(plan)).toBe(
      'could not be checked for team/shop: there is no helm on PATH\ninstall Helm 3 or 4, or pass --allow-unchecked',
    );
    expect(verdictOf(await repo.plan({ helm: undefined, allowBreaking: true }))).toEqual(UNCHECKED);
    expect(verdictOf(await repo.plan({ helm: undefined, allowUnchecked: true }))).toEqual([
      'update',
      'version-changed',
      'unchecked-allowed',
    ]);
    expect(verdictOf(await repo.plan({ helm: undefined, noRender: true }))).toEqual(['update', 'version-changed']);
    expect(verdictOf(await repo.plan({ allowUnchecked: true }))).toEqual(BREAKING);
  });

  test('a saved plan does not let it through', async () => {
    const repo = await change(inPod('terminationGracePeriodSeconds: 60'));
    const file = join(tempDir(), 'plan.json');
    expect(verdictOf(await repo.plan({ out: file }))[0]).toBe('update');

    const noHelm = await repo.apply({ plan: file, helm: undefined });
    expect([...verdictOf(noHelm), changeOf(noHelm, 'good').outcome]).toEqual([...UNCHECKED, 'skipped']);

    cluster.intercept = failing(/deployments.*dryRun/);
    const noAnswer = await repo.apply({ plan: file });
    expect(verdictOf(noAnswer)).toEqual(UNCHECKED);
    expect(noAnswer.problems).toMatchObject([{ message: expect.stringContaining('the saved plan is refused') }]);
    expect(await site.tags('good')).toEqual(['1.0.0']);
  });

  test('chartsync.yaml cannot allow it', async () => {
    const repo = await change(SELECTOR);
    repo.write({ 'chartsync.yaml': 'allow-unchecked: true\n' });
    const { changes, problems } = await repo.plan({ helm: undefined });
    expect({ changes, problems }).toMatchObject({
      changes: [],
      problems: [{ severity: 'error', file: 'chartsync.yaml' }],
    });
  });

  test('a Helm that times out for both charts does not count as failing anyway', async () => {
    const repo = await change(SELECTOR);
    const options = () => ({
      helm: faultyHelm({ fault: 'hang', nth: 2, forGood: true }).program,
      requestTimeout: 3000,
    });
    const plan = await repo.plan({ ...options(), evidence: 'cluster' });
    expect([verdictOf(plan), plan.problems]).toEqual([UNCHECKED, []]);
    expect(reasonsOf(plan)).toContain('Helm did not finish');
  });

  test('an old chart that cannot be read blocks, unless the release gives its objects', async () => {
    const repo = await change(SELECTOR);
    registry.intercept = failing(/\/blobs\//);
    const plan = await repo.plan({ evidence: 'cluster' });
    expect(verdictOf(plan)).toEqual(UNCHECKED);
    expect(reasonsOf(plan)).toContain('the old chart is out of reach');
    expect(verdictOf(await repo.plan({ evidence: 'releases' }))).toEqual(BREAKING);
  });

  test.for([
    ['the list of nodes', /\/nodes/, inPod('nodeSelector: { disk: none }')],
    ['an access review', /accessreviews/, inPod('priorityClassName: missing')],
    ['the list of APIs', /^\/apis(\?|$)/, SELECTOR],
    ['the list of apps', /epinio.io\/v1\/apps(\?|$)/, SELECTOR],
    ['the list of releases', /team\/secrets/, SELECTOR],
  ])('%s that answers 500 blocks', async ([, path, edits]) => {
    const repo = await change(edits);
    cluster.intercept = failing(path);
    expect(verdictOf(await repo.plan())).toEqual(UNCHECKED);
    expect(verdictOf(await repo.plan({ allowUnchecked: true }))[0]).toBe('update');
  });

  test('a release that cannot be unpacked is unknown, to plan, status and rollout', async () => {
    cluster.intercept = async ({ path }, forward) => {
      if (!/team\/secrets.*owner/.test(path)) return undefined;
      const list = JSON.parse((await forward()).body);
      for (const { data } of list.items) data.release = btoa(gzipSync('{ cut').toString('base64'));
      return { body: list };
    };
    expect(verdictOf(await (await change(SELECTOR)).plan())).toEqual(UNCHECKED);
    const unknown = {
      state: 'unknown',
      nextDeploy: 'unknown',
      reasonCodes: expect.arrayContaining(['release-unreadable']),
    };
    expect((await cli(['status', '--format', 'json'], { helm: tools.helm3 })).json().apps).toMatchObject([unknown]);
    const { apps } = (await cli(['rollout', 'good', '--dry-run', '--format', 'json'], { helm: tools.helm3 })).json();
    expect(apps.map(({ wave }) => wave)).toEqual([undefined]);
  });

  test('a hidden value is not in the URL that --verbose prints', async () => {
    const { dir } = await change(inPod('serviceAccountName: {{ (.Values.chartConfig).account | default "default" }}'), {
      values: { account: 'jr5nb8' },
    });
    const { stdout, stderr } = await cli(['plan', '--in-use', 'update', '--verbose'], { cwd: dir, helm: tools.helm3 });
    expect(cluster.requests.some(({ path }) => path.includes('jr5nb8'))).toBe(true);
    expect(stderr).toContain('serviceaccounts');
    expect(stdout + stderr).not.toContain('jr5nb8');
  });

  test('a change that is blocked for its owner still shows its other causes, and its effect on apps', async () => {
    const plan = await (await change(SELECTOR)).plan({ owner: 'example.com/others' });
    expect(verdictOf(plan)).toEqual(['blocked', 'not-ours', 'breaks-apps']);
    expect(changeOf(plan, 'good').impact.groups).toMatchObject([
      { apps: ['team/shop'], diff: expect.stringContaining('matchLabels') },
    ]);
  });

  test('a chart that starts to ask for a custom API is a risk, since Epinio keeps the list that it first read', async () => {
    const risksOf = async (api) => {
      const repo = await change({ [EXTRA]: `{{ if .Capabilities.APIVersions.Has "${api}" }}{{ end }}` });
      return changeOf(await repo.plan({ evidence: 'cluster' }), 'good').impact.groups[0].risks;
    };
    expect(await risksOf('application.epinio.io/v1/App')).toEqual([
      expect.stringMatching(/application.epinio.io\/v1.*until it restarts/),
    ]);
    expect(await risksOf('policy/v1')).toBeUndefined();
  });

  test('a new tarball URL that answers 403 blocks, as Epinio has no login either', async () => {
    const host = await startProxy({ intercept: () => ({ status: 403 }) });
    const repo = await syncedRepo(
      { 'charts/good/appchart.yaml': specText('good', { helmChart: `${host.url}/good-2.0.0.tgz` }) },
      site.options,
    );
    const plan = await repo.plan({ inUse: 'update', offline: false }).finally(host.stop);
    expect(verdictOf(plan)).toEqual(['blocked', 'chart-absent']);
  });

  test("a Helm repository's version that is newer than the running Epinio blocks, until Epinio restarts", async () => {
    const host = await startHelmRepository({ tls: false });
    await host.publish('indexed', '1.0.0', { created: '2020-01-01T00:00:00Z' });
    await host.publish('indexed', '1.0.1', { created: '2020-01-02T00:00:00Z' });
    const created = Date.now() + 60_000;
    await host.publish('indexed', '1.1.0', { created: new Date(created).toISOString() });
    const at = (version) => ({
      'indexed.yaml': specText('indexed', { helmRepo: host.repository, helmChart: `indexed:${version}` }),
    });
    const repo = await syncedRepo(at('1.0.0'), { ...site.options, inUse: 'update', offline: false });
    await repo.apply();
    await site.createApp({ name: 'listed', chart: 'indexed' });
    try {
      repo.write(at('1.0.1'));
      expect(verdictOf(await repo.plan(), 'indexed')[0]).toBe('update');
      repo.write(at('1.1.0'));
      const plan = await repo.plan();
      expect(verdictOf(plan, 'indexed')).toEqual(['blocked', 'index-cached']);
      expect(reasonsOf(plan, 'indexed')).toMatch(/restart the Deployment epinio-server, or use the tarball's URL/);
      const conditions = [
        { type: 'Progressing', status: 'True', lastUpdateTime: new Date(created + 2000).toISOString() },
      ];
      await stack.cluster.api('PATCH', `/apis/apps/v1/namespaces/${site.namespace}/deployments/epinio-server/status`, {
        status: { conditions },
      });
      expect(verdictOf(await repo.plan(), 'indexed')[0]).toBe('update');
    } finally {
      await Promise.all([site.deleteApp({ name: 'listed' }), site.deleteAppChart('indexed'), host.stop()]);
    }
  });

  describe('after a change was published', () => {
    const EARLIER = {
      [EXTRA]: 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: "{{ .Release.Name }}" }\ndata: { a: b }\n',
    };
    const TYPO = { [DEPLOYMENT]: ['value: plain', 'value: plane'] };
    const stateOf = async () => (await cli(['status', '--format', 'json'], { helm: tools.helm3 })).json().apps[0];

    test('with --overwrite, the app is behind', async () => {
      expect(await stateOf()).toMatchObject({ state: 'current' });
      const repo = await change(TYPO, { version: '1.0.0' });
      expect((await repo.apply({ overwrite: true })).changes).toMatchObject([{ outcome: 'done' }]);
      expect(await stateOf()).toMatchObject({
        state: 'behind',
        nextDeploy: 'ok',
        reasonCodes: expect.arrayContaining(['other-content']),
      });
      expect((await repo.plan()).appsBehind).toEqual({ count: 1, isExact: true });
      await (await change({}, { version: '1.0.0' })).apply({ overwrite: true });
      // Its release cannot show that this overwrite has brought back what it runs.
      expect(await stateOf()).toMatchObject({ state: 'behind' });
    });

    test.for(['cluster', 'dry-run'])('what an app that is behind gets anyway is set apart, at %s', async (evidence) => {
      expect((await (await change(EARLIER)).apply()).changes[0].action).not.toBe('blocked');
      const repo = await change({ ...EARLIER, ...TYPO }, { version: '1.2.0' });
      const { groups, pending } = changeOf(await repo.plan({ evidence }), 'good').impact;
      expect(groups.map(({ diff }) => diff.match(/^[-+].*/gm).map((line) => line.replace(/ +/, ' ')))).toEqual([
        ['- value: plain', '+ value: plane'],
      ]);
      expect(pending).toEqual([
        { apps: ['team/shop'], diff: expect.stringMatching(/^@@ ConfigMap .* added @@/), risks: [] },
      ]);

      const print = async (format) =>
        (
          await cli(['plan', '--in-use', 'update', '--evidence', evidence, '--format', format], {
            cwd: repo.dir,
            helm: tools.helm3,
          })
        ).stdout;
      const [text, markdown] = [await print('text'), await print('markdown')];
      expect(text).toContain('1 app is behind, and gets earlier changes too');
      expect(text).not.toContain('ConfigMap');
      expect(markdown).toMatch(/<summary>1 app is behind, and gets earlier changes too<\/summary>[^<]*ConfigMap/);
    });

    test('a rollout leaves out an app whose verdict is unknown through a failure, unless that is allowed', async () => {
      await (await change(TYPO, { version: '1.3.0' })).apply();
      cluster.intercept = failing(/deployments.*dryRun/);
      const rollout = (...more) =>
        cli(['rollout', 'good', '--dry-run', '--format', 'json', ...more], { helm: tools.helm3 });
      const refused = await rollout();
      expect([refused.status, refused.json().apps[0].wave]).toEqual([1, undefined]);
      expect(refused.json().apps[0].reasonCodes).toContain('unchecked');
      expect((await rollout('--allow-unchecked')).json().apps[0].reasonCodes).not.toContain('unchecked');
    });

    test('the commit that the marks record gives an old chart that the registry does not', async () => {
      const repo = await change({}, { version: '1.4.0' });
      await repo.apply();
      const files = edited(LABELLED, SELECTOR, NEXT_VERSION, { 'Chart.yaml': ['1.1.0', '1.5.0'] });
      repo.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [`charts/good/${path}`, text])));
      registry.intercept = failing(/\/blobs\//);
      expect(verdictOf(await repo.plan({ evidence: 'samples' }))).toEqual(BREAKING);
    });
  });
});
