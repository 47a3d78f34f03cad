import { getEventListeners } from 'node:events';
import { chmodSync, existsSync } from 'node:fs';
import { delimiter, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { gitIn } from '../../src/clients/git/git.ts';
import { findProgram, runProgram } from '../../src/lib/program.ts';
import { tempDir, writeTree } from '../support/files.js';
import { testRuntime } from '../support/runtime.js';

function programs(scripts) {
  const folder = tempDir();
  for (const [name, script] of Object.entries(scripts)) {
    chmodSync(join(writeTree(folder, { [name]: `#!/bin/sh\n${script}\n` }), name), 0o755);
  }
  return folder;
}

test.each(['linux', 'win32'])('on %s, a bare name is never found in the current folder', (platform) => {
  const cwd = programs({ git: '', 'git.exe': '', 'bin/git.exe': '' });
  const env = { PATH: ['', '.', 'bin', relative(process.cwd(), cwd)].join(delimiter) };
  expect(findProgram('git', { env, cwd }, platform)).toBeUndefined();
  expect(findProgram('bin/git', { env, cwd }, platform)).toBe(join(cwd, 'bin/git.exe'));
});

test('on Windows, a .cmd helper is found, and not the shell script beside it', () => {
  const folder = programs({ helper: '', 'helper.cmd': '' });
  const place = { env: { Path: `"${folder}"` }, cwd: tempDir() };
  expect(findProgram('helper', place, 'win32')).toBe(join(folder, 'helper.cmd'));
  expect(findProgram('helper.cmd', place, 'win32')).toBe(join(folder, 'helper.cmd'));
  expect(findProgram('helper', place, 'linux')).toBe(join(folder, 'helper'));
});

test('a git that lies in the checkout does not run', async () => {
  const checkout = programs({ git: ': > ran' });
  const installed = programs({ 'Program Files (x86)/git': 'echo installed' });
  const PATH = ['.', '', join(installed, 'Program Files (x86)')].join(delimiter);
  expect(await gitIn(testRuntime({ env: { PATH } }), checkout)(['version'])).toBe('installed\n');
  expect(existsSync(join(checkout, 'ran'))).toBe(false);
});

test.each([
  ['cat; printf %s "$1" >&2; exit 3', {}, { how: 'exited', status: 3, stdout: 'in', stderr: '$HOME; "a b"' }],
  ['kill -9 $$', {}, { how: 'killed', signal: 'SIGKILL' }],
  ['sleep 3 & wait', { timeoutMs: 50 }, { how: 'timed-out' }],
  ['exec yes', {}, { how: 'printed-too-much' }],
  ['', { cwd: '/no/such/folder' }, { how: 'not-started', code: 'ENOENT' }],
])('%s', async (script, call, expected) => {
  const runtime = testRuntime();
  const program = join(programs({ program: script }), 'program');
  const result = await runProgram(program, ['$HOME; "a b"'], { ...runtime, timeoutMs: 30_000, input: 'in', ...call });
  expect(result).toMatchObject(expected);
  expect(getEventListeners(runtime.signal, 'abort')).toEqual([]);
});

test('an abort ends the program', async () => {
  const stop = new AbortController();
  setTimeout(() => stop.abort(new Error('stopped')), 100);
  const call = { ...testRuntime(), signal: stop.signal, timeoutMs: 600_000 };
  await expect(runProgram(join(programs({ slow: 'exec sleep 600' }), 'slow'), [], call)).rejects.toThrow('stopped');
});
