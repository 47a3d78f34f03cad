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

/**
 * Keeps the processor busy: the files that wait are spread out, so that they do not hold all workers at once, and the
 * short files of unit tests come last.
 */
class BusyOrder extends BaseSequencer {
  async sort(files) {
    const isUnit = ({ moduleId }) => Number(moduleId.includes('/test/unit/'));
    const sorted = (await super.sort(files)).sort((a, b) => isUnit(a) - isUnit(b));
    const waiting = sorted.filter(({ moduleId }) => WAITING.test(moduleId));
    const order = sorted.filter((file) => !waiting.includes(file));
    const gap = Math.floor(order.filter((file) => !isUnit(file)).length / waiting.length);
    for (const [index, file] of waiting.entries()) order.splice(index * gap, 0, file);
    return order;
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
    sequence: { sequencer: BusyOrder },
    // These only end a test that hangs. Real servers on a busy machine can be very slow.
    testTimeout: 180_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000 } },
  },
}));
