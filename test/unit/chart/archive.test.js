import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { packChart, unpackChart } from '../../../src/chart/archive.ts';
import { chartDigest } from '../../../src/chart/digest.ts';
import { toFolderFiles } from '../../../src/commands/import/files.ts';
import { createFiles } from '../../../src/lib/write-files.ts';
import { UserError } from '../../../src/model/problem.ts';
import { tempDir } from '../../support/files.js';
import { chartYaml, loadClean, pathsOf, tarOf, tgzOf } from '../../support/helm-charts.js';

const CHART = { path: 'web/Chart.yaml', content: chartYaml('web') };
const archiveWith = (...entries) => gzipSync(tarOf([CHART, ...entries]));

async function refusalOf(work) {
  const thrown = await work.catch((reason) => reason);
  expect(thrown).toBeInstanceOf(UserError);
  return thrown.message;
}

describe('an archive from a server', () => {
  const longName = (path) => [{ path: '././@LongLink', type: 'NextFileHasLongPath', content: path }, { path: 'web/a' }];
  const pax = [{ path: 'web/pax', type: 'ExtendedHeader', content: '20 path=web/../../x\n' }, { path: 'web/a' }];

  test.for([
    ...['web/../x', 'web/a/../../../x', '../x', '/tmp/x', 'web//tmp/x', 'web\\..\\..\\x', 'web/a\\..\\..\\x']
      .concat('web/C:\\x', '\\\\host\\x', 'bare')
      .map((path) => [path, [{ path }], 'is not a path inside the chart']),
    ['a long name', longName(`web/${'a/'.repeat(60)}${'../'.repeat(62)}x`), 'is not a path inside the chart'],
    ['a PAX name', pax, 'is not a path inside the chart'],
    ['..data', [{ path: 'web/..data' }], 'starts with ".."'],
    ['a line break', [{ path: 'web/a\nb' }], 'a control character'],
    ['a symbolic link', [{ path: 'web/a', type: 'SymbolicLink', linkpath: '..' }], 'is a SymbolicLink, not a plain'],
    ['a hard link', [{ path: 'web/a', type: 'Link', linkpath: '../x' }], 'is a Link, not a plain file'],
    ['a pipe', [{ path: 'web/a', type: 'FIFO' }], 'is a FIFO, not a plain file'],
    ['a sparse file', [{ path: 'web/a', type: 'SparseFile' }], 'a kind that charts do not have'],
  ])('is refused for %s, and inside a subchart too', async ([, entries, message]) => {
    const archive = archiveWith(...entries);
    expect(await refusalOf(unpackChart(archive))).toContain(message);
    expect(await refusalOf(unpackChart(tgzOf('top', {}, { 'charts/web.tgz': archive })))).toContain(message);
  });

  test.for(['..', '../x', 'a\\b'])('cannot place a subchart by naming it %s', async (name) => {
    const archive = archiveWith({ path: 'web/charts/a/Chart.yaml', content: chartYaml(name) });
    expect(await refusalOf(unpackChart(archive))).toContain('is a path\nwrite a plain name');
  });

  test('made on Windows has its backslashes read as separators', async () => {
    const chart = await unpackChart(archiveWith({ path: 'web\\templates\\a.yaml' }));
    expect(pathsOf(chart)).toEqual(['Chart.yaml', 'templates/a.yaml']);
  });

  const whole = tarOf([CHART, { path: 'web/a', content: 'x'.repeat(2000) }]);
  test.for([
    ['empty', Buffer.alloc(0), 'is not gzip'],
    ['cut short', gzipSync(whole).subarray(0, -12), 'is damaged'],
    ['cut short before it was compressed', gzipSync(whole.subarray(0, 2048)), 'is damaged'],
    ['no tar', gzipSync('text '.repeat(200)), 'is damaged'],
    ['compressed twice', gzipSync(gzipSync(whole)), 'is compressed twice'],
    ['no chart', gzipSync(tarOf([{ path: 'web/a' }])), 'in the archive, Chart.yaml: the file is missing'],
  ])('that is %s says so', async ([, archive, message]) => {
    expect(await refusalOf(unpackChart(archive))).toContain(message);
  });

  test('with any byte of its tar changed gives a chart or a message, and never a crash', async () => {
    const check = async (at, byte) => {
      const damaged = Buffer.from(whole).fill(byte, at, at + 1);
      const result = await unpackChart(gzipSync(damaged)).catch((thrown) => thrown);
      expect(result instanceof UserError || result.files.has('Chart.yaml')).toBe(true);
    };
    await fc.assert(fc.asyncProperty(fc.nat(1600), fc.nat(255), check), { seed: 1, numRuns: 300 });
  });
});

test('any files come back from our own archive', async () => {
  const step = fc.string({
    unit: fc.constantFrom('a', 'B', ' ', 'é', '語', '😀', 'x'.repeat(49)),
    minLength: 1,
    maxLength: 5,
  });
  const path = fc.array(step, { minLength: 1, maxLength: 4 }).map((steps) => steps.join('/'));
  const size = fc.constantFrom(0, 1, 511, 512, 513, 70_000);
  const check = async (sizes) => {
    const files = new Map(Object.entries(sizes).map(([name, length]) => [name, Buffer.alloc(length, name)]));
    files.set('Chart.yaml', Buffer.from(CHART.content));
    const back = await unpackChart(await packChart({ metadata: { name: 'web' }, files }));
    expect(pathsOf(back)).toEqual(pathsOf({ files }));
    for (const [name, bytes] of files) expect(back.files.get(name).equals(bytes)).toBe(true);
  };
  await fc.assert(fc.asyncProperty(fc.dictionary(path, size), check), { seed: 1 });
});

describe('writing a chart out', () => {
  test("gives a folder with the same digest, though the chart's rules would hide files of its subcharts", async () => {
    const dependencies = [{ name: 'db', version: '1.0.0', repository: 'file://../db' }];
    const files = { '.helmignore': '*.md\n', 'charts/db-1.0.0.tgz': tgzOf('db', {}, { 'README.md': 'db' }) };
    const chart = await unpackChart(tgzOf('web', { dependencies }, files));
    const root = tempDir('written');
    createFiles(join(root, 'web'), toFolderFiles(chart));
    expect(chartDigest(await loadClean(root))).toBe(chartDigest(chart));
  });

  test.for([
    [['../x'], 'is not a path inside the chart'],
    [['a', 'a/b'], 'a is both a file and a folder'],
  ])('refuses a chart that has %j', async ([paths, message]) => {
    const chart = await unpackChart(tgzOf('web'));
    for (const path of paths) chart.files.set(path, Buffer.from('x'));
    expect(() => toFolderFiles(chart)).toThrow(message);
  });
});
