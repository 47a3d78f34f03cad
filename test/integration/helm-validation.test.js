// What real Helm loads, we load and read alike; what it refuses, we refuse.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { unpackChart } from '../../src/chart/archive.ts';
import { readDeclaration } from '../../src/chart/metadata.ts';
import {
  archiveFile,
  chartFolder,
  chartYaml,
  helmLint,
  helmPackage,
  load,
  loadClean,
  MIB,
  repositoryOf,
  under,
} from '../support/helm-charts.js';
import { needs } from '../support/needs.js';
import { run } from '../support/process.js';
import { helms } from '../support/size.js';
import { tools } from '../support/tools.js';

const values = (text) => ({ 'values.yaml': text });
const fields = (text) => ({ 'Chart.yaml': `apiVersion: v2\nname: web\nversion: 1.0.0\n${text}\n` });

const LOADS = [
  ...['', '# a', '---\n', 'a: 1\na: 2', 'a: 1\n---\n', 'a: !custom x', 'a: &x {b: 1}\nc:\n  <<: *x', 'a: 1e999'].map(
    values,
  ),
  ...['a: [\n  1,\n]', 'a:\n  b: {\n  c: 1\n  }', 'a: "x\ny"', 'a: "x"#c', 'a: |-#c\n  x', `a: "\\'"`].map(values),
  ...['a:\t1', 'a:\n  b:\t{}', 'a: [\n\tx,\n\t]', 'a: |\n  x\n  \ty', 'a: x\n  \t\nb: 1', 'a: "\\\\/"', 'a: b?'].map(
    values,
  ),
  ...['version: v1.2.3', 'version: "1.10"', 'version: 1.2-rc1', 'deprecated: yes', 'unknown: [1]'].map(fields),
  { 'values.schema.json': '{}' },
  { 'templates/a.yaml': '{{ broken' },
  { 'charts/.keep': '', 'charts/_old/a': '', 'charts/a.prov': '' },
];

const REFUSED = [
  ...['- a', 'text', 'a: {{ b }}', 'a: *b', 'a: [1', 'a: "x', 'null: 1', 'a: .inf', 'a: &x.y 1'].map(values),
  ...['a:\n\tb: 1', 'a: 1\n\t\nb: 2', 'a: {}\n\t# c', 'a:\n-\tb', 'a:\n- \t[b]', 'a: |\n  \tx', 'a: |\n  x\n\t\n'].map(
    values,
  ),
  ...['a: [http://x?y]', 'a: [::1]', 'a: "\\/"', 'a: "\\ud83d\\ude00"', '# \x1b', 'a: b\u2028c\n'].map(values),
  values(Buffer.from('# caf\xe9 noir\n', 'latin1')),
  ...['V1.2.3', '1.2.3.4', '1.2.3-01', '1.2.3_a', '1.x', '""'].map((version) => fields(`version: ${version}`)),
  ...['name: ""', 'name: a/b', 'type: other', 'keywords: a', 'maintainers: [bob]', 'maintainers: [null]'].map(fields),
  ...['tags: [a]', 'annotations: {a: {b: c}}', 'deprecated: "true"', 'dependencies: [null]'].map(fields),
  ...['[{name: a, alias: a.b}]', '[{name: a}, {name: a}]'].map((list) => fields(`dependencies: ${list}`)),
  { 'Chart.lock': 'dependencies: 1' },
  { 'Chart.lock': 'generated: yesterday' },
  { 'charts/README.md': '' },
  { 'charts/a/values.yaml': '' },
  { 'charts/a/Chart.yaml': chartYaml('a'), 'charts/a/values.yaml': '- a' },
];

const SCALARS = `1.10 1.0 010 0123 08 0x1F 0b11 0o17 1_000 +1 -0 -0.0 .5 1. 1e3 1.23456789 12345e6 1234e56 0.00001 1000000.0
  123456789012345678901234 18446744073709551615 2024-01-01 12:30:45 yes No on OFF y n tRUE ~ null 1.2.3 "\\u200b\\t\\n"`;

for (const name of helms('helm4')) {
  needs(name)(`validation beside ${name}`, () => {
    async function verdicts(cases) {
      const root = repositoryOf(...cases.map((files, index) => under(index, { ...fields(''), ...files })));
      const reports = await helmLint(
        tools[name],
        cases.map((_, index) => join(root, String(index))),
      );
      const ours = await Promise.all(cases.map((_, index) => load(root, String(index))));
      return cases.map((files, index) => ({
        files,
        helm: !reports[index].includes('unable to load chart'),
        ours: Boolean(ours[index].chart),
      }));
    }

    test('both load these', async () => {
      expect((await verdicts(LOADS)).filter(({ helm, ours }) => !helm || !ours)).toEqual([]);
    });

    test('both refuse these', async () => {
      expect((await verdicts(REFUSED)).filter(({ helm, ours }) => helm || ours)).toEqual([]);
    });

    test('both refuse a schema that is not JSON', async () => {
      const root = repositoryOf(chartFolder('web', {}, { 'values.schema.json': '{\n  "a": 1,\n}' }));
      await expect(helmPackage(tools[name], [join(root, 'web')])).rejects.toThrow(/invalid JSON/i);
      expect((await load(root)).problems).toEqual([expect.stringContaining('values.schema.json:3: not valid JSON')]);
    });

    test('unquoted scalars become the same text', async () => {
      const scalars = SCALARS.split(/\s+/);
      const files = fields(
        `keywords: [${scalars.join(', ')}]\nannotations:\n${scalars.map((text, at) => `  k${at}: ${text}`).join('\n')}`,
      );
      const [archive] = await helmPackage(tools[name], [repositoryOf(files)]);
      const { metadata } = readDeclaration(Buffer.from(files['Chart.yaml']), 'Chart.yaml');
      expect(metadata).toEqual((await unpackChart(archive)).metadata);
    });

    const isLoaded = async (chart) => (await run(tools[name], ['show', 'chart', chart])).status === 0;

    test('a file may have 5 MiB, and not a byte more', async () => {
      const ofSize = (bytes) => repositoryOf(chartFolder('web', {}, { large: Buffer.alloc(bytes) }));
      expect(await isLoaded(await archiveFile(await loadClean(ofSize(5 * MIB))))).toBe(true);
      const over = ofSize(5 * MIB + 1);
      expect(await isLoaded(join(over, 'web'))).toBe(false);
      expect((await load(over)).problems).toEqual([
        expect.stringContaining('web/large: this path is larger than 5 MiB'),
      ]);
    });

    test('a chart has to stay below 100 MiB', async () => {
      const block = Buffer.alloc(5 * MIB);
      const files = { ...fields(''), ...Object.fromEntries(Array.from({ length: 19 }, (_, at) => [at, block])) };
      const ofSize = (spare) =>
        repositoryOf(under('web', { ...files, last: block.subarray(files['Chart.yaml'].length + spare) }));
      const chart = await loadClean(ofSize(1));
      expect(await isLoaded(await archiveFile(chart))).toBe(true);
      chart.files.set('one', Buffer.alloc(1));
      expect(await isLoaded(await archiveFile(chart))).toBe(false);
      expect((await load(ofSize(0))).problems).toEqual([expect.stringContaining("the chart's files reach 100 MiB")]);
    });
  });
}
