import { createInterface } from 'node:readline/promises';
import type { Environment } from '../model/runtime.ts';

export function usesColour(stream: NodeJS.WriteStream, env: Environment): boolean {
  if (env.NO_COLOR) return false;
  return env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : stream.isTTY === true && env.TERM !== 'dumb';
}

export function canAsk(): boolean {
  return process.stdin.isTTY === true;
}

/** Anything but a yes is a no, and so are Ctrl-C, Ctrl-D and a signal. */
export async function ask(question: string, signal: AbortSignal): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
  const answer = await Promise.race([
    terminal.question(`${question} [y/N] `, { signal }).catch(() => undefined),
    closed,
  ]);
  terminal.close();
  // Only Enter ends the question's line.
  if (answer === undefined) process.stderr.write('\n');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}
