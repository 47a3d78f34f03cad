import type { Installation, StoredChart } from './target.ts';

/** What is live, as far as it concerns the desired AppCharts. */
export interface Observed extends Installation {
  /** By name, what is stored under each pushed chart's version. */
  stored: ReadonlyMap<string, StoredChart>;
  /** Source paths of our live AppCharts that still exist, and that this run did not scan or could not read. */
  unscannedSources: ReadonlySet<string>;
  /** By chart folder, such a source that claims it. */
  unscannedClaims: ReadonlyMap<string, string>;
}
