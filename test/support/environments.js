import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { check } from '../../src/commands/check.ts';
import { promotionLines } from '../../src/commands/promote/moves.ts';
import { promote } from '../../src/commands/promote/promote.ts';
import { tempDir } from './files.js';
import { specText, syncedRepo } from './repository.js';
import { testRuntime } from './runtime.js';

export const PINNED = { 'chartsync.yaml': 'environments:\n  staging:\n  production: {pinned: true}\n' };
export const UNPINNED = { 'chartsync.yaml': 'environments:\n  staging:\n  production:\n' };

export function overlayText(name, environment, spec, annotations = {}) {
  return specText(name, spec, { annotations: { 'chartsync/overlay': environment, ...annotations } });
}

export function limitedText(name, environments, spec = {}) {
  return specText(name, spec, { annotations: { 'chartsync/environments': environments } });
}

export const messagesOf = ({ problems }) => problems.map(({ message }) => message);

/** A `syncedRepo` whose `plan(env)` and `apply(env)` go to a directory target of that environment. */
export async function environmentsRepo(files, repoOptions) {
  const repo = await syncedRepo(files, {}, repoOptions);
  const targets = tempDir('targets');
  const target = (env) => join(targets, env);
  const request = ({ path = '.', cwd = repo.dir, ...options } = {}) => ({
    path,
    options: { offline: true, ...options },
    runtime: testRuntime({ cwd }),
  });
  const lockText = () => readFileSync(join(repo.dir, 'chartsync.lock'), 'utf8');
  return {
    ...repo,
    target,
    lockText,
    lock: () => load(lockText()).appCharts,
    plan: (env, options) => repo.plan({ env, targetDir: target(env), ...options }),
    apply: (env, options) => repo.apply({ env, targetDir: target(env), ...options }),
    check: (options) => check(request({ noRender: true, ...options })),
    async promote(names = [], options = {}) {
      const promotion = await promote(request({ to: 'production', ...options }), names);
      return { lines: promotionLines(promotion), warnings: promotion.warnings.map(({ message }) => message) };
    },
    /** The AppChart on the environment's target, or undefined. */
    live(env, name) {
      const path = join(target(env), 'appcharts', `${name}.yaml`);
      return existsSync(path) ? load(readFileSync(path, 'utf8')) : undefined;
    },
  };
}
