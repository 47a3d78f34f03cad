// Which apps a rollout deploys, in which waves, and why not the others. A rollout keeps no state, so what earlier
// ones left behind is read from the apps.
import { type Expected, findAppState, mapInChunks } from '../../epinio/app-state.ts';
import { type App, appId, type LiveAppChart } from '../../model/appchart.ts';
import { type AppChartRow, type AppRow, type AppsReport, withReasons } from '../../model/apps-report.ts';
import type { Chart } from '../../model/chart.ts';
import { FIRST_WITH_MOVES, isKnownOlder } from '../../model/epinio-version.ts';
import { type ClusterEvidence, type Evidence, isAtLeast } from '../../model/evidence.ts';
import { error, type Problem, UserError, warning, withWayOut } from '../../model/problem.ts';
import { describeReason, type Reason, reason } from '../../model/reason.ts';
import { byText } from '../../model/records.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Target } from '../../model/target.ts';
import { count } from '../../model/wording.ts';
import { describeRights, findEvidence } from '../../observe/evidence.ts';
import type { Options } from '../../options/table.ts';
import { type AppReader, createAppReader, GET_RIGHTS } from '../../rollout/app-reader.ts';
import type { Candidate, Rollout } from '../../rollout/context.ts';
import { activePods, findPodProblem } from '../../rollout/pods.ts';
import { orderCandidates, parseWaves, planWaves, selectApps } from '../../rollout/selection.ts';
import { createGoal, findSkipReason, type Goal, MAY_BE_DEPLOYING } from '../../rollout/skip-reasons.ts';
import { type AppJudge, type AppStatus, buildRow, nameActiveRollout, openAppJudge } from '../status/app-judge.ts';
import { ranBefore } from '../status/health.ts';

/** What there is to do for one AppChart. */
export interface PlannedRollout extends Pick<Rollout, 'from' | 'to' | 'goal' | 'candidates'> {
  chart: Chart;
  /** Whether apps used `to` before this run. */
  isInUse: boolean;
}

interface Prepared {
  findings: Pick<AppsReport, 'evidence' | 'appCharts' | 'apps' | 'problems' | 'notes'>;
  /** Absent when no app is concerned. */
  reader?: AppReader;
  /** Only the AppCharts that have an app to deploy. */
  plans: PlannedRollout[];
}

interface Context {
  options: Options;
  appJudge: AppJudge;
  evidence: Evidence;
  cluster: ClusterEvidence;
  reader: AppReader;
  isSelected(app: App): boolean;
  /** The apps that an earlier run may still be deploying. */
  busy: { has(app: string): boolean };
}

const UNCHECKED = reason('unchecked', 'its deploy could not be checked', 'try again, or pass --allow-unchecked');

/** Without the chart, a deploy could not be confirmed either, so `--allow-unchecked` is no way out. */
const UNFETCHED = { ...UNCHECKED, wayOut: 'roll out again when its chart can be fetched' };

const NO_RIGHTS = reason(
  'no-rights',
  `its release cannot be read without the right to ${describeRights('releases')} in its namespace`,
  GET_RIGHTS,
);

const KEEPS_PODS = 'a deploy does not replace its Pods, since';

export function assertCanMove(epinioVersion: string | undefined): void {
  if (!isKnownOlder(epinioVersion, FIRST_WITH_MOVES)) return;
  throw new UserError(
    `Epinio ${epinioVersion} cannot move a running app to another AppChart`,
    `--to needs ${FIRST_WITH_MOVES} or later`,
  );
}

const APPS_SAMPLED = 9;

/** Whether most of the candidates go back to what they ran before. A few tell, and some may have been pushed since. */
async function isRollback(reader: AppReader, candidates: readonly Candidate[], expected: Expected) {
  const sample = candidates.slice(0, APPS_SAMPLED);
  const answers = await Promise.all(sample.map(({ app, revision }) => ranBefore(reader, app, revision, expected)));
  return answers.filter(Boolean).length > sample.length / 2;
}

async function appsRunningChart(cluster: ClusterEvidence, apps: readonly App[], expected: Expected): Promise<App[]> {
  const found = await mapInChunks(apps, cluster.readApps, (facts, app) =>
    facts.release?.status === 'deployed' && findAppState(facts, expected).state === 'current' ? [app] : [],
  );
  return found.flat();
}

/** Among apps that run the new chart, as after a failed soak. */
async function findUnhealthyApps(reader: AppReader, apps: readonly App[], stops: boolean): Promise<Problem[]> {
  const running = await reader.running(apps);
  return apps.flatMap((app) => {
    const problem = findPodProblem(running.get(appId(app))?.pods ?? [], Date.now());
    if (!problem) return [];
    const fact = `${appId(app)} already runs the chart that is being rolled out, and ${problem.fact}`;
    const wayOut = `revert the change or, if the chart is not to blame, fix the app or pass --exclude ${appId(app)}`;
    return problem.isUnhealthy && stops ? error('app-unwell', withWayOut(fact, wayOut)) : warning('app-unwell', fact);
  });
}

