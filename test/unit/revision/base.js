import { plan } from '../../../src/commands/plan.ts';
import { testRuntime } from '../../support/index.js';

/** `plan PATH --base BASE`, run in `cwd`. */
export function planAgainst(cwd, base, { path = '.', env, ...options } = {}) {
  return plan({ path, options: { base, noRender: true, ...options }, runtime: testRuntime({ cwd, env }) });
}

/** `{ name: action }`, or the errors if there are any. */
export function actionsOf({ changes, problems }) {
  const errors = problems.filter(({ severity }) => severity === 'error').map(({ message }) => message);
  return errors.length > 0 ? errors : Object.fromEntries(changes.map(({ name, action }) => [name, action]));
}
