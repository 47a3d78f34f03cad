import type { App } from './appchart.ts';
import type { ChartVersion, EvidenceLevel } from './evidence.ts';
import type { BreakCode, Gap } from './finding.ts';
import type { Reason } from './reason.ts';

/** About the next deploy of one app. No text in it holds the app's environment or configurations. */
export interface Verdict {
  app: App;
  /** What this app was judged on. Less than the run's level where rights are missing in its namespace. */
  evidence: EvidenceLevel;
  /** Compared with the chart and values that it was judged for. */
  state: 'current' | 'behind' | 'not-deployed' | 'unknown';
  deployed?: ChartVersion;
  /** Helm's status of the release, such as `deployed` or `pending-upgrade`. From the level `releases` on. */
  releaseStatus?: string;
  /** `breaks` when `breaks` or `breaksAnyway` has an entry; else `unknown` when `notChecked` has one. */
  nextDeploy: 'ok' | 'breaks' | 'unknown';
  /** Why the deploy would fail or lose data, where the change is to blame. These never hold a value. */
  breaks: Reason<BreakCode>[];
  /** The same, where that also happens without the change. */
  breaksAnyway: Reason<BreakCode>[];
  /** For a new app: the names that an existing app of its namespace would have taken. */
  crowded?: string[];
  notChecked: Gap[];
  /** From what is deployed to what would be. Absent when it was not asked for, or one side is not known. */
  diff?: string;
  notes: string[];
  /** Those of the notes that are not cosmetic. */
  risks: string[];
}
