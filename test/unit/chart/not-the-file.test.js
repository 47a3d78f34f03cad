import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeTarball } from '../../../src/chart/archive.ts';
import { compareCharts } from '../../../src/chart/compare.ts';
import { createChartLoader } from '../../../src/chart/load.ts';
import { asPublished } from '../../../src/observe/observe.ts';
import { DISK } from '../../../src/repository/files.ts';
import { readSpecDocuments } from '../../../src/scan/spec-documents.ts';
import { tempDir, writeTree } from '../../support/files.js';

const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'4d'.repeat(32)}\nsize 12345\n`;
const SPEC = `apiVersion: application.epinio.io/v1
kind: AppChart
metadata:
  name: web
spec:
  values:
    password: MARKER
`;
const chartYaml = (name, more = '') => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${more}`;

function load(files) {
  const root = writeTree(tempDir(), {
    'web/Chart.yaml': chartYaml('web', 'dependencies: [{name: lib, version: 1.0.0, repository: "file://../lib"}]'),
    'lib/Chart.yaml': chartYaml('lib', 'type: library'),
    ...files,
  });
  return createChartLoader({ root, boundary: root, files: DISK, omit: () => false, remote: {} }).load(
    join(root, 'web'),
  );
}

describe('a Git LFS pointer', () => {
  test.each([
    'web/files/logo.png',
    'web/Chart.yaml',
    'web/values.yaml',
    'web/appchart.yaml',
    'web/templates/a.yaml',
    'web/charts/db-1.0.0.tgz',
    'lib/files/big.bin',
  ])('is an error at %s', async (file) => {
    const { problems } = await load({ [file]: POINTER.replaceAll('\n', '\r\n') }).catch((thrown) => thrown);
    expect(problems).toContainEqual(
      expect.objectContaining({ severity: 'error', file, message: expect.stringContaining('git lfs pull') }),
    );
  });

  test('is an error inside a vendored archive', async () => {
    const files = [
      ['db/Chart.yaml', Buffer.from(chartYaml('db'))],
      ['db/seed.sql', Buffer.from(POINTER)],
    ];
    const loading = load({ 'web/Chart.yaml': chartYaml('web'), 'web/charts/db-1.0.0.tgz': await writeTarball(files) });
    await expect(loading).rejects.toThrow('packaged with a Git LFS pointer as charts/db/seed.sql');
  });

  test.each([
    ['appcharts/vendor.yaml', 'error'],
    ['data/large.yaml', 'warning'],
  ])('outside a chart, at %s, is reported as %s', (file, severity) => {
    const root = writeTree(tempDir(), { [file]: POINTER });
    const { problems } = readSpecDocuments(join(root, file), { root, boundary: root, files: DISK });
    expect(problems).toMatchObject([{ rule: 'lfs-pointer', file, severity }]);
  });

  test('is no matter when it is ignored, or only described', async () => {
    const files = { 'web/.helmignore': '*.png', 'web/a.png': POINTER, 'web/README.md': `A pointer:\n${POINTER}` };
    expect((await load(files)).warnings).toEqual([]);
  });
});

describe('a copy of a spec', () => {
  const asJson = { kind: 'AppChart', spec: { values: { a: 'MARKER' } }, apiVersion: 'application.epinio.io/v1' };

  test.each([
    ['web/appchart.yaml.orig', `<<<<<<< HEAD\n${SPEC}=======\n>>>>>>> other\n`],
    ['web/appchart.yaml~', SPEC],
    ['web/#appchart.yaml#', SPEC],
    ['web/appchart.yaml.rej', '@@ -7 +7 @@\n+    password: MARKER\n'],
    ['web/.specs.yaml.swp', `b0VIM 9.0\0\0${SPEC.split('\n').reverse().join('\0')}`],
    ['web/old/notes.txt', `# before the move\n${SPEC}`],
    ['web/saved', Buffer.from(`\ufeff${SPEC}`, 'utf16le')],
    ['web/live.json', JSON.stringify(asJson, undefined, 2)],
    ['lib/appchart.yaml.bak', SPEC],
  ])('at %s is neither packaged nor shown', async (path, content) => {
    const { chart, withSpecCopies, warnings } = await load({ [path]: content });
    expect([...chart.files.keys()].sort()).toEqual(['Chart.yaml', 'charts/lib/Chart.yaml']);
    expect(warnings).toMatchObject([{ rule: 'spec-copy' }]);
    expect(compareCharts(withSpecCopies, chart).files).toEqual([
      { path: expect.any(String), edit: 'removed', note: 'not shown, as it holds a spec' },
    ]);
  });

  test.each([
    [undefined, undefined, 'without'],
    ['with', 'with', 'with'],
    [undefined, 'with', 'with'],
    ['with', 'without', 'without'],
    ['older', undefined, 'without'],
  ])('when %s is recorded and %s is stored, the version counts as %s it', async (recorded, stored, expected) => {
    const chart = { digest: 'without', withDigest: async (digest) => (digest === 'with' ? { digest } : undefined) };
    const observed = {
      appCharts: [{ name: 'web', marks: { digest: recorded } }],
      stored: new Map([['web', { state: 'present', digest: stored }]]),
    };
    expect((await asPublished({ appCharts: [{ name: 'web', chart }] }, observed)).appCharts[0].chart.digest).toBe(
      expected,
    );
  });

  test.each([
    ['README.md', `---\ntitle: web\n---\n\`\`\`yaml\n${SPEC}\`\`\`\n`],
    ['templates/appchart.yaml.tpl', SPEC],
    ['values.yaml.orig', 'a: b\n'],
  ])('is not seen in %s', async (path, content) => {
    const { chart, withSpecCopies } = await load({ [`web/${path}`]: content });
    expect([chart.files.has(path), withSpecCopies]).toEqual([true, undefined]);
  });
});
