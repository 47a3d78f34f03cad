import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { rollout } from '../../src/commands/rollout/rollout.ts';
import { renderAppsText } from '../../src/report/apps.ts';
import { appsReportSchema } from '../../src/report/schemas.ts';
import { appsExitStatus } from '../../src/report/summary.ts';
import { startChartServer } from '../support/chart-server.js';
import { exampleIdentity } from '../support/deployed-apps.js';
import { startChartHost } from '../support/epinio/chart-host.js';
import { chartsync, needs, startChartsync, startEpinioStack, tempDir, tools } from '../support/index.js';
import { LOGIN, paperScene } from '../support/paper-epinio.js';
import { startProxy } from '../support/proxy.js';
import { smallChart, syncedRepo } from '../support/repository.js';
import { runAction } from '../support/runner.js';
import { testRuntime } from '../support/runtime.js';

const ENV = { CHARTSYNC_EPINIO_USER: LOGIN.epinioUser, CHARTSYNC_EPINIO_PASSWORD: LOGIN.epinioPassword };
const named = (...names) => names.map((name) => ({ name }));
const byApp = ({ apps }, pick) => Object.fromEntries(apps.map((row) => [row.app.split('/')[1], pick(row)]));
const messages = ({ problems }) => problems.map(({ message }) => message).join('\n');

