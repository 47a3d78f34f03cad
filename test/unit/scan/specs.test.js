import { describe, expect, test } from 'vitest';
import { specText } from '../../support/repository.js';
import { HEAD, scanned, TARBALL } from './scanning.js';

const CLEAN = `${HEAD}spec:\n${TARBALL}  description: Größe\n  values:\n    text: |\n      one\n      two\n`;
const read = (content) => scanned({ 'web.yaml': content });
const withSpec = (lines) => `${HEAD}spec:\n${TARBALL}${lines}\n`;
const withMetadata = (lines) => `${HEAD}${lines}\nspec:\n${TARBALL}`;

test('unquoted scalars are taken as typed', async () => {
  const { appCharts, faults } = await read(
    withSpec(`  values: {tag: 1.10, mode: 0644, on: yes, big: 1e3, day: 2024-01-02, none: null, __proto__: x}
  settings:
    n: {type: integer, minimum: 0}
    s: {type: string, enum: [yes, no, 1.0]}`),
  );
  expect(faults).toEqual([]);
  expect(Object.entries(appCharts[0].spec.values).map((entry) => entry.join('='))).toEqual(
    'tag=1.10 mode=0644 on=yes big=1e3 day=2024-01-02 none=null __proto__=x'.split(' '),
  );
  expect(appCharts[0].spec.settings).toEqual({
    n: { type: 'integer', minimum: '0' },
    s: { type: 'string', enum: ['yes', 'no', '1.0'] },
  });
});

describe('a spec as people save it', () => {
  test.each([
    ['a BOM', `\ufeff${CLEAN}`],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['trailing spaces', CLEAN.replace(/^(.*:.*)$/gm, '$1  ')],
    ['a tab after a colon', CLEAN.replace('kind: ', 'kind:\t')],
    ['empty documents', `---\n---\n# note\n---\n${CLEAN}---\n`],
    [
      'empty collections',
      `${CLEAN}  settings:\n`.replace('  name: web\n', '  name: web\n  labels:\n  annotations: {}\n'),
    ],
    [
      "kubectl's additions",
      `${CLEAN}status: {}\n`.replace('  name: web\n', '  name: web\n  uid: 1\n  namespace: epinio\n'),
    ],
  ])('with %s reads as the clean one', async (_, content) => {
    const { appCharts, faults } = await read(content);
    expect(faults).toEqual([]);
    expect(appCharts[0].spec).toEqual((await read(CLEAN)).appCharts[0].spec);
  });

  test.each([
    ['tabs for indentation', CLEAN.replace('  name', '\tname'), 'indented with a tab'],
    ['no-break spaces', CLEAN.replace('  description', '\u00a0\u00a0description'), 'no-break space'],
    ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), 'save it as UTF-8'],
    ['Latin-1', Buffer.from(CLEAN, 'latin1'), 'save it as UTF-8'],
    ['kind in another case', CLEAN.replace('AppChart', 'Appchart'), 'kind must be AppChart'],
    ['a field in another case', CLEAN.replace('helmChart', 'helmchart'), 'did you mean helmChart?'],
    ['another apiVersion', CLEAN.replace('/v1', '/v1beta1'), 'apiVersion must be application.epinio.io/v1'],
    ['a key twice', `${CLEAN}  description: again\n`, 'duplicate'],
    ['merge conflict markers', `${CLEAN}<<<<<<< HEAD\n  a: b\n=======\n`, 'git left a merge conflict'],
  ])('with %s is refused with the cause', async (_, content, cause) => {
    const { problems } = await read(content);
    expect(problems).toContainEqual(
      expect.objectContaining({ severity: 'error', file: 'web.yaml', message: expect.stringContaining(cause) }),
    );
  });
});

test.each([
  [withSpec('  values:\n    a: {b: c}'), '8 field-type', 'spec.values.a is a map'],
  [withSpec('  values:\n    a: [b]'), '8 field-type', 'spec.values.a is a list'],
  [withSpec('  colour: red'), '7 unknown-field', 'spec.colour is not a field'],
  [withSpec('  settings:\n    a: {type: boolean}'), '8 setting-type', 'did you mean bool?'],
  [withSpec('  settings:\n    a: {minimum: 1}'), '8 field-type', 'spec.settings.a.type is missing'],
  [withSpec('  settings:\n    a: {type: integer, maximum: 1Gi}'), '8 setting-bound', 'write a number'],
  [withSpec('  settings:\n    a: {type: integer, minimum: 2, maximum: 1}'), '8 setting-bound', 'widen them'],
  [withMetadata('  namespace: other'), '5 namespace', '--namespace other'],
  [withMetadata('  annotations: {chartsync/inuse: update}'), '5 metadata', 'did you mean chartsync/in-use?'],
  [withMetadata('  annotations: {chartsync/in-use: always}'), '5 metadata', 'block, update, versioned'],
  [withMetadata('  labels: {chartsync/keep: "true"}'), '5 metadata', 'move it under metadata.annotations'],
  [withMetadata('  labels: {team: a b}'), '5 metadata', 'Kubernetes refuses'],
  [withMetadata('  annotations: {meta.helm.sh/release-name: x}'), '5 metadata', "a Helm release's"],
  [withSpec('').replace('name: web', 'name: Web'), '4 name', 'lower-case'],
])('a fault is reported at its line (%#)', async (content, fault, advice) => {
  const { faults, problems } = await read(content);
  expect(faults).toEqual([`web.yaml:${fault}`]);
  expect(problems[0]).toMatchObject({ severity: 'error', message: expect.stringContaining(advice) });
});

test.each([
  [{ helmChart: 'web-1.0.0.tgz' }, 'http(s) URL'],
  [{ helmChart: 'oci://r.example.com/web:1.0.0' }, 'put oci://HOST/PATH in helmRepo'],
  [{ helmRepo: 'https://c.example.com' }, 'needs a helmChart'],
  [{ helmRepo: 'c.example.com', helmChart: 'web' }, 'must start with'],
  [{ helmRepo: 'https://c.example.com/index.yaml', helmChart: 'web' }, 'leave /index.yaml out'],
  [{ helmRepo: 'https://c.example.com', helmChart: 'https://c.example.com/web.tgz' }, 'remove helmRepo'],
  [{ helmRepo: 'https://c.example.com', helmChart: 'web:newest' }, 'not a version'],
  [{ helmRepo: 'oci://r.example.com/Charts', helmChart: 'web:1.0.0' }, 'lower-case'],
  [{ helmRepo: 'oci://r.example.com/charts/', helmChart: 'web:1.0.0' }, 'remove it'],
])('the location %j is refused', async (location, advice) => {
  const { problems } = await read(specText('web', location));
  expect(problems).toMatchObject([{ rule: 'location', message: expect.stringContaining(advice) }]);
});

test.each([
  ['size', withSpec(`  description: ${'x'.repeat(4 * 1024 * 1024)}`), '4 MiB at most'],
  ['nesting', withSpec(`  values: ${'['.repeat(101)}${']'.repeat(101)}`), /depth|nest/i],
  [
    'aliases',
    withSpec(
      Array.from(
        { length: 12 },
        (_, level) => `  l${level}: &l${level} [${`*l${level - 1},`.repeat(level && 9)}x]`,
      ).join('\n'),
    ),
    'aliases expand',
  ],
])('a spec past the limit on %s is refused', async (_, content, cause) => {
  expect((await read(content)).problems[0].message).toMatch(cause);
});
