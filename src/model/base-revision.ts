import type { DeclaredAppChart } from './appchart.ts';
import type { Problem } from './problem.ts';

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
