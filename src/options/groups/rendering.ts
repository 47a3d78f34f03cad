import { EVIDENCE_LEVELS } from '../../model/evidence.ts';
import { RULE_IDS } from '../../model/rule-ids.ts';
import { APP_COMMANDS, type OptionDefinition, PLANS, SCANS } from '../definition.ts';

export const RENDERING_OPTIONS = {
  helm: {
    type: 'string',
    group: 'Rendering',
    commands: [...SCANS, 'render', ...APP_COMMANDS, 'setup'],
    value: 'PROGRAM',
    help: 'The Helm 3 or 4 that renders charts. By default helm on PATH.',
  },
  evidence: {
    type: 'string',
    group: 'Rendering',
    commands: [...PLANS, 'render', ...APP_COMMANDS],
    value: 'LEVEL',
    choices: EVIDENCE_LEVELS,
    help: "What apps' next deploys are judged on. By default the deepest level that the identity is allowed.",
  },
  noRender: {
    type: 'boolean',
    group: 'Rendering',
    commands: [...SCANS, ...APP_COMMANDS],
    policy: true,
    help: 'Do not render charts: no contract checks, and no rendered effect on apps.',
  },
  noBatch: {
    type: 'boolean',
    group: 'Rendering',
    commands: [...SCANS, ...APP_COMMANDS],
    help: 'Start Helm once for each app, in place of once for many. Slower, and the result should be the same.',
  },
  skipRules: {
    type: 'list',
    group: 'Rendering',
    commands: SCANS,
    policy: true,
    value: 'RULES',
    words: RULE_IDS,
    help: 'Turn these rules of check off for every chart.',
  },
  strict: {
    type: 'boolean',
    group: 'Rendering',
    commands: ['check'],
    policy: true,
    help: 'Fail on warnings, and when Helm is missing.',
  },
  offline: {
    type: 'boolean',
    group: 'Rendering',
    commands: [...SCANS, 'render', 'status', 'promote'],
    policy: true,
    help: 'Do not contact the hosts of external charts.',
  },
} as const satisfies Record<string, OptionDefinition>;
