import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { runDir, tempDir } from './files.js';
import { start, waitFor } from './process.js';
import { RUNS_ALL_WRITTEN } from './size.js';
import { onPath, ROOT } from './tools.js';
import { runWarm } from './warm-process.js';

/**
 * The folder of a bundle of the current source. The first caller of a run builds it, and the others wait.
 * TEST_BUNDLE_DIR names another bundle, such as a release's.
 */
export async function bundleDir() {
  if (process.env.TEST_BUNDLE_DIR) return resolve(process.env.TEST_BUNDLE_DIR);
  const dir = join(runDir(), 'bundle');
  const outcome = `${dir}.errors`;
  if (claim(dir)) {
    const built = spawnSync(process.execPath, [join(ROOT, 'scripts/bundle.js'), dir], { encoding: 'utf8' });
    writeFileSync(`${outcome}.new`, built.status === 0 ? '' : `the bundle did not build\n${built.stderr}`);
    renameSync(`${outcome}.new`, outcome);
  }
  await waitFor(() => existsSync(outcome), 'the bundle');
  const errors = readFileSync(outcome, 'utf8');
  if (errors) throw new Error(errors);
  return dir;
}

function claim(dir) {
  try {
    mkdirSync(dir);
    return true;
  } catch (error) {
    if (error.code === 'EEXIST') return false;
    throw error;
  }
}

/**
 * A test's run of the bundle is too short to win back the work of V8's optimising compilers, which is a quarter of its
 * processor time. The benchmark runs it as users do.
 */
export const NODE_FLAGS = process.env.VITEST
  ? ['--no-opt', '--liftoff-only', '--wasm-lazy-compilation', '--min-semi-space-size=16']
  : [];

/** A folder for PATH that holds exactly these programs, as `{ name: path }`. */
export function pathWith(programs) {
  const dir = tempDir('bin');
  for (const [name, path] of Object.entries(programs)) if (path) symlinkSync(path, join(dir, name));
  return dir;
}

/**
 * How to run the bundle with its own HOME and only git, node and sh on PATH; `helm: tools.helm4` adds Helm. It applies
 * uncommitted changes, unless `env` has `CHARTSYNC_ALLOW_DIRTY: undefined`.
 */
async function callOf(
  args,
  { cwd = tempDir('cwd'), env, input, helm, node = process.execPath, entry = 'cli.js' } = {},
) {
  const PATH = pathWith({ git: onPath('git')[0], sh: '/bin/sh', node, helm });
  return {
    node,
    script: join(await bundleDir(), entry),
    args,
    cwd,
    input,
    env: { PATH, CHARTSYNC_ALLOW_DIRTY: 'true', ...env },
  };
}

/** Runs a script of the bundle in a new process. */
export function startScript({ node, script, args, cwd, input, env }) {
  // A shell drops variables that have a hyphen in their name, as the Action's inputs do.
  const inputs = Object.entries(env).flatMap(([name, value]) => (name.includes('-') ? `${name}=${value}` : []));
  return start('/usr/bin/env', [...inputs, node, ...NODE_FLAGS, script, ...args], { cwd, input, env });
}

/** Runs a script of the bundle to its end. In a plain `npm test` it shares a process, unless it sets up Node. */
export function runScript(call) {
  const setsUpNode = call.input !== undefined || Object.keys(call.env).some((name) => name.startsWith('NODE_'));
  const canShare = !RUNS_ALL_WRITTEN && !setsUpNode;
  return canShare ? runWarm({ ...call, flags: NODE_FLAGS }) : startScript(call).done;
}

/** Starts the bundle, and gives what `start` gives: `child` for signals, the output so far, and `done`. */
export async function startChartsync(args, options) {
  return startScript(await callOf(args, options));
}

/** Runs the bundle to its end, and gives `{ status, signal, stdout, stderr }`. */
export async function chartsync(args, options) {
  return runScript(await callOf(args, options));
}
