import { expect, test } from 'vitest';
import { buildExpected } from '../../../src/epinio/app-state.ts';
import { isAccountedFor, REACHES_HELM_MS } from '../../../src/rollout/deploy.ts';
import { faultBetween, findPodProblem, readController, readPod, whyNotStable } from '../../../src/rollout/pods.ts';
import { orderCandidates, parseWaves, planWaves, selectApps } from '../../../src/rollout/selection.ts';
import { undeployedChanges } from '../../../src/rollout/skip-reasons.ts';

test.each([
  ['1,25%', 9, [1, 2, 2, 2, 3, 3, 3, 4, 4]],
  [' 2 , 100 % ', 4, [1, 1, 2, 2]],
  ['0.5%', 2, [1, 2]],
  ['999999999', 2, [1, 1]],
])('the waves %s of %i apps', (text, total, expected) => {
  const candidates = Array.from({ length: total }, () => ({ app: {} }));
  expect([...planWaves(candidates, parseWaves(text)).values()]).toEqual(expected);
});

test('apps that get new Pods go first, and one that keeps its Pods is not in the first wave', () => {
  const candidates = [{ app: 'paused', keepsPods: true }, { app: 'same', replacesPods: false }, { app: 'new' }];
  expect([...planWaves(orderCandidates(candidates), parseWaves('100%'))]).toEqual([
    ['new', 1],
    ['same', 1],
    ['paused', 2],
  ]);
});

test.each(['0', '0%', '101%', '1,,2', '1.5', '-1', 'all', '1;2'])('--waves %s is refused', (text) => {
  expect(() => parseWaves(text)).toThrow(/such as 1,5,25%/);
});

