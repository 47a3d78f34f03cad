// One story, in order, on the real server or on the stand-in.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { renderText } from '../../src/report/text.ts';
import { exampleIdentity } from '../support/deployed-apps.js';
import { applicationChart, IS_REAL, startEpinio } from '../support/epinio.js';
import { needs } from '../support/index.js';
import { actionsOf } from '../support/repository.js';
import { testRuntime } from '../support/runtime.js';
import { idOf, NAMESPACES, ROLES, runs, SECRET, startFleet } from './fleet.js';

const SIZE = IS_REAL ? 20 : 3;
const LEASE = '/apis/coordination.k8s.io/v1/namespaces/epinio/leases/chartsync-rollout';
const rest = (value) => Array(SIZE - 1).fill(value);
const all = (value) => Array(SIZE).fill(value);
const column = ({ apps }, field) => apps.map((row) => row[field]);

needs('scheduling', 'registry', 'helm3')(`rolling out to ${SIZE} apps`, { timeout: 900_000 }, () => {
  let epinio;
  let fleet;
  let identities;
  beforeAll(async () => {
    epinio = await startEpinio({ version: 'v1.14.2', roles: ROLES });
    fleet = await startFleet(epinio, SIZE);
    identities = await fleet.identities();
  }, 900_000);
  afterAll(() => epinio?.stop());
  // The same Deployments too, so no app was uninstalled on the way.
  afterEach(async () => {
    epinio.intercept = undefined;
    expect(await fleet.identities()).toEqual(identities);
  });

  /** Runs a rollout in which the first app's new Pod crashes once while it is watched. */
  async function crashingInSoak(chart, options) {
    const runtime = testRuntime();
    const result = fleet.rollout({ ...options, soak: 120_000 }, { runtime });
    await expect.poll(() => runtime.logs.map(({ message }) => message).join()).toMatch(/watching them for/);
    await epinio.cluster.kubelet.restartContainer(runs(chart));
    return result;
  }

  test('a rollout completes, and a second one deploys nothing', async () => {
    await fleet.publish('1.1.0');
    expect(renderText(await fleet.repo.plan(), {})).toContain(`\n${SIZE} apps are behind.`);
    const waves = IS_REAL ? '1,25%' : '1,100%';
    const result = await fleet.rollout({ waves });
    expect(result.problems).toEqual([]);
    expect(result.apps).toMatchObject(all({ outcome: 'done', state: 'current', deployed: '1.1.0', reasons: [] }));
    expect(column(result, 'wave').slice(0, 3)).toEqual([1, 2, 2]);
    expect(await fleet.versions()).toEqual(all('1.1.0'));

    epinio.clear();
    expect((await fleet.rollout()).apps).toMatchObject(all({ outcome: 'skipped', state: 'current' }));
    expect(epinio.requests).toEqual([]);
    expect((await fleet.repo.plan()).appsBehind).toBeUndefined();
  });

  test('a kill in mid-wave, and a second run that goes on where it stopped', async () => {
    await fleet.publish('1.2.0');
    const before = await fleet.revisions();
    const killed = await fleet.start('--waves', IS_REAL ? '1,25%' : '2');
    const caught = fleet.apps[1];
    const slowPod = (pod) => runs('web-1.2.0')(pod) && pod.metadata.labels['app.kubernetes.io/name'] === caught.name;
    const letItStart = epinio.cluster.kubelet.withholdReady(slowPod);
    await expect.poll(async () => (await epinio.release(caught)).info.status).toBe('pending-upgrade');
    await killed.stop();
    await epinio.cluster.api('PATCH', LEASE, { spec: { leaseDurationSeconds: 1 } });

    const runtime = testRuntime();
    const second = fleet.rollout({ waves: '100%' }, { runtime });
    await expect.poll(() => runtime.logs.map(({ message }) => message).join()).toMatch(/an earlier run sent/);
    await letItStart();
    expect(await second).toMatchObject({ problems: [], apps: all({ state: 'current' }) });
    expect(await fleet.revisions()).toEqual(before.map((revision) => revision + 1));
  });

  test('a first app that never becomes ready ends it, with the others untouched', async () => {
    await fleet.publish('1.3.0');
    const before = await fleet.revisions();
    const undo = epinio.cluster.kubelet.withholdReady(runs('web-1.3.0'));
    const { deployTimeoutMs } = epinio;
    // Long enough for a line in the log. The real server takes three minutes, whatever this says.
    epinio.deployTimeoutMs = 17_000;
    const runtime = testRuntime();
    const result = await fleet.rollout({}, { runtime });
    epinio.deployTimeoutMs = deployTimeoutMs;
    await undo();
    expect(column(result, 'outcome')).toEqual(['failed', ...rest('skipped')]);
    const cause = /the Pod \S+ (is|was) not ready \(its readiness probe has not passed\)$/;
    expect(result.apps[0].reasons).toEqual([expect.stringMatching(/did not become ready.*rolled it back/)]);
    expect(result.apps[0].reasons[0]).toMatch(cause);
    const waits = runtime.logs.filter(({ message }) => /^Waiting \d+ s for Epinio to deploy/.test(message));
    expect(waits[0].message).toMatch(cause);
    expect(waits.length).toBeGreaterThanOrEqual(IS_REAL ? 6 : 1);
    expect(result.wayBack).toMatch(/^revert the change to web, apply/);
    expect(await fleet.versions()).toEqual(all('1.2.0'));
    expect((await fleet.revisions()).slice(1)).toEqual(before.slice(1));
  });

  test("Helm's words about a failed deploy do not show the app's environment", async () => {
    const leak = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: X_{{ (first .Values.epinio.env).value }}\n';
    await fleet.publish('1.3.1', { files: { 'templates/leak.yaml': leak } });
    const runtime = testRuntime();
    const result = await fleet.rollout({ noRender: true }, { runtime });
    expect(result.apps[0]).toMatchObject({
      outcome: 'failed',
      reasons: [expect.stringMatching(/ConfigMap.*is invalid/)],
    });
    expect(JSON.stringify([result, runtime.logs])).not.toContain(SECRET.slice(0, 7));
  });

  test('a Pod that restarts in the soak ends it, and a second run does not go past that app', async () => {
    await fleet.publish('1.4.0');
    const result = await crashingInSoak('web-1.4.0');
    expect(column(result, 'outcome')).toEqual(['failed', ...rest('skipped')]);
    expect(result.apps[0].reasonCodes).toEqual(['pod-restarted']);

    const shown = await fleet.status();
    expect(column(shown, 'health')).toEqual(['unhealthy', ...rest('healthy')]);
    expect(shown.apps[0].reasons).toEqual([expect.stringMatching(/has restarted \(exit code 1\)$/)]);

    const second = await fleet.rollout();
    expect(second.problems).toMatchObject([{ severity: 'error', rule: 'app-unwell' }]);
    expect(second.problems[0].message).toContain(`--exclude ${idOf(fleet.apps[0])}`);
    expect(await fleet.versions()).toEqual(['1.4.0', ...rest('1.2.0')]);
  });

  test('after a revert, that app is rolled back, though it is unhealthy', async () => {
    const undo = epinio.cluster.kubelet.withholdReady(runs('web-1.4.0'));
    await expect.poll(async () => (await epinio.showApp(fleet.apps[0])).deployment.readyreplicas ?? 0).toBe(0);
    await fleet.publish('1.2.0');
    const result = await fleet.rollout();
    await undo();
    expect([result.problems, column(result, 'outcome')]).toEqual([[], ['done', ...rest('skipped')]]);
    expect(await fleet.versions()).toEqual(all('1.2.0'));
  });

  test('a paused app goes last, and the report and status say that its old Pods still run', async () => {
    const [paused] = fleet.apps;
    await fleet.setPaused(paused, true);
    await fleet.publish('1.5.0');
    const result = await fleet.rollout({ waves: '100%' });
    expect(column(result, 'wave')).toEqual([2, ...rest(1)]);
    const oldPods = expect.stringMatching(/still runs its old Pods, since its Deployment is paused\nresume it/);
    expect(result.apps[0]).toMatchObject({ outcome: 'done', reasons: [oldPods] });
    expect(result.problems).toMatchObject([{ severity: 'warning', rule: 'old-pods', message: oldPods }]);
    expect((await fleet.status()).apps[0]).toMatchObject({ health: 'healthy', reasons: [oldPods] });

    await fleet.setPaused(paused, false);
    await expect.poll(async () => (await fleet.status()).apps[0].reasons).toEqual([]);
  });

  test('where Deployments cannot be read, a wave whose Pods stayed does not count', async () => {
    const [paused] = fleet.apps;
    const { installation } = epinio;
    await fleet.setPaused(paused, true);
    await fleet.publish('1.6.0');
    await exampleIdentity(installation, 'rollout', (object) => {
      object.rules &&= object.rules.filter(({ resources }) => !resources.includes('deployments'));
    });
    const result = await fleet.rollout({ waves: '1,100%' });
    await Promise.all([exampleIdentity(installation, 'rollout'), fleet.setPaused(paused, false)]);
    expect(column(result, 'wave').slice(0, 3)).toEqual([1, 1, 2]);
    expect(result.apps[0].reasonCodes).toEqual(['old-pods']);
    await expect.poll(async () => (await fleet.status()).apps[0].reasons).toEqual([]);
  });

  test("a change to the AppChart's values that replaces no Pod rolls out in the usual waves", async () => {
    const pods = () =>
      NAMESPACES.flatMap((name) => epinio.cluster.kubelet.pods(name).map(({ metadata }) => metadata.uid));
    await expect.poll(() => pods().length).toBe(SIZE + 1);
    const before = pods();
    await epinio.installation.patchAppChart('web', { spec: { values: { unused: 'yes' } } });
    const result = await fleet.rollout({ waves: '1,100%' });
    expect(result).toMatchObject({ problems: [], apps: all({ outcome: 'done', reasons: [] }) });
    expect([column(result, 'wave'), pods()]).toEqual([[1, ...rest(2)], before]);
    await fleet.publish('1.2.0');
    expect(column(await fleet.rollout({ waves: '100%' }), 'outcome')).toEqual(all('done'));
  });

  test('deploys in the background are followed to their end, and a busy app is left out', async ({ skip }) => {
    skip(IS_REAL, 'no release of Epinio is known to deploy in the background');
    const [busy, failing] = fleet.apps;
    epinio.operations = new Map([[idOf(busy), { id: 'another', phase: 'deploying' }]]);
    const leak = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: X_{{ (first .Values.epinio.env).value }}\n';
    await fleet.publish('1.7.0', { files: { 'templates/leak.yaml': leak } });
    const failed = await fleet.rollout({ noRender: true });
    expect(failed.apps.slice(0, 2)).toMatchObject([
      { outcome: 'skipped', reasonCodes: expect.arrayContaining(['app-busy']) },
      {
        app: idOf(failing),
        wave: 1,
        outcome: 'failed',
        reasons: [expect.stringMatching(/reported: .*ConfigMap.*invalid/)],
      },
    ]);
    expect(JSON.stringify(failed)).not.toContain(SECRET.slice(0, 7));

    await fleet.publish('1.7.1');
    const result = await fleet.rollout({ waves: '100%' });
    expect(result.problems).toMatchObject([{ severity: 'warning', rule: 'left-out' }]);
    expect(await fleet.versions()).toEqual(['1.2.0', ...rest('1.7.1')]);

    // As when the server restarts, and forgets its operations.
    epinio.intercept = ({ path }) => (path.endsWith('/state') ? { body: {} } : undefined);
    await fleet.publish('1.2.0');
    expect(column(await fleet.rollout({ waves: '100%' }), 'outcome')).toEqual(['skipped', ...rest('done')]);
    epinio.operations = undefined;
  });

  test('an app that fails after a move is moved back', async ({ skip }) => {
    await fleet.publish('2.0.0', { inUse: 'versioned' });
    if (!epinio.since('1.14.2')) {
      expect((await fleet.rollout({ to: 'web-2-0-0' })).problems[0].message).toMatch(/--to needs 1.14.2/);
      skip(true, 'this Epinio cannot move a running app');
    }
    const result = await crashingInSoak('web-2.0.0', { to: 'web-2-0-0' });
    expect(result.apps[0]).toMatchObject({
      outcome: 'failed',
      appChart: 'web',
      reasonCodes: ['pod-restarted', 'moved-back'],
    });
    expect((await epinio.showApp(fleet.apps[0])).configuration.appchart).toBe('web');
    expect(await fleet.versions()).toEqual(all('1.2.0'));
  });

  test('Pods with other labels than Epinio looks for are the reason given, before a move and after a push', async ({
    skip,
  }) => {
    skip(!epinio.since('1.14.2'), 'this Epinio cannot move a running app');
    const files = applicationChart('own', '1.0.0');
    files['templates/_helpers.tpl'] = files['templates/_helpers.tpl'].replace(/\n.*part-of.*/, '');
    const spec = { helmChart: await epinio.charts.publish(files), settings: { size: { type: 'integer' } } };
    await epinio.installation.createAppChart('own', spec);
    const app = await epinio.pushApp({ namespace: NAMESPACES[0], name: 'hidden', chart: 'own' });
    const cause = expect.stringMatching(
      /Epinio cannot find its Pods.*the Pods lack the label app.kubernetes.io\/part-of/,
    );
    const moved = await fleet.rollout({ to: 'web', noRender: true }, { appCharts: ['own'] });
    expect(moved.apps).toMatchObject([{ outcome: 'skipped', reasons: expect.arrayContaining([cause]) }]);
    expect((await fleet.status()).apps.find((row) => row.app === idOf(app))).toMatchObject({
      health: 'unknown',
      reasons: [cause],
    });

    await epinio.cluster.api('DELETE', `/apis/application.epinio.io/v1/namespaces/${app.namespace}/apps/${app.name}`);
    const toOwn = await fleet.rollout({ to: 'own', dryRun: true });
    expect(toOwn.apps.filter(({ wave }) => wave)).toEqual([]);
    expect(toOwn.apps[0].reasons).toContainEqual(expect.stringMatching(/would find its Pods: the Pods lack the label/));
    await epinio.installation.deleteAppChart('own');
  });

  test('a move with --to, then a prune', async ({ skip }) => {
    skip(!epinio.since('1.14.2'), 'this Epinio cannot move a running app');
    const kept = (await fleet.repo.plan({ prune: true })).changes.find(({ name }) => name === 'web');
    expect(kept.reasons.join()).toContain('chartsync rollout web --to web-2-0-0');
    const result = await fleet.rollout({ to: 'web-2-0-0', waves: IS_REAL ? '1,50%' : '100%' });
    expect(result).toMatchObject({
      problems: [],
      apps: all({ outcome: 'done', appChart: 'web-2-0-0', deployed: '2.0.0' }),
    });
    expect(result.wayBack).toBe('chartsync rollout web-2-0-0 --to web');

    expect(actionsOf(await fleet.repo.apply({ prune: true }))).toEqual({ web: 'delete', 'web-2-0-0': 'unchanged' });
    const { appCharts, apps } = await fleet.status();
    expect(appCharts).toEqual([{ name: 'web-2-0-0', chart: 'web', version: '2.0.0' }]);
    expect(apps).toMatchObject(all({ state: 'current', nextDeploy: 'ok' }));
  });
});
