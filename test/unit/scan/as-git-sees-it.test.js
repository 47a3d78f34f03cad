import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { dump, load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { apply } from '../../../src/commands/apply.ts';
import { bump } from '../../../src/commands/bump/bump.ts';
import { plan } from '../../../src/commands/plan.ts';
import { openRun } from '../../../src/commands/shared/run.ts';
import { pathWith } from '../../support/chartsync.js';
import { environmentsRepo, PINNED } from '../../support/environments.js';
import { gitRepo, tempDir, testRuntime, writeTree } from '../../support/index.js';
import { checkoutOfRelease } from '../../support/release/from-the-disk.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { directorySite } from '../../support/sites.js';
import { onPath, ROOT } from '../../support/tools.js';
import { scanned } from './scanning.js';

const RELEASED = join(ROOT, 'test/fixtures/releases/0.2.0/from-the-disk');
const SECRET = 'TOKEN=MARKER\n';
const filesOf = async ({ chart }) =>
  Object.fromEntries([...(await chart.load()).files].map(([path, bytes]) => [path, `${bytes}`]));
const webIn = async (dir) => filesOf((await scanned(dir)).appCharts.find(({ name }) => name === 'web'));
const run = (command, cwd, options, env) =>
  command({ path: '.', options: { noRender: true, ...options }, runtime: testRuntime({ cwd, env }) });

async function cloneOf(repo, ...flags) {
  const dir = tempDir('clone');
  await repo.git('clone', '--quiet', ...flags, `file://${repo.dir}`, dir);
  return dir;
}

describe('a file in a chart that git ignores', () => {
  test.each([
    ['by .gitignore', { '.gitignore': '.env\n' }, 'charts/web/.env'],
    ["by the chart's own .gitignore", { 'charts/web/.gitignore': '*.key\n' }, 'charts/web/files/tls.key'],
    ['by .git/info/exclude', { '.git/info/exclude': 'notes.txt\n' }, 'charts/web/notes.txt'],
    ['with its folder', { '.gitignore': 'tmp/\n' }, 'charts/web/tmp/a/b.txt', 'charts/web/tmp'],
    ['among the templates', { '.gitignore': '*.local.yaml\n' }, 'charts/web/templates/a.local.yaml'],
  ])('%s is left out, named, and not printed', async (_, rules, path, named = path) => {
    const repo = await syncedRepo({ ...smallChart('web'), ...rules }, (await directorySite()).options);
    await repo.apply();
    await repo.commit(smallChart('web', '1.1.0'));
    repo.write({ [path]: SECRET });
    const report = await repo.plan();
    expect(changeOf(report, 'web').files.map((file) => file.path)).toEqual(['Chart.yaml']);
    expect(report.problems).toMatchObject([{ severity: 'warning', rule: 'git-ignored', file: named }]);
    expect(JSON.stringify(report)).not.toContain('MARKER');
  });

  test("is known by the user's own excludes too", async () => {
    const repo = await gitRepo(smallChart('web'));
    repo.write({ 'charts/web/.env': SECRET });
    const HOME = writeTree(tempDir('home'), { '.config/git/ignore': '.env\n' });
    const { problems } = await run(plan, repo.dir, { base: 'HEAD' }, { HOME });
    expect(problems).toMatchObject([{ rule: 'git-ignored', file: 'charts/web/.env' }]);
  });

  test('gets in neither through a link, a library nor a submodule', async () => {
    const vendor = await gitRepo({
      'Chart.yaml': 'apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n',
      '.gitignore': '.env\n',
    });
    const repo = await gitRepo({
      ...smallChart('web', '1.0.0\ndependencies:\n  - {name: lib, version: 1.x, repository: "file://../lib"}'),
      '.gitignore': '/secret\n',
    });
    await repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '--quiet', vendor.dir, 'charts/lib');
    symlinkSync('../../secret', join(repo.dir, 'charts/web/link'));
    await repo.commit({ secret: SECRET, 'charts/lib/.env': SECRET });
    expect(JSON.stringify(await webIn(repo.dir))).not.toContain('MARKER');
    expect((await scanned(repo.dir)).faults).toEqual(['charts/lib/.env git-ignored', 'charts/web/link git-ignored']);
  });

  test('is left out also where the program of a filter is missing', async () => {
    const repo = await gitRepo({
      ...smallChart('web'),
      '.gitignore': '.env\n',
      '.gitattributes': '*.bin filter=gone\n',
      'a.bin': 'x',
    });
    await repo.git('config', 'filter.gone.process', 'no-such-program');
    await repo.git('config', 'filter.gone.required', 'true');
    repo.write({ 'charts/web/.env': SECRET, 'a.bin': 'y' });
    expect((await scanned(repo.dir)).faults).toEqual(['charts/web/.env git-ignored']);
  });

  test('needs no warning when .helmignore covers it, and stays in when it is tracked all the same', async () => {
    const repo = await gitRepo({
      ...smallChart('web', '1.0.0', { '.helmignore': '*.log\n' }),
      '.gitignore': '*.log\nlogs/\n*.pem\n',
    });
    repo.write({ 'charts/web/a.log': 'x', 'charts/web/logs/b.log': 'x', 'charts/web/ca.pem': 'x' });
    await repo.git('add', '--force', 'charts/web/ca.pem');
    expect((await scanned(repo.dir)).faults).toEqual([]);
    expect(await webIn(repo.dir)).toHaveProperty(['ca.pem']);
  });

  test('is taken in by chartsync/include, and is then neither uncommitted nor new against the base', async () => {
    const spec = specText('web', {}, { annotations: { 'chartsync/include': 'gen/*.json, dashboards' } });
    const repo = await gitRepo({
      ...smallChart('web', '1.0.0', { 'appchart.yaml': spec }),
      '.gitignore': 'gen/\ndashboards/\n',
    });
    repo.write({ 'charts/web/gen/a.json': '{}', 'charts/web/gen/.env': SECRET, 'charts/web/dashboards/x/b': 'b' });
    expect(Object.keys(await webIn(repo.dir))).toEqual([
      'Chart.yaml',
      'dashboards/x/b',
      'gen/a.json',
      'templates/note.yaml',
    ]);
    expect((await scanned(repo.dir)).faults).toEqual(['charts/web/gen/.env git-ignored']);
    expect(actionsOf(await run(plan, repo.dir, { base: 'HEAD' }))).toEqual({ web: 'unchanged' });
    expect((await run(plan, repo.dir, (await directorySite()).options)).notes.join()).not.toContain('uncommitted');
  });
});

