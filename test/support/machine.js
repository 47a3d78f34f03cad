// Tests see nothing of the machine that runs them but a few basic programs, so they give the same result everywhere.
import { existsSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempDir } from './files.js';
import { onPath } from './tools.js';

/** What tests and their scripts may call by name. Helm and the servers are given to the tests that ask, from `tools`. */
export const BASIC_PROGRAMS = [
  'prlimit',
  ...['node', 'npm', 'git', 'sh', 'bash', 'perl', 'script', 'tar', 'gzip', 'unshare', 'mount', 'ip'],
  ...['basename', 'cat', 'chmod', 'cp', 'cut', 'dirname', 'env', 'grep', 'head', 'ln', 'ls', 'mkdir', 'mkfifo'],
  ...['mv', 'printf', 'rm', 'sed', 'sleep', 'tail', 'touch', 'tr', 'uname', 'wc', 'yes'],
];

/** The settings of the tests themselves, and those that vitest gives its workers. */
const KEPT_VARIABLE = /^(TEST(_.*)?|FAULTS_ONLY|VITEST.*|MODE|NODE_ENV|TMPDIR|GLIBC_TUNABLES)$/;

/** Replaces this process's environment, which the workers inherit. Only `tools` still searches the machine's PATH. */
export function hideMachine() {
  const bin = tempDir('bin');
  for (const name of BASIC_PROGRAMS) {
    // The node and npm on PATH may be a version manager's scripts, which need the user's HOME.
    const own = ['node', 'npm'].includes(name) ? [join(dirname(process.execPath), name)] : [];
    const path = [...own, ...onPath(name)].find((each) => existsSync(each));
    if (path) symlinkSync(path, join(bin, name));
  }
  process.env.TEST_MACHINE_PATH = process.env.PATH;
  for (const name of Object.keys(process.env)) if (!KEPT_VARIABLE.test(name)) delete process.env[name];
  Object.assign(process.env, {
    PATH: bin,
    HOME: tempDir('home'),
    LANG: 'C.UTF-8',
    TZ: 'UTC',
    GIT_CONFIG_NOSYSTEM: '1',
  });
  process.umask(0o022);
}
