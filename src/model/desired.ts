import type { DeclaredAppChart } from './appchart.ts';
import type { RepositoryLookup } from './lookup.ts';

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
