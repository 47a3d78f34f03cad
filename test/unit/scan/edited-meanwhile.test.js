import { expect, test } from 'vitest';
import { tempDir, writeTree } from '../../support/index.js';
import { smallChart } from '../../support/repository.js';
import { scanned } from './scanning.js';

async function editedAfterScan(files) {
  const dir = writeTree(tempDir(), smallChart('web', '1.0.0', { 'note.txt': 'planned', ...files }));
  const { appCharts } = await scanned(dir);
  writeTree(dir, { 'charts/web/note.txt': 'edited' });
  return appCharts[0].chart;
}

test('a small chart that is edited after the scan is pushed as it was planned', async () => {
  const { files } = await (await editedAfterScan({})).load();
  expect(files.get('note.txt').toString()).toBe('planned');
});

test('one too large to keep in memory is refused', async () => {
  const large = Object.fromEntries([1, 2, 3, 4, 5].map((part) => [`files/${part}`, Buffer.alloc(4 * 2 ** 20)]));
  await expect((await editedAfterScan(large)).load()).rejects.toThrow('charts/web changed after planning');
});
