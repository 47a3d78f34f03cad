import { CONNECTS, type OptionDefinition, REPORTS, SCANS } from '../definition.ts';

export const REPOSITORY_OPTIONS = {
  ignore: {
    type: 'list',
    group: 'Repository',
    commands: SCANS,
    policy: true,
    value: 'GLOB',
    help: 'Leave matching paths out of the scan.',
  },
  owner: {
    type: 'string',
    group: 'Repository',
    commands: CONNECTS,
    policy: true,
    value: 'NAME',
    help: 'Who owns the AppCharts that are written. By default the origin remote, as host/org/repo.',
  },
  root: {
    type: 'string',
    group: 'Repository',
    commands: [...REPORTS, 'package'],
    value: 'DIR',
    help: 'The root of a repository that has no .git.',
  },
} as const satisfies Record<string, OptionDefinition>;
