import type { App, AppChartSpec, DeclaredAppChart, LiveAppChart } from './appchart.ts';
import type { Finding } from './finding.ts';
import type { FileChange } from './plan.ts';
import type { Problem } from './problem.ts';
import type { Verdict } from './verdict.ts';

/** What the planner wants to know about a change, and cannot find out without files, Helm or the network. */
export interface Inquiry {
  declared: DeclaredAppChart;
  /** With the location that the target gives it. */
  spec: AppChartSpec;
  live?: LiveAppChart;
  /** The stored version whose files the chart's are compared with. */
  filesAgainst?: string;
  /** Whether the live AppChart's chart and the declared one are the same. */
  sameChart: boolean;
  checkContract: boolean;
  /** Whether an external chart can be fetched. */
  probe: boolean;
  /** Whether the change may reach apps, also ones that cannot be listed. */
  reachesApps: boolean;
  /** The apps to render the change for. */
  apps: App[];
}

/** The answer to an inquiry. */
export interface Review {
  files: FileChange[];
  /** The subcharts and libraries that changed. */
  dependencies: string[];
  /** Files changed, and all of them in their line ends alone. */
  onlyLineEnds?: boolean;
  problems: Problem[];
  /** One for each app of the inquiry. */
  verdicts: Verdict[];
  /** About no app that exists: why a new one could not be installed, and what could not be checked. */
  findings: Finding[];
}