describe('what git does not see', () => {
  test.each([
    ['a worktree in an ignored folder', (repo) => repo.git('worktree', 'add', '--quiet', '.worktrees/fix')],
    ['a worktree in a folder that is not ignored', (repo) => repo.git('worktree', 'add', '--quiet', 'fix')],
    ['a clone', (repo) => repo.git('clone', '--quiet', '.', 'fix')],
    [
      'an ignored copy',
      ({ dir }) => cpSync(join(dir, 'charts'), join(dir, '.worktrees/fix/charts'), { recursive: true }),
    ],
  ])('is neither scanned nor raised: %s', async (_, add) => {
    const repo = await gitRepo({ ...smallChart('web'), '.gitignore': '.worktrees/\n' });
    await add(repo);
    const inner = existsSync(join(repo.dir, 'fix')) ? 'fix' : '.worktrees/fix';
    repo.write({ 'charts/web/more.txt': 'x', [`${inner}/charts/web/more.txt`]: 'y' });
    expect(await scanned(repo.dir)).toMatchObject({ names: ['web'], faults: [] });
    await run(bump, repo.dir, { base: 'HEAD' });
    const versionIn = (folder) =>
      /version: (.*)/.exec(readFileSync(join(repo.dir, folder, 'charts/web/Chart.yaml'), 'utf8'))[1];
    expect([versionIn('.'), versionIn(inner)]).toEqual(['1.0.1', '1.0.0']);
  });

  test('is scanned when it is the path that was given', async () => {
    const repo = await gitRepo({ '.gitignore': 'charts/\n' });
    repo.write(smallChart('web'));
    expect(await scanned(repo.dir, { path: 'charts' })).toMatchObject({ names: ['web'], faults: [] });
  });

  test('is neither pruned nor replaced when it was published before git ignored it', async () => {
    const spec = specText('web', { values: { a: '1' } });
    const files = { ...smallChart('web', '1.0.0', { 'appchart.yaml': spec }), ...smallChart('built') };
    const repo = await syncedRepo(files, (await directorySite()).options);
    await repo.apply();
    await repo.git('rm', '-r', '--quiet', '--cached', 'charts/built', 'charts/web/appchart.yaml');
    await repo.commit({ '.gitignore': 'built/\nappchart.yaml\n' });
    const report = await repo.plan({ prune: true });
    expect(actionsOf(report)).toEqual({ web: 'blocked', built: 'kept' });
    expect(report.problems).toContainEqual(
      expect.objectContaining({ rule: 'git-ignored', file: 'charts/web/appchart.yaml' }),
    );
  });
});

