import type { OptionDefinition } from '../definition.ts';

export const AUTHORING_OPTIONS = {
  app: {
    type: 'string',
    group: 'Rendering',
    commands: ['render'],
    only: 'cli',
    value: 'NAMESPACE/NAME',
    help: 'Render for this app of the target, in place of a sample app.',
  },
  set: {
    type: 'list',
    group: 'Rendering',
    commands: ['render'],
    only: 'cli',
    value: 'SETTING=VALUE',
    help: 'Give the app this setting.',
  },
  printValues: {
    type: 'boolean',
    group: 'Output',
    commands: ['render'],
    only: 'cli',
    help: 'Print the values that Epinio would pass to Helm, in place of the objects.',
  },
  level: {
    type: 'string',
    group: 'Running',
    commands: ['bump'],
    only: 'cli',
    value: 'LEVEL',
    choices: ['patch', 'minor', 'major'],
    default: 'patch',
    help: 'The part of the version to raise.',
  },
  resolve: {
    type: 'boolean',
    group: 'Running',
    commands: ['promote'],
    only: 'cli',
    help: 'After a merge conflict in chartsync.lock, keep the changes of both sides, and promote nothing.',
  },
  unpack: {
    type: 'boolean',
    group: 'Running',
    commands: ['import'],
    only: 'cli',
    help: 'Download the chart of each tarball AppChart into a chart folder.',
  },
} as const satisfies Record<string, OptionDefinition>;
