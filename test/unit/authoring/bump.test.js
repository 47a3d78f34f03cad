import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bump } from '../../../src/commands/bump/bump.ts';
import { raiseVersion } from '../../../src/commands/bump/edits.ts';
import { renderMarkdown } from '../../../src/report/markdown.ts';
import { renderText } from '../../../src/report/text.ts';
import { environmentsRepo, PINNED } from '../../support/environments.js';
import { tempDir } from '../../support/files.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { testRuntime } from '../../support/runtime.js';

const NOTE = 'templates/note.yaml';
const chartYaml = (name, rest = '') => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${rest}`;
const needing = (name, version = '1.0.0') =>
  `dependencies:\n  - { name: ${name}, version: "${version}", repository: file://../${name} }\n`;
const chart = (name, rest) => smallChart(name, '1.0.0', { 'Chart.yaml': chartYaml(name, rest) });

async function repository(files) {
  const repo = await syncedRepo(files, { base: 'HEAD' });
  const runtime = testRuntime({ cwd: repo.dir });
  const run = async ({ path = '.', ...options } = {}) =>
    (await bump({ path, options: { base: 'HEAD', ...options }, runtime })).map(
      ({ file, from, to }) => `${file} ${from} ${to}`,
    );
  return { ...repo, runtime, bump: run, read: (file) => readFileSync(join(repo.dir, file), 'utf8') };
}

test.each([
  ['1.2.9', 'patch', '1.2.10'],
  ['1.2.9', 'minor', '1.3.0'],
  ['v1.2.9+up4', 'major', 'v2.0.0+up4'],
  ['1.2', 'patch', '1.2.1'],
  ['1.2.0-rc.9', 'patch', '1.2.0-rc.10'],
  ['1.2.0-beta', 'patch', '1.2.0-beta.1'],
  ['1.2.0-rc.1', 'minor', '1.3.0'],
])('%s is raised at the level %s to %s', (from, level, to) => {
  expect(raiseVersion(from, level)).toBe(to);
});

test('a changed library shows once in the plan, and bump raises its users and nothing else', async () => {
  const repo = await repository({
    ...chart('base', 'type: library\n'),
    ...chart('common', `type: library\n${needing('base')}`),
    ...chart('direct', needing('base')),
    ...chart('indirect', needing('common')),
    ...chart('same'),
    ...chart('raised'),
  });
  repo.write({ [`charts/base/${NOTE}`]: 'new-line\n', ...chart('new'), ...smallChart('raised', '1.5.0') });
  const plan = await repo.plan();
  const blocked = plan.changes.filter(({ action }) => action === 'blocked');
  expect(blocked.map(({ files }) => files[0].diff.includes('+new-line'))).toEqual([true, true]);
  for (const shown of [renderText(plan, { colour: false }), renderMarkdown(plan)]) {
    expect(shown.match(/\+new-line/g)).toHaveLength(1);
    expect(shown).toContain('the same diff as in direct');
    expect(shown).toContain('chartsync bump');
  }

  expect(await repo.bump()).toEqual(['charts/direct/Chart.yaml 1.0.0 1.0.1', 'charts/indirect/Chart.yaml 1.0.0 1.0.1']);
  expect(await repo.bump({ level: 'major' })).toEqual([]);
  expect(Object.values(actionsOf(await repo.plan()))).not.toContain('blocked');
});

test('a blocked plan names the base that bump needs, and no bump where that could not help', async () => {
  const repo = await syncedRepo(chart('web'), { targetDir: tempDir('target') });
  const advice = async () => changeOf(await repo.plan(), 'web').reasons.join();
  await repo.apply();
  await repo.commit({ [`charts/web/${NOTE}`]: 'merged without a new version\n' });
  const [, base] = /"chartsync bump --base (\w+)"/.exec(await advice());
  await bump({ path: '.', options: { base }, runtime: testRuntime({ cwd: repo.dir }) });
  expect(changeOf(await repo.apply(), 'web')).toMatchObject({ reasons: ['chart 1.0.0 -> 1.0.1'], outcome: 'done' });

  await repo.git('checkout', '--', '.');
  expect(await advice()).toMatch(/1.0.0 is already published.*\n.*or pass --overwrite$/);
});

test('only the version changes, however the file is written', async () => {
  const forms = {
    saved: (v) =>
      `\ufeff# was 1.0.0\r\napiVersion: v2\r\nname: saved\r\nappVersion: 1.0.0\r\nversion:   '${v}' # é\r\n`,
    flow: (v) => `{apiVersion: v2, appVersion: "1.0.0", name: flow, "version": "${v}"}`,
    below: (v) => `apiVersion: v2\nannotations:\n  version: 1.0.0\nname: below\nversion:\n  ${v}\n`,
  };
  const files = (make) => Object.fromEntries(Object.entries(forms).map(make));
  const repo = await repository(files(([name, text]) => [`${name}/Chart.yaml`, text('1.0.0')]));
  repo.write(files(([name]) => [`${name}/values.yaml`, 'a: 1\n']));
  await repo.bump({ level: 'minor' });
  for (const [name, text] of Object.entries(forms)) expect(repo.read(`${name}/Chart.yaml`)).toBe(text('1.1.0'));
});

test('a chart is followed when it moves, and a spec or a comment in Chart.yaml is no content', async () => {
  const repo = await repository({ ...chart('web'), 'charts/web/appchart.yaml': specText('web'), ...chart('api') });
  await repo.git('mv', 'charts/web', 'frontend');
  repo.write({
    'charts/api/Chart.yaml': chartYaml('api', '# A comment\n'),
    'charts/api/appchart.yaml': specText('api', { description: 'New' }),
  });
  expect(await repo.bump()).toEqual([]);
  repo.write({ [`frontend/${NOTE}`]: 'changed\n' });
  expect(await repo.bump({ path: 'charts' })).toEqual([]);
  expect(await repo.bump({ path: 'frontend' })).toEqual(['frontend/Chart.yaml 1.0.0 1.0.1']);
});

test('a chart that depends on a raised one still loads, with a range, an exact version or a lock', async () => {
  const repo = await repository({
    ...chart('web'),
    ...chart('exact', needing('web')),
    ...chart('tilde', needing('web', '~1.0.0')),
    ...chart('wide', needing('web', '1.x')),
  });
  const lock = `dependencies:\n- { name: web, repository: file://../web, version: 1.0.0 }\n`;
  const pinned = { name: 'web', version: '1.0.0', repository: 'file://../web' };
  const digest = createHash('sha256')
    .update(JSON.stringify([[pinned], [pinned]]))
    .digest('hex');
  repo.write({ 'charts/exact/Chart.lock': `${lock}digest: sha256:${digest}\n`, [`charts/web/${NOTE}`]: 'changed\n' });

  await repo.bump({ level: 'minor' });
  for (const [name, range] of Object.entries({ exact: '1.1.0', tilde: '~1.1.0', wide: '1.x' })) {
    expect(repo.read(`charts/${name}/Chart.yaml`)).toBe(
      chartYaml(name).replace('1.0.0', '1.1.0') + needing('web', range),
    );
  }
  expect(repo.read('charts/exact/Chart.lock')).toContain('version: 1.1.0');
  expect(actionsOf(await repo.plan())).toEqual({ web: 'update', exact: 'update', tilde: 'update', wide: 'update' });
});

test('an error writes nothing', async () => {
  const repo = await repository({ ...chart('web'), ...chart('api') });
  repo.write({ [`charts/web/${NOTE}`]: 'changed\n', ...chart('api', needing('missing')) });
  await expect(repo.bump()).rejects.toThrow('charts/api/Chart.yaml:5: dependency missing');
  await expect(repo.bump({ base: undefined })).rejects.toThrow('add --base');
  await expect(repo.bump({ base: 'nowhere' })).rejects.toThrow('no commit "nowhere"');
  expect(repo.read('charts/web/Chart.yaml')).toBe(chartYaml('web'));
});

const edited = (name, version, text) => smallChart(name, version, { [NOTE]: `${text}\n` });

describe('on a branch that is behind', () => {
  const MAIN = { base: 'main' };

  /** Main has raised web and api, added a chart and removed one, since the branch left it. */
  async function behind() {
    const repo = await repository({ ...chart('web'), ...chart('api'), ...chart('old'), ...chart('own') });
    await repo.git('branch', 'topic');
    await repo.commit({ ...edited('web', '1.0.1', 'main'), ...edited('api', '1.1.0', 'main') });
    await repo.commit({ ...edited('web', '1.0.2', 'main again'), ...chart('new'), 'charts/old': null });
    await repo.git('switch', '--quiet', 'topic');
    return repo;
  }

  test("plan and bump see only the branch's changes", async () => {
    const repo = await behind();
    await repo.commit(edited('own', '1.0.0', 'topic'));
    await repo.commit();
    expect(await repo.bump(MAIN)).toEqual(['charts/own/Chart.yaml 1.0.0 1.0.1']);
    const actions = { api: 'unchanged', old: 'unchanged', own: 'update', web: 'unchanged' };
    expect(actionsOf(await repo.plan({ ...MAIN, prune: true }))).toEqual(actions);
  });

  test.for([
    ['kept its version', edited('web', '1.0.0', 'topic'), ['charts/web/Chart.yaml 1.0.0 1.0.3']],
    ['took a version that main took', edited('web', '1.0.2', 'topic'), ['charts/web/Chart.yaml 1.0.2 1.0.3']],
    ["took a version below main's", edited('api', '1.0.1', 'topic'), ['charts/api/Chart.yaml 1.0.1 1.1.1']],
    ['was added on both', edited('new', '1.0.0', 'topic'), ['charts/new/Chart.yaml 1.0.0 1.0.1']],
    ["is past main's", edited('web', '2.0.0', 'topic'), []],
    ['is the same as on main', edited('web', '1.0.2', 'main again'), []],
  ])("a changed chart that %s ends past main's, or equal to it", async ([, changes, edits]) => {
    const repo = await behind();
    await repo.commit(changes);
    expect(await repo.bump(MAIN)).toEqual(edits);
    await repo.commit();
    expect(await repo.bump(MAIN)).toEqual([]);
  });

  test('what an unfinished merge of main has brought counts as the base', async () => {
    const repo = await behind();
    await repo.commit(edited('own', '1.0.1', 'topic'));
    await repo.git('merge', '--quiet', '--no-commit', 'main');
    expect(actionsOf(await repo.plan(MAIN))).toEqual({
      api: 'unchanged',
      new: 'unchanged',
      own: 'update',
      web: 'unchanged',
    });
  });

  test('a shallow clone that cannot tell says so', async () => {
    const repo = await behind();
    await repo.commit(edited('own', '1.0.0', 'topic'));
    const path = tempDir('clone');
    await repo.git('clone', '--quiet', '--depth=1', '--no-single-branch', `file://${repo.dir}`, path);
    expect(await repo.bump({ path, base: 'origin/main' })).toContain('charts/own/Chart.yaml 1.0.0 1.0.1');
    expect(repo.runtime.logs).toContainEqual({ level: 'warn', message: expect.stringContaining('fetch the history') });
  });
});

describe('around a rollback', () => {
  async function published() {
    const repo = await repository(edited('web', '1.0.0', 'good'));
    const bad = await repo.commit(edited('web', '1.0.1', 'bad'));
    await repo.git('revert', '--no-edit', bad);
    return { ...repo, bad };
  }

  test('the next change skips the version that was rolled back', async () => {
    const repo = await published();
    repo.write(edited('web', '1.0.0', 'better'));
    expect(await repo.bump()).toEqual(['charts/web/Chart.yaml 1.0.0 1.0.2']);
    repo.write(edited('web', '1.0.1', 'better'));
    expect(await repo.bump()).toEqual(['charts/web/Chart.yaml 1.0.1 1.0.2']);
  });

  test('the revert itself keeps the old version, unless it also changes the chart', async () => {
    const repo = await published();
    expect(await repo.bump({ base: repo.bad })).toEqual([]);
    repo.write(edited('web', '1.0.0', 'good, and more'));
    expect(await repo.bump({ base: repo.bad })).toEqual(['charts/web/Chart.yaml 1.0.0 1.0.2']);
  });
});

test("a hotfix and main do not take each other's versions", async () => {
  const repo = await environmentsRepo({ ...PINNED, ...chart('web') });
  const run = async () =>
    (await bump({ path: '.', options: { base: 'HEAD' }, runtime: testRuntime({ cwd: repo.dir }) }))[0].to;
  await repo.commit(edited('web', '1.0.1', 'main'));
  await repo.git('switch', '--quiet', '--create', 'hotfix', 'HEAD~');
  repo.write({ [`charts/web/${NOTE}`]: 'fix\n' });
  expect(await run()).toBe('1.0.2');
  await repo.commit();
  await repo.git('switch', '--quiet', 'main');
  await repo.promote([], { ref: 'hotfix' });
  repo.write({ [`charts/web/${NOTE}`]: 'next\n' });
  expect(await run()).toBe('1.0.3');
});

test('a library that was raised by hand raises its users and their ranges, also through another library', async () => {
  const repo = await repository({
    ...chart('base', 'type: library\n'),
    ...chart('common', `type: library\n${needing('base', '^1.0.0')}`),
    ...chart('direct', needing('base')),
    ...chart('indirect', needing('common')),
  });
  repo.write({ 'charts/base/Chart.yaml': chartYaml('base', 'type: library\n').replace('1.0.0', '2.0.0') });
  expect(await repo.bump()).toEqual([
    'charts/common/Chart.yaml ^1.0.0 ^2.0.0',
    'charts/direct/Chart.yaml 1.0.0 2.0.0',
    'charts/direct/Chart.yaml 1.0.0 1.0.1',
    'charts/indirect/Chart.yaml 1.0.0 1.0.1',
  ]);
  expect(await repo.bump()).toEqual([]);
  expect(actionsOf(await repo.plan())).toEqual({ direct: 'update', indirect: 'update' });
});
