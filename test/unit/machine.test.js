// test/integration/support.test.js runs this file again, on a machine that is full of things to trip over.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { expect, test } from 'vitest';
import { runDir } from '../support/files.js';
import { cleanEnv, tempDir } from '../support/index.js';
import { BASIC_PROGRAMS } from '../support/machine.js';

test.each([
  ['a test', process.env],
  ['a program that a test starts', cleanEnv()],
])('%s sees only the basic programs, and no settings of the machine', (_, env) => {
  expect(BASIC_PROGRAMS).toEqual(expect.arrayContaining(readdirSync(env.PATH)));
  expect([env.HOME, homedir()].filter((home) => !home.startsWith(runDir()))).toEqual([]);
  expect(Object.keys(env).filter((name) => /^(CHARTSYNC|KUBE|HELM|DOCKER|XDG|GITHUB|CI$)|PROXY/i.test(name))).toEqual(
    [],
  );
  const git = spawnSync('git', ['config', '--list'], { env, cwd: tempDir(), encoding: 'utf8' });
  expect([git.status, git.stdout]).toEqual([0, '']);
});
