// One story, in order, on the real server or on the stand-in.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { renderText } from '../../src/report/text.ts';
import { IS_REAL, startEpinio } from '../support/epinio.js';
import { needs } from '../support/index.js';
import { actionsOf } from '../support/repository.js';
import { testRuntime } from '../support/runtime.js';
import { idOf, ROLES, runs, SECRET, startFleet } from './fleet.js';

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
    expect(renderText(await fleet.repo.plan(), {})).toContain(`\n${SIZE} apps are behind;`);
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
    epinio.deployTimeoutMs = 2500;
    const result = await fleet.rollout();
    epinio.deployTimeoutMs = deployTimeoutMs;
    await undo();
    expect(column(result, 'outcome')).toEqual(['failed', ...rest('skipped')]);
    expect(result.apps[0].reasons).toEqual([expect.stringMatching(/did not become ready.*rolled it back/)]);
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
