// action.yml and docs/options.md, from the table of options.
import { dump } from 'js-yaml';

const NOTICE = 'Written by scripts/generate.js from src/options/table.ts and src/action/interface.ts. Edit those.';

// biome-ignore lint/suspicious/noTemplateCurlyInString: the runner evaluates it
const JOB_TOKEN = '${{ github.token }}';

function inputOf(option, { ACTION_COMMANDS: allCommands, NEVER_EMPTY_INPUTS, NOT_SET }) {
  const commands = allCommands.filter((command) => option.commands.includes(command));
  const description = [
    option.help.replace(/(?:apply )?--([\w-]+)/g, 'the input $1'),
    option.choices && `One of ${option.choices.join(', ')}.`,
    { boolean: 'true or false.', list: 'One on each line.' }[option.type],
    option.default && `By default ${option.default}.`,
    commands.length < allCommands.length && `For ${commands.join(', ').replace(/, (?=\w+$)/, ' and ')}.`,
  ];
  // The runner passes a default as if it were given, so an option's own would win over CHARTSYNC_* and chartsync.yaml.
  return {
    description: description.filter(Boolean).join(' '),
    ...(NEVER_EMPTY_INPUTS.includes(option.name) && { default: NOT_SET }),
    ...(option.key === 'githubToken' && { default: JOB_TOKEN }),
  };
}

export function actionMetadata(action) {
  const { ARGUMENT_INPUTS, OPTION_INPUTS, OUTPUTS } = action;
  const metadata = {
    name: 'chartsync',
    description: 'Keeps the application charts of an Epinio installation equal to a git repository',
    branding: { icon: 'refresh-cw', color: 'blue' },
    inputs: {
      ...ARGUMENT_INPUTS,
      ...Object.fromEntries(OPTION_INPUTS.map((option) => [option.name, inputOf(option, action)])),
    },
    outputs: Object.fromEntries(Object.entries(OUTPUTS).map(([name, description]) => [name, { description }])),
    runs: { using: 'node24', main: 'dist/action.js' },
  };
  return `# ${NOTICE}\n${dump(metadata, { lineWidth: 116 })}`;
}

const code = (text) => `\`${text}\``;
const prose = (text) => text.replace(/(?<=^|\s)(--[\w-]+|\$\w+|~\/[\w./]*\w)/g, code);

function table(titles, rows) {
  return [titles, titles.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function optionRow(option, inputs) {
  const sources = [
    !option.credential && option.only !== 'action' && (option.short ? `flag (${code(`-${option.short}`)})` : 'flag'),
    inputs.some(({ key }) => key === option.key) && 'input',
    code(option.variable),
    option.policy && 'file',
  ];
  const meaning = [
    prose(option.help),
    option.choices && `One of ${option.choices.map(code).join(', ')}.`,
    option.default && `By default ${code(option.default)}.`,
  ];
  return [
    code([option.name, option.value].filter(Boolean).join(' ')),
    meaning.filter(Boolean).join(' '),
    option.commands.join(', '),
    sources.filter(Boolean).join(', '),
  ];
}

const INTRODUCTION = `# Options

An option has one name wherever it is set. The first of these that gives a value wins.

| Set by | Example | Note |
| --- | --- | --- |
| A flag, or the Action's input | \`--max-deletes 10\`, \`max-deletes: 10\` | Credentials have no flag, since other users of a machine can read a command line. |
| A variable | \`CHARTSYNC_MAX_DELETES=10\` | |
| The file \`chartsync.yaml\` | \`max-deletes: 10\` | Policy only, since a pull request can edit it. |

An option that shows no value below is a credential or a switch. A switch is \`true\` or \`false\`, and off unless it says
otherwise. A \`DURATION\` is written as \`90\`, \`90s\`, \`5m\` or \`1h\`, up to a week. For several \`ignore\` patterns, repeat the
flag, or put one on each line of the input or variable.

An empty value is an error where it could choose another target or skip a review: for a flag and, in a command that reaches a
target, for the argument, \`KUBECONFIG\`, and a variable or input that names the target, the owner, a revision or a plan. Any other
empty value counts as not given. A file's content in place of a path or a name is an error that does not repeat it.`;

export function optionsPage({ OPTION_LIST }, { ARGUMENT_INPUTS, OPTION_INPUTS, OUTPUTS }) {
  const groups = [...new Set(OPTION_LIST.map(({ group }) => group))].flatMap((title) => [
    `## ${title}`,
    table(
      ['Option', 'Meaning', 'Commands', 'Set by'],
      OPTION_LIST.filter(({ group }) => group === title).map((option) => optionRow(option, OPTION_INPUTS)),
    ),
  ]);
  const parts = [
    `<!-- ${NOTICE} -->`,
    INTRODUCTION,
    ...groups,
    '## In the [GitHub Action](github-action.md) only',
    table(
      ['Input', 'Meaning', 'Default'],
      Object.entries(ARGUMENT_INPUTS).map(([name, input]) => [
        code(name),
        input.description,
        input.default && code(input.default),
      ]),
    ),
    table(
      ['Output', 'Meaning'],
      Object.entries(OUTPUTS).map(([name, description]) => [code(name), description]),
    ),
  ];
  return `${parts.join('\n\n')}\n`;
}
