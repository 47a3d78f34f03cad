import { CommanderError, Option, Command as Program } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { refuseFileContent } from '../lib/secrets.ts';
import type { Command } from '../options/definition.ts';
import { emptyError, reachesTarget } from '../options/empty.ts';
import { type RawValue, readOptions } from '../options/parse.ts';
import { type NamedOption, OPTION_LIST, type Options } from '../options/table.ts';
import { plain } from '../report/redact.ts';
import { COMMANDS, describeOptions, epilogue } from './help.ts';

const QUOTING = /^(error: unknown (?:option|command) )'(.*)'(\n\(Did you mean [^\n]*\))?\n$/s;

/** Commander quotes the whole word that it does not know, such as `--password=…`. Only a name is left of it. */
export function usageError(text: string): string {
  const [, start, word = '', suggestion = ''] = QUOTING.exec(text) ?? [];
  if (!start) return plain(text);
  const name = /^(-[a-z]|--[a-z][\w-]{0,30}(?==|$)|[a-z][a-z-]{0,15}$)/i.exec(word)?.[0];
  return `${start}${name ? `'${name}'` : '(not shown, since it may be a secret)'}${suggestion}\n`;
}

interface Invocation {
  command: Command;
  argument: string;
  words: string[];
  flags: Partial<Options>;
}

/** `--no-prune` undoes a `prune` from the environment or `chartsync.yaml`, and `--render` a `no-render`. */
function opposite(name: string): string {
  return name.startsWith('no-') ? name.slice('no-'.length) : `no-${name}`;
}

function addFlag(program: Program, option: NamedOption & { heading: string }, given: Map<string, RawValue>): void {
  const { name, type, short, value, choices } = option;
  const flags = [short && `-${short},`, `--${name}`, value && `<${value}>`].filter(Boolean).join(' ');
  const help = [
    option.help,
    choices && `One of ${choices.join(', ')}.`,
    option.default && `Default: "${option.default}".`,
  ];
  program.addOption(new Option(flags, help.filter(Boolean).join(' ')).helpGroup(option.heading));
  program.on(`option:${name}`, (text: string | undefined) => {
    // An unset shell variable must not quietly turn --target-dir "$DIR" into the cluster.
    if (text?.trim() === '') throw emptyError(`--${name}`);
    const earlier = given.get(name);
    given.set(
      name,
      text === undefined ? true : type === 'list' ? [...(Array.isArray(earlier) ? earlier : []), text] : text,
    );
  });
  if (type !== 'boolean') return;
  program.addOption(new Option(`--${opposite(name)}`).hideHelp());
  program.on(`option:${opposite(name)}`, () => given.set(name, false));
}

function checkArgument(command: Command, word: string): void {
  const origin = `the argument of ${command}`;
  // `apply "$DIR"` must not turn into the whole repository.
  if (word.trim() === '' && reachesTarget(command)) throw emptyError(origin);
  refuseFileContent(word, origin, 'a path, a name or a URL');
}

/** Help, the version and usage errors are printed here, and leave only an exit status. */
export function parseArguments(args: readonly string[]): Invocation | { exitStatus: number } {
  let invocation: Invocation | undefined;
  const program = new Program('chartsync')
    .description(`${manifest.description}.`)
    .version(manifest.version)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(usageError(text)) })
    .showHelpAfterError('Add --help to see the commands and options.')
    .addHelpText('after', epilogue());
  for (const command of Object.keys(COMMANDS) as Command[]) {
    const { argument, summary } = COMMANDS[command];
    const given = new Map<string, RawValue>();
    const subcommand = program.command(`${command} ${argument}`).description(summary);
    const options = OPTION_LIST.filter(({ commands, only }) => commands.includes(command) && only !== 'action');
    for (const option of describeOptions(command, options)) if (!option.credential) addFlag(subcommand, option, given);
    subcommand.addHelpOption(new Option('-h, --help', 'Show this.').helpGroup('Output:'));
    const credentials = options
      .filter(({ credential }) => credential)
      .map(({ variable, help }) => `\n  ${variable.padEnd(29)}${help}`);
    if (credentials.length > 0)
      subcommand.addHelpText('after', `\nCredentials, from the environment only:${credentials.join('')}`);
    subcommand.addHelpText('after', epilogue(command)).action(() => {
      for (const word of subcommand.args) checkArgument(command, word);
      const flags = readOptions(
        command,
        ({ name }) => given.get(name),
        ({ name }) => `--${name}`,
      );
      invocation = { command, argument: subcommand.args[0] ?? '.', words: subcommand.args, flags };
    });
  }
  try {
    program.parse(args, { from: 'user' });
  } catch (thrown) {
    if (!(thrown instanceof CommanderError)) throw thrown;
    return { exitStatus: thrown.exitCode };
  }
  return invocation ?? { exitStatus: 1 };
}
