import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { runDir } from './files.js';
import { PROGRAMS, tools } from './tools.js';

const CLUSTER = ['etcd', 'kubeApiserver', 'openssl'];
const GROUPS = {
  cluster: CLUSTER,
  scheduling: [...CLUSTER, 'kubeScheduler', 'kubeControllerManager'],
  registry: ['registry', 'openssl'],
  stack: [...CLUSTER, 'registry'],
};

/**
 * A `describe` for a suite that needs programs: `needs('stack', 'helm4')('title', () => { … })`.
 * Takes the names in `tools` and in GROUPS. A suite that lacks one is skipped, and named at the end of the run.
 */
export function needs(...names) {
  const wanted = [...new Set(names.flatMap((name) => GROUPS[name] ?? name))];
  const unknown = wanted.find((name) => !PROGRAMS[name]);
  if (unknown) throw new Error(`needs: there is no program ${unknown}`);
  const missing = wanted.filter((name) => !tools[name]);
  if (missing.length === 0) return describe;
  return (title, ...rest) => {
    appendFileSync(join(runDir(), 'not-run'), `  ${title} (needs ${missing.join(', ')})\n`);
    describe.skip(title, ...rest);
  };
}
