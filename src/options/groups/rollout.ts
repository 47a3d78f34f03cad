import type { OptionDefinition } from '../definition.ts';

export const ROLLOUT_OPTIONS = {
  all: {
    type: 'boolean',
    group: 'Rollout',
    commands: ['rollout'],
    help: 'Roll out every AppChart of the installation, in place of naming them.',
  },
  apps: {
    type: 'list',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'GLOB',
    help: 'Only the apps whose namespace/name matches.',
  },
  exclude: {
    type: 'list',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'GLOB',
    help: 'Not the apps whose namespace/name matches.',
  },
  waves: {
    type: 'string',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'SIZES',
    default: '1,25%',
    help: "The size of each wave, as a count or a share of an AppChart's apps to deploy. The last one repeats.",
  },
  soak: {
    type: 'duration',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'DURATION',
    default: '30s',
    help: "How long to watch a wave's Pods once they are ready.",
  },
  deployTimeout: {
    type: 'duration',
    group: 'Rollout',
    commands: ['rollout'],
    value: 'DURATION',
    default: '10m',
    help: 'How long to wait for one deploy, and then for its Pods. Epinio takes up to 6 minutes to fail and roll back.',
  },
} as const satisfies Record<string, OptionDefinition>;
