import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { dump } from 'js-yaml';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { check } from '../../src/commands/check.ts';
import { packageChart } from '../../src/commands/package.ts';
import { plan } from '../../src/commands/plan.ts';
import { startHelmRepository } from '../support/helm-repository.js';
import { gitRepo, needs, output, startProxy, startRegistry, tempDir, tools, writeTree } from '../support/index.js';
import { forTest, pushSmall, runCore, testStore } from '../support/network.js';
import { actionsOf, smallChart } from '../support/repository.js';
import { helms } from '../support/size.js';

const chartWith = (name, dependencies) =>
  smallChart(name, '1.0.0', { 'Chart.yaml': dump({ apiVersion: 'v2', name, version: '1.0.0', dependencies }) });
const rulesOf = ({ problems }) => problems.map(({ rule }) => rule);

needs(
  'registry',
  'helm3',
  'helm4',
)('dependencies from other hosts', () => {
  let registry;
  let front;
  let web;
  let oci;
  let options;
  let count = 0;
  beforeAll(async () => {
    registry = await startRegistry({ auth: 'none' });
  });
  afterAll(() => registry?.stop());
  beforeEach(async () => {
    [front, web] = await Promise.all([forTest(startProxy({ upstream: registry })), forTest(startHelmRepository())]);
    oci = `oci://${front.host}/team-${++count}`;
    options = { targetDir: tempDir('target'), cacheDir: tempDir('cache'), registryCa: registry.caFile };
  });

  const run = (command, repo, more) => runCore(command, repo.dir, { ...options, ...more });
  const contacts = () => [...web.clear(), ...front.clear()].map(({ path }) => path.replace(/sha256:\w+/, 'DIGEST'));

  /** Publishes `cache` in the Helm repository and `queue` in the registry. */
  async function publish(version) {
    await web.publish('cache', version);
    await pushSmall(testStore(front, { url: oci }), 'queue', version);
    contacts();
  }
  const both = (version) => [
    { name: 'cache', version, repository: web.repository },
    { name: 'queue', version, repository: oci },
  ];

  function helmIn(program, cwd) {
    const env = { HOME: tempDir('home'), SSL_CERT_FILE: registry.caFile };
    return (...args) => output(program, args, { cwd, env });
  }

  async function lockedRepo() {
    const repo = await gitRepo(chartWith('web', both('^1.0.0')));
    await helmIn(tools.helm4, repo.dir)('dependency', 'update', 'charts/web');
    repo.write({ 'charts/web/charts': null });
    contacts();
    return repo;
  }

  it('are not downloaded by check --offline, which takes them from the cache', async () => {
    await publish('1.0.0');
    const repo = await gitRepo(chartWith('web', both('1.0.0')));
    expect(rulesOf(await run(check, repo, { offline: true }))).toEqual(['dependency', 'dependency']);
    expect(contacts()).toEqual([]);
    repo.write({ 'chartsync.yaml': 'offline: true\n' });
    expect(rulesOf(await run(check, repo))).toEqual([]);
    expect(contacts()).not.toEqual([]);
    expect(rulesOf(await run(check, repo, { offline: true }))).toEqual([]);
    expect(contacts()).toEqual([]);
  });

  it.each(helms('helm4'))('render as after "dependency build" by %s, which also published them', async (name) => {
    const upstream = tempDir('upstream');
    const publisher = helmIn(tools[name], upstream);
    const template =
      'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\ndata:\n  version: {{ .Chart.Version }}\n';
    for (const version of ['1.0.0', '1.4.0+up1', '1.5.0-rc1', '2.0.0']) {
      for (const chart of ['cache', 'queue']) {
        writeTree(upstream, smallChart(chart, version, { 'templates/note.yaml': template }));
      }
      await publisher('package', 'charts/cache', 'charts/queue', '--destination', 'site');
      await publisher('push', `site/queue-${version}.tgz`, oci);
    }
    await publisher('repo', 'index', 'site');
    web.intercept = ({ path }) => ({ body: readFileSync(join(upstream, 'site', basename(decodeURIComponent(path)))) });

    const aliased = both('2.0.0').map((dependency) => ({ ...dependency, alias: `next-${dependency.name}` }));
    const repo = await gitRepo(chartWith('web', [...both('>=1.0, <2'), ...aliased]));
    const { file } = await run(packageChart, repo, { path: 'charts/web', output: join(tempDir(), 'web.tgz') });
    const helm = helmIn(tools[name], repo.dir);
    await helm('repo', 'add', 'upstream', web.repository);
    await helm('dependency', 'build', 'charts/web');
    const rendered = await helm('template', 'app', file);
    expect(rendered).toBe(await helm('template', 'app', 'charts/web'));
    expect(rendered.match(/(?<=version: ).*/g).sort()).toEqual(['1.4.0+up1', '1.4.0+up1', '2.0.0', '2.0.0']);
  });

  it('downloads each index, tag list and archive once a run, with an empty HOME and no cache', async () => {
    await publish('1.0.0');
    const charts = ['1.0.0', '^1.0.0', '1.x', '1.0.0'].map((version, index) => chartWith(`web${index}`, both(version)));
    const repo = await gitRepo(Object.assign({}, ...charts));
    const applied = await run(apply, repo, { cacheDir: undefined, env: { HOME: '' } });
    expect(applied.changes.map(({ outcome }) => outcome)).toEqual(['done', 'done', 'done', 'done']);
    expect(contacts().sort()).toEqual([
      '/charts/cache-1.0.0.tgz',
      '/charts/index.yaml',
      `/v2/team-${count}/queue/blobs/DIGEST`,
      `/v2/team-${count}/queue/manifests/1.0.0`,
      `/v2/team-${count}/queue/tags/list`,
    ]);
    expect(await repo.git('status', '--porcelain', '--ignored')).toBe('');
  });

  it('with Chart.lock, asks no host once the cache is warm, and does not follow upstream', async () => {
    await publish('1.0.0');
    const repo = await lockedRepo();
    expect(rulesOf(await run(apply, repo))).toEqual([]);
    await publish('1.1.0');
    expect(actionsOf(await run(plan, repo))).toEqual({ web: 'unchanged' });
    expect(contacts()).toEqual([]);
    expect(actionsOf(await run(plan, repo, { cacheDir: tempDir('cold') }))).toEqual({ web: 'unchanged' });
  });

  it('without Chart.lock, warns of a range, and names the dependency when upstream publishes', async () => {
    await publish('1.0.0');
    const repo = await gitRepo(chartWith('web', both('^1.0.0')));
    expect(rulesOf(await run(apply, repo))).toEqual(['dependency-unlocked', 'dependency-unlocked']);
    contacts();
    expect(actionsOf(await run(plan, repo))).toEqual({ web: 'unchanged' });
    expect(contacts().filter((path) => /\.tgz|blobs/.test(path))).toEqual([]);
    await web.publish('cache', '1.1.0');
    expect((await run(plan, repo)).changes).toMatchObject([
      { action: 'blocked', reasons: [expect.stringMatching(/other content \(the dependency cache/)] },
    ]);
  });

  it.each(['archives', 'versions'])('mends a cache whose %s are corrupt', async (folder) => {
    await publish('1.0.0');
    const repo = await gitRepo(chartWith('web', both('1.0.0')));
    await run(apply, repo);
    const directory = join(options.cacheDir, 'v1', folder);
    expect(readdirSync(directory)).toHaveLength(2);
    for (const file of readdirSync(directory)) writeFileSync(join(directory, file), 'corrupt');
    expect(actionsOf(await run(plan, repo))).toEqual({ web: 'unchanged' });
    contacts();
    expect(actionsOf(await run(plan, repo))).toEqual({ web: 'unchanged' });
    expect(contacts()).toEqual([]);
  });

  it('goes on with one warning when the cache cannot be written', async () => {
    await publish('1.0.0');
    rmSync(options.cacheDir, { recursive: true });
    writeFileSync(options.cacheDir, 'a file');
    const planned = await run(plan, await gitRepo(chartWith('web', both('1.0.0'))));
    expect(actionsOf(planned)).toEqual({ web: 'create' });
    expect(planned.runtime.logs.filter(({ level }) => level === 'warn')).toMatchObject([
      { message: expect.stringContaining('--cache-dir') },
    ]);
  });

  it('refuses archives that do not match their digests, and keeps and writes nothing', async () => {
    await publish('1.0.0');
    const other = await web.publish('cache', '6.6.6');
    web.files.set('/charts/cache-1.0.0.tgz', other);
    front.intercept = ({ path }) => (path.includes('/blobs/') ? { body: other } : undefined);
    const { problems } = await run(apply, await gitRepo(chartWith('web', both('1.0.0'))));
    const mismatch = { severity: 'error', file: 'charts/web/Chart.yaml', message: expect.stringMatching(/not match/) };
    expect(problems).toMatchObject([mismatch, mismatch]);
    expect([readdirSync(options.cacheDir), readdirSync(options.targetDir)]).toEqual([[], []]);
  });

  it('suggests file:// for a version that a sibling has and the registry has not', async () => {
    await publish('1.0.0');
    const files = { ...chartWith('web', [both('1.1.0')[1]]), ...smallChart('queue', '1.1.0') };
    expect((await run(plan, await gitRepo(files))).problems).toMatchObject([
      { severity: 'error', message: expect.stringMatching(/no version 1.1.0 of queue.*file:\/\/\.\.\/queue/s) },
    ]);
  });
});