interface Inspection {
  candidate: Candidate;
  skipReason?: Reason;
  /** Why its controller will leave the old Pods running. */
  hold?: Reason;
}

async function inspect({ reader, busy }: Context, findings: readonly AppStatus[], goal: Goal) {
  const looks = await mapInChunks(
    findings,
    (chunk) => reader.snapshots(chunk.map(({ app }) => app)),
    (snapshot, { app, replacesPods, podLabels }) => {
      const hold = snapshot.running?.controllers.find((controller) => controller.hold)?.hold;
      return {
        candidate: { app, revision: snapshot.release?.revision ?? 0, replacesPods, keepsPods: hold !== undefined },
        skipReason: busy.has(appId(app)) ? MAY_BE_DEPLOYING : findSkipReason(snapshot, goal, podLabels),
        hold: hold && { ...hold, fact: `${KEEPS_PODS} ${hold.fact}` },
        hasPods: activePods(snapshot.running?.pods ?? []).length > 0,
      };
    },
  );
  const inspections = new Map<App, Inspection>();
  for (const { candidate, skipReason, hold, hasPods } of looks) {
    const isGoingBack =
      skipReason?.code === 'unhealthy' &&
      hasPods &&
      (await ranBefore(reader, candidate.app, candidate.revision, goal.expected));
    inspections.set(candidate.app, {
      candidate: { ...candidate, isGoingBack },
      skipReason: isGoingBack ? undefined : skipReason,
      hold,
    });
  }
  return inspections;
}

/** The apps of `from`, and those that a move which was cut short left with the new AppChart's name and the old release. */
async function findConcerned(
  appJudge: AppJudge,
  findings: readonly AppStatus[],
  from: LiveAppChart,
): Promise<AppStatus[]> {
  const mayBeStray = ({ app, state }: AppStatus) => app.chart !== from.name && state === 'behind';
  const old = findings.some(mayBeStray) ? await appJudge.readExpected(from) : undefined;
  const runsOld = ({ deployed }: AppStatus) =>
    deployed?.version === old?.version && deployed?.chart === (old?.chart ?? deployed?.chart);
  return findings
    .filter((finding) => finding.app.chart === from.name || (mayBeStray(finding) && runsOld(finding)))
    .sort(byText(({ app }) => appId(app)));
}

interface PreparedAppChart {
  appChart: AppChartRow;
  rows: AppRow[];
  problems: Problem[];
  notes: string[];
  plan?: PlannedRollout;
}

async function prepareAppChart(context: Context, from: LiveAppChart, to: LiveAppChart): Promise<PreparedAppChart> {
  const { options, appJudge, evidence, cluster, reader, isSelected } = context;
  const users = appJudge.installation.apps.filter(({ chart }) => chart === from.name || chart === to.name);
  const { expected, chart, findings } = await appJudge.judge(users.filter(isSelected), to, evidence);
  const appChart = { name: to.name, chart: expected.chart, version: expected.version };
  if (!chart) {
    if (!options.all)
      throw new UserError(`${to.name} cannot be rolled out: ${findings[0]?.reasons.map(describeReason).join('\n')}`);
    const rows = findings.map((finding) =>
      withReasons(buildRow(finding, expected), finding.isUnchecked && finding.state !== 'current' ? [UNFETCHED] : []),
    );
    return { appChart, rows, problems: [], notes: [] };
  }
  const goal = createGoal(expected, appJudge.installation.epinioVersion, options.to);
  const isReadable = ({ evidence: level }: AppStatus) => isAtLeast(level, 'releases');
  const isDone = ({ app, state }: AppStatus) => app.chart === to.name && state === 'current';
  const concerned = await findConcerned(appJudge, findings, from);
  const inspections = await inspect(
    context,
    concerned.filter((each) => !isDone(each) && isReadable(each)),
    goal,
  );
  const isHeldBack = (finding: AppStatus) => finding.isUnchecked && !options.allowUnchecked && !isDone(finding);
  const isFit = (finding: AppStatus) => finding.nextDeploy !== 'breaks' && !isHeldBack(finding);
  const candidates = orderCandidates(
    concerned.filter(isFit).flatMap(({ app }) => {
      const inspection = inspections.get(app);
      return inspection && !inspection.skipReason ? inspection.candidate : [];
    }),
  );
  const waves = planWaves(candidates, parseWaves(options.waves));

  function rowFor(finding: AppStatus): AppRow {
    const row = buildRow(finding, expected);
    const { skipReason, hold }: Partial<Inspection> = inspections.get(finding.app) ?? {};
    const remark = isHeldBack(finding) ? UNCHECKED : isReadable(finding) ? (skipReason ?? hold) : NO_RIGHTS;
    const state = row.state === 'current' && !isDone(finding) ? 'behind' : row.state;
    const isNews = remark && !row.reasonCodes.includes(remark.code);
    return { ...withReasons(row, isNews ? [remark] : []), state, wave: waves.get(finding.app) };
  }

  const others =
    findings.filter(({ state }) => state === 'behind').length -
    concerned.filter(({ state }) => state === 'behind').length;
  const leftBehind = withWayOut(
    `this move leaves out ${count(others, 'app')} already on ${to.name} and behind`,
    `run chartsync rollout ${to.name} for that`,
  );
  const ahead = findings.filter((each) => isDone(each) && each.releaseStatus === 'deployed').map(({ app }) => app);
  // In a rollback, those are the apps that the change never reached, and their health must not hold it up.
  const isCautious = ahead.length > 0 && candidates.length > 0 && !(await isRollback(reader, candidates, expected));
  const unselected = users.filter((app) => app.chart === to.name && !isSelected(app));
  const isInUse = users.some((app) => app.chart === to.name);
  return {
    appChart,
    rows: concerned.map(rowFor),
    problems: [
      ...(await findUnhealthyApps(reader, ahead, isCautious)),
      ...(await findUnhealthyApps(reader, await appsRunningChart(cluster, unselected, expected), false)),
    ],
    notes: others > 0 ? [leftBehind] : [],
    plan: candidates.length > 0 ? { from, to, chart, goal, candidates, isInUse } : undefined,
  };
}

