import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gitIn } from '../../../src/git/git.ts';
import { runCycle } from '../../../src/watch/cycle.ts';
import { logCycle } from '../../../src/watch/cycle-log.ts';
import { createJsonLog } from '../../../src/watch/json-log.ts';
import { tempDir, testRuntime, writeTree } from '../../support/index.js';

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

test.each(['exit 1', 'kill -9 $$'])('a git that ends by %s, without a word, has failed', async (ending) => {
  const PATH = writeTree(tempDir(), { git: `#!/bin/sh\n${ending}\n` });
  chmodSync(join(PATH, 'git'), 0o755);
  const git = gitIn(testRuntime({ env: { PATH } }), tempDir());
  await expect(git(['checkout'])).rejects.toThrow('git checkout failed (it ended early)');
});

test('a missing git is named', async () => {
  const git = gitIn(testRuntime({ env: { PATH: tempDir() } }), tempDir());
  await expect(git(['init'])).rejects.toThrow('git is not on PATH; install it');
});
