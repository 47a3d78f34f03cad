import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { importInstallation } from '../../src/commands/import/import.ts';
import { promote } from '../../src/commands/promote/promote.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { chartsync, pathWith } from '../support/chartsync.js';
import { overlayText, PINNED, UNPINNED } from '../support/environments.js';
import { gitRepo, needs, startEpinioStack } from '../support/index.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../support/repository.js';
import { testRuntime } from '../support/runtime.js';
import { refused, settle } from '../support/settle.js';
import { clusterSite, epinioSite } from '../support/sites.js';

const vendor = (value) =>
  specText('vendor', { helmChart: 'https://charts.example.com/x-1.0.0.tgz', values: { value } });
const FILES = {
  ...UNPINNED,
  ...smallChart('web', '1.0.0\ndependencies:\n  - {name: lib, version: 1.x, repository: "file://../lib"}', {
    '.helmignore': '*.md\n',
  }),
  ...smallChart('lib', '1.0.0\ntype: library'),
  'vendor.yaml': vendor('a'),
  'production.yaml': overlayText('vendor', 'production', { values: { more: 'b' } }),
};
const OPTIONS = { allowDirty: false, env: 'production', prune: true, overwrite: true };
const isDirty = (appChart) => /"chartsync\/dirty":"true"| dirty=true/.test(JSON.stringify(appChart));

