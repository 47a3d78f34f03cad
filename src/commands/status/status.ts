import { MANY_APPS } from '../../judge/judge.ts';
import { closing, mapCharts } from '../../lib/async.ts';
import { type AppRow, type AppsReport, emptyAppsReport } from '../../model/apps-report.ts';
import { isAtLeast } from '../../model/evidence.ts';
import { problemsOf } from '../../model/problem.ts';
import { byText, groupBy } from '../../model/records.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Target } from '../../model/target.ts';
import { findEvidence } from '../../observe/evidence.ts';
import { withDefaults } from '../../options/parse.ts';
import type { Options } from '../../options/table.ts';
import { createAppReader } from '../../rollout/app-reader.ts';
import { createGoal } from '../../rollout/skip-reasons.ts';
import { openClusterTarget } from '../../targets/cluster/index.ts';
import { buildRow, nameActiveRollout, openAppJudge } from './app-judge.ts';
import { addHealth } from './health.ts';

/** Without `names`, it covers every AppChart, and the apps whose AppChart is gone. */
export async function readStatus(runtime: Runtime, options: Options, target: Target, names?: readonly string[]) {
  await using appJudge = await openAppJudge(runtime, options, target);
  const { appCharts, apps, notes, epinioVersion } = appJudge.installation;
  const users = groupBy(apps, ({ chart }) => chart);
  const live = new Map(appCharts.map((each) => [each.name, each]));
  const chosen = names?.map((name) => (users.has(name) ? name : appJudge.appChart(name).name));
  const groups = [...new Set(chosen ?? [...live.keys(), ...users.keys()])]
    .sort()
    .map((name) => ({ name, members: users.get(name) ?? [] }));
  const evidence = await findEvidence(
    target,
    options.evidence,
    groups.flatMap(({ members }) => members),
  );

  const judged = await mapCharts(
    runtime,
    'Reading AppCharts',
    groups,
    ({ members }) => (members.length > MANY_APPS ? Infinity : 0),
    async ({ name, members }) => {
      runtime.stopping.throwIfAborted();
      const { expected, findings } = await appJudge.judge(members, live.get(name), evidence);
      const { chart, version } = expected;
      const goal = live.has(name) ? createGoal(expected, epinioVersion) : undefined;
      const judgedApps = findings.map((finding) => ({
        app: finding.app,
        podLabels: finding.podLabels,
        row: { ...buildRow(finding, expected), health: 'unknown' as const },
        goal: isAtLeast(finding.evidence, 'releases') ? goal : undefined,
      }));
      return { appChart: { name, chart, version }, apps: judgedApps };
    },
  );
  const judgedApps = judged.flatMap((each) => each.apps);
  let rows: AppRow[] = judgedApps.map(({ row }) => row);
  // Pods hold the apps' environments, as releases do, so they are not read when --evidence asks for less.
  const cluster = rows.length > 0 && isAtLeast(options.evidence ?? 'releases', 'releases') && (await evidence.open?.());
  if (cluster) {
    const reader = createAppReader(cluster, options.namespace, { needsRights: false });
    rows = await nameActiveRollout(cluster.cluster, options.namespace, await addHealth(runtime, reader, judgedApps));
  }
  runtime.stopping.throwIfAborted();
  return {
    evidence: evidence.level,
    appCharts: judged.map(({ appChart }) => appChart),
    apps: rows.sort(byText(({ app }) => app)),
    notes,
  };
}

/** Shows what every app runs. A failure that the user can act on comes back as a problem of the report. */
export async function status(names: readonly string[], given: Partial<Options>, runtime: Runtime): Promise<AppsReport> {
  const options = withDefaults(given);
  const report = emptyAppsReport('status');
  try {
    await using target = closing(await openClusterTarget(runtime, options));
    report.target = target.name;
    const chosen = names.length > 0 ? names : undefined;
    return { ...report, ...(await runtime.log.phase('Status', () => readStatus(runtime, options, target, chosen))) };
  } catch (thrown) {
    return { ...report, problems: problemsOf(thrown, 'run') };
  }
}
