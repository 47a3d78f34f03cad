import { simpleGit } from 'simple-git';
import { messageOf, UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';

/** Git's other variables could point it at another repository or index, as they do inside a hook. */
const DROPPED_VARIABLE = /^GIT_(?!SSL_|SSH|EXEC_PATH$|CONFIG_(NOSYSTEM|GLOBAL|SYSTEM)$)/i;

/** A job container often runs as another user than the checkout's. The rest keeps git from writing to `.git`. */
const CONFIG = ['safe.directory=*', 'core.splitIndex=false', 'core.fsmonitor=false', 'core.hooksPath=/dev/null'];

export interface GitCall {
  input?: string;
  env?: Record<string, string>;
  /** Settings that hold a credential, which must stay off the command line. */
  config?: [key: string, value: string][];
  /** How long git may stay silent. */
  timeoutMs?: number;
}

export type Git = (args: string[], call?: GitCall) => Promise<string>;

function configVariables(config: [string, string][]): Record<string, string> {
  const entries = config.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return config.length > 0 ? { GIT_CONFIG_COUNT: String(config.length), ...Object.fromEntries(entries) } : {};
}

export function gitIn(runtime: Runtime, folder: string): Git {
  const inherited = Object.entries(runtime.env).filter(([name]) => !DROPPED_VARIABLE.test(name));
  return async (args, { input, env: added, config = [], timeoutMs } = {}) => {
    const env = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: '0', ...added, ...configVariables(config) };
    const git = simpleGit({
      baseDir: folder,
      config: CONFIG,
      allowConfig: [...CONFIG.map((setting) => setting.replace(/=.*/, '')), ...config.map(([key]) => key)],
      allowEnvironment: Object.keys(env),
      input: () => input,
      abort: runtime.signal,
      timeout: timeoutMs ? { block: timeoutMs } : undefined,
      completion: { onClose: true, onExit: false },
    });
    try {
      return await git.env(env).raw(args);
    } catch (thrown) {
      const [cause] = /^(fatal|error): .*/m.exec(messageOf(thrown)) ?? messageOf(thrown).trim().split('\n');
      throw new UserError(`git ${args[0]} failed (${cause})`);
    }
  };
}

/** The id of the commit that `ref` names. It goes in on standard input, where it cannot pass for an option. */
export async function findCommit(git: Git, ref: string): Promise<string | undefined> {
  const answer = await git(['cat-file', '--batch-check'], { input: `${ref}^{commit}\n` });
  return /^([0-9a-f]+) commit \d+\n$/.exec(answer)?.[1];
}
