import { runDir } from './files.js';
import { skippedIn } from './skipped.js';

/** Gives all workers one folder, and says at the end what was skipped, whichever reporter is in use. */
export default function setup({ vitest }) {
  process.env.TEST_RUN_DIR = runDir();
  return () => {
    const skipped = skippedIn(vitest.state.getTestModules(), vitest.config.testNamePattern);
    if (skipped.length === 0) return;
    console.error(['These tests DID NOT RUN:', ...skipped.map(({ text }) => `  ${text}`)].join('\n'));
    if (process.env.CI !== 'true' || !skipped.some(({ lacksProgram }) => lacksProgram)) return;
    console.error('With CI=true, a missing program is a failure.');
    process.exitCode = 1;
  };
}
