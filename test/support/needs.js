import { describe } from 'vitest';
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
 * Takes the names in `tools` and in GROUPS. A suite that lacks one is skipped and named at the end of the run,
 * and with CI=true it fails the run.
 */
export function needs(...names) {
  const wanted = [...new Set(names.flatMap((name) => GROUPS[name] ?? name))];
  const unknown = wanted.find((name) => !PROGRAMS[name]);
  if (unknown) throw new Error(`needs: there is no program ${unknown}`);
  const missing = wanted.filter((name) => !tools[name]);
  return missing.length === 0 ? describe : skipping({ skipReason: `needs ${missing.join(', ')}`, lacksProgram: true });
}

/**
 * A `describe` for a suite that cannot run everywhere: `onlyIf(isRoot, 'needs root')('title', () => { … })`.
 * The end of the run gives the reason. For one test, use vitest's `context.skip(condition, reason)`.
 */
export function onlyIf(condition, skipReason) {
  return condition ? describe : skipping({ skipReason });
}

function skipping(meta) {
  return (title, ...rest) => describe.skip(title, { meta }, rest.at(-1));
}
