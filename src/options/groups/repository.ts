import { type OptionDefinition, PLANS, REPORTS, SCANS } from '../definition.ts';

export const REPOSITORY_OPTIONS = {
  env: {
    type: 'string',
    group: 'Repository',
    commands: [...SCANS, 'render', 'docs'],
    value: 'NAME',
    help: 'The environment, if chartsync.yaml declares any. Without it, check covers them all.',
  },
  adoptEnv: {
    type: 'string',
    group: 'Repository',
    commands: PLANS,
    value: 'NAME',
    help: 'Take over a target that was written for this other environment, as after a rename.',
  },
  to: {
    type: 'string',
    group: 'Repository',
    commands: ['promote', 'rollout'],
    value: 'NAME',
    help: 'The AppChart that rollout moves the apps to, or the pinned environment that promote records for.',
  },
  from: {
    type: 'string',
    group: 'Repository',
    commands: ['promote', 'init'],
    only: 'cli',
    value: 'NAME',
    help: 'For promote, the environment to take from, in place of HEAD. For init, the live AppChart to copy.',
  },
  ignore: {
    type: 'list',
    group: 'Repository',
    commands: [...SCANS, 'promote', 'render', 'bump', 'docs'],
    policy: true,
    value: 'GLOB',
    help: 'Leave matching paths out of the scan.',
  },
  owner: {
    type: 'string',
    group: 'Repository',
    commands: [...PLANS, 'import'],
    policy: true,
    value: 'NAME',
    help: 'Who owns the AppCharts that are written. By default the origin remote, as host/org/repo.',
  },
  root: {
    type: 'string',
    group: 'Repository',
    commands: [...REPORTS, 'package', 'promote', 'render', 'bump', 'docs'],
    value: 'DIR',
    help: 'The root of a repository that has no .git.',
  },
} as const satisfies Record<string, OptionDefinition>;
