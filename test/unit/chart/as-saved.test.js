// Chart.yaml and .helmignore as people save them: the same chart, or a message that names the cause.
import { describe, expect, test } from 'vitest';
import { chartDigest } from '../../../src/chart/digest.ts';
import { chartFolder, load, loadClean, pathsOf, repositoryOf, under } from '../../support/helm-charts.js';

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const SAVED = [
  ['a BOM', (text) => `\ufeff${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['trailing spaces', (text) => text.replaceAll('\n', '  \n')],
  ['trailing tabs', (text) => text.replaceAll('\n', '\t\n')],
  ['empty lines and comments', (text) => `\n# déjà vu\n${text}\n\n`],
  ['no last line end', (text) => text.trimEnd()],
];

describe('Chart.yaml', () => {
  const CLEAN = 'apiVersion: v2\nname: web\nversion: 1.0.0\ndescription: Café\nkeywords: [a, b]\n';
  const saved = (content, name = 'Chart.yaml') => repositoryOf(under('web', { [name]: content, 'templates/a': '' }));
  const replaced = (from, to) => CLEAN.replace(from, to);

  test.for([
    ...SAVED.map(([title, save]) => [title, save(CLEAN)]),
    ['CR alone', CLEAN.replaceAll('\n', '\r')],
    ['tabs after colons', CLEAN.replaceAll(': ', ':\t')],
    ['a leading --- and empty documents after it', `---\n${CLEAN}---\n---\n`],
    ['keys in another letter case', replaced('apiVersion', 'ApiVersion').replace('name', 'NAME')],
    ['a closing bracket below its key', replaced('[a, b]', '[\n  a,\n  b,\n]')],
    ['a key written twice', `version: 0.1.0\n${CLEAN}`],
    [
      'JSON',
      '{\n\t"apiVersion":"v2", "name":"web", "version":"1.0.0",\n\t"description":"Caf\\u00e9", "keywords":["a","b"]\n}',
    ],
  ])('with %s is the same chart', async ([, content]) => {
    expect(chartDigest(await loadClean(saved(content)))).toBe(chartDigest(await loadClean(saved(CLEAN))));
  });

  test.for([
    ['UTF-16', utf16(CLEAN), ': the file holds NUL bytes, as UTF-16 does\nsave it as UTF-8'],
    ['big-endian UTF-16', utf16(CLEAN).swap16(), ': the file holds NUL bytes, as UTF-16 does'],
    ['Windows-1252', Buffer.from(CLEAN, 'latin1'), ':4: this line is not UTF-8'],
    ['tab indentation', replaced(' [a, b]', '\n\t- a'), ':6: this line is indented with a tab'],
    ['a tab on an empty line', replaced('\nname', '\n\t\nname'), ':2: Helm does not take a tab here'],
    ['a no-break space', replaced('name: ', 'name:\u00a0'), ':3: line 2 holds a no-break space'],
    ['an empty document first', `---\n---\n${CLEAN}`, ':3: Helm stops at the --- above this line'],
    ['nothing in it', '', ':1: name is missing'],
    [
      'an unquoted 1.10',
      replaced('1.0.0', '1.10'),
      ':3: Helm reads the unquoted version 1.10 as 1.1\nwrite version: "1.10"',
    ],
    ['curly quotes', replaced('1.0.0', '“1.0.0”'), ':3: version "“1.0.0”" is not SemVer'],
    ['a type in another letter case', `${CLEAN}type: Library\n`, ':6: type "Library" is not known to Helm'],
  ])('with %s names the cause', async ([, content, message]) => {
    const { chart, problems } = await load(saved(content));
    expect(chart).toBeUndefined();
    expect(problems).toContainEqual(expect.stringContaining(`error web/Chart.yaml${message}`));
  });

  test.for(['chart.yaml', 'Chart.yml', 'CHART.YAML'])('named %s is to be renamed', async (name) => {
    expect((await load(saved(CLEAN, name))).problems).toEqual([
      `error web/${name}: Helm looks for Chart.yaml, spelt exactly so, and does not take ${name} for it\nrename it`,
    ]);
  });

  test('an unquoted appVersion is read as Helm reads it, with a warning', async () => {
    const { chart, problems } = await load(saved(`${CLEAN}appVersion: 1.10\n`));
    expect(chart.metadata.appVersion).toBe('1.1');
    expect(problems).toEqual([expect.stringMatching(/^warning .*:6:.*\nwrite appVersion: "1.10"$/)]);
  });
});

describe('.helmignore', () => {
  const CLEAN = '*.bak\ndocs/café.md\nci/\n';
  const FILES = { 'a.bak': '', 'docs/café.md': '', 'docs/kept.md': '', 'ci/a': '', 'README.md': '' };
  const saved = (content, name = '.helmignore') => repositoryOf(chartFolder('web', {}, { ...FILES, [name]: content }));

  test.for([...SAVED, ['indentation', (text) => text.replace(/^/gm, '\t ')]])(
    'with %s hides the same',
    async ([, save]) => {
      const kept = ['.helmignore', 'Chart.yaml', 'README.md', 'docs/kept.md', 'templates/report.yaml'];
      expect(pathsOf(await loadClean(saved(save(CLEAN))))).toEqual(kept);
    },
  );

  test.for([
    ['UTF-16', utf16(CLEAN), /^error .*: the file holds NUL bytes, as UTF-16 does/],
    ['**', '# a\ndocs/**/*.md', /^error .*:2: Helm refuses \*\* in "docs\/\*\*\/\*.md"\na pattern without a slash/],
    ['an open bracket', '[a', /^error .*:1: Helm refuses the pattern "\[a"/],
    [
      '*.md and !README.md',
      '*.md\n!README.md\n',
      /^error web\/.helmignore:2: the rule "!README.md" hides Chart.yaml: in Helm, ! brings nothing back/,
    ],
    ['!*.yaml', '!*.yaml', /^warning .*:1: the rule "!\*.yaml" hides templates: in Helm, ! brings nothing back/],
    ['a rule for all templates', 'templates/*', /^warning .*:1: the rule "templates\/\*" hides templates\/report/],
    ['Windows-1252', Buffer.from(CLEAN, 'latin1'), /^warning .*:2: .* is not UTF-8/],
    ['CR alone', `# rules\n${CLEAN}`.replaceAll('\n', '\r'), /^warning .*:1: .* CR alone/],
    ['a backslash path', 'docs\\kept.md', /^warning .*:1:.*\nwrite docs\/kept.md$/],
    ['./ in front', './a.bak', /^warning .*:1:.*\nwrite \/a.bak$/],
    ['a comment after a rule', '*.bak # old', /^warning .*:1:.*\n.*a line of its own$/],
  ])('with %s names the cause', async ([, content, message]) => {
    expect((await load(saved(content))).problems).toEqual([expect.stringMatching(message)]);
  });

  test('a backslash that escapes is no path', async () => {
    await loadClean(saved('\\#*\n\\[a\\]\na\\ b\n\\!a\n*\\.bak\n'));
  });

  test('named in another letter case is to be renamed', async () => {
    const { problems } = await load(saved(CLEAN, '.HelmIgnore'));
    expect(problems).toEqual([expect.stringContaining('Helm looks for .helmignore, spelt exactly so')]);
  });
});

test.for([
  ['Values.yaml', 'warning web/Values.yaml: Helm looks for values.yaml'],
  ['values.yml', 'warning web/values.yml: Helm looks for values.yaml'],
  ['CRDs/a.yaml', 'warning web/CRDs: Helm looks for crds/'],
  ['templates\\a.yaml', 'error web/templates\\a.yaml: this path has a backslash'],
])('the file name %s is pointed out', async ([name, message]) => {
  const { problems } = await load(repositoryOf(chartFolder('web', {}, { [name]: '' })));
  expect(problems).toEqual([expect.stringContaining(message)]);
});
