import { mustNotBeEmpty } from '../options/empty.ts';
import { OPTION_LIST } from '../options/table.ts';

export const ACTION_COMMANDS = ['plan', 'apply', 'check', 'status', 'rollout'] as const;
export type ActionCommand = (typeof ACTION_COMMANDS)[number];

/** The inputs that stand for the command line's arguments. */
export const ARGUMENT_INPUTS = {
  command: { default: 'plan', description: `One of ${ACTION_COMMANDS.join(', ')}.` },
  path: { default: '.', description: 'The folder to scan, relative to the workspace.' },
  appchart: {
    default: '',
    description: 'The AppCharts for status or rollout, one on each line.',
  },
} as const;

export const OPTION_INPUTS = OPTION_LIST.filter(
  (option) => option.only !== 'cli' && ACTION_COMMANDS.some((command) => option.commands.includes(command)),
);

/** The runner passes an input that was left out as an empty one, unless it has a default. This default tells them apart. */
export const NOT_SET = '(not set)';
export const NEVER_EMPTY_INPUTS = OPTION_INPUTS.filter(mustNotBeEmpty).map(({ name }) => name);

export const PLAN_OUTPUTS = {
  'has-changes': 'true when created, updated or deleted holds a name; else false.',
  created: 'The AppCharts to create or, after an apply, that were created. A JSON array of names.',
  updated: 'The same, for updated and replaced AppCharts.',
  deleted: 'The same, for deleted AppCharts.',
  blocked: 'The AppCharts whose change a rule forbids. A JSON array of names.',
  unfinished: 'The AppCharts whose change an apply failed to make or had to skip. A JSON array of names.',
  'plan-file': 'The path of the whole plan as JSON. After a plan that succeeded, the plan input takes it.',
} as const;

export const APPS_OUTPUTS = {
  behind: 'After status or rollout, the apps that are behind. A JSON array of namespace/name.',
  breaking: 'The same, for the apps whose next deploy would break.',
  unhealthy: 'The same, for the apps that status found unhealthy.',
  deployed: 'The same, for the apps that a rollout deployed.',
  failed: 'The same, for the apps that failed in a rollout, or whose deploy was still under way.',
  'report-file': 'The path of the whole report of status or rollout, as JSON.',
} as const;

export const OUTPUTS = { ...PLAN_OUTPUTS, ...APPS_OUTPUTS };
