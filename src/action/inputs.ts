import { refuseFileContent } from '../lib/secrets.ts';
import { isAppChartName, NAME_RULE } from '../model/appchart.ts';
import { UserError } from '../model/problem.ts';
import { pick } from '../model/records.ts';
import type { ProcessEnv, Runtime } from '../model/runtime.ts';
import { type EmptyValue, emptyError, emptyValues, emptyVariables } from '../options/empty.ts';
import { hideMisplaced } from '../options/misplaced.ts';
import { optionsFromEnvironment, parseValue, readOptions } from '../options/parse.ts';
import type { NamedOption, OptionKey, Options } from '../options/table.ts';
import { ACTION_COMMANDS, type ActionCommand, ARGUMENT_INPUTS, NOT_SET, OPTION_INPUTS } from './interface.ts';
import { actionLog } from './publish.ts';

interface Inputs {
  path: string;
  /** The inputs, over the `CHARTSYNC_*` variables. */
  options: Partial<Options>;
}

/** Without these, a run would write where it was meant not to, or pass without doing what it was meant to. */
const NEVER_IGNORED: readonly OptionKey[] = ['base', 'plan', 'strict', 'apps', 'exclude', 'to'];

const INPUT_NAMES = [...Object.keys(ARGUMENT_INPUTS), ...OPTION_INPUTS.map(({ name }) => name)];

function inputVariable(name: string): string {
  return `INPUT_${name.toUpperCase()}`;
}

/** Undefined when the workflow leaves it out. Only an input with a default can tell that from empty. */
function written(env: ProcessEnv, name: string): string | undefined {
  const text = env[inputVariable(name)]?.trim();
  return text === NOT_SET ? undefined : text;
}

function input(env: ProcessEnv, name: string): string {
  return written(env, name) ?? '';
}

/** The runner only warns of an unknown input, and `dry_run: true` must not end in an apply. */
function refuseMisspelt(env: ProcessEnv): void {
  const lettersOf = (variable: string) => variable.replace(/[-_]/g, '');
  const declared = INPUT_NAMES.map(inputVariable);
  for (const [variable, value] of Object.entries(env)) {
    if (value === undefined || !variable.startsWith('INPUT_') || declared.includes(variable)) continue;
    const meant = INPUT_NAMES.find((name) => lettersOf(inputVariable(name)) === lettersOf(variable));
    if (meant && value.trim() && !input(env, meant)) {
      throw new UserError(`there is no input ${variable.slice('INPUT_'.length).toLowerCase()}`, `write ${meant}`);
    }
  }
}

function describeInput(option: NamedOption): string {
  return `the input ${option.name}`;
}

function reportUnused({ env, log }: Runtime, command: ActionCommand): void {
  for (const option of OPTION_INPUTS) {
    const raw = input(env, option.name);
    // The runner fills in github-token for every step.
    if (!raw || option.commands.includes(command) || option.key === 'githubToken') continue;
    const commands = ACTION_COMMANDS.filter((other) => option.commands.includes(other)).join(' or ');
    const fact = `${describeInput(option)} is for command: ${commands}, and this step's command is ${command}`;
    const isRollingOut = command === 'rollout' && option.key === 'targetDir';
    if ((isRollingOut || NEVER_IGNORED.includes(option.key)) && parseValue(option, raw, describeInput(option))) {
      throw new UserError(fact, 'change the command, or remove the input');
    }
    log.warn(`${fact}, so it has no effect`);
  }
}

export function maskCredentials({ env, secrets }: Runtime): void {
  // User names are words such as admin, and the runner drops a job's output that holds anything masked.
  for (const { name, variable } of OPTION_INPUTS.filter(({ key }) => /(Password|Token)$/.test(key))) {
    secrets.add(input(env, name));
    secrets.add(env[variable]);
  }
}

export function readCommand(env: ProcessEnv): ActionCommand {
  const given = input(env, 'command') || ARGUMENT_INPUTS.command.default;
  const command = ACTION_COMMANDS.find((known) => known === given.toLowerCase());
  if (!command)
    throw new UserError(
      `the input command${/^[a-z -]{0,16}$/i.test(given) ? `: "${given}"` : ''} is not one of ${ACTION_COMMANDS.join(', ')}`,
    );
  return command;
}

export function readInputs(runtime: Runtime, command: ActionCommand): Inputs {
  const { env } = runtime;
  refuseMisspelt(env);
  reportUnused(runtime, command);
  const path = written(env, 'path');
  // An apply that was meant for one folder must not take the whole repository.
  if (path === '' && command === 'apply') throw emptyError('the input path');
  refuseFileContent(path, 'the input path', "a folder's path");
  // The Action also takes a kubeconfig's content, which no other option may hold.
  const { CHARTSYNC_KUBECONFIG: variable, ...others } = env;
  const kubeconfig = command !== 'check' && (input(env, 'kubeconfig') || variable?.trim());
  const lookUp = ({ name, key, only }: NamedOption) => (only === 'cli' || key === 'kubeconfig' ? '' : input(env, name));
  const options = { ...optionsFromEnvironment(command, others), ...readOptions(command, lookUp, describeInput) };
  hideMisplaced(runtime, [path ?? ''], options);
  return { path: path || ARGUMENT_INPUTS.path.default, options: kubeconfig ? { ...options, kubeconfig } : options };
}

/** The inputs and variables that the workflow sets, and that arrived empty. */
export function emptyInputs(env: ProcessEnv, command: ActionCommand, options: Partial<Options>): EmptyValue[] {
  const inputs = emptyValues(command, ({ name }) => written(env, name), describeInput);
  return [...inputs, ...emptyVariables(command, env, options)];
}

export function appChartInput(env: ProcessEnv): string[] {
  const names = input(env, 'appchart')
    .split(/[,\s]+/)
    .filter(Boolean);
  if (names.every(isAppChartName)) return names;
  throw new UserError(`the input appchart holds something else than names: ${NAME_RULE}`);
}

/** Helm, git and a kubeconfig's plugin inherit the environment, and the inputs hold credentials. */
export function runtimeWithoutInputs(runtime: Runtime, { verbose = false }: Partial<Options>): Runtime {
  const env = pick(runtime.env, (name) => !name.startsWith('INPUT_'));
  return { ...runtime, env, log: actionLog(runtime.secrets, verbose) };
}
