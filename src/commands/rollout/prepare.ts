// Which apps a rollout deploys, in which waves, and why not the others.

import { mapFacts } from '../../epinio/standing.ts';
import { appId, type LiveAppChart } from '../../model/appchart.ts';
import { type AppRow, type AppsReport, withReasons } from '../../model/apps-report.ts';
import type { Chart } from '../../model/chart.ts';
import { reaches } from '../../model/evidence.ts';
import { UserError } from '../../model/problem.ts';
import { type Reason, reason, sentenceOf } from '../../model/reason.ts';
import { byText } from '../../model/records.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Target } from '../../model/target.ts';
import { count } from '../../model/wording.ts';
import { findEvidence } from '../../observe/evidence.ts';
import { describeRights } from '../../observe/rights.ts';
import type { Options } from '../../options/table.ts';
import type { Candidate, Goal } from '../../rollout/context.ts';
import { assertCanMove } from '../../rollout/guards.ts';
import { type Lookout, lookoutOf } from '../../rollout/look.ts';
import { MAY_BE_DEPLOYING, obstacleOf } from '../../rollout/obstacles.ts';
import { selectApps } from '../../rollout/selection.ts';
import { parseWaves, waveNumbers } from '../../rollout/waves.ts';
import { type Finding, rowOf } from '../status/rows.ts';
import { openSurvey, type Survey } from '../status/survey.ts';
import { goalOf } from './goal.ts';
import { isGoingBack, isRollback, thoseAt, troublesAmong } from './history.ts';

export interface Prepared {
  findings: Pick<AppsReport, 'evidence' | 'appCharts' | 'apps' | 'problems' | 'notes'>;
  /** Absent when no app is concerned. */
  work?: {
    from: LiveAppChart;
    to: LiveAppChart;
    chart: Chart;
    goal: Goal;
    lookout: Lookout;
    /** Whether apps used `to` before this run. */
    isInUse: boolean;
  };
  /** In the order of their waves. */
  candidates: Candidate[];
}

type Look = Omit<Candidate, 'app'> & { obstacle?: Reason };

const NO_RIGHTS = reason(
  'no-rights',
  `its release cannot be read without the right to ${describeRights('releases')} in its namespace`,
);

function chooseAppCharts(survey: Survey, name: string, options: Options) {
  const from = survey.appChart(name);
  if (options.to === name)
    throw new UserError(`--to names ${name} itself; leave it out to redeploy the apps that are behind`);
  if (options.to) assertCanMove(survey.installation.epinioVersion);
  if (survey.whyNotRendered && !options.noRender) {
    throw new UserError(
      'rollout needs Helm to judge each deploy; install Helm 3 or 4, pass --helm, or go without with --no-render',
    );
  }
  return { from, to: options.to ? survey.appChart(options.to) : from };
}

