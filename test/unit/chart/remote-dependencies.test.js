// The resolver's decisions. The host is a stand-in; helm-lock.test.js has locks by real Helm.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { chartDigest } from '../../../src/chart/digest.ts';
import { MissingError } from '../../../src/clients/chart-hosts/remote-charts.ts';
import { highestMatch } from '../../../src/lib/version-range.ts';
import { UserError } from '../../../src/model/problem.ts';
import { chartFolder, load, loadClean, loaderOf, local, repositoryOf, tgzOf } from '../../support/helm-charts.js';

const URL = 'https://charts.example.com';
const db = (version, fields) => ({ name: 'db', version, repository: URL, ...fields });
const web = (...dependencies) => chartFolder('web', { dependencies });

function hostOf(...versions) {
  const asked = [];
  async function dependency({ name, version: wanted, repository }) {
    asked.push(`${repository} ${name} ${wanted}`);
    const version = highestMatch(versions, wanted);
    if (!version) throw new MissingError(`${repository} has no version ${wanted} of ${name}`);
    return { version, archive: tgzOf(name, { version }) };
  }
  return { asked, dependency };
}

function lock(declared, pins, generated = '2024-01-01T00:00:00Z') {
  const digest = `sha256:${createHash('sha256')
    .update(JSON.stringify([declared, pins]))
    .digest('hex')}`;
  return { 'web/Chart.lock': JSON.stringify({ dependencies: pins, digest, generated }) };
}

const versionIn = (chart, folder = 'db') => /version: (.*)/.exec(chart.files.get(`charts/${folder}/Chart.yaml`))[1];

describe('a range', () => {
  test('with a lock stays as it is when a newer chart is published, whenever the lock was generated', async () => {
    const locked = (time) => repositoryOf(web(db('^1')), lock([db('^1')], [db('1.0.0')], time));
    const newer = hostOf('1.0.0', '1.1.0');
    const before = await loadClean(locked(), 'web', hostOf('1.0.0'));
    const after = await loadClean(locked('2025-06-07T08:09:10.123456+02:00'), 'web', newer);
    expect(chartDigest(after)).toBe(chartDigest(before));
    expect(newer.asked).toEqual([`${URL} db 1.0.0`]);
  });

  test.for(['^1', '1.1'])('without a lock, such as %s, takes the highest and warns', async (range) => {
    const { chart, problems } = await load(repositoryOf(web(db(range))), 'web', hostOf('1.0.0', '1.1.2', '2.0.0'));
    expect(versionIn(chart)).toBe('1.1.2');
    expect(problems).toEqual([
      `warning web/Chart.yaml:5: dependency db: "${range}" is a range that no Chart.lock pins, so this chart changes when a version after 1.1.2 is published\ncommit the Chart.lock that "helm dependency update" writes, or give an exact version`,
    ]);
  });
});

describe('an archive in charts/', () => {
  const left = { 'web/charts/db-1.0.0.tgz': tgzOf('db') };

  test.for([
    ['an exact version', [web(db('1.0.0'))]],
    ['a pin', [web(db('^1')), lock([db('^1')], [db('1.0.0')])]],
  ])('saves the download of %s', async ([, trees]) => {
    const host = hostOf();
    expect(versionIn(await loadClean(repositoryOf(...trees, left), 'web', host))).toBe('1.0.0');
    expect(host.asked).toEqual([]);
  });

  test.for([
    ['a range', [web(db('^1'))]],
    ['another pin', [web(db('^1')), lock([db('^1')], [db('1.1.0')])]],
    ['another version', [web(db('1.1.0'))]],
  ])('does not decide %s', async ([, trees]) => {
    const { chart } = await load(repositoryOf(...trees, left), 'web', hostOf('1.0.0', '1.1.0'));
    expect(versionIn(chart)).toBe('1.1.0');
  });
});

test('two versions of one chart are both stored, each by its own pin', async () => {
  const declared = [db('^2', { alias: 'new' }), db('^1', { alias: 'old' })];
  const root = repositoryOf(web(...declared), lock(declared, [db('2.0.0'), db('1.0.0')]));
  const chart = await loadClean(root, 'web', hostOf('1.0.0', '1.1.0', '2.0.0', '2.1.0'));
  expect([versionIn(chart, 'db-1.0.0'), versionIn(chart, 'db-2.0.0')]).toEqual(['1.0.0', '2.0.0']);
});

