import type { SourceChart } from './chart.ts';
import type { Reason, Result } from './reason.ts';
import type { Installation, StoredChart } from './target.ts';

/** What is wrong with the chart that an AppChart in use points at. */
export interface ChartFault {
  reason: Reason;
  /** False when the registry could not be asked. */
  isCertain: boolean;
  stored?: StoredChart;
  /** For a pushed chart that is no longer declared, its content from git. */
  recorded?: Result<SourceChart>;
}

/** What speaks against deleting an AppChart that the scan did not find. */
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
  /** By name, for the AppCharts of ours that are in use. Those whose chart is sound are left out. */
  chartFaults?: ReadonlyMap<string, ChartFault>;
  /** By name, the host's word that the external chart which an AppChart is to move to is not there. */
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
