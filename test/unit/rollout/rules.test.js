import { expect, test } from 'vitest';
import { expectedOf } from '../../../src/epinio/standing.ts';
import { isAccountedFor, REACHES_HELM_MS } from '../../../src/rollout/in-flight.ts';
import { undeployedChanges } from '../../../src/rollout/obstacles.ts';
import { faultBetween, readPod, troubleOf, whyUnsettled } from '../../../src/rollout/pods.ts';
import { selectApps } from '../../../src/rollout/selection.ts';
import { parseWaves, waveNumbers } from '../../../src/rollout/waves.ts';

test.each([
  ['1,25%', 9, [1, 2, 2, 2, 3, 3, 3, 4, 4]],
  [' 2 , 100 % ', 4, [1, 1, 2, 2]],
  ['0.5%', 2, [1, 2]],
  ['999999999', 2, [1, 1]],
])('the waves %s of %i apps', (text, total, expected) => {
  expect(waveNumbers(parseWaves(text), total)).toEqual(expected);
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
  expect(whyUnsettled([pod(), pod({ generation: 'old' })])).toMatch(/side by side/);
  expect(
    whyUnsettled([pod(), pod({ generation: 'old', isGone: true }), pod({ controller: 'worker', generation: 'other' })]),
  ).toBeUndefined();
  expect(readPod({ spec: { restartPolicy: 'Never' } })).toBeUndefined();
});

test('a restart of long ago is mentioned, and stops no rollout', () => {
  const isAcute = (now) => troubleOf([pod({ restarts: 1, restartedAt: 0 })], now).isAcute;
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
  expect(expectedOf(spec).version).toBe(version);
});
