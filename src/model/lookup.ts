import type { DeclaredAppChart, LiveAppChart } from './appchart.ts';
import type { SourceChart } from './chart.ts';
import type { Reason, Result } from './reason.ts';

/** An AppChart that the repository declares where this run did not scan. */
export interface UnscannedAppChart {
  /** Its name, and the one that the `versioned` policy would give it. */
  names: string[];
  source: string;
}

export interface Elsewhere {
  declarations: UnscannedAppChart[];
  /** Why there may be more. */
  gap?: Reason;
}

export interface OrderDoubt extends Reason {
  /** History shows it, and not only the dates: the writer descends from this commit, or is on the default branch. */
  isCertain?: boolean;
}

/** The default branch on the remote, where it has moved past the commit of this run. */
export interface LaterCommit {
  commit: string;
  appCharts: DeclaredAppChart[];
  /** Whether an AppChart from this source would be among them, if the commit still declared it. */
  wouldShow(source: string): boolean;
}

/** Questions about the rest of the repository and its history. They cost time, so most runs ask none. */
export interface RepositoryLookup {
  declaredElsewhere(): Promise<Elsewhere>;
  /** By name, why git's history does not show that each of these may be deleted. Those that may are left out. */
  doubtsFromHistory(appCharts: readonly LiveAppChart[]): Promise<Map<string, Reason>>;
  /** The same for changing them. */
  doubtsAboutWriting(appCharts: readonly LiveAppChart[]): Promise<Map<string, OrderDoubt>>;
  laterCommit(): Promise<LaterCommit | undefined>;
  /** The chart with the digest that its marks record, as it was at the commit that they record. */
  recordedChart(live: LiveAppChart): Promise<Result<SourceChart>>;
}
