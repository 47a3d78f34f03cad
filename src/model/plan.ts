import type { EvidenceLevel } from './evidence.ts';
import type { Problem } from './problem.ts';

export const ACTIONS = ['create', 'update', 'replace', 'delete', 'kept', 'unchanged', 'blocked'] as const;
export type Action = (typeof ACTIONS)[number];

export const OUTCOMES = ['done', 'failed', 'skipped'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export type Edit = 'added' | 'changed' | 'removed';

export interface FieldChange {
  /** Such as `description`, `settings.replicas` or `values.token`. */
  field: string;
  edit: Edit;
  from?: string;
  to?: string;
  /** `from` is left out unless `--show-values` is on, and so is `to` unless its key is public. */
  secret?: boolean;
}

export interface FileChange {
  /** From the chart's root. */
  path: string;
  edit: Edit;
  /** Unified hunks, from the first `@@`. */
  diff?: string;
  /** Why there is no diff, such as `binary` or `only line ends differ`. */
  note?: string;
}

/** Apps whose next deploy changes in the same way. */
export interface ImpactGroup {
  /** As `namespace/name`. */
  apps: string[];
  /** A unified diff of what the change does to the rendered objects; empty when they stay the same. */
  diff: string;
  /** Why their next deploy would fail or lose data. Never holds a value, even with `--show-values`. */
  breaking: string[];
  /** What a reviewer should notice, such as new RBAC. */
  notes: string[];
  /** Those of the notes that are not cosmetic: rights, storage, and what may not work as the diff shows. */
  risks?: string[];
}

/** Apps that are behind in the same way, and what their next deploy brings with or without the change. */
export interface PendingGroup {
  apps: string[];
  diff: string;
  risks: string[];
}

export interface Impact {
  groups: ImpactGroup[];
  pending?: PendingGroup[];
  /** Why old and new could not be rendered side by side. */
  notCompared?: string;
}

export interface Change {
  name: string;
  action: Action;
  /** Whether a chart's bytes move to the registry. */
  push: boolean;
  reasons: string[];
  /** The code of each reason, in the same order. A plan that an earlier release saved has none. */
  reasonCodes?: string[];
  /** As `namespace/name`. */
  usedBy: string[];
  source?: string;
  fields: FieldChange[];
  files: FileChange[];
  impact?: Impact;
  outcome?: Outcome;
  /** Why it failed or was skipped, or a warning about one that was done. */
  detail?: string;
}

export const TARGET_KINDS = ['cluster', 'epinio', 'directory', 'revision'] as const;

export interface TargetName {
  kind: (typeof TARGET_KINDS)[number];
  /** For people, and the same in every run against that target: `namespace epinio at https://…`. No credentials. */
  name: string;
}

export interface Plan {
  formatVersion: 1;
  command: 'plan' | 'apply' | 'check';
  /** Absent for `check`, and when the run ended before it reached a target. */
  target?: TargetName;
  /** The one that `--env` chose. */
  environment?: string;
  owner?: string;
  commit?: string;
  /** What the verdicts about apps rest on. Absent with `--no-render`, and from an apply with nothing to judge. */
  evidence?: EvidenceLevel;
  /** Apps of the declared AppCharts that run something else than those point at. Absent when none is known to. */
  appsBehind?: { count: number; isExact: boolean };
  changes: Change[];
  problems: Problem[];
  /** What this run could not see or did not do. */
  notes: string[];
  /** The AppCharts that `check` looked at. */
  checked?: string[];
  /** Those of them whose chart it rendered. */
  rendered?: string[];
  /** An apply asked first, and the answer was no. */
  declined?: boolean;
}

const WRITING_ACTIONS: readonly Action[] = ['create', 'update', 'replace', 'delete'];

export function isWrite(change: Change): boolean {
  return WRITING_ACTIONS.includes(change.action);
}
