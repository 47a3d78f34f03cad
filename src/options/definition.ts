export type Command =
  | 'plan'
  | 'apply'
  | 'check'
  | 'package'
  | 'watch'
  | 'import'
  | 'init'
  | 'promote'
  | 'render'
  | 'bump'
  | 'docs'
  | 'status'
  | 'history'
  | 'rollout'
  | 'serve'
  | 'setup';

export interface OptionDefinition {
  /** A `duration` is written as `90`, `90s`, `5m` or `1h`, and read as milliseconds. */
  type: 'boolean' | 'string' | 'list' | 'count' | 'duration';
  group: 'Repository' | 'Policy' | 'Rendering' | 'Target' | 'Registry' | 'Output' | 'Running' | 'Rollout';
  commands: readonly Command[];
  help: string;
  /** Names the value in `--help`. */
  value?: string;
  choices?: readonly string[];
  /** What a list may hold. Commas and spaces then separate its items too. */
  words?: readonly string[];
  default?: string;
  short?: string;
  /** May come from `chartsync.yaml`, which a pull request can edit. */
  policy?: true;
  /** Has no flag, since other users of a machine can read a command line. */
  credential?: true;
  /** Exists only on the command line, or only in the Action. */
  only?: 'cli' | 'action';
}

// The commands that plan, that scan a repository, that load charts, that connect to a target, and that report a plan.
export const PLANS = ['plan', 'apply', 'watch'] as const;
export const SCANS = [...PLANS, 'check'] as const;
export const LOADS = [...SCANS, 'package', 'promote', 'render', 'bump', 'docs'] as const;
export const CONNECTS = [...PLANS, 'import', 'render', 'init'] as const;
export const REPORTS = ['plan', 'apply', 'check'] as const;
export const APP_COMMANDS = ['status', 'rollout'] as const;

export const IDENTITY_NAMES = ['plan', 'apply', 'dry-run', 'rollout'] as const;