/** `busy` are the apps that an earlier run may still be deploying. */
export async function prepare(
  runtime: Runtime,
  options: Options,
  target: Target,
  name: string,
  busy: { has(app: string): boolean } = new Set(),
): Promise<Prepared> {
  const sizes = parseWaves(options.waves);
  await using survey = await openSurvey(runtime, options, target);
  const { from, to } = chooseAppCharts(survey, name, options);
  const { isSelected, problems } = selectApps(options, survey.installation.apps);
  const users = survey.installation.apps.filter(({ chart }) => chart === from.name || chart === to.name);
  const passedOver = users.filter((app) => app.chart === from.name && !isSelected(app)).length;
  const notes = passedOver > 0 ? [`--apps and --exclude leave out ${count(passedOver, 'app')} of ${from.name}`] : [];
  const evidence = await findEvidence(target, options.evidence, users.filter(isSelected));
  const nothing = { evidence: evidence.level, appCharts: [], apps: [], problems, notes };
  if (!users.some(isSelected)) return { findings: nothing, candidates: [] };
  if (!evidence.open || !reaches(evidence.level, 'releases')) {
    const fact = `rollout has to read the apps' Helm releases, and the evidence level is ${evidence.level}`;
    throw new UserError(
      `${fact}; grant the rights of examples/rbac/rollout.yaml, and choose no --evidence below releases`,
    );
  }
  const cluster = await evidence.open();
  const lookout = lookoutOf(cluster, options.namespace);

  const { expected, chart, findings } = await survey.judge(users.filter(isSelected), to, evidence);
  if (!chart) throw new UserError(`${to.name} cannot be rolled out: ${findings[0]?.reasons.map(sentenceOf)}`);
  const goal = goalOf(expected, survey.installation.epinioVersion, options.to);
  const isReadable = ({ evidence: level }: Finding) => reaches(level, 'releases');
  const isDone = ({ app, state }: Finding) => app.chart === to.name && state === 'current';
  // A move that was cut short leaves an app with the new AppChart's name and the old release.
  const hasStrays = from !== to && findings.some(({ app, state }) => app.chart === to.name && state === 'behind');
  const old = hasStrays ? await survey.expectedOf(from) : undefined;
  const isConcerned = ({ app, state, deployed }: Finding) =>
    app.chart === from.name ||
    (state === 'behind' && deployed?.version === old?.version && deployed?.chart === (old?.chart ?? deployed?.chart));
  const concerned = findings.filter(isConcerned).sort(byText(({ app }) => appId(app)));

  const pending = concerned.filter((finding) => !isDone(finding) && isReadable(finding)).map(({ app }) => app);
  const looks = new Map(
    await mapFacts(pending, lookout.sights, (sight, app) => {
      const obstacle = busy.has(appId(app)) ? MAY_BE_DEPLOYING : obstacleOf(sight, goal);
      return [app, { obstacle, revision: sight.release?.revision ?? 0 } as Look] as const;
    }),
  );
  for (const [app, { obstacle, revision }] of looks) {
    if (obstacle?.code === 'unhealthy' && (await isGoingBack(cluster, app, revision, expected)))
      looks.set(app, { revision, isGoingBack: true });
  }
  const isFit = ({ app, nextDeploy }: Finding) =>
    nextDeploy !== 'breaks' && looks.has(app) && !looks.get(app)?.obstacle;
  const candidates = concerned.filter(isFit).map(({ app }) => ({ app, ...(looks.get(app) as Look) }));
  const numbers = waveNumbers(sizes, candidates.length);
  const waves = new Map(candidates.map(({ app }, index) => [app, numbers[index]]));

  function rowFor(finding: Finding): AppRow {
    const row = rowOf(finding, expected);
    const obstacle: Reason | undefined = isReadable(finding) ? looks.get(finding.app)?.obstacle : NO_RIGHTS;
    const state = row.state === 'current' && !isDone(finding) ? 'behind' : row.state;
    const isNews = obstacle && !row.reasonCodes.includes(obstacle.code);
    return { ...withReasons(row, isNews ? [obstacle] : []), state, wave: waves.get(finding.app) };
  }

  const others = findings.filter((finding) => !isConcerned(finding) && finding.state === 'behind').length;
  if (others > 0)
    notes.push(
      `this move leaves out ${count(others, 'app')} already on ${to.name} and behind; run chartsync rollout ${to.name} for that`,
    );
  const ahead = findings
    .filter((finding) => isDone(finding) && finding.releaseStatus === 'deployed')
    .map(({ app }) => app);
  // In a rollback, those are the apps that the change never reached, and their troubles must not hold it up.
  const isCautious = ahead.length > 0 && candidates.length > 0 && !(await isRollback(cluster, candidates, expected));
  problems.push(...(await troublesAmong(lookout, ahead, isCautious)));
  const unselected = users.filter((app) => app.chart === to.name && !isSelected(app));
  problems.push(...(await troublesAmong(lookout, await thoseAt(cluster, unselected, expected), false)));
  runtime.stopping.throwIfAborted();
  const appCharts = [{ name: to.name, chart: expected.chart, version: expected.version }];
  return {
    findings: { ...nothing, appCharts, apps: concerned.map(rowFor), problems },
    work: { from, to, chart, goal, lookout, isInUse: users.some((app) => app.chart === to.name) },
    candidates,
  };
}
