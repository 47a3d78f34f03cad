// What goes into the planner beside `Desired`, and what comes out: it takes what was observed, sends requests to the
// judge, gets reviews back, and makes decisions.

import type { App, AppChartSpec, DeclaredAppChart, LiveAppChart } from './appchart.ts';
import type { SourceChart } from './chart.ts';
import type { Finding } from './finding.ts';
import type { Change, FileChange } from './plan.ts';
import type { Problem } from './problem.ts';
import type { Reason, Result } from './reason.ts';
import type { Installation, Put, Removal, StoredChart } from './target.ts';
import type { Verdict } from './verdict.ts';

/** What is wrong with the chart that an AppChart in use points at. */
export interface ChartFault {
  reason: Reason;
  /** False when the registry could not be asked. */
  isCertain: boolean;
  stored?: StoredChart;
  /** For a pushed chart that is no longer declared, its content from git. */
  recorded?: Result<SourceChart>;
}

/** The reasons not to delete an AppChart that the scan did not find. */
export interface Absence {
  /** Where the repository declares it now. */
  declaredAt?: string;
  /** Why it is not proven to be gone. */
  doubt?: Reason;
}

/** What is live, as far as it concerns the desired AppCharts. */
export interface Observed extends Installation {
  /** By name, what is stored under each pushed chart's version. */
  stored: ReadonlyMap<string, StoredChart>;
  /** By name, for the AppCharts of ours that are in use. Those whose chart is fine are left out. */
  chartFaults?: ReadonlyMap<string, ChartFault>;
  /** By name, for AppCharts that are to move to an external chart, its host's answer that there is no such chart. */
  missingCharts?: ReadonlyMap<string, Reason>;
  /** By name, for the AppCharts that would change, why this commit may be older than what the target has. */
  newerWrites?: ReadonlyMap<string, Reason>;
  /** The AppCharts that are to move to a version which its Helm repository got after Epinio had started. */
  newerThanEpinio?: ReadonlySet<string>;
  absences?: ReadonlyMap<string, Absence>;
  /** Source paths of our live AppCharts that still exist, and that this run did not scan or could not read. */
  unscannedSources: ReadonlySet<string>;
  /** By chart folder, such a source that claims it. */
  unscannedClaims: ReadonlyMap<string, string>;
}

/** What the planner wants to know about a change, and cannot find out without files, Helm or the network. */
export interface ReviewRequest {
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

export const needsRender = ({ checkContract, apps }: ReviewRequest) => checkContract || apps.length > 0;

/** The answer to a review request. */
export interface Review {
  files: FileChange[];
  /** The subcharts and libraries that changed. */
  dependencies: string[];
  /** Files changed, and all of them in their line ends alone. */
  onlyLineEnds?: boolean;
  problems: Problem[];
  /** One for each app of the request. */
  verdicts: Verdict[];
  /** About no app that exists: why a new one could not be installed, and what could not be checked. */
  findings: Finding[];
}

interface OperationBase {
  name: string;
  /** The apps that used it when the plan was made. Any other that has come to use the AppChart stops the operation. */
  knownUsers?: string[];
}

/** The writes behind one change. They hold `spec.values`, so they are kept out of the plan that is printed. */
export type Operation =
  | (OperationBase & { kind: 'put'; put: Omit<Put, 'chart'>; chart?: SourceChart })
  /** `successor` is the new version of a versioned AppChart, which has to be in place first. */
  | (OperationBase & { kind: 'remove'; removal: Removal; successor?: string });

/** What the planner says of one AppChart: what people see, and the writes behind it. */
export interface Decision {
  change: Change;
  operation?: Operation;
  problems?: Problem[];
}
