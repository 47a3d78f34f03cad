import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

let scratch;

/** The folder of the whole vitest run, which removes it; outside vitest, one that goes when this process exits. */
export function runDir() {
  if (process.env.TEST_RUN_DIR) return process.env.TEST_RUN_DIR;
  if (!scratch) {
    scratch = realpathSync(mkdtempSync(join(tmpdir(), 'chartsync-test-')));
    process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
  }
  return scratch;
}

/** A new empty folder, outside any git repository. */
export function tempDir(label = 'tmp') {
  return mkdtempSync(join(runDir(), `${label}-`));
}

/** Writes `{ 'a/b.txt': textOrBytes }` below `dir`, and returns `dir`. `null` removes a file or a folder. */
export function writeTree(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    if (content === null) {
      rmSync(path, { recursive: true });
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
    }
  }
  return dir;
}