needs('stack', 'helm3')('rollout', () => {
  let stack;
  let charts;
  beforeAll(async () => {
    [stack, charts] = await Promise.all([startEpinioStack(), startChartHost()]);
  });
  afterAll(() => Promise.all([stack?.stop(), charts?.stop()]));

  async function sceneOf(apps, options) {
    const scene = await paperScene(stack, charts, apps, options);
    onTestFinished(scene.stop);
    return scene;
  }

  const deployment = (name, labels, image) => ({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name, image }] } },
    },
  });
  const epinioLabels = (name, namespace) => ({
    'app.kubernetes.io/name': name,
    'app.kubernetes.io/part-of': namespace,
    'app.kubernetes.io/component': 'application',
  });

  test("a worker that lacks Epinio's labels is watched too, and counts for the app's health", async () => {
    const labels = { role: 'worker' };
    const objects = ({ name, namespace }) => [
      deployment(name, epinioLabels(name, namespace), 'app'),
      deployment('worker', labels, 'worker'),
    ];
    const scene = await sceneOf([{ name: 'a', objects }, { name: 'b' }]);
    await stack.cluster.api('POST', `/api/v1/namespaces/${scene.namespace}/pods`, {
      metadata: {
        name: 'worker-5d9-x',
        labels: { ...labels, 'pod-template-hash': '5d9' },
        ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'worker-5d9', uid: '1' }],
      },
      spec: { serviceAccountName: scene.namespace, containers: [{ name: 'app', image: 'worker' }] },
    });
    await scene.setReady('worker-5d9-x', true);
    scene.hold = () => scene.setReady('worker-5d9-x', true, { restartCount: 1 });
    expect(byApp(await scene.rollout(), ({ outcome, reasons }) => [outcome, reasons.at(-1)])).toMatchObject({
      a: ['failed', 'the Pod worker-5d9-x restarted'],
      b: ['skipped', expect.anything()],
    });
    expect(byApp(await scene.status(), ({ health }) => health)).toEqual({ a: 'unhealthy', b: 'healthy' });
    expect(messages(await scene.rollout())).toMatch(/\/a already runs .* worker-5d9-x has restarted/);
    expect(scene.deploys).toEqual(['a']);
  });

  test('after an overwrite, a deploy that kept the old defaults does not make its app current', async () => {
    const scene = await sceneOf([{ name: 'a', version: '1.1.0' }], { files: { 'values.yaml': 'size: 2' } });
    const time = '2020-01-01T00:00:00Z';
    const history = JSON.stringify({ formatVersion: 1, writes: [{ time, version: '1.1.0', overwrittenAt: time }] });
    const annotations = {
      'chartsync/owner': 'acme',
      'chartsync/source': 'web.yaml',
      'chartsync/format': '1',
      'chartsync/history': history,
    };
    await scene.site.patchAppChart(scene.appChart, { metadata: { annotations } });
    expect((await scene.rollout()).apps).toMatchObject([
      { outcome: 'done', state: 'behind', reasonCodes: ['values-kept'] },
    ]);
  });

  test('with --no-render, the first wave goes on until an app gets new Pods', async () => {
    const objects = ({ name, namespace }) => [deployment(name, epinioLabels(name, namespace), 'same')];
    const scene = await sceneOf([{ name: 'a', objects }, ...named('b', 'c', 'd')]);
    expect(byApp(await scene.rollout({ waves: '1,100%' }), ({ wave }) => wave)).toEqual({ a: 1, b: 1, c: 2, d: 2 });
  });

  test("a chart's host that refuses this machine leaves the next deploy unknown", async () => {
    const [scene, host] = await Promise.all([sceneOf(named('a')), startProxy({ intercept: () => ({ status: 403 }) })]);
    onTestFinished(host.stop);
    await scene.site.patchAppChart(scene.appChart, { spec: { helmChart: `${host.url}/web-1.1.0.tgz` } });
    expect((await scene.status()).apps).toMatchObject([{ state: 'behind', nextDeploy: 'unknown' }]);
  });

  test('leaves out, each with its reason, what a deploy would harm', async () => {
    const apps = [
      ...named('busy', 'fit', 'newimage', 'newsetting', 'spared', 'staging', 'unready'),
      { name: 'breaks', settings: { size: '13' } },
      { name: 'stopped', instances: 0 },
      { name: 'unset', settings: { size: '1' } },
    ];
    const unlucky = '{{ if eq (toString (.Values.userConfig).size) "13" }}{{ fail "unlucky" }}{{ end }}';
    const scene = await sceneOf(apps, { files: { 'templates/unlucky.yaml': unlucky } });
    const labels = { 'app.kubernetes.io/name': 'staging', 'app.kubernetes.io/part-of': scene.namespace };
    const spec = { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'build', image: 'builder' }] } } };
    await Promise.all([
      stack.cluster.apply({
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { namespace: scene.site.namespace, name: 'build', labels },
        spec,
      }),
      scene.setRelease('busy', 'pending-upgrade'),
      scene.setReady('unready', false),
      scene.patchApp('newimage', { imageurl: 'images.example.com/apps/app:2' }),
      scene.patchApp('unset', { settings: null }),
      scene.patchApp('newsetting', { settings: { size: '2' } }),
    ]);
    const options = { noRender: false, helm: tools.helm3, evidence: 'releases', exclude: ['*/spared'] };
    const dryRun = await scene.rollout({ ...options, dryRun: true, epinioUrl: undefined });
    expect(byApp(dryRun, ({ wave, reasonCodes }) => wave ?? reasonCodes.join())).toEqual({
      breaks: 'render-fails',
      busy: 'release-busy',
      fit: 1,
      newimage: 'undeployed-changes',
      newsetting: 'undeployed-changes',
      staging: 'staging',
      stopped: 'stopped',
      unready: 'unhealthy',
      unset: 'undeployed-changes',
    });
    expect(renderAppsText(dryRun, {})).toMatch(/^Left out, since the deploy would break \(1\)\n.*\/breaks$/m);
    expect(scene.server.requests).toEqual([]);
    const leftOut = dryRun.apps.filter(({ wave }) => !wave);
    expect(dryRun.problems).toEqual(
      leftOut.map(({ app, reasons }) => ({
        severity: 'warning',
        rule: 'left-out',
        message: `${app} is left out: ${reasons}`,
      })),
    );
    const reasons = byApp(dryRun, (row) => row.reasons.join());
    for (const name of ['newsetting', 'unset']) expect(reasons[name]).toMatch('would also change its setting size,');
    expect(byApp(await scene.status(options), (row) => row.reasons.join())).toEqual({ ...reasons, spared: '' });

    const result = await scene.rollout(options);
    expect([scene.deploys, appsExitStatus(result, false)]).toEqual([['fit'], 1]);
    expect(appsReportSchema.parse(result)).toEqual(result);
  });

  test('status gives the health of each app, which does not change its exit status', async () => {
    const apps = [...named('crashed', 'down', 'fine', 'unready'), { name: 'stopped', instances: 0 }];
    const scene = await sceneOf(apps.map((app) => ({ ...app, version: '1.1.0' })));
    const lastState = { terminated: { exitCode: 137, reason: 'OOMKilled', finishedAt: new Date().toISOString() } };
    await Promise.all([
      scene.setReady('unready', false, { state: { waiting: { reason: 'ImagePullBackOff', message: 'a-secret' } } }),
      scene.setReady('crashed', true, { restartCount: 1, lastState }),
      ...['down', 'stopped'].map(scene.deletePod),
    ]);
    const options = { noRender: false, helm: tools.helm3, evidence: 'releases' };
    const report = await scene.status(options);
    expect(byApp(report, ({ state, health, reasons }) => [state, health, ...reasons])).toEqual({
      crashed: ['current', 'unhealthy', 'the Pod crashed has restarted (OOMKilled)'],
      down: ['current', 'unhealthy', expect.stringMatching(/^it has no Pods\n/)],
      fine: ['current', 'healthy'],
      stopped: ['current', 'unknown'],
      unready: ['current', 'unhealthy', 'the Pod unready is not ready (ImagePullBackOff)'],
    });
    expect([appsExitStatus(report, true), appsReportSchema.parse(report)]).toEqual([0, report]);
    expect(renderAppsText(report, {})).toMatch(/^Unhealthy \(3\)$.*^5 apps: 5 current; 3 unhealthy\.$/ms);

    const healths = async (more) => new Set((await scene.status(more)).apps.map(({ health }) => health));
    const kubeconfig = stack.cluster.kubeconfig(await exampleIdentity(scene.site, 'plan'));
    expect(await healths({ kubeconfig })).toEqual(new Set(['unknown']));
    const intercept = ({ path }) => (path.includes('/pods') ? { status: 500 } : undefined);
    const proxy = await startProxy({ upstream: stack.cluster, intercept });
    onTestFinished(proxy.stop);
    const failing = await scene.status({ kubeconfig: stack.cluster.kubeconfig('admin', { server: proxy.url }) });
    expect(failing.apps).toMatchObject(
      apps.map(() => ({ health: 'unknown', reasonCodes: expect.arrayContaining(['health-unread']) })),
    );
  });

  test('a list that gets a 404 is not an empty one, and an unreadable release is not a missing one', async () => {
    const scene = await sceneOf(named('a'));
    const proxy = await startProxy({ upstream: stack.cluster });
    onTestFinished(proxy.stop);
    const options = { kubeconfig: stack.cluster.kubeconfig('admin', { server: proxy.url }), evidence: 'releases' };
    const lose = (part) => {
      proxy.intercept = ({ path }) => (path.includes(part) ? { status: 404 } : undefined);
    };
    lose('/pods');
    expect((await scene.status(options)).apps).toMatchObject([{ health: 'unknown' }]);
    lose('/jobs');
    expect(messages(await scene.rollout(options))).toMatch(/could not show jobs/);

    const secrets = `/api/v1/namespaces/${scene.namespace}/secrets`;
    const [{ metadata }] = (await stack.cluster.api('GET', `${secrets}?labelSelector=owner%3Dhelm`)).items;
    await stack.cluster.api('PATCH', `${secrets}/${metadata.name}`, { data: { release: btoa('cut') } });
    expect(messages(await scene.rollout())).toMatch(/is left out: .*its Helm release cannot be read/s);
    expect(scene.deploys).toEqual([]);
  });

  test('status names the rollout that is deploying an app', async () => {
    const scene = await sceneOf(named('a'));
    let during;
    scene.hold = async (_, phase) => {
      if (phase === 'in Helm') during = await scene.status();
    };
    await scene.rollout();
    expect(during.apps[0].reasons.join()).toMatch(/a rollout is deploying it now: .* pid \d+/);
    expect(during.apps[0].reasons.join()).not.toContain('helm rollback');
  });

  test('several AppCharts each have a first wave, and one failure stops them all', async () => {
    const scene = await sceneOf(named('a1', 'a2', 'b1', 'b2'));
    const other = await scene.publish('zeta', '1.1.0');
    await Promise.all(['b1', 'b2'].map((name) => scene.moveApp(name, other)));
    const dryRun = await scene.rollout({ all: true, dryRun: true }, { appCharts: [] });
    expect(byApp(dryRun, ({ wave }) => wave)).toEqual({ a1: 1, a2: 2, b1: 1, b2: 2 });
    expect(renderAppsText(dryRun, {})).toMatch(
      /^Wave 1 \(2\)\n +web-of-.*, 1.0.0 -> 1.1.0: .*a1\n.*\n +zeta, 1.0.0 -> /m,
    );

    scene.hold = (name) => name === 'b1' && scene.setReady('b1', true, { restartCount: 1 });
    const result = await scene.rollout({}, { appCharts: [scene.appChart, other] });
    expect(byApp(result, ({ outcome }) => outcome)).toEqual({ a1: 'done', a2: 'skipped', b1: 'failed', b2: 'skipped' });
    expect(result.wayBack).toContain(`chartsync rollout ${scene.appChart} zeta again`);
    expect(scene.deploys).toEqual(['a1', 'b1']);
  });

  test('--all fails when it leaves apps out because their chart cannot be fetched', async () => {
    const scene = await sceneOf(named('a'));
    const host = await startProxy({ intercept: () => ({ status: 500, headers: { 'retry-after': '0' } }) });
    onTestFinished(host.stop);
    await scene.site.patchAppChart(scene.appChart, { spec: { helmChart: `${host.url}/web-1.1.0.tgz` } });
    const result = await scene.rollout({ all: true }, { appCharts: [] });
    expect(messages(result)).toMatch(/is left out: its chart cannot be fetched.*roll out again when/s);
    expect([appsExitStatus(result, false), scene.deploys]).toEqual([1, []]);
  });

  test('leaves the apps of a served chart out while the chart server is down', async () => {
    const scene = await sceneOf(named('a'), { version: 'v1.14.2' });
    const server = await startChartServer(scene.site);
    onTestFinished(server.stop);
    await (await syncedRepo(smallChart('served'), scene.site.options)).apply();
    await scene.moveApp('a', 'served');
    const dryRun = () => scene.rollout({ dryRun: true, allowUnchecked: true }, { appCharts: ['served'] });
    expect((await dryRun()).apps).toMatchObject([{ state: 'behind', wave: 1 }]);

    await server.stop();
    const result = await dryRun();
    expect(result.apps).toMatchObject([{ wave: undefined, reasonCodes: ['chart-server-down'] }]);
    expect(messages(result)).toMatch(/\/a is left out: .*has no ready Pod/);
    expect(appsExitStatus(result, false)).toBe(1);
  });

  test.each([
    [[], {}, /needs the names of AppCharts, or --all/],
    [['web'], { all: true }, /--all takes every AppChart/],
    [['web', 'api'], { to: 'next' }, /--to moves the apps of one AppChart/],
    [[], { all: true, to: 'next' }, /--to moves the apps of one AppChart/],
  ])('refuses the AppCharts %j with %j', async (appCharts, options, message) => {
    expect(messages(await rollout({ appCharts, options, runtime: testRuntime() }))).toMatch(message);
  });

  test('stops when the AppChart changes under it', async () => {
    const scene = await sceneOf(named('a', 'b'));
    scene.hold = () => scene.site.patchAppChart(scene.appChart, { spec: { values: { other: 'value' } } });
    const result = await scene.rollout();
    expect(messages(result)).toMatch(/changed during the rollout/);
    expect(byApp(result, ({ outcome }) => outcome)).toEqual({ a: 'done', b: 'skipped' });
  });

  test('does not sit out the soak of its last wave when the AppChart changes', async () => {
    const scene = await sceneOf(named('a'));
    const runtime = testRuntime();
    const running = scene.rollout({ soak: 3_600_000 }, { runtime });
    await expect.poll(() => runtime.logs.map(({ message }) => message).join()).toMatch(/watching them for/);
    await scene.publish(scene.appChart, '1.0.0');
    const result = await running;
    expect([messages(result), result.apps[0].reasonCodes]).toEqual([
      expect.stringMatching(/changed during the rollout/),
      ['soak-cut-short'],
    ]);
  });

  test('starts the soak anew when the Pods of another template arrive in it', async () => {
    const scene = await sceneOf(named('a'));
    const setTemplate = (hash) =>
      stack.cluster.api('PATCH', `/api/v1/namespaces/${scene.namespace}/pods/a`, {
        metadata: { labels: { 'controller-revision-hash': hash } },
      });
    await setTemplate('old');
    const runtime = testRuntime();
    const soaks = () => runtime.logs.filter(({ message }) => message.includes('watching them for')).length;
    const running = scene.rollout({ soak: 3_600_000 }, { runtime });
    await expect.poll(soaks).toBe(1);
    await setTemplate('new');
    await expect.poll(soaks).toBe(2);
    await scene.publish(scene.appChart, '1.0.0');
    await running;
    expect(soaks()).toBe(2);
  });

  test('sends no deploy once it has lost its Lease', async () => {
    const scene = await sceneOf(named('a', 'b'));
    scene.hold = () => stack.cluster.api('PATCH', scene.leasePath, { spec: { holderIdentity: 'another run' } });
    expect(messages(await scene.rollout())).toMatch(/was lost to another run/);
    expect(scene.deploys).toEqual(['a']);
  });

  test('a rollback is not held up by the troubles of an app that the change never reached', async () => {
    const scene = await sceneOf(named('a', 'b'));
    await scene.rollout({ apps: ['*/a'] });
    await Promise.all([scene.publish(scene.appChart, '1.0.0'), scene.setReady('b', false)]);
    expect(await scene.rollout()).toMatchObject({
      problems: [{ severity: 'warning', rule: 'app-unwell' }],
      apps: [{ outcome: 'done', deployed: '1.0.0' }, { outcome: 'skipped' }],
    });
  });

  test('after a revert, status does not ask to fix first the app that the rollback would cure', async () => {
    const scene = await sceneOf(named('a'));
    await scene.rollout();
    await Promise.all([scene.publish(scene.appChart, '1.0.0'), scene.setReady('a', false)]);
    const [row] = (await scene.status()).apps;
    expect([row.state, row.health, row.reasons.at(-1)]).toEqual(['behind', 'unhealthy', 'the Pod a is not ready']);
    expect((await scene.rollout({ dryRun: true })).apps).toMatchObject([{ wave: 1 }]);
  });

  test('values that Epinio 1.14.1 cannot drop fail no app, and get no deploy of their own', async () => {
    const apps = ['a', 'b'].map((name) => ({ name, values: { removed: 'since' } }));
    const scene = await sceneOf(apps, { version: 'v1.14.1' });
    const kept = { state: 'behind', deployed: '1.1.0', reasonCodes: expect.arrayContaining(['values-kept']) };
    for (const outcome of ['done', 'skipped']) {
      const problems = outcome === 'done' ? [] : apps.map(() => ({ severity: 'warning', rule: 'left-out' }));
      expect(await scene.rollout()).toMatchObject({ problems, apps: apps.map(() => ({ ...kept, outcome })) });
    }
    expect(scene.deploys).toEqual(['a', 'b']);
  });

  test('a move says where apps go, and how to move one that is stopped', async () => {
    const scene = await sceneOf([{ name: 'a' }, { name: 'stopped', instances: 0 }]);
    const text = renderAppsText(await scene.rollout({ to: await scene.publish('next', '2.0.0'), dryRun: true }), {});
    expect(text).toContain(`Wave 1 (1)\n    ${scene.appChart} 1.0.0 -> next 2.0.0: ${scene.namespace}/a\n`);
    expect(text).toMatch(/it is stopped\n +\| move it with epinio app update --app-chart next --no-restart/);
  });

  test("a move finishes one that was cut short, and does not take the new AppChart's own apps for that", async () => {
    const scene = await sceneOf([{ name: 'a', version: '1.1.0' }]);
    const to = await scene.publish('next', '2.0.0');
    await Promise.all([scene.patchApp('a', { chartname: to }), scene.publish('unrelated', '1.1.0', 'worker')]);
    const moved = async (appChart) => (await scene.rollout({ to, dryRun: true }, { appCharts: [appChart] })).apps;
    expect([await moved(scene.appChart), await moved('unrelated')]).toMatchObject([[{ wave: 1 }], []]);
  });

  test('an app is really moved back when Epinio fails after Helm, and restores only the name', async () => {
    const scene = await sceneOf(named('a'));
    scene.errorAfterHelm = 'storage is down';
    const { apps } = await scene.rollout({ to: await scene.publish('next', '2.0.0') });
    expect(apps).toMatchObject([{ outcome: 'failed', reasonCodes: ['failed-after-deploy', 'moved-back'] }]);
    expect((await scene.status()).apps).toMatchObject([{ appChart: scene.appChart, deployed: '1.1.0' }]);
  });

  test('an app whose deploy has timed out is not moved back over it', async () => {
    const scene = await sceneOf(named('a'));
    scene.hold = () => new Promise(() => {});
    const { apps } = await scene.rollout({ to: await scene.publish('next', '2.0.0'), deployTimeout: 1000 });
    expect(apps).toMatchObject([{ outcome: 'failed', reasonCodes: ['under-way', 'not-moved-back'] }]);
    expect(apps[0].reasons[0]).toContain('raise --deploy-timeout');
    expect(scene.server.writes()).toHaveLength(1);
  });

  test('deploys nothing without a yes, or through the Epinio of another installation', async () => {
    const [scene, other] = await Promise.all([sceneOf(named('a')), sceneOf(named('a'))]);
    expect(messages(await scene.rollout({}, { confirm: async () => false }))).toBe('the rollout was not confirmed');
    expect(messages(await scene.rollout({ epinioUrl: other.server.url }))).toMatch(/may be different installations/);
    expect([scene.deploys, other.deploys]).toEqual([[], []]);
  });

  test('starts with one app even if the first is left out late, and watches earlier waves too', async () => {
    const scene = await sceneOf(named('a', 'b', 'c', 'd'));
    scene.hold = (name) => name === 'c' && scene.setReady('b', false);
    const result = await scene.rollout({ waves: '1' }, { confirm: () => scene.setReady('a', false) });
    expect(byApp(result, ({ wave, outcome, reasonCodes }) => [wave, outcome, ...reasonCodes.slice(-1)])).toEqual({
      a: [undefined, 'skipped', 'unhealthy'],
      b: [1, 'failed', 'pod-unready'],
      c: [2, 'done'],
      d: [4, 'skipped', 'not-rendered'],
    });
    const past = await scene.rollout({ apps: ['*/d'] });
    expect(past.problems).toMatchObject([{ severity: 'warning', message: expect.stringContaining('/b already runs') }]);
  });

  test('follows the release when the ingress gives up before Epinio does', async () => {
    const scene = await sceneOf(named('a'));
    const intercept = ({ method }, forward) =>
      method === 'PATCH' ? forward().then(() => ({ status: 504 })) : undefined;
    const ingress = await startProxy({ upstream: scene.server, intercept });
    onTestFinished(ingress.stop);
    expect(await scene.rollout({ epinioUrl: ingress.url })).toMatchObject({
      problems: [],
      apps: [{ outcome: 'done' }],
    });
    expect(scene.deploys).toEqual(['a']);
  });

  test('does not advise another try while it follows a deploy whose reply was lost', async () => {
    const scene = await sceneOf(named('a'));
    const intercept = ({ method }, forward) => (method === 'PATCH' ? forward().then(() => 'reset') : undefined);
    const ingress = await startProxy({ upstream: scene.server, intercept });
    onTestFinished(ingress.stop);
    const runtime = testRuntime();
    expect((await scene.rollout({ epinioUrl: ingress.url }, { runtime })).apps).toMatchObject([{ outcome: 'done' }]);
    expect(runtime.logs.map(({ message }) => message)).toContainEqual(
      expect.stringMatching(/^\S+\/a: the connection .* broke \(.*\)\. Following its Helm release\.$/),
    );
  });

  test('on SIGINT it starts nothing new, and says what is under way', async () => {
    const scene = await sceneOf(named('a', 'b'));
    scene.hold = () => new Promise(() => {});
    const args = ['rollout', scene.appChart, ...scene.site.args, '--no-render', '--epinio-url', scene.server.url];
    const running = await startChartsync(args, { env: ENV });
    await expect.poll(() => scene.deploys).toEqual(['a']);
    running.child.kill('SIGINT');
    running.child.kill('SIGTERM');
    const { status, stdout, stderr } = await running.done;
    expect(stderr).toMatch(/^Wave 1 \(1\)\n.*\/a\n(.|\n)*^Wave 2 \(1\)/m);
    expect(stdout).toMatch(/^Still under way \(1\)\n.*\/a\n(.|\n)*^Rollout stopped: 1 under way, 1 not touched\.$/m);
    expect([status, scene.deploys]).toEqual([1, ['a']]);
  });

  test('does not take --epinio-url for a kubeconfig that arrived empty', async () => {
    const args = ['rollout', 'web', '--epinio-url', charts.url];
    const { status, stderr } = await chartsync(args, { env: { ...ENV, CHARTSYNC_KUBECONFIG: '' } });
    expect([status, stderr]).toEqual([1, expect.stringContaining('CHARTSYNC_KUBECONFIG is empty')]);
  });

  test('is a command of the Action, as status is', async () => {
    const scene = await sceneOf(named('a', 'b'));
    await scene.setReady('b', false);
    const { kubeconfig, namespace } = scene.site;
    const step = (inputs) =>
      runAction(
        { kubeconfig, namespace, appchart: scene.appChart, 'no-render': true, ...inputs },
        { workspace: tempDir() },
      );
    const [a, b] = ['a', 'b'].map((name) => JSON.stringify([`${scene.namespace}/${name}`]));
    const login = {
      command: 'rollout',
      soak: 0,
      'epinio-url': scene.server.url,
      'epinio-user': 'roller',
      'epinio-password': LOGIN.epinioPassword,
    };
    expect((await step({ ...login, apps: '' })).errors).toEqual([expect.stringContaining('the input apps is empty')]);

    const rolled = await step({ ...login, appchart: '', all: true });
    expect(rolled).toMatchObject({ status: 0, outputs: { deployed: a, failed: '[]' } });
    expect(rolled.summary).toContain('**Rollout: 1 deployed, 1 left out.**');
    expect(rolled.warnings).toEqual([expect.stringMatching(/\/b is left out: .*not ready.*\nfix it first/s)]);

    const shown = await step({ command: 'status', 'detailed-exitcode': true });
    expect(shown).toMatchObject({ status: 2, outputs: { behind: b, unhealthy: b, breaking: '[]' } });
    expect(shown.summary).toContain('| █████░░░░░ | 1 on 1.1.0, 1 on 1.0.0 |');
    expect(JSON.parse(readFileSync(shown.outputs['report-file'], 'utf8')).command).toBe('status');
  });
});
