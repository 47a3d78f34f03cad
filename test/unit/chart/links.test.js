import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chartFolder, load, loadClean, local, repositoryOf, under } from '../../support/helm-charts.js';

/** A repository, with a folder beside it whose name starts as the repository's does. */
function repositoryWith({ links = {}, files = {}, dependency }) {
  const web = chartFolder('web', dependency && { dependencies: [dependency] });
  const outer = repositoryOf(
    under('repo', { ...web, 'shared/a.txt': 'shared', '.git/config': 'token', ...files }),
    under('repo-outside', { ...chartFolder('db'), secret: 'secret' }),
  );
  for (const [path, target] of Object.entries(links)) {
    symlinkSync(target.replace('$OUTER', outer), join(outer, 'repo', path));
  }
  return join(outer, 'repo');
}

test('links inside the repository are stored as plain files', async () => {
  const chart = await loadClean(repositoryWith({ links: { 'web/one': '../shared/a.txt', 'web/all': '../shared' } }));
  expect(['one', 'all/a.txt'].map((path) => String(chart.files.get(path)))).toEqual(['shared', 'shared']);
});

test('a link that .helmignore names is not followed', async () => {
  const links = { 'web/out': '../../repo-outside', 'web/broken': 'nothing' };
  const chart = await loadClean(repositoryWith({ links, files: { 'web/.helmignore': 'out/\nbroken\n' } }));
  expect([...chart.files.keys()]).toEqual(['.helmignore', 'Chart.yaml', 'templates/report.yaml']);
});

test.for([
  [{ 'web/a': '../../repo-outside/secret' }, 'web/a: this path leads out of the repository'],
  [{ 'web/a': '$OUTER/repo-outside/secret' }, 'web/a: this path leads out of the repository'],
  [{ 'web/a': '../../repo-outside' }, 'web/a: this path leads out of the repository'],
  [{ 'web/a': '../shared', 'shared/b': '../../repo-outside/secret' }, 'web/a/b: this path leads out of the repository'],
  [{ 'web/a': '../hop/secret', hop: '../repo-outside' }, 'web/a: this path leads out of the repository'],
  [{ 'web/charts': '../../repo-outside' }, 'web/charts: this path leads out of the repository'],
  [{ 'web/.helmignore': '../../repo-outside/secret' }, 'web/.helmignore: this file leads out of the repository'],
  [{ 'web/a': '../.git/config' }, 'web/a: this path leads into .git'],
  [{ 'web/a': 'nothing' }, 'web/a: this path is a link to nothing'],
  [{ 'web/a': 'a' }, 'web/a: this path is a loop of links'],
  [{ 'web/templates/a': '..' }, 'web/templates/a: this path is a link to a folder that holds it'],
])('refuses the links %j', async ([links, message]) => {
  expect(await load(repositoryWith({ links }))).toEqual({ problems: [expect.stringContaining(`error ${message}`)] });
});

test('refuses a chart folder that is a link out of the repository', async () => {
  const { problems } = await load(repositoryWith({ links: { db: '../repo-outside/db' } }), 'db');
  expect(problems).toEqual(['error db: this chart folder leads out of the repository']);
});

test.for([
  ['a relative path', 'file://../../repo-outside/db', {}],
  ['a link', 'file://../db', { db: '../repo-outside/db' }],
  ['an absolute path', 'file:///', {}],
])('refuses file:// that leaves the repository by %s', async ([, repository, links]) => {
  expect(await load(repositoryWith({ links, dependency: local('db', { repository }) }))).toEqual({
    problems: [expect.stringContaining(`error web/Chart.yaml:5: dependency db: ${repository} leads out of the repo`)],
  });
});

test.for(['a', 'Chart.yaml', '.helmignore'])('refuses a named pipe as %s, without waiting on it', async (name) => {
  const root = repositoryOf({ 'web/values.yaml': '' }, name === 'Chart.yaml' ? {} : chartFolder('web'));
  execFileSync('mkfifo', [join(root, 'web', name)]);
  expect((await load(root)).problems).toEqual([expect.stringContaining('is neither a file nor a folder')]);
});
