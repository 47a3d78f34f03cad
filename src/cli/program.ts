import { Option, Command as Program } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { UserError } from '../model/problem.ts';
import type { Command } from '../options/definition.ts';
import { type RawValue, readOptions } from '../options/parse.ts';
import { type NamedOption, OPTION_LIST, type Options } from '../options/table.ts';
import { plain } from '../report/plain.ts';
import { COMMANDS, epilogue, OVERVIEW_EXAMPLES } from './help.ts';

export interface Invocation {
  command: Command;
  argument: string;
  flags: Partial<Options>;
}

/** `--no-prune` undoes a `prune` from the environment or `chartsync.yaml`, and `--render` a `no-render`. */
function opposite(name: string): string {
  return name.startsWith('no-') ? name.slice('no-'.length) : `no-${name}`;
}

function addFlag(program: Program, option: NamedOption, given: Map<string, RawValue>): void {
  const { name, type, short, value, choices } = option;
  const flags = [short && `-${short},`, `--${name}`, value && `<${value}>`].filter(Boolean).join(' ');
  const help = [
    option.help,
    choices && `One of ${choices.join(', ')}.`,
    option.default && `Default: ${option.default}.`,
  ];
  program.addOption(new Option(flags, help.filter(Boolean).join(' ')).helpGroup(`${option.group}:`));
  program.on(`option:${name}`, (text: string | undefined) => {
    // An unset shell variable must not quietly turn --target-dir "$DIR" into the cluster.
    if (text?.trim() === '') throw new UserError(`--${name} is empty; give it a value, or leave it out`);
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

/** Help, the version and usage errors are printed here, and end the process. */
export function parseArguments(args: readonly string[]): Invocation | undefined {
  let invocation: Invocation | undefined;
  const program = new Program('chartsync')
    .description(`${manifest.description}.`)
    .version(manifest.version)
    .configureOutput({ outputError: (text, write) => write(plain(text)) })
    .showHelpAfterError('Add --help to see the commands and options.')
    .addHelpText('after', epilogue(OVERVIEW_EXAMPLES));
  for (const command of Object.keys(COMMANDS) as Command[]) {
    const { argument, summary, examples } = COMMANDS[command];
    const given = new Map<string, RawValue>();
    const subcommand = program.command(`${command} ${argument}`).description(summary);
    subcommand.addHelpOption(new Option('-h, --help', 'Show this.').helpGroup('Output:'));
    const options = OPTION_LIST.filter(({ commands, only }) => commands.includes(command) && only !== 'action');
    for (const option of options.filter(({ credential }) => !credential)) addFlag(subcommand, option, given);
    const credentials = options
      .filter(({ credential }) => credential)
      .map(({ variable, help }) => `\n  ${variable.padEnd(29)}${help}`);
    if (credentials.length > 0)
      subcommand.addHelpText('after', `\nCredentials, from the environment only:${credentials.join('')}`);
    subcommand.addHelpText('after', epilogue(examples)).action((text: string | undefined) => {
      const flags = readOptions(
        command,
        ({ name }) => given.get(name),
        ({ name }) => `--${name}`,
      );
      invocation = { command, argument: text ?? '.', flags };
    });
  }
  program.parse(args, { from: 'user' });
  return invocation;
}
