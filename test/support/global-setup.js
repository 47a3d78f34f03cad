import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runDir } from './files.js';

/** Gives all workers one folder, and reports at the end which suites lacked a program. */
export default function setup() {
  process.env.TEST_RUN_DIR = runDir();
  return () => {
    const notRun = join(runDir(), 'not-run');
    if (!existsSync(notRun)) return;
    console.error(`These suites DID NOT RUN, for want of a program:\n${readFileSync(notRun, 'utf8')}`);
    if (process.env.CI !== 'true') return;
    console.error('With CI=true, that is a failure.');
    process.exitCode = 1;
  };
}
