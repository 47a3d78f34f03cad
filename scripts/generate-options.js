// action.yml and docs/reference/options.md, from the table of options.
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

const INTRODUCTION = `# Options and limits

An option has the same name wherever you set it. If it is set in several places, the first of these wins.

| Set by | Example | Note |
| --- | --- | --- |
| A flag, or the Action's input | \`--max-deletes 10\`, \`max-deletes: 10\` | Credentials have no flag, since other users of a machine can read a command line. |
| A variable | \`CHARTSYNC_MAX_DELETES=10\` | |
| The file \`chartsync.yaml\` | \`max-deletes: 10\` | Only options that list "file" below. A pull request can edit this file, so it cannot hold a credential or choose the target. |

\`chartsync COMMAND --help\` lists the options of one command, with the common ones first.

| Kind of option | How to write it |
| --- | --- |
| A switch, which shows no value below | \`--prune\` as a flag, and \`true\` or \`false\` elsewhere. It is off unless its row says otherwise. \`--no-prune\` turns off what a variable or the file turned on. |
| A \`DURATION\` | \`90\`, \`90s\`, \`5m\` or \`1h\`, up to a week |
| A list, such as \`ignore\` | Repeat the flag, or put one item on each line of the input or variable. The file takes a YAML list. |

A secret or shell variable that is misnamed arrives empty. If that counted as "not given", a run could go to the wrong cluster. So
an empty flag is an error. In a command that reaches a target, so is an empty argument, an empty \`KUBECONFIG\`, and an empty variable
or input that names the [target](terms.md#target), the [owner](terms.md#owner), a revision or a plan. Any other empty value counts as not given.

If you pass a file's content in place of a path or a name, the error does not repeat it.

[Terms](terms.md) explains the words in these tables, such as [evidence](terms.md#evidence) and [external](terms.md#external).`;

const LIMITS = `## Limits

Input past a limit is refused, with a message that names the limit.

| Input | At most |
| --- | --- |
| A file of specs | 4 MiB. Other YAML files over 64 MiB are skipped with a warning. |
| \`chartsync.yaml\` | 1 MiB |
| A YAML file | 100 levels, 10,000 aliases and 1,000,000 expanded values. In a chart, 250,000 keys and items. |
| A chart | 5 MiB for a file, 100 MiB unpacked, and 32 MiB as an archive in the registry or a request to Epinio's API. 10,000 files and 10,000 folders. |
| Dependencies | 500 in a chart, nested 20 deep |
| Names in a chart | 1,024 characters for a path, 250 for its name (63 with \`init\`), and 512 for a version |
| Names in a registry | 255 characters for a path, 128 for a tag, and 240 for \`epinio_appchart_NAME\` with its tag |
| \`.helmignore\` | 64 KiB and 1,000 rules |
| A saved plan | 256 MiB |
| \`index.yaml\` | 128 MiB, or 48 MiB if it is not laid out as Helm writes it |
| Other replies | 100 MiB for an archive, 4 MiB for a manifest, 1 MiB for a token, 16 MiB for a page of tags, and otherwise 64 MiB |
| Requests | 10 redirects, 1,000 pages of tags, and 10,000 comments searched |
| One Helm process | 32 MiB of output |

Output past a limit is cut, and says so.

| Output | At most |
| --- | --- |
| File diffs | Files of 1 MiB; 64 KiB of diff for a file, and 256 KiB for a chart |
| Rendered diffs | 2,000 lines for a group of apps |
| A diff in text format | 200 lines. JSON has the rest. |
| On GitHub | 65,536 bytes for a comment, and 1 MiB for a job summary. Diffs are cut first, and blockers last. |`;

export function optionsPage({ OPTION_LIST }, { ARGUMENT_INPUTS, OPTION_INPUTS, OUTPUTS }) {
  const groups = [...new Set(OPTION_LIST.map(({ group }) => group))].flatMap((title) => [
    `## ${title}`,
    table(
      ['Option', 'Meaning', 'Commands', 'Set by'],
      OPTION_LIST.filter(({ group }) => group === title).map((option) => optionRow(option, OPTION_INPUTS)),
    ),
  ]);
  const parts = [
    `<!-- ${NOTICE} The other text is in scripts/generate-options.js. -->`,
    INTRODUCTION,
    ...groups,
    '## In the [GitHub Action](../guides/use-github.md) only',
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
    LIMITS,
  ];
  return `${parts.join('\n\n')}\n`;
}
