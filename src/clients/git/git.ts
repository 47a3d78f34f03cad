import { spawnSync } from 'node:child_process';
import type { Readable } from 'node:stream';
import { simpleGit } from 'simple-git';
import { findProgram } from '../../lib/program.ts';
import { messageOf, UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';

/** Git's other variables could point it at another repository or index, as they do inside a hook. */
const DROPPED_VARIABLE = /^GIT_(?!SSL_|SSH|EXEC_PATH$|CONFIG_(NOSYSTEM|GLOBAL|SYSTEM)$)/i;

const CONFIG = [
  // A job container often runs as another user than the checkout's.
  'safe.directory=*',
  // A commit can hold a folder that looks like a bare repository, with settings that name programs.
  'safe.bareRepository=explicit',
  'core.fsmonitor=false',
  'core.hooksPath=/dev/null',
  'core.splitIndex=false',
];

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

function findCause(said: string): string {
  const [cause = ''] = /^(fatal|error|ssh): .*/m.exec(said) ?? said.trim().split('\n');
  return cause.trim();
}

/** All that a stream gives until it closes. A helper that git leaves behind would hold it open, so `signal` closes it. */
function collect(stream: Readable, signal: AbortSignal, onData: () => void): Promise<string> {
  const chunks: Buffer[] = [];
  stream.on('data', (chunk) => {
    chunks.push(chunk);
    onData();
  });
  signal.addEventListener('abort', () => stream.destroy());
  return new Promise((resolve) => stream.on('close', () => resolve(Buffer.concat(chunks).toString())));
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
    const settings = CONFIG.flatMap((setting) => ['-c', setting]);
    const how = { cwd, env, input, timeout: call.timeoutMs, maxBuffer: Number.POSITIVE_INFINITY, windowsHide: true };
    const { status, stdout, stderr, error } = spawnSync(binary, [...settings, ...args], how);
    if (status === 0) return stdout;
    throw new UserError(
      `git ${args[0]} failed (${findCause(String(stderr ?? '')) || error?.message || 'it ended early'})`,
    );
  };
}

/** The records of an output that was asked for with `-z`. */
export function records(output: Buffer | string): string[] {
  return output.toString().split('\0').slice(0, -1);
}

export function gitIn(runtime: Pick<Runtime, 'env' | 'signal'>, folder: string): Git {
  const { signal } = runtime;
  return async (args, { input, ...settings } = {}) => {
    const { config = [], timeoutMs } = settings;
    const { binary, env } = prepare(runtime, folder, settings);
    const call = new AbortController();
    const stop = () => call.abort(signal.reason);
    const silence = timeoutMs
      ? setTimeout(() => call.abort(new Error(`no answer for ${timeoutMs / 1000} s`)), timeoutMs)
      : undefined;
    const read = (stream: NodeJS.ReadableStream) => collect(stream as Readable, call.signal, () => silence?.refresh());
    let printed: { stdout: Promise<string>; stderr: Promise<string> } | undefined;
    signal.addEventListener('abort', stop);
    try {
      await simpleGit({
        baseDir: folder,
        binary,
        // simple-git would refuse some folder names, such as "Program Files (x86)".
        unsafe: { allowUnsafeCustomBinary: true },
        config: CONFIG,
        allowConfig: [...CONFIG.map((setting) => setting.replace(/=.*/, '')), ...config.map(([key]) => key)],
        allowEnvironment: Object.keys(env),
        input: () => input,
        abort: call.signal,
        // simple-git takes a git that was killed, or that failed without a word, for one that succeeded.
        errors: (failure, { exitCode }) => failure ?? (exitCode === 0 ? undefined : Buffer.from('it ended early')),
        // Its result may then lack the end of the output, but `onExit: false` leaks memory with each call.
        completion: { onClose: true, onExit: true },
      })
        .outputHandler((_program, stdout, stderr) => {
          printed = { stdout: read(stdout), stderr: read(stderr) };
        })
        .env(env)
        .raw(args);
      const output = await printed?.stdout;
      call.signal.throwIfAborted();
      return output ?? '';
    } catch (thrown) {
      const said = (await printed?.stderr) || messageOf(thrown);
      signal.throwIfAborted();
      throw new UserError(`git ${args[0]} failed (${call.signal.reason?.message ?? findCause(said)})`);
    } finally {
      clearTimeout(silence);
      signal.removeEventListener('abort', stop);
    }
  };
}

/** The id of the commit that `ref` names. It goes in on standard input, where it cannot pass for an option. */
export async function findCommit(git: Git, ref: string): Promise<string | undefined> {
  const answer = await git(['cat-file', '--batch-check'], { input: `${ref}^{commit}\n` });
  return /^([0-9a-f]+) commit \d+\n$/.exec(answer)?.[1];
}
