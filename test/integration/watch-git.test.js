import { readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../src/lib/program.ts';
import { chartsync, gitRepo, serve, tempDir, waitFor, writeTree } from '../support/index.js';
import { shareOf } from '../support/size.js';
import { chartAt, startWatch } from '../support/watch.js';
import { startRemote } from '../support/watch-remote.js';

async function watching(url, args = [], options = {}) {
  const target = tempDir('target');
  const watch = await startWatch(url, ['--target-dir', target, ...args], options);
  const stored = () => readdirSync(join(target, 'appcharts')).map((file) => file.replace('.yaml', ''));
  const manifest = (name) => readFileSync(join(target, 'appcharts', `${name}.yaml`), 'utf8');
  return Object.assign(watch, { target, stored, manifest });
}

test('follows a force-push back and sideways', async () => {
  const repository = await gitRepo(chartAt('web', '1.0.0'));
  const second = await repository.commit({ ...chartAt('web', '2.0.0'), ...chartAt('api', '1.0.0') });
  const watch = await watching(repository.dir, ['--prune']);
  await watch.applied(second);
  expect(watch.stored()).toEqual(['api', 'web']);

  await repository.git('reset', '--hard', 'HEAD~');
  await watch.applied(await repository.git('rev-parse', 'HEAD'));
  expect(watch.stored()).toEqual(['web']);
  expect(watch.manifest('web')).toContain('epinio_appchart_web:1.0.0');

  await repository.git('checkout', '--orphan', 'unrelated');
  await watch.applied(await repository.commit(chartAt('web', '3.0.0')));
  expect(watch.manifest('web')).toContain('epinio_appchart_web:3.0.0');
});

test.each(
  shareOf([
    ['a branch', 'release/one', (git) => git('branch', '--force', 'release/one')],
    ['a tag', 'stable', (git) => git('tag', '--force', 'stable')],
    ['an annotated tag', 'refs/tags/stable', (git) => git('tag', '--force', '--message', 'Stable', 'stable')],
  ]),
)('--ref follows %s when it moves, and not HEAD', async (_kind, ref, move) => {
  const repository = await gitRepo(chartAt('web', '1.0.0'));
  const first = await repository.git('rev-parse', 'HEAD');
  await move(repository.git);
  // Its name ends like the ref's, which is enough for ls-remote to list it.
  const second = await repository.commit(chartAt('web', '2.0.0'));
  await repository.git('branch', `a/${ref}`);
  const watch = await watching(`file://${repository.dir}`, ['--ref', ref]);
  expect(await watch.line({ event: 'cycle' })).toMatchObject({ result: 'success', commit: first });
  await move(repository.git);
  await watch.applied(second);
  expect(watch.manifest('web')).toContain('epinio_appchart_web:2.0.0');
});

test('says once what is only worth knowing', async () => {
  const repository = await gitRepo({ ...chartAt('web', '1.0.0'), ...chartAt('api', '1.0.0') });
  const watch = await watching(repository.dir);
  await watch.line({ event: 'cycle' });
  await watch.applied(await repository.commit({ 'charts/api': null }));
  await watch.next({ event: 'cycle' });
  expect(watch.all({ action: 'kept' })).toMatchObject([{ chart: 'api', level: 'info' }]);
});

test('waits for a ref that does not exist yet', async () => {
  const repository = await gitRepo(chartAt('web', '1.0.0'));
  const watch = await watching(repository.dir, ['--ref', 'release']);
  expect((await watch.line({ event: 'problem' })).message).toContain('has no branch or tag release\nname one');
  await repository.git('branch', 'release');
  await watch.line({ event: 'change', action: 'create', outcome: 'done' });
});

test("--path scans one folder, under the repository's policy, and never leaves the repository", async () => {
  const repository = await gitRepo({
    ...chartAt('web', '1.0.0', { folder: 'production/web' }),
    ...chartAt('api', '1.0.0', { folder: 'production/api' }),
    ...chartAt('trial', '1.0.0'),
    'chartsync.yaml': 'prune: true\n',
  });
  const watch = await watching(repository.dir, ['--path', 'production/']);
  const problemOf = async (changes) =>
    (await watch.line({ event: 'problem', commit: await repository.commit(changes) })).message;
  await watch.line({ event: 'cycle', result: 'success' });
  expect(watch.stored()).toEqual(['api', 'web']);
  await watch.applied(await repository.commit({ 'production/api': null }));

  expect(await problemOf({ 'production/web': null, 'production/README.md': '' })).toContain('spec in production\n');
  expect(await problemOf({ production: null })).toBe('this commit has no folder production/\ncheck --path');
  symlinkSync(writeTree(tempDir(), chartAt('outside', '1.0.0')), join(repository.dir, 'production'));
  expect(await problemOf()).toContain('is a link that leaves the repository');
  expect(watch.stored()).toEqual(['web']);
});

test('applies nothing while the remote is out of reach, and catches up', async () => {
  const repository = await gitRepo(chartAt('web', '1.0.0'));
  const watch = await watching(repository.dir);
  await watch.line({ event: 'cycle', result: 'success' });
  renameSync(repository.dir, `${repository.dir}-away`);
  await watch.line({ event: 'cycle', result: 'failure' });
  rmSync(join(watch.target, 'appcharts/web.yaml'));
  await watch.next({ event: 'cycle', result: 'failure' });
  expect((await watch.line({ event: 'problem' })).message).toContain(`cannot read ${repository.dir}`);
  expect(watch.stored()).toEqual([]);
  renameSync(`${repository.dir}-away`, repository.dir);
  await watch.next({ event: 'cycle', result: 'success' });
  expect(watch.stored()).toEqual(['web']);
});

test('gives up on a remote that never answers, and stops while it waits for one', async () => {
  const server = await startRemote(await gitRepo(chartAt('web', '1.0.0')));
  server.before = () => 'hang';
  const patient = await watching(server.gitUrl, ['--request-timeout', '1h']);
  await waitFor(() => server.requests.length > 0);
  expect((await patient.terminate()).status).toBe(0);
  expect(patient.lines().map(({ event }) => event)).toEqual(['start', 'stop']);

  const watch = await watching(server.gitUrl, ['--request-timeout', '3s']);
  expect((await watch.line({ event: 'problem' })).message).toContain('no answer for 3 s');
  server.before = undefined;
  await watch.line({ event: 'cycle', result: 'success' });
});

test.each(shareOf(['charts/api', '.git', '..']))('a clone that has lost %s prunes nothing', async (lost) => {
  const server = await startRemote(await gitRepo({ ...chartAt('web', '1.0.0'), ...chartAt('api', '1.0.0') }));
  const watch = await watching(server.gitUrl, ['--prune']);
  await watch.line({ event: 'cycle', result: 'success' });
  // A request comes between two scans.
  await new Promise((removed) => {
    server.before = () => {
      server.before = undefined;
      removed(rmSync(join(watch.tmp, readdirSync(watch.tmp)[0], 'charts', lost), { recursive: true }));
    };
  });
  await watch.next({ event: 'cycle' });
  await watch.next({ event: 'cycle', result: 'success' });
  expect(watch.all({ action: 'delete' })).toEqual([]);
  expect(watch.stored()).toEqual(['api', 'web']);
});

test('a chart that fills the repository is named after it, also with SHA-256 commits', async () => {
  const repository = await gitRepo();
  repository.write({ '.git': null });
  await repository.git('init', '--object-format=sha256');
  const commit = await repository.commit({ 'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n' });
  const link = join(tempDir(), 'shop.git');
  symlinkSync(repository.dir, link);
  const watch = await watching(link);
  await watch.applied(commit);
  expect(watch.stored()).toEqual(['shop']);
});

test("serves metrics in Prometheus's text format", async () => {
  const watch = await watching((await gitRepo(chartAt('web', '1.0.0'))).dir, [], { interval: '1h' });
  await watch.line({ event: 'cycle' });
  const { text, headers } = await watch.get('/metrics');
  expect(headers['content-type']).toBe('text/plain; version=0.0.4; charset=utf-8');
  const family =
    /# HELP ([a-z_]+) .+\n# TYPE \1 (counter|gauge)\n(\1(\{[a-z]+="\w+"(,[a-z]+="\w+")*\})? \d+(\.\d+)?\n)+/g;
  expect(text.replace(family, '')).toBe('');
  expect(await watch.metrics()).toMatchObject({
    'cycles_total{result="success"}': 1,
    'cycles_total{result="failure"}': 0,
    'changes_total{action="create",outcome="done"}': 1,
    cycle_duration_seconds: (await watch.line({ event: 'cycle' })).seconds,
  });
  expect((await watch.get('/other')).status).toBe(404);
  expect((await watch.terminate()).status).toBe(0);
});

test('a start that cannot work ends with one JSON line', async () => {
  const taken = await serve(() => {});
  onTestFinished(taken.stop);
  const refusals = {
    'leaves the repository': ['--path', 'charts/../../other'],
    'is not an address': ['--listen', 'localhost'],
    'cannot listen on': ['--listen', `127.0.0.1:${taken.port}`],
  };
  for (const [message, args] of Object.entries(refusals)) {
    const { status, stderr } = await chartsync(['watch', tempDir(), '--target-dir', tempDir(), ...args]);
    expect(status).toBe(1);
    expect(JSON.parse(stderr)).toMatchObject({ level: 'error', message: expect.stringContaining(message) });
  }
});

test('blocks a change that could not be checked, applies the others, and counts the cycle as failed', async () => {
  const repository = await gitRepo(chartAt('web', '1.0.0'));
  const PATH = tempDir('only-git');
  symlinkSync(findProgram('git', { env: process.env, cwd: PATH }), join(PATH, 'git'));
  const watch = await watching(repository.dir, ['--in-use', 'update'], { env: { PATH } });
  await watch.line({ event: 'cycle', result: 'success' });
  const metadata = { name: 'shop', namespace: 'workspace' };
  const app = { apiVersion: 'application.epinio.io/v1', kind: 'App', metadata, spec: { chartname: 'web' } };
  writeTree(watch.target, { 'apps/shop.yaml': JSON.stringify(app) });

  const commit = await repository.commit({ ...chartAt('web', '2.0.0'), ...chartAt('api', '1.0.0') });
  expect(await watch.line({ event: 'cycle', commit })).toMatchObject({ result: 'failure' });
  expect(await watch.line({ chart: 'web', commit })).toMatchObject({
    action: 'blocked',
    message: expect.stringMatching(/^could not be checked .*no helm on PATH/),
  });
  expect(watch.stored()).toEqual(['api', 'web']);
  expect(watch.manifest('web')).toContain('epinio_appchart_web:1.0.0');
  expect(await watch.metrics()).toMatchObject({ blocked_charts: 1 });
});