test('globs match namespace/name, and one that cannot be meant is refused', () => {
  const all = ['a/shop', 'a/shop-test', 'b/shop'].map((id) => ({ namespace: id[0], name: id.slice(2) }));
  const chosen = (apps, exclude = []) => all.map(selectApps({ apps, exclude }, all).isSelected);
  expect(chosen(['a/*'], ['*-test'])).toEqual([true, false, false]);
  expect(chosen(['a/shop, b/shop'])).toEqual([true, false, true]);
  expect(() => chosen(['c/*'])).toThrow(/matches no app/);
  for (const half of ['shop', 'shop*', 'a']) expect(() => chosen([], [half])).toThrow(/globs match namespace\/name/);
  for (const bad of ['a/[s', 'a/', '/shop', 'a/b/c', 'A/shop', 'a/{x,y}', '!a/*', 'a:shop']) {
    expect(() => chosen([], [bad])).toThrow(/^--exclude cannot be "/);
  }
  expect(() => chosen([','])).toThrow(/^--apps cannot be ","/);
  expect(chosen(['[a-b]/sho?'], [''])).toEqual([true, false, true]);
  expect(selectApps({ apps: [], exclude: ['c/*'] }, all).problems).toMatchObject([{ severity: 'warning' }]);
});

const pod = (change) => ({
  uid: '1',
  name: 'p',
  controller: 'c',
  generation: 'new',
  isReady: true,
  readySince: 't1',
  restarts: 0,
  ...change,
});

test.each([
  ['nothing', {}, undefined],
  ['a restart', { restarts: 1 }, 'pod-restarted'],
  ['lost readiness', { isReady: false }, 'pod-unready'],
  ['a lapse between two looks', { readySince: 't2' }, 'pod-unready'],
  ['an eviction', { isGone: true, hasFailed: true }, 'pod-unready'],
  ['a scale-down', { isGone: true, isReady: false }, undefined],
  ['a scale-up', { uid: '2', isReady: false }, undefined],
  ['a new Pod that has crashed already', { uid: '2', restarts: 1 }, 'pod-restarted'],
])('in the soak, %s', (_, change, code) => {
  expect(faultBetween([pod()], [pod(change)])?.code).toBe(code);
});

test("ready old Pods do not pass for new ones, and a Job's Pod does not count", () => {
  const why = (pods, ...controllers) => whyNotStable({ pods, controllers });
  expect(why([pod(), pod({ generation: 'old' })])).toMatch(/side by side/);
  expect(
    why([pod(), pod({ generation: 'old', isGone: true }), pod({ controller: 'worker', generation: 'other' })]),
  ).toBeUndefined();
  expect(why([pod()], { id: 'c', hasOldPods: true })).toMatch(/not been replaced/);
  expect(why([pod(), pod({ generation: 'old' })], { id: 'c', hasOldPods: true, hold: {} })).toBeUndefined();
  expect(readPod({ spec: { restartPolicy: 'Never' } })).toBeUndefined();
});

test.each([
  ['Deployment', { paused: true }, /paused/],
  ['StatefulSet', { updateStrategy: { type: 'OnDelete' } }, /OnDelete/],
  ['StatefulSet', { updateStrategy: { rollingUpdate: { partition: 1 } } }, /partition/],
  ['DaemonSet', { updateStrategy: { type: 'OnDelete' } }, /OnDelete/],
])('a %s with %j keeps its old Pods', (kind, spec, why) => {
  const status = kind === 'DaemonSet' ? { currentNumberScheduled: 2 } : { replicas: 2, updatedReplicas: 1 };
  expect(readController(kind, { spec, status })).toMatchObject({
    hold: { fact: expect.stringMatching(why) },
    hasOldPods: true,
  });
  expect(readController(kind, { spec: { updateStrategy: { rollingUpdate: { partition: 0 } } } }).hold).toBeUndefined();
});

const unscheduled = (message) => ({
  conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
});
const container = (status) => ({ containerStatuses: [status] });

test.each([
  [
    unscheduled('0/3 nodes are available: 3 Insufficient cpu. preemption: none'),
    'Unschedulable: 0/3 nodes are available: 3 Insufficient cpu',
  ],
  [
    unscheduled('persistentvolumeclaim "from-a-value" not found.'),
    'Unschedulable: persistentvolumeclaim "…" not found',
  ],
  [
    container({ state: { waiting: { reason: 'RunContainerError', message: 'exec: --password=x' } } }),
    'RunContainerError',
  ],
  [
    container({ state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: { terminated: { exitCode: 2 } } }),
    'CrashLoopBackOff, after exit code 2',
  ],
  [container({ state: { running: {} }, ready: false }), 'its readiness probe has not passed'],
  [{ reason: 'Evicted' }, 'Evicted'],
])("a Pod's own reason: %#", (status, cause) => {
  expect(readPod({ status }).cause).toBe(cause);
});

test.each([
  ["the chart's defaults", { size: '1Gi', account: null }, { userConfig: { size: '1Gi', account: null } }, []],
  ['a removed setting', { size: '5Gi' }, { userConfig: { size: '1Gi' } }, ['setting size']],
  [
    'defaults, after an upgrade that reused values',
    { size: '1Gi' },
    { epinio: { appName: 'a' }, userConfig: { size: '1Gi' } },
    [],
  ],
  [
    'a removed setting, after one',
    { debug: true },
    { epinio: { appName: 'a' }, userConfig: { debug: true } },
    ['setting debug'],
  ],
])("a release with %s beside the app's settings", (_, more, defaults, expected) => {
  const values = { epinio: { appName: 'a' }, userConfig: { port: 80, ...more } };
  const snapshot = {
    release: { version: '1.0.0', values, defaults },
    stored: { image: '', settings: { port: '80' }, routes: [] },
  };
  const goal = { expected: { version: '1.1.0', values: {}, defaults: { userConfig: { size: '2Gi' } } } };
  expect(undeployedChanges(snapshot, goal)).toEqual(expected);
});

test('a restart of long ago is mentioned, and stops no rollout', () => {
  const isAcute = (now) => findPodProblem([pod({ restarts: 1, restartedAt: 0 })], now).isUnhealthy;
  expect([isAcute(60_000), isAcute(86_400_000)]).toEqual([true, false]);
});

test.each([
  ['containerStatuses', 'running'],
  ['initContainerStatuses', 'terminated'],
])('a restart in %s ages, though the kubelet has forgotten the dead container', (list, state) => {
  const startedAt = '2026-03-02T09:00:00Z';
  const container = { restartCount: 2, lastState: {}, state: { [state]: { startedAt } } };
  const pods = [readPod({ status: { conditions: [{ type: 'Ready', status: 'True' }], [list]: [container] } })];
  const isAcute = (later) => findPodProblem(pods, Date.parse(startedAt) + later).isUnhealthy;
  expect([isAcute(60_000), isAcute(86_400_000)]).toEqual([true, false]);
});

test.each([
  ['has not reached Helm', { revision: 3, status: 'deployed' }, false],
  ['is in Helm', { revision: 4, status: 'pending-upgrade' }, false],
  ['is about to be rolled back', { revision: 4, status: 'failed' }, false],
  ['has ended', { revision: 5, status: 'deployed' }, true],
])('a deploy that %s', (_, release, expected) => {
  expect(isAccountedFor({ revision: 3, sentAt: 0 }, release, REACHES_HELM_MS)).toBe(expected);
});

test('what is stored and not deployed is told from what only looks different', () => {
  const epinio = { imageURL: '127.0.0.1:30500/apps/a:1', env: [{ name: 'A', value: '1' }], replicaCount: 2 };
  const release = { values: { epinio, userConfig: { on: true, share: 1.5 } } };
  const stored = { image: 'registry.epinio.svc:5000/apps/a:1', settings: { on: 'true', share: '1.50' }, routes: [] };
  expect(undeployedChanges({ release, stored, data: { environment: { A: '1' }, instances: 2 } })).toEqual([]);
  const data = { environment: { A: '2' }, instances: 3, configurations: [{ name: 'db' }] };
  expect(undeployedChanges({ release, stored: { ...stored, routes: ['a.example.com'] }, data })).toEqual([
    'environment',
    'instances',
    'configurations',
    'routes',
  ]);
});

test.each([
  [{ helmChart: 'https://example.com/v9.9.9/web-app-1.2.0-rc.1.tgz?x=1' }, '1.2.0-rc.1'],
  [{ helmChart: 'https://example.com/web.tgz' }, undefined],
  [{ helmRepo: 'https://example.com', helmChart: 'web:1.2.0' }, '1.2.0'],
  [{ helmRepo: 'https://example.com', helmChart: 'web:^1.2.0' }, undefined],
])('the version that %j names', (spec, version) => {
  expect(buildExpected(spec).version).toBe(version);
});
