import fc from 'fast-check';
import { dump } from 'js-yaml';
import { expect, it } from 'vitest';
import { outlineIndex, readIndex } from '../../../src/clients/chart-hosts/index-file.ts';
import { manyEntries } from '../../support/helm-repository.js';

const read = (text, name) => readIndex(Buffer.from(text), 'the index')(name);
const PLAIN = 'apiVersion: v1\nentries:\n  web:\n  - version: 1.10\n    urls:\n    - web.tgz\ngenerated: now\n';

it.each([
  ['as Helm writes it', PLAIN],
  ['with a BOM and CRLF', `\uFEFF${PLAIN.replaceAll('\n', '\r\n')}`],
  ['with a document marker and comments', `---\n# a\n${PLAIN.replace('  web:\n', '  web: # b\n# c\n\n')}`],
  ['as JSON', JSON.stringify({ apiVersion: 'v1', entries: { web: [{ version: '1.10', urls: ['web.tgz'] }] } })],
  [
    'with an anchor in another chart',
    'apiVersion: v1\nentries:\n  a:\n  - &a {version: 1.10, urls: [web.tgz]}\n  web:\n  - <<: *a\n',
  ],
  [
    'beside entries that cannot be used',
    PLAIN.replace('  web:\n', '  web:\n  - null\n  - {version: x, urls: [a]}\n  - {version: 2.0.0}\n'),
  ],
])('reads an index %s', (_, text) => {
  expect(read(text, 'web')).toEqual([{ version: '1.10', url: 'web.tgz' }]);
  expect(read(text, 'constructor')).toEqual([]);
});

it.each(['<html><title>Sign in</title></html>', '', 'entries: {}', 'a: [', 'a: *b'])('refuses %j', (text) => {
  expect(() => read(text, 'web')).toThrow(
    /^the index is not the index of a Helm repository \(.*\)\ncheck the repository's URL$/,
  );
});

it('loses no version where it cuts a long list into pieces', () => {
  const text = `apiVersion: v1\nentries:\n${manyEntries(1_000_000).replace(/^ {2}chart-[1-9]:\n/gm, '')}`;
  expect(outlineIndex(Buffer.from(text)).get('chart-0').length).toBeGreaterThan(3);
  expect(read(text, 'chart-0').map(({ url }) => url)).toEqual(text.match(/https:\S+\.tgz/g));
});

it('finds by indentation what a parser finds, whatever the layout and the descriptions', () => {
  const line = fc.constantFrom('entries:', 'web:', '- version: 9.9.9', '  ', '# x', '---', '"', 'words '.repeat(9), '');
  const entry = fc.record({
    description: fc.array(line).map((lines) => lines.join('\n')),
    version: fc.nat(99).map((minor) => `1.${minor}.0`),
    urls: fc.array(fc.constantFrom('a.tgz', 'https://charts.example.com/b.tgz?x=1#y'), { minLength: 1, maxLength: 2 }),
  });
  const names = ['web', 'entries', 'a.b', '123', 'two words'];
  const charts = fc.dictionary(fc.constantFrom(...names), fc.array(entry, { maxLength: 3 }));
  const layout = fc.record({
    indent: fc.constantFrom(2, 4),
    seqNoIndent: fc.boolean(),
    lineWidth: fc.constantFrom(20, 80, -1),
    flowLevel: fc.constantFrom(-1, -1, 2, 3),
  });
  const property = fc.property(charts, layout, (entries, options) => {
    const text = dump({ apiVersion: 'v1', entries: { ...entries }, generated: 'now' }, options);
    for (const name of names) {
      expect(read(text, name)).toEqual((entries[name] ?? []).map(({ version, urls }) => ({ version, url: urls[0] })));
    }
  });
  fc.assert(property, { seed: 20_261_225, numRuns: 300 });
});
