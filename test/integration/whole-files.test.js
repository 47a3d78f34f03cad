import { randomBytes } from 'node:crypto';
import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'glob';
import { describe, expect, test } from 'vitest';
import { writeAtomically } from '../../src/lib/write-files.ts';
import { bundleDir, chartsync, startChartsync } from '../support/chartsync.js';
import { environmentsRepo, PINNED } from '../support/environments.js';
import { tempDir, writeTree } from '../support/files.js';
import { onlyIf } from '../support/needs.js';
import { start } from '../support/process.js';
import { smallChart } from '../support/repository.js';
import { onPath } from '../support/tools.js';

const NAMES = ['api', 'cron', 'queue', 'shop', 'web', 'worker'];
const charts = (version, files) => Object.assign({}, ...NAMES.map((name) => smallChart(name, version, files)));

function snapshot(dir) {
  const paths = globSync('**', { cwd: dir, dot: true, nodir: true, ignore: '.git/**' });
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(dir, path), 'base64')]));
}

onlyIf(onPath('prlimit').length > 0, 'prlimit is not on PATH')('when the disk takes only a part of a file', () => {
  const padded = (name) => `# ${'long '.repeat(100)}\n${smallChart(name)[`charts/${name}/Chart.yaml`]}`;
  const offline = ['--no-render', '--offline'];

  test.for([
    ['promote', '--to', 'production'],
    ['bump', '--base', 'HEAD~'],
    ['package', 'charts/web', '--output', 'web.tgz'],
    ['plan', '--env', 'staging', '--target-dir', 'new', '--out', 'plan.json', ...offline],
    ['apply', 'charts/shop', '--env', 'staging', '--target-dir', 'target', '--yes', ...offline],
    ['init', 'new'],
    ['import', 'imported', '--target-dir', 'target'],
  ])('%s changes no file, and works once there is room', async (args) => {
    const repo = await environmentsRepo({
      ...PINNED,
      ...charts('1.0.0', { 'files/data': randomBytes(2000).toString('hex') }),
      'charts/worker/Chart.yaml': padded('worker'),
      'web.tgz': 'old',
      'plan.json': 'old',
      '.gitignore': 'target\n',
    });
    await repo.promote(['web']);
    await repo.apply('staging', { targetDir: join(repo.dir, 'target') });
    await repo.commit({
      'charts/api/files/data': 'new',
      'charts/worker/files/data': 'new',
      ...smallChart('shop', '1.1.0'),
    });
    const before = snapshot(repo.dir);
    const command = [process.execPath, join(await bundleDir(), 'cli.js'), ...args];
    const { status, stdout, stderr } = await start('prlimit', ['--fsize=400', ...command], { cwd: repo.dir }).done;
    expect([status, stdout + stderr]).toEqual([1, expect.stringMatching(/could not write \S+ \(EFBIG/)]);
    expect(snapshot(repo.dir)).toEqual(before);
    expect(await chartsync(args, { cwd: repo.dir })).toMatchObject({ status: 0 });
    expect(snapshot(repo.dir)).not.toEqual(before);
  });
});

test('six promotions at once are all kept', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...charts() });
  const runs = await Promise.all(
    NAMES.map((name) => startChartsync(['promote', name, '--to', 'production'], { cwd: repo.dir })),
  );
  expect(await Promise.all(runs.map(({ done }) => done))).toMatchObject(NAMES.map(() => ({ status: 0 })));
  expect(Object.keys(repo.lock())).toEqual(NAMES);
  expect(await repo.git('status', '--porcelain')).toBe('?? chartsync.lock');
});

test('a promotion is refused while another process holds the lock', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...smallChart('web') });
  repo.write({ 'chartsync.lock.lock': '' });
  await expect(repo.promote()).rejects.toThrow(/another process is writing.*\n.*delete \S+chartsync.lock.lock if none/);
});

describe('an import that was stopped', () => {
  async function importing() {
    const repo = await environmentsRepo({ ...PINNED, ...charts() });
    await repo.apply('staging');
    const args = ['import', '.', '--target-dir', repo.target('staging')];
    const whole = tempDir('whole');
    await chartsync(args, { cwd: whole });
    return { args, whole: snapshot(whole), cwd: tempDir('stopped') };
  }

  test.for([2, 7, 12])('by a kill at write %i leaves whole charts only, and the next run finishes it', async (at) => {
    const { args, whole, cwd } = await importing();
    const killer = `const fs = require('fs'); const write = fs.writeFileSync; let count = 0;
      fs.writeFileSync = (...args) => (++count === ${at} ? process.kill(process.pid, 'SIGKILL') : write(...args));`;
    const NODE_OPTIONS = `--require ${join(writeTree(tempDir(), { 'kill.cjs': killer }), 'kill.cjs')}`;
    expect(await chartsync(args, { cwd, env: { NODE_OPTIONS } })).toMatchObject({ signal: 'SIGKILL' });
    const written = NAMES.filter((name) => snapshot(cwd)[`charts/${name}/appchart.yaml`]);
    expect(globSync('charts/*/*', { cwd })).toHaveLength(written.length * 3);
    const { stdout } = await chartsync(['docs'], { cwd });
    expect(NAMES.filter((name) => stdout.includes(name))).toEqual(written);

    expect(await chartsync(args, { cwd })).toMatchObject({ status: 0 });
    expect(snapshot(cwd)).toEqual(whole);
  });

  test('in the middle of a chart is finished, unless a file was edited since', async () => {
    const { args, whole, cwd } = await importing();
    const half = (name) => Buffer.from(whole[`charts/${name}/Chart.yaml`], 'base64');
    writeTree(cwd, { 'charts/api/Chart.yaml': half('api'), 'charts/web/Chart.yaml': `${half('web')}# Mine\n` });
    const { status, stdout } = await chartsync(args, { cwd });
    expect([status, stdout]).toEqual([1, expect.stringContaining('web: failed: charts/web exists')]);
    expect(readdirSync(join(cwd, 'charts/web'))).toEqual(['Chart.yaml']);
    expect(readdirSync(join(cwd, 'charts/api')).sort()).toEqual(['Chart.yaml', 'appchart.yaml', 'templates']);
  });
});

test('a replaced file keeps its rights and its links, unless a mode is given', () => {
  const dir = writeTree(tempDir(), { real: 'old' });
  const [real, link] = [join(dir, 'real'), join(dir, 'link')];
  const state = () => [readFileSync(real, 'utf8'), statSync(real).mode & 0o777, lstatSync(link).isSymbolicLink()];
  symlinkSync('real', link);
  chmodSync(real, 0o664);
  writeAtomically(link, 'new');
  expect(state()).toEqual(['new', 0o664, true]);
  writeAtomically(link, 'private', { mode: 0o600 });
  expect(state()).toEqual(['private', 0o600, true]);
});
