// Any pull request can edit chartsync/public-values, so it must not decide what is printed of the target's values.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { chartsync, needs, startEpinioStack, tempDir, tools } from '../support/index.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../support/repository.js';
import { clusterSite, directorySite, epinioSite } from '../support/sites.js';

const SECRET = 'Zq7walrusK2';
const template = (key) => `apiVersion: v1
kind: ConfigMap
metadata: { name: "{{ .Values.epinio.appName }}" }
data:
  ${key}: "{{ (.Values.chartConfig).token }}"
`;
const spec = (token, annotations) => ({
  'charts/web/appchart.yaml': specText('web', { values: token ? { token } : {} }, { annotations }),
});
const PUBLIC = { 'chartsync/public-values': 'token' };
const IGNORED = { 'chartsync/ignore-values': 'token' };

async function applied(site, files) {
  const chart = smallChart('web', '1.0.0', { 'templates/note.yaml': template('first') });
  const repo = await syncedRepo({ ...chart, ...files }, site.options);
  expect(actionsOf(await repo.apply())).toEqual({ web: 'create' });
  return repo;
}

needs('helm4')('a value that was set on the target', () => {
  /** All that the commands print and save. */
  async function outputsOf({ dir: cwd }, site) {
    const saved = join(tempDir(), 'plan.json');
    const target = ['--target-dir', site.dir, '--helm', tools.helm4, '--in-use', 'update'];
    const runs = [
      ['plan', ...target, '--out', saved],
      ['plan', ...target, '--format', 'markdown'],
      ['render', 'web', '--app', 'workspace/shop', ...target],
      ['render', 'web', '--app', 'workspace/shop', '--print-values', ...target],
      ['docs'],
    ];
    const outputs = [];
    for (const args of runs) outputs.push(await chartsync(args, { cwd }));
    return [...outputs.map(({ stdout, stderr }) => stdout + stderr), readFileSync(saved, 'utf8')];
  }

  test.each([
    ['the key becomes public', spec('first'), spec('opened', PUBLIC), 'second: opened'],
    ['the key becomes public, and is removed', spec('first'), spec(undefined, PUBLIC), 'first:'],
    ['an ignored key becomes public', spec('first', IGNORED), spec('first', { ...IGNORED, ...PUBLIC }), 'second:'],
    ['the key was public for another value', spec('first', PUBLIC), spec('opened', PUBLIC), 'second: opened'],
  ])('stays hidden when %s', async (_, before, after, inDiff) => {
    const site = await directorySite();
    const repo = await applied(site, before);
    await site.patchSpec('web', { values: { token: SECRET } });
    await site.createApp({ name: 'shop', chart: 'web' });
    repo.write({ ...smallChart('web', '1.1.0', { 'templates/note.yaml': template('second') }), ...after });
    const outputs = await outputsOf(repo, site);
    expect(outputs[0].split('effect on workspace/shop')[1]).toContain(inDiff);
    expect(outputs[2]).toContain('second:');
    expect(outputs.filter((output) => output.includes(SECRET))).toEqual([]);
  });
});

test('a merged change that makes an ignored key public does not vouch for the value that it keeps', async () => {
  const site = await directorySite();
  const repo = await applied(site, spec('first', IGNORED));
  await site.patchSpec('web', { values: { token: SECRET } });
  await repo.commit({ ...smallChart('web', '1.1.0'), ...spec('first', { ...IGNORED, ...PUBLIC }) });
  expect(actionsOf(await repo.apply())).toEqual({ web: 'update' });
  repo.write(spec('opened', PUBLIC));
  expect(changeOf(await repo.plan(), 'web').fields).toEqual([
    { field: 'values.token', edit: 'changed', secret: true, to: 'opened' },
  ]);
  const { stdout } = await chartsync(['plan', '--target-dir', site.dir, '--no-render'], { cwd: repo.dir });
  expect(stdout).toContain('values.token: (hidden) -> opened');
});

test('marks that vouch for no value, as those of 0.2.0, cause no change', async () => {
  const repo = await applied(await directorySite(), spec('first'));
  await repo.commit(spec('first', PUBLIC));
  expect(actionsOf(await repo.plan())).toEqual({ web: 'unchanged' });
});

needs('stack')('a value that was written as public', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  test.each([
    ['the cluster', clusterSite],
    ["Epinio's API", epinioSite],
  ])('is printed through %s, and against a commit', async (_, newSite) => {
    const repo = await applied(await newSite(stack), spec('first', PUBLIC));
    await repo.commit(spec('second', PUBLIC));
    const fields = [{ field: 'values.token', edit: 'changed', from: 'first', to: 'second' }];
    expect(changeOf(await repo.plan(), 'web').fields).toEqual(fields);
    const { stdout } = await chartsync(['plan', '--base', 'HEAD~', '--no-render'], { cwd: repo.dir });
    expect(stdout).toContain('values.token: first -> second');
  });
});
