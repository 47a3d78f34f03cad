import { APP_COMMANDS, LOADS, type OptionDefinition, REPORTS } from '../definition.ts';

export const OUTPUT_OPTIONS = {
  format: {
    type: 'string',
    group: 'Output',
    commands: [...REPORTS, ...APP_COMMANDS, 'history'],
    only: 'cli',
    value: 'FORMAT',
    choices: ['text', 'markdown', 'json'],
    default: 'text',
    help: 'How to print the result.',
  },
  showValues: {
    type: 'boolean',
    group: 'Output',
    commands: ['plan', 'apply', 'render', 'import', 'init'],
    help: "Print spec.values, apps' settings and rendered Secrets. For import and init, write credentials too.",
  },
  detailedExitcode: {
    type: 'boolean',
    group: 'Output',
    commands: ['plan', 'apply', ...APP_COMMANDS],
    help: 'Exit with 2 when changes are pending, or apps are behind. In the Action, that fails the step.',
  },
  out: { type: 'string', group: 'Output', commands: ['plan'], value: 'FILE', help: 'Save the plan for apply --plan.' },
  output: {
    type: 'string',
    group: 'Output',
    commands: ['package'],
    only: 'cli',
    short: 'o',
    value: 'FILE',
    help: 'Where to write the archive. By default NAME-VERSION.tgz.',
  },
  verbose: {
    type: 'boolean',
    group: 'Output',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup', 'history'],
    help: 'Log each request.',
  },
  comment: {
    type: 'boolean',
    group: 'Output',
    commands: REPORTS,
    only: 'action',
    default: 'true',
    help: 'Keep the plan in a comment on the pull request.',
  },
  githubToken: {
    type: 'string',
    group: 'Output',
    commands: REPORTS,
    only: 'action',
    credential: true,
    help: "The token for that comment, and for fetching commits. By default the job's.",
  },
} as const satisfies Record<string, OptionDefinition>;
