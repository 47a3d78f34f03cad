// What status and rollout report.
import type { EvidenceLevel } from './evidence.ts';
import type { Outcome, TargetName } from './plan.ts';
import type { Problem } from './problem.ts';
import { describeReason, type Reason, reason } from './reason.ts';

export const APP_STATES = ['current', 'behind', 'not-deployed', 'unknown'] as const;
export const NEXT_DEPLOYS = ['ok', 'breaks', 'unknown'] as const;
export const HEALTHS = ['healthy', 'unhealthy', 'unknown'] as const;

export interface AppRow {
  /** As `namespace/name`. */
  app: string;
  /** The one that it uses when the run ends. */
  appChart: string;
  /** The chart version that it runs, and the name in that chart's Chart.yaml. */
  deployed?: string;
  deployedChart?: string;
  /** The chart version that its next deploy takes. */
  target?: string;
  state: (typeof APP_STATES)[number];
  nextDeploy: (typeof NEXT_DEPLOYS)[number];
  /** Of its Pods. Only status gives it. */
  health?: (typeof HEALTHS)[number];
  reasons: string[];
  /** The code of each reason, in the same order. */
  reasonCodes: string[];
  /** Counts from 1. An app that is left out has none. */
  wave?: number;
  outcome?: Outcome;
}

export interface AppChartRow {
  name: string;
  /** The name in Chart.yaml and the version of the chart that it points at, where they are known. */
  chart?: string;
  version?: string;
}

export interface AppsReport {
  formatVersion: 1;
  command: 'status' | 'rollout';
  target?: TargetName;
  evidence?: EvidenceLevel;
  appCharts: AppChartRow[];
  apps: AppRow[];
  problems: Problem[];
  notes: string[];
  /** How to undo what a rollout did. */
  wayBack?: string;
}

/** The reason of a failed app whose deploy had not ended when the rollout did. */
export const UNDER_WAY = 'under-way';

/** In a rollout's report. */
export const isLeftOut = ({ wave, state }: AppRow) => !wave && state !== 'current';

/** For a Helm release with any other status than `deployed`. */
export function releaseBusy(status: string): Reason {
  const fact = `its Helm release is ${status}, and a deploy now would uninstall the app first`;
  return reason('release-busy', fact, 'if it stays so, repair it with helm rollback');
}

export function withReasons(row: AppRow, reasons: readonly Reason[]): AppRow {
  return {
    ...row,
    reasons: [...row.reasons, ...reasons.map(describeReason)],
    reasonCodes: [...row.reasonCodes, ...reasons.map(({ code }) => code)],
  };
}

export function emptyAppsReport(command: AppsReport['command'], problems: Problem[] = []): AppsReport {
  return { formatVersion: 1, command, appCharts: [], apps: [], problems, notes: [] };
}
