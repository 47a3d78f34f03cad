// All that the command line prints goes through here: results, questions and the log.

import { createInterface } from 'node:readline/promises';
import type { AppsReport } from '../model/apps-report.ts';
import type { Plan } from '../model/plan.ts';
import type { Log, ProcessEnv, Runtime, Secrets } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';
import { renderAppsMarkdown, renderAppsText } from '../report/apps.ts';
import { plain, printable, type Redacted, redact, renderJson } from '../report/redact.ts';
import { indentLaterLines } from '../report/summary.ts';
import { renderText } from '../report/text.ts';

function usesColour(stream: NodeJS.WriteStream, env: ProcessEnv): boolean {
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

/** A text may be a message with a way out. Its later lines are set in as far as its first, and marked. */
export function printLines({ secrets }: Runtime, texts: readonly string[]): void {
  const layOut = (text: string) => indentLaterLines(plain(text)).replaceAll('\n', `\n${/^ */.exec(text)?.[0]}`);
  process.stdout.write(
    redact(texts, secrets)
      .map((text) => `${layOut(text)}\n`)
      .join(''),
  );
}

/** Prints a result that `format` lays out, and makes safe for a terminal. */
export function printAs<T>({ secrets }: Runtime, result: T, format: (shown: Redacted<T>) => string): void {
  process.stdout.write(format(redact(result, secrets)));
}

/** `brief` leaves out of a text what the question before an apply has already shown. */
export async function printPlan({ secrets, env }: Runtime, plan: Plan, { format }: Partial<Options>, brief = false) {
  const shown = redact(plan, secrets);
  if (format === 'json') process.stdout.write(renderJson(shown));
  else if (format === 'markdown') process.stdout.write((await import('../report/markdown.ts')).renderMarkdown(shown));
  else process.stdout.write(renderText(shown, { colour: usesColour(process.stdout, env), brief }));
}

/** Beside the question, since standard output is for the result. */
export function showForConfirmation({ secrets, env }: Runtime, plan: Plan): void {
  process.stderr.write(`${renderText(redact(plan, secrets), { colour: usesColour(process.stderr, env) })}\n`);
}

export function printApps({ secrets, env }: Runtime, report: AppsReport, { format }: Partial<Options>) {
  const shown = redact(report, secrets);
  if (format === 'json') process.stdout.write(renderJson(shown));
  else if (format === 'markdown') process.stdout.write(renderAppsMarkdown(shown));
  else process.stdout.write(renderAppsText(shown, { colour: usesColour(process.stdout, env) }));
}

export function showWaves({ secrets, env }: Runtime, report: AppsReport): void {
  process.stderr.write(`${renderAppsText(redact(report, secrets), { colour: usesColour(process.stderr, env) })}\n`);
}

/** A short run prints no progress at all. */
const QUIET_MS = 1500;
const REDRAW_MS = 100;

/** Progress is one line that is rewritten, so only a terminal gets it. In a log it would only be noise. */
export function createTerminalLog(stream: NodeJS.WriteStream, secrets: Secrets, verbose: boolean): Log {
  let nextProgress = performance.now() + QUIET_MS;
  let showsProgress = false;
  function clear() {
    if (showsProgress) stream.write('\r\x1b[K');
    showsProgress = false;
  }
  function print(message: string) {
    clear();
    stream.write(`${indentLaterLines(printable(message, secrets))}\n`);
  }
  function showProgress(line: string) {
    if (!stream.isTTY || performance.now() < nextProgress) return;
    nextProgress = performance.now() + REDRAW_MS;
    stream.write(`\r${line}\x1b[K`);
    showsProgress = true;
  }
  return {
    debug: (message) => verbose && print(message),
    info: print,
    warn: (message) => print(`warning: ${message}`),
    progress: (task, done, total) => showProgress(`${task}: ${done} of ${total}`),
    async phase(title, work) {
      const slow = setTimeout(() => showsProgress || showProgress(`${title}…`), QUIET_MS).unref();
      try {
        return await work();
      } finally {
        clearTimeout(slow);
        clear();
      }
    },
  };
}
