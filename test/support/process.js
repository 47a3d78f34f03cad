import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runDir, tempDir } from './files.js';

/** Many Go programs share the cores in a test run. With these they spend less on collecting garbage and on idle threads. */
const GO_SETTINGS = process.env.VITEST ? { GOGC: '400', GOMAXPROCS: '1' } : {};

/** Nothing of the developer's: no kubeconfig, credentials, proxy, caches or git settings. */
export function cleanEnv(overrides = {}) {
  return {
    PATH: process.env.PATH,
    HOME: overrides.HOME ?? tempDir('home'),
    TMPDIR: runDir(),
    LANG: 'C.UTF-8',
    GIT_CONFIG_NOSYSTEM: '1',
    ...overrides,
  };
}

/** Calls `probe` until it gives something truthy, and returns that. */
export async function waitFor(probe, what = 'a condition', timeoutMs = 120_000) {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 5; ; pauseMs = Math.min(pauseMs * 2, 50)) {
    const result = await probe();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(pauseMs);
  }
}

/** Kills the process group once our end of descriptor 3 closes, which it does however this process ends. */
const WATCHDOG = '(read _ <&3; kill -9 0) </dev/null >/dev/null 2>&1 & exec "$@" 3<&-';

/**
 * Starts a program that cannot outlive this process. `env` is laid over a clean environment.
 * `stdout` and `stderr` hold what it has printed so far; `done` gives `{ status, signal, stdout, stderr }`.
 */
export function start(program, args, { cwd, env, input = '' } = {}) {
  if (!program) throw new Error('the program is not installed; run npm test once, and gate the suite with needs()');
  const child = spawn('/bin/sh', ['-c', WATCHDOG, 'sh', program, ...args], {
    cwd,
    env: cleanEnv({ ...GO_SETTINGS, ...env }),
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const running = { child, stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      running[stream] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  child.on('exit', () => child.stdio[3].destroy());
  running.done = new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (status, signal) => resolve({ status, signal, stdout: running.stdout, stderr: running.stderr }));
  });
  running.stop = () => {
    child.kill('SIGKILL');
    return running.done;
  };
  return running;
}

/** Runs a program to its end. A non-zero status is a result, not an error. */
export function run(program, args, options) {
  return start(program, args, options).done;
}

/** Like `run`, but gives the standard output and throws on a non-zero status. */
export async function output(program, args, options) {
  const { status, stdout, stderr } = await run(program, args, options);
  if (status !== 0) throw new Error(`${basename(program)} ${args.join(' ')} exited with ${status}\n${stderr}${stdout}`);
  return stdout;
}

/** Starts a server and waits until `isReady` holds; `isReady` may throw until then. */
export async function startServer(program, args, isReady, options) {
  const server = start(program, args, options);
  try {
    await waitFor(
      () => {
        if (server.child.exitCode !== null || server.child.signalCode) throw new Error('it exited');
        return isReady().catch(() => false);
      },
      'it to be ready',
      240_000,
    );
    return server;
  } catch (error) {
    const { stderr } = await server.stop();
    throw new Error(`${basename(program)} did not start: ${error.message}\n${stderr.slice(-2000)}`);
  }
}
