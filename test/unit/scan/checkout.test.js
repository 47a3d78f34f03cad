import { cpSync, lchownSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'glob';
import { expect, test } from 'vitest';
import { plan } from '../../../src/commands/plan.ts';
import { deriveOwner } from '../../../src/scan/origin.ts';
import { tempDir, testRuntime } from '../../support/index.js';
import { actionsOf, changeOf, OWNER, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { directorySite, fileStates } from '../../support/sites.js';

test.each([
  'https://git.example.com/acme/charts.git',
  'https://user:secret@git.example.com:8443/Acme/Charts/',
  'git@git.example.com:acme/charts.git',
  'ssh://git@git.example.com:22/acme/charts',
  'https://git.example.com/scm/acme/charts.git',
  'https://git.example.com/bitbucket/scm/acme/charts.git',
  'https::https://user:secret@git.example.com/acme/charts',
  'persistent-https://user:secret@git.example.com/acme/charts',
])('the remote %s has the one owner', (remote) => {
  expect(deriveOwner(remote)).toBe(OWNER);
});

test.each([
  ['https://user:secret@git.example.com', 'git.example.com'],
  ['https://secret@git.example.com:8443?token=secret', 'git.example.com'],
  ['https://gitlab.example.com/scm/acme/charts', 'gitlab.example.com/scm/acme/charts'],
  ['https://github.com/scm/charts', 'github.com/scm/charts'],
  ['/srv/git/scm/acme/charts.git', 'local/srv/git/scm/acme/charts'],
  ['C:\\repos\\charts', 'local/c:/repos/charts'],
  ['https://acme.visualstudio.com/DefaultCollection/ops/_git/charts', 'dev.azure.com/acme/ops/charts'],
  ['acme@vs-ssh.visualstudio.com:v3/acme/ops/charts', 'dev.azure.com/acme/ops/charts'],
  ['git@ssh.dev.azure.com:v3/acme/ops/charts', 'dev.azure.com/acme/ops/charts'],
])('the remote %s has the owner %s', (remote, owner) => {
  expect(deriveOwner(remote)).toBe(owner);
});

async function appliedAndChanged() {
  const site = await directorySite();
  const repo = await syncedRepo({ ...smallChart('web'), ...smallChart('same'), ...smallChart('old') }, site.options);
  await repo.apply();
  await repo.commit({ ...smallChart('web', '1.1.0'), 'charts/old': null });
  const copy = tempDir('copy');
  const planOfCopy = (options) =>
    plan({
      path: '.',
      options: { ...site.options, noRender: true, offline: true, prune: true, ...options },
      runtime: testRuntime({ cwd: copy }),
    });
  return { repo, copy, planOfCopy, expected: (await repo.plan({ prune: true })).changes };
}

test('a shallow clone with a detached HEAD gives the same plan', async () => {
  const { repo, copy, planOfCopy, expected } = await appliedAndChanged();
  await repo.git('clone', '--quiet', '--depth', '1', `file://${repo.dir}`, copy);
  await repo.git('-C', copy, 'checkout', '--quiet', '--detach');
  await repo.git('-C', copy, 'remote', 'set-url', 'origin', 'git@git.example.com:acme/charts.git');
  expect(actionsOf({ changes: expected })).toEqual({ same: 'unchanged', web: 'update', old: 'delete' });
  expect((await planOfCopy()).changes).toEqual(expected);
});

test('a checkout that git cannot read gets no plan, which could show an ignored file', async () => {
  const { repo } = await appliedAndChanged();
  writeFileSync(join(repo.dir, '.git/index'), 'damaged');
  const { changes, problems } = await repo.plan();
  expect(changes).toEqual([]);
  expect(problems).toMatchObject([
    { severity: 'error', message: expect.stringContaining('checkout that cannot be read') },
  ]);
});

test('a folder with no .git gives the same plan once the owner and the root are named, and cannot prune without', async () => {
  const { repo, copy, planOfCopy, expected } = await appliedAndChanged();
  cpSync(repo.dir, copy, { recursive: true });
  rmSync(join(copy, '.git'), { recursive: true });
  expect((await planOfCopy({ owner: OWNER, root: '.' })).changes).toEqual(expected);
  expect((await planOfCopy()).problems).toMatchObject([{ rule: 'owner', message: expect.stringContaining('--owner') }]);
});

test('a folder that another user owns gives the same plan', async ({ skip }) => {
  skip(process.getuid?.() !== 0, 'only root can give a folder away');
  const { repo, copy, planOfCopy, expected } = await appliedAndChanged();
  cpSync(repo.dir, copy, { recursive: true });
  for (const path of globSync('**', { cwd: copy, dot: true, absolute: true })) lchownSync(path, 4321, 4321);
  expect(await planOfCopy()).toMatchObject({ owner: OWNER, changes: expected });
});

test('with no remote, everything but --prune works', async () => {
  const repo = await syncedRepo(smallChart('web'), (await directorySite()).options, { origin: null });
  await repo.apply();
  repo.write(smallChart('web', '1.1.0'));
  expect(changeOf(await repo.apply(), 'web')).toMatchObject({ action: 'update', outcome: 'done' });
});

test('plan and apply write nothing to the repository', async () => {
  const repo = await syncedRepo(smallChart('web'), (await directorySite()).options);
  const before = fileStates(repo.dir);
  await repo.plan();
  expect(actionsOf(await repo.apply())).toEqual({ web: 'create' });
  expect(fileStates(repo.dir)).toEqual(before);
});

test('a checkout with CRLF is told that line ends are the only difference', async () => {
  const repo = await syncedRepo(smallChart('web'), (await directorySite()).options);
  await repo.apply();
  repo.write(
    Object.fromEntries(Object.entries(smallChart('web')).map(([path, text]) => [path, text.replaceAll('\n', '\r\n')])),
  );
  expect(changeOf(await repo.plan(), 'web').reasons[0]).toContain('only line ends differ, in templates/note.yaml');
});

test('a changed template is named, and a changed library is named for each of its users', async () => {
  const user = (name) =>
    smallChart(name, '1.0.0\ndependencies:\n  - {name: common, version: 1.x, repository: "file://../common"}');
  const library = (text) => ({
    ...smallChart('common', '1.0.0\ntype: library'),
    'charts/common/templates/_a.tpl': text,
  });
  const repo = await syncedRepo(
    { ...user('a'), ...user('b'), ...smallChart('c'), ...library('1') },
    (await directorySite()).options,
  );
  await repo.apply();
  repo.write({ ...library('2'), 'charts/c/templates/note.yaml': 'kind: Secret\n' });
  expect((await repo.plan()).changes.map(({ action, reasons }) => [action, /\((.*)\)/.exec(reasons[0])[1]])).toEqual([
    ['blocked', 'the dependency common'],
    ['blocked', 'the dependency common'],
    ['blocked', 'templates/note.yaml'],
  ]);
});

test('what a sparse checkout leaves out is neither pruned nor replaced', async () => {
  const spec = specText('web', { values: { a: '1' } }, { annotations: { 'chartsync/chart': '../charts/web' } });
  const files = { ...smallChart('web'), ...smallChart('other'), 'specs/web.yaml': spec };
  const repo = await syncedRepo(files, (await directorySite()).options);
  await repo.apply();
  await repo.git('sparse-checkout', 'set', 'charts/web');
  expect((await repo.plan({ prune: true })).changes).toMatchObject([
    {
      name: 'web',
      action: 'blocked',
      reasons: [expect.stringContaining('specs/web.yaml, which this run does not scan')],
    },
  ]);
});

test('the charts of a submodule are pruned when it is removed, and not while it is only unfetched', async () => {
  const vendor = await syncedRepo(smallChart('theirs'));
  const repo = await syncedRepo(smallChart('web'), (await directorySite()).options);
  await repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '--quiet', vendor.dir, 'vendor');
  await repo.commit();
  expect(actionsOf(await repo.apply())).toEqual({ theirs: 'create', web: 'create' });
  await repo.git('submodule', 'deinit', '--quiet', 'vendor');
  expect(actionsOf(await repo.plan({ prune: true }))).toEqual({ web: 'unchanged' });
  await repo.git('rm', '--quiet', 'vendor');
  expect(actionsOf(await repo.plan({ prune: true }))).toEqual({ web: 'unchanged', theirs: 'delete' });
});
