import { type AppRow, type AppsReport, withReasons } from '../../model/apps-report.ts';
import { error } from '../../model/problem.ts';
import { some } from '../../model/wording.ts';
import type { AppResult } from '../../rollout/context.ts';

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

function wayBack(from: string, to: string, apps: readonly AppRow[]): string | undefined {
  if (from === to) {
    const isTouched = apps.some(({ outcome }) => outcome === 'done' || outcome === 'failed');
    return isTouched ? `revert the change to ${to}, apply, and run chartsync rollout ${to} again` : undefined;
  }
  const moved = apps.filter(({ appChart, outcome }) => appChart === to && outcome === 'done').map(({ app }) => app);
  return moved.length > 0 ? `chartsync rollout ${to} --to ${from} --apps ${moved.join(',')}` : undefined;
}

export function withResults(
  report: AppsReport,
  names: { from: string; to: string },
  results: ReadonlyMap<string, AppResult>,
): AppsReport {
  const apps = report.apps.map((row) => rowWith(row, results.get(row.app)));
  const failed = apps.filter(({ outcome }) => outcome === 'failed').map(({ app }) => app);
  const problems = failed.length > 0 ? [error('rollout-failed', `the rollout ended at ${some(failed)}`)] : [];
  return { ...report, apps, problems: [...report.problems, ...problems], wayBack: wayBack(names.from, names.to, apps) };
}

export function skipRest(report: AppsReport): AppsReport {
  return { ...report, apps: report.apps.map((row) => ({ ...row, outcome: row.outcome ?? 'skipped' })) };
}
