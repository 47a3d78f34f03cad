// Options that waive a safety rule, left in chartsync.yaml.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHelmRepository } from '../support/helm-repository.js';
import { chartsync, needs, startEpinioStack } from '../support/index.js';
import { smallChart, specText, syncedRepo } from '../support/repository.js';
import { directorySite } from '../support/sites.js';

const portSpec = (minimum, metadata) => ({
  'charts/web/appchart.yaml': specText('web', { settings: { port: { type: 'integer', minimum } } }, metadata),
});
const risksIn = ({ problems }) => problems.filter(({ rule }) => rule === 'risk');
const SIX = ['a', 'b', 'c', 'd', 'e', 'f'];

async function published(files = {}) {
  const site = await directorySite();
  const repo = await syncedRepo({ ...smallChart('web'), ...portSpec('1'), ...files }, site.options);
  await repo.apply();
  return { site, repo };
}

const useWeb = ({ site }) => site.createApp({ name: 'shop', chart: 'web', settings: { port: '80' } });

test.each([
  { line: 'allow-breaking: true', given: { allowBreaking: true }, before: useWeb, change: portSpec('1024') },
  { line: 'overwrite: true', given: { overwrite: true }, change: { 'charts/web/more.txt': 'more' } },
  {
    line: 'adopt: true',
    given: { adopt: true },
    before: ({ site }) => site.createAppChart('api', { helmChart: 'https://charts.example.com/api.tgz' }),
    change: smallChart('api'),
  },
  { line: 'allow-empty: true', given: { allowEmpty: true }, change: { charts: null } },
  {
    line: 'max-deletes: 100',
    given: { maxDeletes: 100 },
    start: Object.assign({}, ...SIX.map((name) => smallChart(name))),
    change: Object.fromEntries(SIX.map((name) => [`charts/${name}`, null])),
  },
])('$line is a risk only in a plan where it makes a difference', async ({ line, given, start, before, change }) => {
  const scene = await published({ ...start, 'chartsync.yaml': `prune: true\n${line}\n` });
  const { repo } = scene;
  await before?.(scene);
  repo.write(portSpec('2'));
  expect(risksIn(await repo.plan())).toEqual([]);
  await repo.commit(change);
  const message = expect.stringContaining(`chartsync.yaml sets ${line.split(':')[0]}, so `);
  expect(risksIn(await repo.plan())).toMatchObject([{ severity: 'warning', file: 'chartsync.yaml', line: 2, message }]);
  expect(risksIn(await repo.plan(given))).toEqual([]);
});

test('allow-breaking is no risk for a change that its own annotation allows', async () => {
  const scene = await published({ 'chartsync.yaml': 'allow-breaking: true\n' });
  await useWeb(scene);
  scene.repo.write(portSpec('1024', { annotations: { 'chartsync/allow-breaking': '1.0.0' } }));
  const plan = await scene.repo.plan();
  expect([plan.changes[0].action, risksIn(plan)]).toEqual(['update', []]);
});

test("no-render in an environment is among the comment's risks, and no message blames a flag", async () => {
  const site = await directorySite();
  const config = 'in-use: update\nenvironments:\n  staging:\n    no-render: true\n';
  const repo = await syncedRepo({ ...smallChart('web'), 'chartsync.yaml': config }, site.options);
  await repo.apply({ env: 'staging' });
  await useWeb({ site });
  const run = async (...args) => (await chartsync([...args, '--env', 'staging'], { cwd: repo.dir })).stdout;
  const plan = (...args) => run('plan', '--target-dir', site.dir, ...args);
  expect(await plan()).not.toContain('no-render');

  await repo.commit(smallChart('web', '1.1.0'));
  const [text, markdown, checked] = [await plan(), await plan('--format', 'markdown'), await run('check')];
  expect(text).toMatch(/^chartsync.yaml:4: warning: chartsync.yaml sets no-render, so .* web \[risk\]$/m);
  expect(/#### ⚠️ Risks(.*?)####/s.exec(markdown)[1]).toContain('sets no-render');
  expect(checked).toContain('no-render is on in chartsync.yaml');
  expect(text + markdown + checked).not.toContain('--no-render');
  expect(await plan('--no-render')).toContain('--no-render is on');
});

needs('stack')('on a cluster', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  test('offline is a risk for an external chart, and not for a pushed one', async () => {
    const host = await startHelmRepository();
    await host.stop();
    const { dir } = await syncedRepo({
      ...smallChart('web'),
      'vendor.yaml': specText('vendor', { helmChart: `${host.url}/vendor.tgz` }),
      'chartsync.yaml': 'offline: true\n',
    });
    const { args } = await stack.newInstallation();
    const { stdout } = await chartsync(['plan', ...args, '--no-render', '--format', 'json'], { cwd: dir });
    const message = expect.stringMatching(/^chartsync.yaml sets offline, so .* to vendor\n/);
    expect(risksIn(JSON.parse(stdout))).toMatchObject([{ message }]);
  });
});
