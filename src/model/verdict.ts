import type { App } from './appchart.ts';
import type { ChartVersion, EvidenceLevel } from './evidence.ts';
import { type Finding, type Gap, isFault, isGap, type Remark } from './finding.ts';

/** About the next deploy of one app. No text in it holds the app's environment or configurations. */
export interface Verdict {
  app: App;
  /** What this app was judged on. Less than the run's level where rights are missing in its namespace. */
  evidence: EvidenceLevel;
  /** Compared with the chart and values that it was judged for. */
  state: 'current' | 'behind' | 'not-deployed' | 'unknown';
  deployed?: ChartVersion;
  /** It is behind only because that version has been overwritten. */
  hasOtherContent?: boolean;
  /** It got the overwritten version, and Epinio's reuse of values may have kept the defaults from before. */
  hasOldDefaults?: boolean;
  /** Helm's status of the release, such as `deployed` or `pending-upgrade`. From the level `releases` on. */
  releaseStatus?: string;
  /** Faults and failures never hold a value. The others may, with `--show-values`. */
  findings: Finding[];
  /** Whether a Pod template differs from the deployed one. Absent when one side is not known. */
  replacesPods?: boolean;
  /** The `app.kubernetes.io` labels that its Pods would have, to compare and never to print. */
  podLabels?: Record<string, unknown>;
  /** What the change does to its objects. Absent when it was not asked for, or one side is not known. */
  diff?: string;
  /** What its next deploy brings with or without the change, since it is behind. */
  pending?: { diff: string; risks: Remark[] };
}

/** The three answers. A deploy is `ok` only when nothing breaks it and nothing went unchecked. */
export function classifyNextDeploy({ findings }: Pick<Verdict, 'findings'>): 'ok' | 'breaks' | 'unknown' {
  if (findings.some(isFault)) return 'breaks';
  return findings.some(isGap) ? 'unknown' : 'ok';
}

/** For an app that could not be looked at. */
export function unknownVerdict(app: App, gap: Gap): Verdict {
  return { app, evidence: 'samples', state: 'unknown', findings: [gap] };
}
