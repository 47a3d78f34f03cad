import { readFileSync } from 'node:fs';
import { globSync } from 'glob';
import { defineConfig } from 'vitest/config';

const ALL = 'test/**/*.test.js';

function filesWithBulk() {
  const paths = globSync(ALL, { cwd: import.meta.dirname, posix: true });
  return paths.filter((path) => readFileSync(new URL(path, import.meta.url), 'utf8').includes('/support/size.js'));
}

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === 'long' ? filesWithBulk() : [ALL],
    globalSetup: ['test/support/global-setup.js'],
    // A worker keeps its modules from file to file, and with them its API server.
    isolate: false,
    setupFiles: ['test/support/each-file.js'],
    maxWorkers: 2,
    // These only end a test that hangs. Real servers on a busy machine can be very slow.
    testTimeout: 180_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000 } },
  },
}));
