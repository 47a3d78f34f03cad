import { type AppRow, type AppsReport, UNDER_WAY, withReasons } from '../../model/apps-report.ts';
import { error } from '../../model/problem.ts';
import { some } from '../../model/wording.ts';
import type { AppResult } from '../../rollout/context.ts';

interface Names {
  from: string;
  to: string;
  /** Whether apps used `to` before this run. */
  isInUse: boolean;
}

function rowWith(row: AppRow, result: AppResult | undefined): AppRow {
  if (!result) return row;
  const { outcome, wave, reasons, appChart = row.appChart, deployed, isAtTarget } = result;
  // What was said of the deploy beforehand is out of date once it has run.
  const base = outcome === 'skipped' ? row : { ...row, reasons: [], reasonCodes: [] };
  return {
    ...withReasons(base, reasons),
    ...(deployed && { deployed: deployed.version, deployedChart: deployed.chart }),
    appChart,
    state: isAtTarget ? 'current' : row.state,
    wave,
    outcome,
  };
}

function wayBack({ from, to, isInUse }: Names, apps: readonly AppRow[]): string | undefined {
  if (from === to) {
    const isTouched = apps.some(
      ({ outcome, reasonCodes }) =>
        outcome === 'done' || (outcome === 'failed' && !reasonCodes.includes('deploy-refused')),
    );
    return isTouched ? `revert the change to ${to}, apply, and run chartsync rollout ${to} again` : undefined;
  }
  const moved = apps.filter(({ appChart, outcome }) => appChart === to && outcome === 'done').map(({ app }) => app);
  if (moved.length === 0) return undefined;
  return `chartsync rollout ${to} --to ${from}${isInUse ? ` --apps ${moved.join(',')}` : ''}`;
}

export function withResults(report: AppsReport, appCharts: Names, results: ReadonlyMap<string, AppResult>): AppsReport {
  const apps = report.apps.map((row) => rowWith(row, results.get(row.app)));
  const failed = apps.filter(({ outcome }) => outcome === 'failed');
  const names = some(failed.map(({ app }) => app));
  const fact = failed.every(({ reasonCodes }) => reasonCodes.includes(UNDER_WAY))
    ? `the rollout ended while Epinio may still have been deploying ${names}`
    : `the rollout stopped because ${names} failed`;
  const problems = failed.length > 0 ? [error('rollout-failed', fact)] : [];
  return { ...report, apps, problems: [...report.problems, ...problems], wayBack: wayBack(appCharts, apps) };
}

export function skipRest(report: AppsReport): AppsReport {
  return { ...report, apps: report.apps.map((row) => ({ ...row, outcome: row.outcome ?? 'skipped' })) };
}
