import { chmodSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { chartsync } from '../chartsync.js';
import { tempDir } from '../files.js';
import { gitRepo } from '../git.js';

const chart = (name, more = '', files = {}) =>
  Object.entries({ 'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${more}`, ...files }).map(
    ([path, content]) => [`charts/${name}/${path}`, content],
  );

/** Charts whose digest or default spec depends on how a folder is read. They are code, since git would alter some. */
const FILES = Object.fromEntries([
  ...chart('bare'),
  ...chart(
    'described',
    '# A comment\ndescription: Größe\nappVersion: "1.10"\nkeywords: [a, b]\nannotations: {a: b}\nunknown: 1\n',
  ),
  ...chart('as-saved', '', {
    'values.yaml': '\uFEFFa: 1\r\nb: 2\r\n',
    'templates/a.txt': 'one\r\ntwo',
    'files/empty': '',
  }),
  ...chart('binary', '', {
    'files/bytes': Buffer.from([0, 255, 13, 10, 0xef, 0xbb, 0xbf]),
    'files/é b.txt': 'x',
    'run.sh': '',
  }),
  ...chart('ignoring', '', {
    '.helmignore': '*.bak\ndocs/\n',
    'a.bak': 'a',
    'docs/a.md': 'a',
    'templates/.hidden': 'a',
    '.kept': 'a',
  }),
  ...chart('linking'),
  ...chart('library', 'type: library\n', { 'templates/_a.tpl': '{{ define "a" }}a{{ end }}' }),
  ...chart(
    'depending',
    'dependencies:\n  - {name: library, version: 1.x, repository: "file://../library", alias: lib}\n',
  ),
  ...chart('nesting', '', { 'charts/inner/Chart.yaml': 'apiVersion: v2\nname: inner\nversion: 2.0.0\n' }),
  ['shared.txt', 'shared'],
]);

/** The digest and the spec that an apply stores for each chart. If either changed, an upgrade would plan a write. */
export async function storedDigests() {
  const repo = await gitRepo(FILES);
  chmodSync(join(repo.dir, 'charts/binary/run.sh'), 0o755);
  symlinkSync('../../shared.txt', join(repo.dir, 'charts/linking/shared.txt'));
  await repo.commit();
  const target = tempDir('target');
  const { status, stdout } = await chartsync(['apply', repo.dir, '--target-dir', target, '--no-render', '--offline']);
  if (status !== 0) throw new Error(stdout);
  const resources = readdirSync(join(target, 'appcharts')).map((file) =>
    load(readFileSync(join(target, 'appcharts', file), 'utf8')),
  );
  return Object.fromEntries(
    resources.map(({ metadata, spec }) => [metadata.name, { digest: metadata.annotations['chartsync/digest'], spec }]),
  );
}
