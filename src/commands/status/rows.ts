import type { Expected } from '../../epinio/standing.ts';
import { appId } from '../../model/appchart.ts';
import { type AppRow, releaseBusy, withReasons } from '../../model/apps-report.ts';
import type { Cluster } from '../../model/cluster.ts';
import { isAtLeast } from '../../model/evidence.ts';
import { type Reason, reason } from '../../model/reason.ts';
import type { Verdict } from '../../model/verdict.ts';
import { readActiveRollout } from '../../targets/cluster/rollout-lock.ts';

export interface AppStanding
  extends Pick<
    Verdict,
    'app' | 'evidence' | 'state' | 'deployed' | 'hasOtherContent' | 'releaseStatus' | 'replacesPods' | 'podLabels'
  > {
  nextDeploy: AppRow['nextDeploy'];
  /** A failure kept the next deploy from being checked. */
  isUnchecked: boolean;
  /** Why the next deploy breaks, or is not known. */
  reasons: Reason[];
}

/** Why an app that looks current may not be. */
function doubtOf({ state, evidence, releaseStatus }: AppStanding, { values }: Expected): Reason | undefined {
  if (releaseStatus && releaseStatus !== 'deployed') return releaseBusy(releaseStatus);
  if (state !== 'current' || isAtLeast(evidence, 'releases') || Object.keys(values).length === 0) return undefined;
  const fact = "it runs this chart version, and the AppChart's values that it was deployed with cannot be seen";
  return reason('values-unseen', fact, 'the evidence level releases shows them');
}

function stateReasons(
  { state, deployed, evidence, hasOtherContent }: AppStanding,
  { chart, version }: Expected,
): Reason[] {
  if (state === 'unknown' && !deployed) {
    const fact = `the evidence level ${evidence} does not show which chart it runs`;
    return [reason('version-unseen', fact, 'the level releases does')];
  }
  if (hasOtherContent)
    return [reason('other-content', 'it runs this chart version as it was before it was overwritten')];
  const hasChart = deployed?.version === version && deployed?.chart === (chart ?? deployed?.chart);
  return state === 'behind' && hasChart
    ? [reason('other-values', "it runs with other values than the AppChart's")]
    : [];
}

export function rowOf(finding: AppStanding, expected: Expected): AppRow {
  const { app, state, deployed, nextDeploy, reasons } = finding;
  const doubt = doubtOf(finding, expected);
  const row: AppRow = {
    app: appId(app),
    appChart: app.chart,
    deployed: deployed?.version,
    deployedChart: deployed?.chart,
    target: expected.version,
    state: doubt && state === 'current' ? 'unknown' : state,
    nextDeploy,
    reasons: [],
    reasonCodes: [],
  };
  return withReasons(row, [...reasons, ...stateReasons(finding, expected), ...(doubt ? [doubt] : [])]);
}

/** A release that is busy because a rollout is deploying it needs no repair. */
export async function nameActiveRollout(cluster: Cluster, namespace: string, rows: AppRow[]): Promise<AppRow[]> {
  const isBusy = ({ reasonCodes }: AppRow) => reasonCodes.includes('release-busy');
  const active = rows.some(isBusy) ? await readActiveRollout(cluster, namespace) : undefined;
  const fact = `a rollout is deploying it now: ${active?.holder}`;
  return rows.map((row) =>
    active?.apps.has(row.app)
      ? { ...row, reasons: row.reasons.map((text, index) => (row.reasonCodes[index] === 'release-busy' ? fact : text)) }
      : row,
  );
}
