import { expect, test } from 'vitest';
import { logCycle, runCycle } from '../../../src/commands/watch/cycle.ts';
import { createJsonLog } from '../../../src/report/json-log.ts';
import { tempDir, testRuntime } from '../../support/index.js';

test('a bug fails its cycle only, and is logged on one line without secrets', async () => {
  const runtime = testRuntime();
  runtime.secrets.add('planted');
  const clone = { folder: tempDir(), update: () => Promise.reject(new TypeError('planted is not a function')) };
  const lines = [];
  const log = createJsonLog((line) => lines.push(line), runtime.secrets, false);
  logCycle(log, await runCycle(clone, '.', {}, runtime), undefined);
  expect(
    lines
      .join('')
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { level: 'error', rule: 'bug', message: expect.stringContaining('TypeError: *** is not a function') },
    { level: 'error', result: 'failure', message: 'A bug cut the cycle short.' },
  ]);
});
