import { spawnSync } from 'node:child_process';
import { findProgram, runProgram, succeeded } from '../../lib/program.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';

/** Git's other variables could point it at another repository or index, as they do inside a hook. */
const DROPPED_VARIABLE = /^GIT_(?!SSL_|SSH|EXEC_PATH$|CONFIG_(NOSYSTEM|GLOBAL|SYSTEM)$)/i;

const SETTINGS = [
  // A job container often runs as another user than the checkout's.
  'safe.directory=*',
  // A commit can hold a folder that looks like a bare repository, with settings that name programs.
  'safe.bareRepository=explicit',
  'core.fsmonitor=false',
  'core.hooksPath=/dev/null',
  'core.splitIndex=false',
].flatMap((setting) => ['-c', setting]);

export interface GitCall {
  input?: string;
  env?: Record<string, string>;
  /** Settings that hold a credential, which must stay off the command line. */
  config?: [key: string, value: string][];
  /** How long git may stay silent. */
  timeoutMs?: number;
}

export type Git = (args: string[], call?: GitCall) => Promise<string>;

/** Gives bytes, and blocks until git ends. Its time limit is for the whole call. */
export type BlockingGit = (
  args: string[],
  call?: Omit<GitCall, 'input'> & { input?: string | Buffer; cwd?: string },
) => Buffer;

function configVariables(config: [string, string][]): Record<string, string> {
  const entries = config.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return config.length > 0 ? { GIT_CONFIG_COUNT: String(config.length), ...Object.fromEntries(entries) } : {};
}

/** Git's helper for HTTP outlives a git that is ended. With this it gives up on a silent server by itself. */
function stallVariables(timeoutMs: number | undefined): Record<string, string> {
  if (!timeoutMs) return {};
  return { GIT_HTTP_LOW_SPEED_LIMIT: '1', GIT_HTTP_LOW_SPEED_TIME: String(Math.ceil(timeoutMs / 1000) + 1) };
}

function gitFailed(args: string[], stderr: string, otherwise = 'it ended early'): UserError {
  const [cause = ''] = /^(fatal|error|ssh): .*/m.exec(stderr) ?? stderr.trim().split('\n');
  return new UserError(`git ${args[0]} failed (${cause.trim() || otherwise})`);
}

/** The program and its environment for one call. */
function prepare(runtime: Pick<Runtime, 'env' | 'signal'>, folder: string, call: Omit<GitCall, 'input'>) {
  runtime.signal.throwIfAborted();
  const binary = findProgram('git', { env: runtime.env, cwd: folder });
  if (!binary) throw new UserError('git is not on PATH', 'install it');
  const env = {
    ...Object.fromEntries(Object.entries(runtime.env).filter(([name]) => !DROPPED_VARIABLE.test(name))),
    GIT_TERMINAL_PROMPT: '0',
    // Keeps `git status` from writing the index.
    GIT_OPTIONAL_LOCKS: '0',
    // Its messages are searched for causes.
    LC_ALL: 'C',
    ...stallVariables(call.timeoutMs),
    ...call.env,
    ...configVariables(call.config ?? []),
  };
  return { binary, env };
}

/** For reading files, which is synchronous. */
export function blockingGitIn(runtime: Pick<Runtime, 'env' | 'signal'>, folder: string): BlockingGit {
  return (args, { input, cwd = folder, ...call } = {}) => {
    const { binary, env } = prepare(runtime, folder, call);
    const how = { cwd, env, input, timeout: call.timeoutMs, maxBuffer: Number.POSITIVE_INFINITY, windowsHide: true };
    const { status, stdout, stderr, error } = spawnSync(binary, [...SETTINGS, ...args], how);
    if (status === 0) return stdout;
    throw gitFailed(args, String(stderr ?? ''), error?.message);
  };
}

/** The records of an output that was asked for with `-z`. */
export function records(output: Buffer | string): string[] {
  return output.toString().split('\0').slice(0, -1);
}

export function gitIn(runtime: Pick<Runtime, 'env' | 'signal'>, folder: string): Git {
  return async (args, { input, ...call } = {}) => {
    const { binary, env } = prepare(runtime, folder, call);
    const result = await runProgram(binary, [...SETTINGS, ...args], {
      env,
      cwd: folder,
      input,
      signal: runtime.signal,
      timeoutMs: call.timeoutMs || undefined,
      limitsSilence: true,
      killSignal: 'SIGTERM',
      maxBytes: Number.POSITIVE_INFINITY,
    });
    if (succeeded(result)) return result.stdout;
    if (result.how === 'timed-out') throw gitFailed(args, '', `no answer for ${Number(call.timeoutMs) / 1000} s`);
    throw gitFailed(args, result.stderr);
  };
}

/** The id of the commit that `ref` names. It goes in on standard input, where it cannot pass for an option. */
export async function findCommit(git: Git, ref: string): Promise<string | undefined> {
  const answer = await git(['cat-file', '--batch-check'], { input: `${ref}^{commit}\n` });
  return /^([0-9a-f]+) commit \d+\n$/.exec(answer)?.[1];
}
