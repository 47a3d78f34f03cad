// Finds and runs other programs: Helm, git, credential helpers and a kubeconfig's plugin.
import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { MIB } from '../model/bytes.ts';
import type { ProcessEnv } from '../model/runtime.ts';

/** What the system searches when PATH is not set. */
const DEFAULT_PATH = '/usr/bin:/bin';
const WINDOWS_ENDINGS = ['.exe', '.com', '.cmd', '.bat'];

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function listFileNames(path: string, platform: NodeJS.Platform): string[] {
  // Windows cannot run the shell script that often lies beside `NAME.cmd`. WSL can run `NAME.exe`.
  if (platform !== 'win32') return [path, `${path}.exe`];
  const hasEnding = WINDOWS_ENDINGS.some((ending) => path.toLowerCase().endsWith(ending));
  return hasEnding ? [path] : WINDOWS_ENDINGS.map((ending) => path + ending);
}

/**
 * The absolute path of a program. A bare name is looked for in the absolute folders of PATH only: the current folder,
 * which Windows would try first, is a checkout that a pull request can add files to. Any other name starts at `cwd`.
 */
export function findProgram(
  name: string,
  { env, cwd }: { env: ProcessEnv; cwd: string },
  platform = process.platform,
): string | undefined {
  const folders = (env.PATH ?? env.Path ?? DEFAULT_PATH).split(delimiter).map((folder) => folder.replaceAll('"', ''));
  const paths =
    basename(name) === name ? folders.filter(isAbsolute).map((folder) => join(folder, name)) : [resolve(cwd, name)];
  return paths.flatMap((path) => listFileNames(path, platform)).find(isProgram);
}

interface ProgramCall {
  env: ProcessEnv;
  cwd: string;
  signal: AbortSignal;
  timeoutMs: number;
  input?: string;
  /** For each of the two streams. 1 MiB by default. */
  maxBytes?: number;
}

type ProgramEnding =
  | { how: 'exited'; status: number }
  | { how: 'killed'; signal: string }
  | { how: 'not-started'; code: string }
  | { how: 'timed-out' }
  | { how: 'printed-too-much' };

export type ProgramResult = ProgramEnding & { stdout: string; stderr: string };

/** Runs what `findProgram` found. Rejects only when the signal is aborted. */
export async function runProgram(path: string, args: readonly string[], call: ProgramCall): Promise<ProgramResult> {
  const { cwd, signal, timeoutMs, input, maxBytes = MIB } = call;
  // Unlike Node, cross-spawn can start a .cmd file, and escapes each argument for it.
  const { default: spawn } = await import('cross-spawn');
  signal.throwIfAborted();
  // Keeps a .cmd file from finding the programs that it calls in the current folder.
  const env = process.platform === 'win32' ? { ...call.env, NoDefaultCurrentDirectoryInExePath: '1' } : call.env;
  const child = spawn(path, args, { env, cwd, windowsHide: true });
  let cutOff: ProgramEnding | undefined;

  function stop(why?: ProgramEnding): void {
    cutOff ??= why;
    child.kill('SIGKILL');
    // A program that it started may still hold them open.
    child.stdout?.destroy();
    child.stderr?.destroy();
  }

  function gather(stream: Readable | null): Buffer[] {
    const chunks: Buffer[] = [];
    let size = 0;
    stream?.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > maxBytes) stop({ how: 'printed-too-much' });
      else chunks.push(chunk);
    });
    return chunks;
  }

  const [stdout, stderr] = [gather(child.stdout), gather(child.stderr)];
  const timer = setTimeout(() => stop({ how: 'timed-out' }), timeoutMs);
  const abort = () => stop();
  signal.addEventListener('abort', abort);
  // A program may exit without reading.
  child.stdin?.on('error', () => {}).end(input);
  const ending = await new Promise<ProgramEnding>((settle) => {
    child.on('error', ({ code = 'an error' }: NodeJS.ErrnoException) => settle({ how: 'not-started', code }));
    child.on('close', (status, by) =>
      settle(status === null ? { how: 'killed', signal: String(by) } : { how: 'exited', status }),
    );
  });
  clearTimeout(timer);
  signal.removeEventListener('abort', abort);
  signal.throwIfAborted();
  return { ...(cutOff ?? ending), stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() };
}

export function succeeded(result: ProgramResult): boolean {
  return result.how === 'exited' && result.status === 0;
}