test('aliases, libraries and other charts share one download', async () => {
  const root = repositoryOf(
    web(db('1.0.0', { alias: 'a' }), db('1.0.0', { alias: 'b' }), local('lib')),
    chartFolder('lib', { dependencies: [db('1.0.0')] }),
    chartFolder('api', { dependencies: [db('1.0.0')] }),
  );
  const host = hostOf('1.0.0');
  const loader = loaderOf(root, host);
  const [{ chart }] = await Promise.all(['web', 'api'].map((name) => loader.load(join(root, name))));
  expect(versionIn(chart, 'lib/charts/db')).toBe('1.0.0');
  expect(host.asked).toHaveLength(1);
});

test('a lock that is out of date is one error, and nothing is downloaded', async () => {
  const host = hostOf('1.0.0', '2.0.0');
  const root = repositoryOf(web(db('^2'), db('^1', { alias: 'b' })), lock([db('^1')], [db('1.0.0')]));
  expect((await load(root, 'web', host)).problems).toEqual([
    `error web/Chart.lock: the lock is out of date, as the chart's dependencies have changed since\nrun "helm dependency update" in its folder, and commit the result`,
  ]);
  expect(host.asked).toEqual([]);
});

test("a library's new version leaves the other pins good, but not one that its range has left", async () => {
  const locked = lock([db('^1'), local('lib')], [db('1.0.0'), local('lib')]);
  const bumped = (range) =>
    repositoryOf(web(db(range), local('lib', { version: '1.1.0' })), chartFolder('lib', { version: '1.1.0' }), locked);
  const host = hostOf('1.0.0', '1.1.0', '2.0.0');
  expect(versionIn(await loadClean(bumped('^1'), 'web', host))).toBe('1.0.0');
  expect((await load(bumped('^2'), 'web', host)).problems).toEqual([expect.stringContaining('out of date')]);
});

test("a repository's nickname works through the lock, and is refused without one", async () => {
  const declared = web(db('^1', { repository: '@stable' }));
  const host = hostOf('1.0.0');
  await loadClean(repositoryOf(declared, lock([db('^1')], [db('1.0.0')])), 'web', host);
  expect(host.asked).toEqual([`${URL} db 1.0.0`]);
  expect((await load(repositoryOf(declared), 'web', host)).problems[0]).toContain("write the repository's URL");
});

test('a version that a sibling folder has and the registry does not yet suggests file://', async () => {
  const root = repositoryOf(
    web({ name: 'common', version: '1.1.0', repository: 'oci://registry.example.com/charts' }),
    chartFolder('common', { version: '1.1.0', type: 'library' }),
  );
  expect((await load(root, 'web', hostOf('1.0.0'))).problems).toEqual([
    'error web/Chart.yaml:5: dependency common: oci://registry.example.com/charts has no version 1.1.0 of common\ncommon has common 1.1.0, but chartsync does not publish it there. To use that folder, write "repository: file://../common"',
  ]);
});

test('a host that does not answer suggests nothing of the kind', async () => {
  const root = repositoryOf(web(db('1.0.0')), chartFolder('db', { version: '1.0.0' }));
  const host = { dependency: () => Promise.reject(new UserError('the connection was refused')) };
  expect((await load(root, 'web', host)).problems).toEqual([
    'error web/Chart.yaml:5: dependency db: the connection was refused',
  ]);
});

test.for([
  ['another chart', tgzOf('other'), 'the chart that was downloaded is named other'],
  ['another version', tgzOf('db', { version: '9.0.0' }), 'has the version 9.0.0, which is not "1.0.0"'],
  ['a web page', Buffer.from('<html>'), 'the archive is not gzip'],
  ['a file outside its folder', tgzOf('db', {}, { '../../templates/a.yaml': '' }), 'is not a path inside the chart'],
])('a host that serves %s is refused', async ([, archive, message]) => {
  const { problems } = await load(repositoryOf(web(db('1.0.0'))), 'web', { dependency: async () => ({ archive }) });
  expect(problems).toEqual([expect.stringContaining(message)]);
});

test('a host that serves another version than the pin is refused, though the range would admit it', async () => {
  const root = repositoryOf(web(db('^1')), lock([db('^1')], [db('1.0.0')]));
  const host = { dependency: async () => ({ archive: tgzOf('db', { version: '1.5.0' }) }) };
  expect((await load(root, 'web', host)).problems).toEqual([expect.stringContaining('1.5.0, which is not "1.0.0"')]);
});

test('a download needs a version', async () => {
  const { problems } = await load(repositoryOf(web({ name: 'db', repository: URL })), 'web', hostOf('1.0.0'));
  expect(problems).toEqual([expect.stringContaining('it has no version\nadd one')]);
});
