import { getEventListeners } from 'node:events';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findCommit, gitIn } from '../../../src/clients/git/git.ts';
import { gitRepo, tempDir, testRuntime, writeTree } from '../../support/index.js';

/** For ways to end that a real git cannot be made to show on demand. */
function scriptedGit(script) {
  const folder = writeTree(tempDir(), { git: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, 'git'), 0o755);
  return gitIn(testRuntime({ env: { PATH: `${folder}:${process.env.PATH}` } }), folder);
}

test.each(['exit 1', 'kill -9 $$'])('a git that ends by %s, without a word, has failed', (ending) =>
  expect(scriptedGit(ending)(['checkout'])).rejects.toThrow('git checkout failed (it ended early)'),
);

test('output that arrives after the exit is not lost', async () => {
  expect(await scriptedGit('echo first; (sleep 0.3; echo last) &')(['log'])).toBe('first\nlast\n');
  const failing = scriptedGit("(sleep 0.3; echo 'fatal: late' >&2) & exit 128");
  await expect(failing(['log'])).rejects.toThrow('git log failed (fatal: late)');
});

test('a missing git is named', async () => {
  const git = gitIn(testRuntime({ env: { PATH: tempDir() } }), tempDir());
  await expect(git(['init'])).rejects.toThrow('git is not on PATH\ninstall it');
});

test("leaves no listener on the runtime's signal, and starts nothing once that has fired", async () => {
  const repository = await gitRepo();
  const runtime = testRuntime();
  const git = gitIn(runtime, repository.dir);
  expect(await findCommit(git, 'HEAD')).toBe(await repository.git('rev-parse', 'HEAD'));
  await expect(git(['cat-file', 'commit', 'missing'])).rejects.toThrow('git cat-file failed (fatal: ');
  expect(getEventListeners(runtime.signal, 'abort')).toEqual([]);
  runtime.controllers.signal.abort(new Error('stopped'));
  await expect(git(['status'])).rejects.toThrow(/^stopped$/);
});