needs('stack')('uncommitted changes', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  async function applied(newSite = clusterSite) {
    const site = await newSite(stack);
    const repo = await syncedRepo(FILES, { ...site.options, ...OPTIONS });
    await settle(site, repo);
    return { site, repo };
  }

  test('of each kind are named by plan, and refused by apply', async () => {
    const { site, repo } = await applied();
    for (const [name, path, content, prepare] of [
      ['web', 'charts/web/templates/note.yaml', 'kind: Secret\n'],
      ['web', 'charts/web/templates/note.yaml', null],
      ['web', 'charts/web/new.txt', 'x'],
      ['web', 'charts/web/new.txt', 'x', ['add', '--all']],
      ['web', 'charts/lib/templates/_new.tpl', 'x'],
      ['web', 'charts/web/appchart.yaml', specText('web', { values: { a: '1' } })],
      ['vendor', 'vendor.yaml', vendor('b')],
      ['vendor', 'production.yaml', null],
      ['vendor-1-0-0', 'chartsync.yaml', `${UNPINNED['chartsync.yaml']}in-use: versioned\n`],
      ['new', 'new.yaml', vendor('a').replace('vendor', 'new')],
      ['web', 'charts/web', null],
      ['vendor', 'vendor.yaml', vendor('hidden'), ['update-index', '--assume-unchanged', 'vendor.yaml']],
    ]) {
      repo.write({ [path]: content });
      if (prepare) await repo.git(...prepare);
      const naming = expect.stringMatching(new RegExp(`^${name} has uncommitted changes \\(.*${path}`));
      expect((await repo.plan()).notes).toContainEqual(naming);
      expect((await refused(site, repo)).problems).toContainEqual(
        expect.objectContaining({ rule: 'uncommitted', message: naming }),
      );
      await repo.git('reset', '--quiet', '--hard');
      await repo.git('clean', '--quiet', '--force', '-d');
    }
  }, 120_000);

  test('end the command with status 1, unless it has --allow-dirty', async () => {
    const site = await clusterSite(stack);
    const repo = await gitRepo();
    repo.write({ 'vendor.yaml': vendor('a') });
    const args = [
      'apply',
      '--no-render',
      '--offline',
      '--kubeconfig',
      site.options.kubeconfig,
      '--namespace',
      site.options.namespace,
    ];
    const call = { cwd: repo.dir, env: { CHARTSYNC_ALLOW_DIRTY: undefined } };
    const { status, stdout, stderr } = await chartsync([...args, '--yes'], call);
    expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('commit them, or pass --allow-dirty')]);
    expect((await chartsync([...args, '--yes', '--allow-dirty'], call)).status).toBe(0);
    expect(isDirty(await site.appChart('vendor'))).toBe(true);
  });

  test('include the deletion of a chart that HEAD cannot load', async () => {
    const { site, repo } = await applied();
    await repo.commit({ 'charts/web/Chart.yaml': 'version: [' });
    repo.write({ 'charts/web': null });
    expect((await refused(site, repo)).problems).toMatchObject([{ rule: 'uncommitted' }]);
  });

  test('that change no AppChart stop nothing', async () => {
    const { site, repo } = await applied();
    await repo.commit({ 'vendor.yaml': vendor('b') });
    repo.write({
      'README.md': 'x',
      'kubeconfig.yaml': 'kind: Config\n',
      'charts/web/NOTES.md': 'x',
      'vendor.yaml': `# Soon\n${vendor('b')}`,
    });
    expect(actionsOf(await settle(site, repo))).toEqual({ vendor: 'update', web: 'unchanged' });
    expect(isDirty(await site.appChart('vendor'))).toBe(false);
  });

  test.each([
    ['the cluster', clusterSite],
    ["Epinio's API", epinioSite],
  ])('go to %s with --allow-dirty, and the marks say so until they are committed', async (_, newSite) => {
    const { site, repo } = await applied(newSite);
    await repo.commit({ 'charts/web/more.txt': 'x' });
    repo.write({ 'vendor.yaml': vendor('b') });
    await refused(site, repo);
    await settle(site, repo, { allowDirty: true });
    expect([await site.appChart('vendor'), await site.appChart('web')].map(isDirty)).toEqual([true, false]);
    const commit = await repo.commit();
    expect(changeOf(await settle(site, repo), 'vendor').reasonCodes).toEqual(['marks-updated']);
    expect(isDirty(await site.appChart('vendor'))).toBe(false);
    expect(JSON.stringify(await site.appChart('vendor'))).toContain(commit);
  });

  test('in a pinned environment are those of the lock, and not those of a chart', async () => {
    const site = await clusterSite(stack);
    const repo = await syncedRepo({ ...PINNED, ...smallChart('web') }, { ...site.options, ...OPTIONS });
    await promote({ path: '.', options: { to: 'production' }, runtime: testRuntime({ cwd: repo.dir }) }, ['web']);
    expect((await refused(site, repo)).problems).toMatchObject([
      { message: expect.stringContaining('chartsync.lock') },
    ]);
    await repo.commit();
    repo.write({ 'charts/web/new.txt': 'x' });
    expect(actionsOf(await settle(site, repo))).toEqual({ web: 'create' });
  });

  test('cannot be ruled out where git cannot read the checkout', async () => {
    const site = await clusterSite(stack);
    const { dir } = await gitRepo(smallChart('web'));
    const runtime = testRuntime({ cwd: dir, env: { PATH: pathWith({}) } });
    const { problems } = await apply({ path: '.', options: { ...site.options, noRender: true }, runtime });
    expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining('git is not on PATH') }]);
    expect(await site.appChart('web')).toBeUndefined();
  });

  test('do not keep apply --adopt from following import, unless they change what was imported', async () => {
    const site = await clusterSite(stack);
    await (await syncedRepo({ ...smallChart('web'), 'vendor.yaml': vendor('a') }, site.options)).apply({
      owner: 'another',
    });
    const repo = await syncedRepo({}, { ...site.options, allowDirty: false, adopt: true, overwrite: true });
    await importInstallation('.', withDefaults(site.options), testRuntime({ cwd: repo.dir }));
    repo.write({ 'charts/web/more.txt': 'x' });
    await refused(site, repo);
    repo.write({ 'charts/web/more.txt': null });
    expect(actionsOf(await settle(site, repo))).toEqual({ vendor: 'update', web: 'update' });
  });
});
