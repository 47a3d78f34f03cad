import { accessSync, constants, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runDir } from './files.js';
import { hideMachine } from './machine.js';
import { skippedIn } from './skipped.js';

const IN_MEMORY = '/dev/shm';
const BYTES_NEEDED = 6 * 2 ** 30;
const SHARE_NOTICE = 'Of the slow tables of cases, only a share ran. TEST_CASES=all runs every row, as CI does.';

/** In a container the folder is often small, or its files cannot be run. */
function canWorkIn(folder) {
  let probe;
  try {
    probe = mkdtempSync(join(folder, 'chartsync-probe-'));
    writeFileSync(join(probe, 'program'), '', { mode: 0o700 });
    accessSync(join(probe, 'program'), constants.X_OK);
    const { bavail, bsize } = statfsSync(folder);
    return bavail * bsize >= BYTES_NEEDED;
  } catch {
    return false;
  } finally {
    if (probe) rmSync(probe, { recursive: true });
  }
}

/** Gives all workers one folder and a bare environment, and says at the end what was skipped, whichever reporter is in use. */
export default function setup({ vitest }) {
  // `vitest.config.mode` is 'test' whatever `--mode` says.
  const isPlainRun = vitest.vite.config.mode === 'test';
  // A run writes and removes a great many small files. Those of the long run are left on disk, as users' files are.
  if (isPlainRun && !process.env.TMPDIR && canWorkIn(IN_MEMORY)) process.env.TMPDIR = IN_MEMORY;
  // A worker starts thousands of programs, and each start copies its page tables. Huge pages keep those small.
  process.env.GLIBC_TUNABLES ??= 'glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1:glibc.malloc.top_pad=0x4000000';
  process.env.TEST_RUN_DIR = runDir();
  const isCi = process.env.CI === 'true';
  hideMachine();
  return () => {
    if (isPlainRun && process.env.TEST_CASES !== 'all') console.error(SHARE_NOTICE);
    const skipped = skippedIn(vitest.state.getTestModules(), vitest.config.testNamePattern);
    if (skipped.length === 0) return;
    console.error(['These tests DID NOT RUN:', ...skipped.map(({ text }) => `  ${text}`)].join('\n'));
    if (!isCi || !skipped.some(({ lacksProgram }) => lacksProgram)) return;
    console.error('With CI=true, a missing program is a failure.');
    process.exitCode = 1;
  };
}