describe('a checkout as on Windows', () => {
  async function repoWithLinks(files) {
    const repo = await gitRepo({
      ...smallChart('web', '1.0.0', { 'dos.txt': 'a\r\nb\r\n', 'logo.bin': '\0\r\n\n', 'id.txt': '$Id$\n' }),
      'shared/a.txt': 'shared\n',
      'specs/web.txt': specText('web', { values: { a: '1' } }),
      ...files,
    });
    symlinkSync('../../shared/a.txt', join(repo.dir, 'charts/web/file'));
    symlinkSync('../../shared', join(repo.dir, 'charts/web/folder'));
    symlinkSync('../../specs/web.txt', join(repo.dir, 'charts/web/appchart.yaml'));
    await repo.commit();
    return repo;
  }

  test.each([
    ['core.autocrlf', ['-c', 'core.autocrlf=true']],
    ['core.symlinks=false', ['-c', 'core.symlinks=false']],
    ['both', ['-c', 'core.autocrlf=true', '-c', 'core.symlinks=false']],
    ['eol=crlf', [], { '.gitattributes': '*.yaml text eol=crlf\n' }],
    ['ident', [], { '.gitattributes': '*.txt ident\n' }],
  ])('gives the same chart with %s', async (_, flags, files) => {
    const site = await directorySite();
    const repo = await repoWithLinks(files);
    const options = { ...site.options, owner: 'acme' };
    await run(apply, repo.dir, options);
    const clone = await cloneOf(repo, ...flags);
    expect(await webIn(clone)).toMatchObject({ file: 'shared\n', 'folder/a.txt': 'shared\n', 'dos.txt': 'a\r\nb\r\n' });
    expect(await run(plan, clone, options)).toMatchObject({
      changes: [{ action: 'unchanged' }],
      problems: [],
      notes: [],
    });
  });

  test('gives edited and new files the line ends that git would commit', async () => {
    const repo = await repoWithLinks();
    const clone = await cloneOf(repo, '-c', 'core.autocrlf=true');
    const edits = { 'new.txt': 'new\r\n', 'id.txt': 'edited\r\n', 'dos.txt': 'a\r\nc\r\n', 'new.bin': '\0\r\n' };
    writeTree(join(clone, 'charts/web'), edits);
    const edited = await webIn(clone);
    expect(edited).toMatchObject({ ...edits, 'new.txt': 'new\n', 'id.txt': 'edited\n' });
    await repo.git('-C', clone, 'add', '--all');
    await repo.git('-C', clone, 'commit', '--quiet', '--message', 'Edit');
    expect(await webIn(await cloneOf({ ...repo, dir: clone }))).toEqual(edited);
  });
});

test('an edit or another commit in a submodule is uncommitted', async () => {
  const vendor = await gitRepo(smallChart('theirs'));
  const repo = await syncedRepo({}, (await directorySite()).options);
  await repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '--quiet', vendor.dir, 'vendor');
  await repo.commit();
  const named = async () => (await repo.plan()).notes.filter((note) => note.includes('uncommitted'));
  expect(await named()).toEqual([]);
  repo.write({ 'vendor/charts/theirs/templates/note.yaml': 'kind: Secret\n' });
  expect(await named()).toEqual(['theirs has uncommitted changes (vendor/charts/theirs/templates/note.yaml)']);
  await repo.git('-C', 'vendor', 'commit', '--quiet', '--all', '--message', 'Edit');
  expect(await named()).toEqual(['theirs has uncommitted changes (vendor)']);
});

