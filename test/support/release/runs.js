// What a user's scripts and workflows could do with a release. Each run takes the fixtures' folder, and gives what it saw.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'glob';
import { unpackChart } from '../../../src/chart/archive.ts';
import { startChartsync } from '../chartsync.js';
import { request } from '../http.js';
import { waitFor } from '../process.js';
import { specText } from '../repository.js';
import { runAction } from '../runner.js';
import { NEXT, openScene, steady, TARGET } from './scene.js';

const JSON_FORMAT = ['--format', 'json'];
const QUICK = ['--no-render', '--offline', ...JSON_FORMAT];

const reportOf =
  (changes, [command, ...args], options) =>
  async (folder) =>
    (await openScene(folder, changes)).report(command, args, options);

const filesAfter = (args) => async (folder) => {
  const { cwd, run } = await openScene(folder);
  const before = globSync('**', { cwd, dot: true });
  const { status } = await run(args);
  const after = globSync('**', { cwd, dot: true, nodir: true, posix: true });
  return { status, written: after.filter((path) => !before.includes(path)).sort() };
};

const step = (inputs) => async (folder) => {
  const { repo, cwd } = await openScene(folder, NEXT);
  const all = { 'target-dir': join(cwd, 'target'), 'no-render': 'true', offline: 'true', prune: 'true', ...inputs };
  const { status, outputs, plan } = await runAction(all, { workspace: repo.dir });
  return { status, outputs: { ...outputs, 'plan-file': steady(plan) } };
};

async function packaged(folder) {
  const { repo, cwd, run } = await openScene(folder);
  const { status } = await run(['package', join(repo.dir, 'charts/web'), '-o', 'web.tgz']);
  const { files } = await unpackChart(readFileSync(join(cwd, 'web.tgz')));
  return { status, files: [...files.keys()].sort() };
}

async function watched(folder) {
  const { repo, cwd } = await openScene(folder, NEXT);
  const flags = ['--owner', 'git.example.com/acme/charts', '--no-render', '--offline', '--prune', '--interval', '1h'];
  const running = await startChartsync(['watch', repo.dir, ...TARGET, ...flags, '--listen', '127.0.0.1:0'], { cwd });
  const log = () =>
    running.stderr
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  await waitFor(() => log().some(({ event }) => event === 'cycle'), 'a cycle');
  const { port } = log().find(({ event }) => event === 'start');
  const get = (path) => request(`http://127.0.0.1:${port}${path}`);
  const [health, readiness, { text }] = await Promise.all(['/healthz', '/readyz', '/metrics'].map(get));
  running.child.kill('SIGTERM');
  const { status } = await running.done;
  const varying = ['time', 'message', 'commit', 'seconds', 'port'];
  const steadyLine = (line) =>
    Object.fromEntries(Object.entries(line).map(([key, value]) => [key, varying.includes(key) ? typeof value : value]));
  const series = text.replace(/^(\w+_(?:duration_seconds|bytes)) .*/gm, '$1').match(/^(# TYPE|chartsync_).*/gm);
  const events = log()
    .filter(({ event }) => event)
    .map(steadyLine);
  return { status, healthz: health.status, readyz: readiness.status, series, events };
}

const VARIABLES = {
  CHARTSYNC_TARGET_DIR: 'target',
  CHARTSYNC_FORMAT: 'json',
  CHARTSYNC_NO_RENDER: 'true',
  CHARTSYNC_OFFLINE: 'true',
};
const CONFIG = { 'chartsync.yaml': 'in-use: versioned\nprune: true\nmax-deletes: 0\nno-render: true\n' };

export const RUNS = {
  'a plan of what the release applied': reportOf(undefined, [
    'plan',
    ...TARGET,
    '--offline',
    '--detailed-exitcode',
    ...JSON_FORMAT,
  ]),
  'a plan with pending changes and their effect on apps': reportOf(NEXT, [
    'plan',
    ...TARGET,
    '--offline',
    '--in-use',
    'update',
    '--prune',
    '--detailed-exitcode',
    ...JSON_FORMAT,
  ]),
  'an apply that is blocked in part': reportOf(NEXT, ['apply', ...TARGET, ...QUICK]),
  'an apply of a plan that the release saved, with rendering': reportOf(NEXT, [
    'apply',
    ...TARGET,
    '--plan',
    'plan.json',
    '--offline',
    ...JSON_FORMAT,
  ]),
  'an apply of that plan after a further change': reportOf({ ...NEXT, 'charts/web/more.txt': 'more' }, [
    'apply',
    ...TARGET,
    '--plan',
    'plan.json',
    '--offline',
    ...JSON_FORMAT,
  ]),
  'a plan against a revision': reportOf(NEXT, ['plan', '--base', 'HEAD~1', ...QUICK]),
  'a plan with policy from the config file': reportOf({ ...NEXT, ...CONFIG }, [
    'plan',
    ...TARGET,
    '--offline',
    ...JSON_FORMAT,
  ]),
  'an apply with a flag over a variable over the config file': reportOf(
    { ...NEXT, ...CONFIG },
    ['apply', '--in-use', 'update'],
    { env: { ...VARIABLES, CHARTSYNC_IN_USE: 'block', CHARTSYNC_MAX_DELETES: '1' } },
  ),
  'a plan of a spec that is wrong': reportOf({ 'charts/web/appchart.yaml': specText('web', { settings: 1 }) }, [
    'plan',
    ...TARGET,
    ...QUICK,
  ]),
  'a check of the chart that the release started': reportOf(undefined, ['check', ...JSON_FORMAT]),
  'a check of a chart that breaks the contract': reportOf({ 'charts/web/templates/service.yaml': null }, [
    'check',
    ...JSON_FORMAT,
  ]),
  'a flag that does not exist': filesAfter(['plan', '--no-such-flag']),
  import: filesAfter(['import', 'imported', ...TARGET]),
  init: filesAfter(['init', 'api', '--workflow']),
  package: packaged,
  watch: watched,
  "the Action's plan, with a blocked change": step({}),
  "the Action's apply": step({ command: 'apply', 'in-use': 'update' }),
};
