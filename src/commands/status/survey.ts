// What status, rollout and watch share: the installation's apps, each judged against an AppChart.
import { openRemoteCharts } from '../../clients/chart-hosts/downloads.ts';
import { type Expected, expectedOf, mapFacts, standingAgainst } from '../../epinio/standing.ts';
import { findHelm } from '../../helm/helm.ts';
import { judgeDeploys } from '../../judge/judge.ts';
import { closing } from '../../lib/async.ts';
import type { App, LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import type { AppFacts, Evidence } from '../../model/evidence.ts';
import { type Fault, failure, fault, type Gap, isFailure, isFault, isGap, limit } from '../../model/finding.ts';
import { UserError } from '../../model/problem.ts';
import { describeReason, type Reason } from '../../model/reason.ts';
import type { Runtime } from '../../model/runtime.ts';
import { type Installation, serverFaultAt, type Target } from '../../model/target.ts';
import { classifyNextDeploy, type Verdict } from '../../model/verdict.ts';
import { listSome, suggest } from '../../model/wording.ts';
import { chartSources, otherVersions } from '../../observe/sources.ts';
import type { Options } from '../../options/table.ts';
import type { AppStanding } from './rows.ts';

export interface Judged {
  expected: Expected;
  /** Absent when it cannot be fetched, and when there is no app to judge. */
  chart?: Chart;
  findings: AppStanding[];
}

export interface Survey {
  installation: Installation;
  /** Throws when there is none of that name. */
  appChart(name: string): LiveAppChart;
  /** What it points at, as far as its chart can be fetched. */
  expectedOf(live: LiveAppChart): Promise<Expected>;
  /** Why next deploys cannot be judged, if so. */
  whyNotRendered?: Reason;
  /** Without `live`, the apps name an AppChart that does not exist. */
  judge(apps: readonly App[], live: LiveAppChart | undefined, evidence: Evidence): Promise<Judged>;
}

const MAX_NAMES_SHOWN = 10;

/** What `status` and `rollout` take from the verdict that a plan would get. */
function summarize({ findings, diff: _, pending: __, ...verdict }: Verdict): AppStanding {
  const faults = findings.filter(isFault);
  // With no change to block, a cluster that cannot be read ends the command.
  const outage = findings.filter(isFailure).find(({ code }) => code === 'read-failed');
  if (outage) throw new UserError(outage.fact);
  return {
    ...verdict,
    nextDeploy: classifyNextDeploy({ findings }),
    reasons: faults.length > 0 ? faults : findings.filter(isGap),
    isUnchecked: findings.some(isFailure),
  };
}

async function withoutRendering(apps: readonly App[], expected: Expected, evidence: Evidence, why: Fault | Gap) {
  const cluster = apps.length > 0 ? await evidence.open?.() : undefined;
  return mapFacts(
    apps,
    async (chunk): Promise<AppFacts[]> => cluster?.readApps(chunk) ?? chunk.map(() => ({ level: 'samples' })),
    (facts, app) =>
      summarize({
        app,
        evidence: facts.level,
        ...standingAgainst(facts, expected),
        releaseStatus: facts.release?.status,
        findings: [why],
      }),
  );
}

/** Epinio cannot deploy a chart that is not there. Any other trouble with fetching it may be ours alone. */
function explainUnfetched(cause: Reason & Partial<Pick<Gap, 'kind'>>): Fault | Gap {
  const { code, kind = 'failure' } = cause;
  const fact = `its chart cannot be fetched: ${describeReason(cause)}`;
  const isCertain = code === 'chart-absent' || code === 'chart-server-absent' || code === 'chart-server-down';
  return isCertain ? fault(code, '', fact) : { kind, code, fact };
}

export async function openSurvey(
  runtime: Runtime,
  options: Options,
  target: Target,
): Promise<Survey & AsyncDisposable> {
  const installation = await target.observe();
  if (installation.appsUnknown) throw new UserError(installation.appsUnknown);
  const remote = openRemoteCharts(runtime, options);
  const sources = chartSources(target, installation, remote, options);
  const helm = options.noRender ? undefined : await findHelm(runtime, options);
  const { epinioVersion, appCharts } = installation;

  const whyNotRendered = options.noRender
    ? limit('not-rendered', 'the next deploy was not judged, since --no-render is on')
    : failure(
        'not-rendered',
        'the next deploy was not judged, since there is no helm on PATH',
        'install Helm 3 or 4, or pass --helm',
      );

  function appChart(name: string): LiveAppChart {
    const live = appCharts.find((each) => each.name === name);
    if (live) return live;
    const names = appCharts.map((each) => each.name);
    const advice = suggest(name, names);
    const next = advice.endsWith('?') ? advice : `it has ${listSome(names, MAX_NAMES_SHOWN) || 'none'}`;
    throw new UserError(`there is no AppChart ${name} in the ${target.name.name}`, next);
  }

  async function judge(apps: readonly App[], live: LiveAppChart | undefined, evidence: Evidence): Promise<Judged> {
    if (!live) {
      const why = fault(
        'appchart-absent',
        '',
        'its AppChart does not exist',
        'create it, or choose another with epinio app update --app-chart',
      );
      const findings = await withoutRendering(apps, { values: {} }, evidence, why);
      return {
        expected: { values: {} },
        findings: findings.map((each): AppStanding => (each.deployed ? { ...each, state: 'unknown' } : each)),
      };
    }
    const { spec } = live;
    if (apps.length === 0) return { expected: expectedOf(spec), findings: [] };
    const fetched = await sources.at(spec);
    const chart = fetched.gap ? undefined : fetched.value;
    const expected = expectedOf(spec, chart);
    const trouble = serverFaultAt(installation, spec) ?? fetched.gap;
    if (trouble || !chart || !helm) {
      const why = trouble ? explainUnfetched(trouble) : whyNotRendered;
      return { expected, chart, findings: await withoutRendering(apps, expected, evidence, why) };
    }
    const verdicts = await judgeDeploys(
      { helm, evidence, epinioVersion, runtime },
      { apps, next: { chart, spec }, earlier: otherVersions(sources, spec, chart) },
    );
    return { expected, chart, findings: verdicts.map(summarize) };
  }

  const close = async () => void (await Promise.all([remote.close(), helm?.close()]));
  return closing({
    installation,
    appChart,
    expectedOf: async ({ spec }: LiveAppChart) => {
      const fetched = await sources.at(spec);
      return expectedOf(spec, fetched.gap ? undefined : fetched.value);
    },
    judge,
    whyNotRendered: helm ? undefined : whyNotRendered,
    close,
  });
}