describe('a commit', () => {
  test('gives the digest that 0.2.0 pinned, which had the line ends of its .gitattributes', async () => {
    const repo = await environmentsRepo({ ...PINNED, ...smallChart('crlf'), '.gitattributes': '* text eol=crlf\n' });
    const { annotations } = load(readFileSync(join(RELEASED, 'appcharts/crlf.yaml'), 'utf8')).metadata;
    const digest = annotations['chartsync/digest'];
    const production = { version: '1.0.0', commit: await repo.git('rev-parse', 'HEAD'), digest, source: 'charts/crlf' };
    await repo.commit({ 'chartsync.lock': dump({ formatVersion: 1, appCharts: { crlf: { production } } }) });
    expect(actionsOf(await repo.apply('production'))).toEqual({ crlf: 'create' });
    expect(repo.live('production', 'crlf').metadata.annotations['chartsync/digest']).toBe(digest);
  });

  test('gives a file behind a filter with its checked-out content', async () => {
    const repo = await gitRepo({ '.gitattributes': '*.txt filter=turn\n' });
    for (const way of ['clean', 'smudge']) await repo.git('config', `filter.turn.${way}`, 'tr a-z n-za-m');
    await repo.commit(smallChart('web', '1.0.0', { 'a.txt': 'first\n' }));
    expect(await repo.git('cat-file', 'blob', 'HEAD:charts/web/a.txt')).toBe('svefg');
    await repo.commit(smallChart('web', '1.1.0', { 'a.txt': 'second\n' }));
    const { files } = changeOf(await run(plan, repo.dir, { base: 'HEAD~' }), 'web');
    expect(files.find(({ path }) => path === 'a.txt').diff).toContain('-first\n+second');
  });

  test('is read from a partial clone, which fetches only what the charts need', async () => {
    const repo = await gitRepo({ ...smallChart('web', '1.0.0', { 'a.txt': 'first\n' }), 'large.bin': 'first' });
    await repo.git('config', 'uploadpack.allowFilter', 'true');
    await repo.commit({ ...smallChart('web', '1.1.0', { 'a.txt': 'second\n' }), 'large.bin': 'second' });
    const clone = await cloneOf(repo, '--filter=blob:none');
    expect(await run(plan, clone, { base: 'HEAD~' })).toMatchObject({ changes: [{ action: 'update' }], problems: [] });
    const missing = (await repo.git('-C', clone, 'rev-list', '--objects', '--missing=print', 'HEAD')).match(/^\?.*/gm);
    expect(missing).toEqual([`?${await repo.git('rev-parse', 'HEAD~:large.bin')}`]);
  });

  test('leaves nothing in the temporary folder while it is open, and takes as many calls of git for 2 charts as for 20', async () => {
    const callsFor = async (count) => {
      const names = Array.from({ length: count }, (_, index) => `web${index}`);
      const repo = await gitRepo(Object.assign({}, ...names.map((name) => smallChart(name))));
      const [log, TMPDIR] = [join(tempDir(), 'calls'), tempDir()];
      const script = `#!/bin/sh\necho >> '${log}'\nexec '${onPath('git')[0]}' "$@"\n`;
      const folder = writeTree(tempDir(), { git: script });
      chmodSync(join(folder, 'git'), 0o755);
      const env = { PATH: pathWith({ git: join(folder, 'git') }), TMPDIR, RUNNER_TEMP: TMPDIR };
      expect((await run(plan, repo.dir, { base: 'HEAD' }, env)).changes).toHaveLength(count);
      const opened = openRun({
        path: '.',
        options: {},
        runtime: testRuntime({ cwd: repo.dir, env: { TMPDIR, RUNNER_TEMP: TMPDIR } }),
      });
      const { value } = await opened.commits.open(await repo.git('rev-parse', 'HEAD'));
      expect(`${value.files.read(join(repo.dir, 'charts/web0/Chart.yaml'))}`).toContain('name: web0');
      expect(readdirSync(TMPDIR)).toEqual([]);
      return readFileSync(log, 'utf8').length;
    };
    expect(await callsFor(20)).toBe(await callsFor(2));
  });
});

test('a folder that looks like a bare repository cannot make git run a program', async () => {
  const marker = join(tempDir(), 'ran');
  const program = `"echo > '${marker}'"`;
  const repo = await gitRepo({
    ...smallChart('web'),
    'charts/HEAD': 'ref: refs/heads/main\n',
    'charts/objects/keep': '',
    'charts/refs/keep': '',
    'charts/.gitattributes': '* filter=own diff=own\n',
    'charts/config': `[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = ${program}\n[filter "own"]\nclean = ${program}\nsmudge = ${program}\n`,
  });
  repo.write(smallChart('web', '1.1.0'));
  const report = await run(plan, join(repo.dir, 'charts'), { base: 'HEAD' });
  expect([actionsOf(report), existsSync(marker)]).toEqual([{ web: 'update' }, false]);
});

test('what 0.2.0 published from CRLF, a link as text or an ignored file is unchanged, until its next version', async () => {
  const options = { owner: 'acme', targetDir: tempDir('target') };
  cpSync(RELEASED, options.targetDir, { recursive: true });
  const checkout = await checkoutOfRelease();
  for (const verify of [false, true]) {
    const report = await run(plan, checkout, { ...options, verify });
    expect(actionsOf(report)).toEqual({ crlf: 'unchanged', ignored: 'unchanged', link: 'unchanged' });
  }
  writeTree(checkout, smallChart('ignored', '1.1.0'));
  const report = await run(apply, checkout, options);
  expect(changeOf(report, 'ignored').files).toContainEqual({
    path: '.env',
    edit: 'removed',
    note: 'not shown, as git ignores it',
  });
  expect(JSON.stringify(report)).not.toContain('MARKER');
});
