import { IN_USE_POLICIES } from '../../model/appchart.ts';
import { type OptionDefinition, PLANS, SCANS } from '../definition.ts';

export const POLICY_OPTIONS = {
  prune: {
    type: 'boolean',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    help: 'Delete our AppCharts that are gone from the repository.',
  },
  maxDeletes: {
    type: 'count',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    value: 'N',
    default: '5',
    help: 'Block all deletions when there are more than this.',
  },
  allowEmpty: {
    type: 'boolean',
    group: 'Policy',
    commands: SCANS,
    policy: true,
    help: 'Accept a scan that finds nothing.',
  },
  adopt: {
    type: 'boolean',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    help: 'Take over declared AppCharts that exist and are not ours.',
  },
  overwrite: {
    type: 'boolean',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    help: 'Allow new content under a version that is already stored.',
  },
  inUse: {
    type: 'string',
    group: 'Policy',
    commands: [...SCANS, 'render', 'docs'],
    policy: true,
    value: 'POLICY',
    choices: IN_USE_POLICIES,
    default: 'block',
    help: 'What a new chart does to an AppChart that apps use.',
  },
  allowBreaking: {
    type: 'boolean',
    group: 'Policy',
    commands: PLANS,
    policy: true,
    help: "Allow a change that would fail an app's next deploy.",
  },
  allowUnchecked: {
    type: 'boolean',
    group: 'Policy',
    commands: ['plan', 'apply', 'rollout'],
    help: "Go ahead for this run where a failure kept an app's next deploy from being checked.",
  },
  allowDirty: {
    type: 'boolean',
    group: 'Policy',
    commands: ['apply'],
    help: 'Apply uncommitted changes, and record that in the marks.',
  },
  allowOlder: {
    type: 'boolean',
    group: 'Policy',
    commands: ['plan', 'apply', 'promote'],
    help: 'Let an older commit or pin replace a newer one.',
  },
} as const satisfies Record<string, OptionDefinition>;
