import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { globSync } from 'glob';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const ALL = 'test/**/*.test.js';

function filesOf(mode) {
  if (mode === 'record') return ['test/support/release/record.js'];
  if (mode !== 'epinio') return [ALL];
  const paths = globSync(ALL, { cwd: import.meta.dirname, posix: true });
  return paths.filter((path) => readFileSync(new URL(path, import.meta.url), 'utf8').includes('/support/epinio.js'));
}

/** These files mostly wait, for Leases and time limits, and the others can use the processor meanwhile. */
const WAITING = /\/(faults|signals|lock|cluster-lease)\.test\.js$/;

/** Short files at the end keep every worker busy until the run is over. */
class LongFilesFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => (WAITING.test(moduleId) ? -1 : Number(moduleId.includes('/test/unit/')));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig(({ mode }) => ({
  test: {
    include: filesOf(mode),
    globalSetup: ['test/support/global-setup.js'],
    // A worker keeps its modules from file to file, and with them its API server.
    isolate: false,
    // The next run compiles only the files that have changed.
    experimental: { fsModuleCache: true },
    // Most of what a test allocates dies young, and is then collected for free.
    execArgv: ['--min-semi-space-size=32', '--max-semi-space-size=32'],
    setupFiles: ['test/support/each-file.js'],
    // More than there are cores, since many tests wait for a Lease or a time limit.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    sequence: { sequencer: LongFilesFirst },
    // These only end a test that hangs. Real servers on a busy machine can be very slow.
    testTimeout: 180_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000 } },
  },
}));
