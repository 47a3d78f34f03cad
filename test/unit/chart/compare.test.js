import { expect, test } from 'vitest';
import { unpackChart } from '../../../src/chart/archive.ts';
import { compareCharts } from '../../../src/chart/compare.ts';
import { tgzOf } from '../../support/helm-charts.js';

async function changesOf(before, after) {
  const [old, current] = await Promise.all([before, after].map((files) => unpackChart(tgzOf('web', {}, files))));
  return compareCharts(old, current).files;
}

test('each kind of change has a diff or a note', async () => {
  const large = 'line\n'.repeat(300_000);
  const before = { crlf: 'a\nb\n', edited: 'a\n', gone: 'a\n', image: Buffer.from([0]), large, same: 'a' };
  const after = {
    crlf: 'a\r\nb\r\n',
    edited: 'b\n',
    image: Buffer.from([255]),
    large: `${large}.`,
    new: '',
    same: 'a',
  };
  expect(await changesOf(before, after)).toEqual([
    { path: 'crlf', edit: 'changed', note: 'only line ends differ' },
    { path: 'edited', edit: 'changed', diff: '@@ -1,1 +1,1 @@\n-a\n+b' },
    { path: 'gone', edit: 'removed', diff: '@@ -1,1 +0,0 @@\n-a' },
    { path: 'image', edit: 'changed', note: 'binary' },
    { path: 'large', edit: 'changed', note: 'too large to diff' },
    { path: 'new', edit: 'added', note: 'empty' },
  ]);
});

test('Chart.yaml shows only what Helm reads differently', async () => {
  const [{ diff }] = await changesOf({}, { 'Chart.yaml': '# note\nversion: "1.1.0"\nname: web\napiVersion: v2\n' });
  expect(diff.match(/^[+-].*/gm)).toEqual(['-version: 1.0.0', '+version: 1.1.0']);
});

test('every file is listed when the diffs grow too long', async () => {
  const names = Array.from({ length: 20 }, (_, index) => `file-${index}`);
  const changes = await changesOf({}, Object.fromEntries(names.map((name) => [name, 'x'.repeat(30_000)])));
  expect(changes.map(({ path }) => path)).toEqual(names.sort());
  expect(changes.filter(({ diff }) => diff)).toHaveLength(9);
  expect(changes.at(-1).note).toBe('not shown, as the diffs of this chart are too long');
});
