#!/usr/bin/env node
import { guardStandardStreams, listenForSignals } from '../lib/process.ts';
import { createSecrets } from '../lib/secrets.ts';
import { emptyVariables, refuseEmpty } from '../options/empty.ts';
import { hideMisplaced } from '../options/misplaced.ts';
import { optionsFromEnvironment } from '../options/parse.ts';
import { printable } from '../report/redact.ts';
import { describeFailure, describeProblem, indentLaterLines } from '../report/summary.ts';
import { HANDLERS } from './commands.ts';
import { createTerminalLog } from './output.ts';
import { parseArguments } from './program.ts';

/** Resolves to the exit status. */
async function execute(args: readonly string[]): Promise<number> {
  const { env } = process;
  const secrets = createSecrets();
  try {
    const invocation = parseArguments(args);
    if ('exitStatus' in invocation) return invocation.exitStatus;
    const { command, argument, words, flags } = invocation;
    const options = { ...optionsFromEnvironment(command, env), ...flags };
    hideMisplaced({ secrets, env }, words, options);
    refuseEmpty(emptyVariables(command, env, options), options);
    const log = createTerminalLog(process.stderr, secrets, options.verbose ?? false);
    return await HANDLERS[command](
      argument,
      options,
      { env, cwd: process.cwd(), log, secrets, ...listenForSignals() },
      words,
    );
  } catch (thrown) {
    for (const problem of describeFailure(thrown))
      process.stderr.write(`${indentLaterLines(printable(describeProblem(problem), secrets))}\n`);
    return 1;
  }
}

guardStandardStreams(process);
process.exitCode = await execute(process.argv.slice(2));
