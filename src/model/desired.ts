// What a scan gives the planner: the declared AppCharts, and ways to ask about the rest of the repository and its history.

import type { DeclaredAppChart, LiveAppChart } from './appchart.ts';
import type { SourceChart } from './chart.ts';
import type { Problem } from './problem.ts';
import type { Reason, Result } from './reason.ts';

/** How the work tree differs from HEAD. */
export interface Uncommitted {
  /** The changed files behind an AppChart that HEAD declares otherwise. Undefined when the two agree on it. */
  filesOf(name: string, source?: string): string[] | undefined;
  /** Why git cannot tell. Every AppChart then counts as changed. */
  unknown?: string;
}

/** What the repository asks for. */
export interface Desired {
  appCharts: DeclaredAppChart[];
  owner?: string;
  /** The owner as the first release spelt it. It may hold a login, and is only ever hashed. */
  formerOwner?: string;
  commit?: string;
  commitTime?: number;
  uncommitted?: Uncommitted;
  /** By name, the file that holds an AppChart inside a list or another document, where it is not read. */
  nestedSpecs?: ReadonlyMap<string, string>;
  environment?: string;
  /** The owners that `chartsync.yaml` gives the environments. */
  environmentOwners?: string[];
  /** The names that a pinned environment has in the work tree or the lock, and that this run does not apply. */
  leftOut?: ReadonlySet<string>;
  lookup: RepositoryLookup;
  /** Whether this run scanned that source path. */
  covers(source: string): boolean;
  /** Whether the repository has that path, and this run does not know what it declares. */
  isUnread(source: string): boolean;
  /** The chart folders that the specs at that path claim, scanned or not. */
  chartsClaimedBy(source: string): string[];
}

/** An AppChart that the repository declares where this run did not scan. */
export interface UnscannedAppChart {
  /** Its name, and the one that the `versioned` policy would give it. */
  names: string[];
  source: string;
}

export interface UnscannedDeclarations {
  declarations: UnscannedAppChart[];
  /** Why there may be more. */
  gap?: Reason;
}

export interface OrderDoubt extends Reason {
  /** History shows it, and not only the dates: the writer descends from this commit, or is on the default branch. */
  isCertain?: boolean;
}

/** A commit of the remote's default branch that descends from the commit of this run. */
export interface LaterCommit {
  commit: string;
  appCharts: DeclaredAppChart[];
  /** Whether an AppChart from this source would be among them, if the commit still declared it. */
  wouldShow(source: string): boolean;
}

/** Questions about the rest of the repository and its history. They cost time, so most runs ask none. */
export interface RepositoryLookup {
  declaredElsewhere(): Promise<UnscannedDeclarations>;
  /** By name, why git's history does not show that each of these may be deleted. Those that may are left out. */
  doubtsFromHistory(appCharts: readonly LiveAppChart[]): Promise<Map<string, Reason>>;
  /** The same for changing them. */
  doubtsAboutWriting(appCharts: readonly LiveAppChart[]): Promise<Map<string, OrderDoubt>>;
  /** By name, the changes that a later commit of the default branch has taken back, or may have. */
  findTakenBack<T extends { name: string }>(
    changes: readonly T[],
    isTakenBack: (change: T, later: LaterCommit) => boolean,
  ): Promise<Map<string, Reason>>;
  /** The chart with the digest that its marks record, as it was at the commit that they record. */
  recordedChart(live: LiveAppChart): Promise<Result<SourceChart>>;
}

export interface BaseScan {
  appCharts: DeclaredAppChart[];
  errors: Problem[];
  /** As the work tree declares them: the AppCharts that the base's errors may hide. */
  unknown: DeclaredAppChart[];
}

/** The repository at the commit where the branch left `--base`. */
export interface BaseRevision {
  commit: string;
  owner?: string;
  scan(): Promise<BaseScan>;
}
