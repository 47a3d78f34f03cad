import type { App, AppChartSpec, DeclaredAppChart, LiveAppChart } from './appchart.ts';
import type { FileChange, Impact } from './plan.ts';
import type { Problem } from './problem.ts';
import type { Reason } from './reason.ts';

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
  impact?: Impact;
  /** For the causes under `breaking` in the impact. */
  waysOut?: ReadonlyMap<string, string>;
  /** Why the first install of a new app would fail. */
  breaksNewApps?: Reason[];
}
