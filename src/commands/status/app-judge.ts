// What status, rollout and watch share: the installation's apps, each judged against an AppChart.

import { openRemoteCharts } from '../../clients/chart-hosts/downloads.ts';
import { buildExpected, type Expected, findAppState, mapInChunks } from '../../epinio/app-state.ts';
import { findHelm } from '../../helm/helm.ts';
import { judgeDeploys } from '../../judge/judge.ts';
import { closing } from '../../lib/async.ts';
import { type App, appId, type LiveAppChart } from '../../model/appchart.ts';
import { type AppRow, releaseBusy, withReasons } from '../../model/apps-report.ts';
import type { Chart } from '../../model/chart.ts';
import type { Cluster } from '../../model/cluster.ts';
import { type AppFacts, type Evidence, isAtLeast } from '../../model/evidence.ts';
import { type Fault, failure, fault, type Gap, isFailure, isFault, isGap, limit } from '../../model/finding.ts';
import { findOverwriteTime } from '../../model/history.ts';
import { UserError } from '../../model/problem.ts';
import { describeReason, type Reason, reason } from '../../model/reason.ts';
import type { Runtime } from '../../model/runtime.ts';
import { type Installation, serverFaultAt, type Target } from '../../model/target.ts';
import { classifyNextDeploy, type Verdict } from '../../model/verdict.ts';
import { listSome, suggest } from '../../model/wording.ts';
import { chartSources, otherVersions } from '../../observe/sources.ts';
import type { Options } from '../../options/table.ts';
import { DEFAULTS_KEPT } from '../../rollout/skip-reasons.ts';
import { readActiveRollout } from '../../targets/cluster/rollout-lock.ts';

interface JudgedAppChart {
  expected: Expected;
  /** Absent when it cannot be fetched, and when there is no app to judge. */
  chart?: Chart;
  findings: AppStatus[];
}

export interface AppJudge {
  installation: Installation;
  /** Throws when there is none of that name. */
  appChart(name: string): LiveAppChart;
  /** What it points at, as far as its chart can be fetched. */
  readExpected(live: LiveAppChart): Promise<Expected>;
  /** Why next deploys cannot be judged, if so. */
  whyNotRendered?: Reason;
  /** Without `live`, the apps name an AppChart that does not exist. */
  judge(apps: readonly App[], live: LiveAppChart | undefined, evidence: Evidence): Promise<JudgedAppChart>;
}

const MAX_NAMES_SHOWN = 10;

/** What `status` and `rollout` take from the verdict that a plan would get. */
function summarize({ findings, diff: _, pending: __, ...verdict }: Verdict): AppStatus {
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
  return mapInChunks(
    apps,
    async (chunk): Promise<AppFacts[]> => cluster?.readApps(chunk) ?? chunk.map(() => ({ level: 'samples' })),
    (facts, app) =>
      summarize({
        app,
        evidence: facts.level,
        ...findAppState(facts, expected),
        releaseStatus: facts.release?.status,
        findings: [why],
      }),
  );
}

/** Epinio cannot deploy a chart that is not there. Any other failure to fetch it may be this machine's alone. */
function explainUnfetched(cause: Reason & Partial<Pick<Gap, 'kind'>>): Fault | Gap {
  const { code, kind = 'failure' } = cause;
  const fact = `its chart cannot be fetched: ${describeReason(cause)}`;
  const isCertain = code === 'chart-absent' || code === 'chart-server-absent' || code === 'chart-server-down';
  return isCertain ? fault(code, '', fact) : { kind, code, fact };
}

export async function openAppJudge(
  runtime: Runtime,
  options: Options,
  target: Target,
): Promise<AppJudge & AsyncDisposable> {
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

  async function judge(
    apps: readonly App[],
    live: LiveAppChart | undefined,
    evidence: Evidence,
  ): Promise<JudgedAppChart> {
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
        findings: findings.map((each): AppStatus => (each.deployed ? { ...each, state: 'unknown' } : each)),
      };
    }
    const { spec } = live;
    if (apps.length === 0) return { expected: buildExpected(spec), findings: [] };
    const fetched = await sources.at(spec);
    const chart = fetched.gap ? undefined : fetched.value;
    const overwrittenAt = findOverwriteTime(live);
    const expected = buildExpected(spec, chart, overwrittenAt);
    const unavailable = serverFaultAt(installation, spec) ?? fetched.gap;
    if (unavailable || !chart || !helm) {
      const why = unavailable ? explainUnfetched(unavailable) : whyNotRendered;
      return { expected, chart, findings: await withoutRendering(apps, expected, evidence, why) };
    }
    const verdicts = await judgeDeploys(
      { helm, evidence, epinioVersion, runtime },
      { apps, next: { chart, spec, overwrittenAt }, earlier: otherVersions(sources, spec, chart) },
    );
    return { expected, chart, findings: verdicts.map(summarize) };
  }

  const close = async () => void (await Promise.all([remote.close(), helm?.close()]));
  return closing({
    installation,
    appChart,
    readExpected: async ({ spec }: LiveAppChart) => {
      const fetched = await sources.at(spec);
      return buildExpected(spec, fetched.gap ? undefined : fetched.value);
    },
    judge,
    whyNotRendered: helm ? undefined : whyNotRendered,
    close,
  });
}

export interface AppStatus extends Omit<Verdict, 'findings' | 'diff' | 'pending'> {
  nextDeploy: AppRow['nextDeploy'];
  /** A failure kept the next deploy from being checked. */
  isUnchecked: boolean;
  /** Why the next deploy breaks, or is not known. */
  reasons: Reason[];
}

const SEE_RELEASES = 'run with --evidence releases, as an identity that may list Secrets';

/** Why an app that looks current may not be. */
function whyUncertain(status: AppStatus, { values, overwrite }: Expected): Reason | undefined {
  const { state, evidence, releaseStatus, hasOldDefaults } = status;
  if (releaseStatus && releaseStatus !== 'deployed') return releaseBusy(releaseStatus);
  if (state !== 'current') return undefined;
  if (hasOldDefaults) return DEFAULTS_KEPT;
  if (isAtLeast(evidence, 'releases')) return undefined;
  if (overwrite) {
    const fact = 'it runs this chart version, which was overwritten, and the content that it has cannot be seen';
    return reason('content-unseen', fact, SEE_RELEASES);
  }
  const fact = "it runs this chart version, and the AppChart's values that it was deployed with cannot be seen";
  return Object.keys(values).length > 0 ? reason('values-unseen', fact, SEE_RELEASES) : undefined;
}

function stateReasons(
  { state, deployed, evidence, hasOtherContent }: AppStatus,
  { chart, version }: Expected,
): Reason[] {
  if (state === 'unknown' && !deployed && !isAtLeast(evidence, 'releases')) {
    const fact = `the evidence level ${evidence} does not show which chart it runs`;
    return [reason('version-unseen', fact, SEE_RELEASES)];
  }
  if (hasOtherContent) return [reason('other-content', 'it was deployed before this chart version was overwritten')];
  const hasChart = deployed?.version === version && deployed?.chart === (chart ?? deployed?.chart);
  return state === 'behind' && hasChart
    ? [reason('other-values', "it runs with other values than the AppChart's")]
    : [];
}

export function buildRow(finding: AppStatus, expected: Expected): AppRow {
  const { app, state, deployed, nextDeploy, reasons } = finding;
  const doubt = whyUncertain(finding, expected);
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
