import { UserError } from '../model/problem.ts';
import type { Environment, Runtime } from '../model/runtime.ts';
import { optionsFromEnvironment, parseValue, readOptions } from '../options/parse.ts';
import type { NamedOption, OptionKey, Options } from '../options/table.ts';
import { ACTION_COMMANDS, type ActionCommand, ARGUMENT_INPUTS, OPTION_INPUTS } from './interface.ts';

export interface Inputs {
  path: string;
  /** The inputs, over the `CHARTSYNC_*` variables. */
  options: Partial<Options>;
}

/** Without these, a run would write where it was meant not to, or pass without doing what it was meant to. */
const NEVER_IGNORED: readonly OptionKey[] = ['base', 'plan', 'strict'];

const INPUT_NAMES = [...Object.keys(ARGUMENT_INPUTS), ...OPTION_INPUTS.map(({ name }) => name)];

function variableOf(name: string): string {
  return `INPUT_${name.toUpperCase()}`;
}

function input(env: Environment, name: string): string {
  return env[variableOf(name)]?.trim() ?? '';
}

/** The runner only warns of an unknown input, and `dry_run: true` must not end in an apply. */
function refuseMisspelt(env: Environment): void {
  const lettersOf = (variable: string) => variable.replace(/[-_]/g, '');
  for (const [variable, value] of Object.entries(env)) {
    if (!value?.trim() || !variable.startsWith('INPUT_')) continue;
    const meant = INPUT_NAMES.find((name) => lettersOf(variableOf(name)) === lettersOf(variable));
    if (meant && !input(env, meant)) {
      throw new UserError(`there is no input ${variable.slice('INPUT_'.length).toLowerCase()}; write ${meant}`);
    }
  }
}

function originOf(option: NamedOption): string {
  return `the input ${option.name}`;
}

function reportUnused({ env, log }: Runtime, command: ActionCommand): void {
  for (const option of OPTION_INPUTS) {
    const raw = input(env, option.name);
    if (!raw || option.commands.includes(command)) continue;
    const commands = ACTION_COMMANDS.filter((other) => option.commands.includes(other)).join(' or ');
    const fact = `${originOf(option)} is for command: ${commands}, and this step's command is ${command}`;
    if (NEVER_IGNORED.includes(option.key) && parseValue(option, raw, originOf(option))) {
      throw new UserError(`${fact}; change the command, or remove the input`);
    }
    log.warn(`${fact}; it has no effect`);
  }
}

export function maskCredentials({ env, secrets }: Runtime): void {
  // User names are words such as admin, and the runner drops a job's output that holds anything masked.
  for (const { name, variable } of OPTION_INPUTS.filter(({ key }) => /(Password|Token)$/.test(key))) {
    secrets.add(input(env, name));
    secrets.add(env[variable]);
  }
}

export function readCommand(env: Environment): ActionCommand {
  const given = input(env, 'command') || ARGUMENT_INPUTS.command.default;
  const command = ACTION_COMMANDS.find((known) => known === given.toLowerCase());
  if (!command) throw new UserError(`the input command: "${given}" is not one of ${ACTION_COMMANDS.join(', ')}`);
  return command;
}

export function readInputs(runtime: Runtime, command: ActionCommand): Inputs {
  const { env } = runtime;
  refuseMisspelt(env);
  reportUnused(runtime, command);
  const inputs = readOptions(command, ({ name, only }) => (only === 'cli' ? undefined : input(env, name)), originOf);
  return {
    path: input(env, 'path') || ARGUMENT_INPUTS.path.default,
    options: { ...optionsFromEnvironment(command, env), ...inputs },
  };
}