function chooseAppCharts(appJudge: AppJudge, names: readonly string[], options: Options) {
  const { appCharts, epinioVersion } = appJudge.installation;
  const chosen = options.all
    ? appCharts.toSorted(byText(({ name }) => name))
    : [...new Set(names)].map(appJudge.appChart);
  if (options.to) assertCanMove(epinioVersion);
  if (appJudge.whyNotRendered && !options.noRender) {
    throw new UserError(
      'rollout needs Helm to judge each deploy',
      'install Helm 3 or 4, pass --helm, or go without with --no-render',
    );
  }
  return chosen.map((from) => ({ from, to: options.to ? appJudge.appChart(options.to) : from }));
}

export async function prepare(
  runtime: Runtime,
  options: Options,
  target: Target,
  names: readonly string[],
  busy: Context['busy'] = new Set(),
): Promise<Prepared> {
  await using appJudge = await openAppJudge(runtime, options, target);
  const { apps } = appJudge.installation;
  const chosen = chooseAppCharts(appJudge, names, options);
  const { isSelected, problems } = selectApps(options, apps);
  const notes = chosen.flatMap(({ from }) => {
    const passedOver = apps.filter((app) => app.chart === from.name && !isSelected(app)).length;
    return passedOver > 0 ? `--apps and --exclude leave out ${count(passedOver, 'app')} of ${from.name}` : [];
  });
  const chosenNames = new Set(chosen.flatMap(({ from, to }) => [from.name, to.name]));
  const users = apps.filter((app) => chosenNames.has(app.chart) && isSelected(app));
  const evidence = await findEvidence(target, options.evidence, users);
  const nothing = { evidence: evidence.level, appCharts: [], apps: [], problems, notes };
  if (users.length === 0) return { findings: nothing, plans: [] };
  if (!evidence.open || !isAtLeast(evidence.level, 'releases')) {
    const fact = "rollout has to read the apps' Helm releases";
    throw options.evidence
      ? new UserError(`${fact}, which --evidence ${options.evidence} does not`, 'leave it out, or choose releases')
      : new UserError(`${fact}, and this identity may not`, GET_RIGHTS);
  }
  const cluster = await evidence.open();
  const reader = createAppReader(cluster, options.namespace, { needsRights: true });
  const context = { options, appJudge, evidence, cluster, reader, isSelected, busy };
  const parts: PreparedAppChart[] = [];
  for (const { from, to } of chosen) {
    if (!users.some(({ chart }) => chart === from.name || chart === to.name)) continue;
    parts.push(await prepareAppChart(context, from, to));
    runtime.stopping.throwIfAborted();
  }
  const rows = parts.flatMap((part) => part.rows);
  return {
    findings: {
      evidence: evidence.level,
      appCharts: parts.map(({ appChart }) => appChart),
      apps: options.dryRun ? await nameActiveRollout(cluster.cluster, options.namespace, rows) : rows,
      problems: [...problems, ...parts.flatMap((part) => part.problems)],
      notes: [...notes, ...parts.flatMap((part) => part.notes)],
    },
    reader,
    plans: parts.flatMap(({ plan }) => plan ?? []),
  };
}
