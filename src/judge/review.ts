// Reviews each changed AppChart for the planner: its changed files, the rules of `check`, and the verdicts on its apps.

import { compareCharts } from '../chart/compare.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { findHelm, type Helm } from '../helm/helm.ts';
import { clusterCapabilities } from '../kube/capabilities.ts';
import { validatorFor } from '../kube/validator.ts';
import { closing, mapCharts } from '../lib/async.ts';
import { once } from '../lib/memo.ts';
import type { AppChartSpec } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { RepositoryLookup } from '../model/desired.ts';
import { type Evidence, SAMPLES_ONLY } from '../model/evidence.ts';
import { blamesChange, failure, type Gap, isFailure, isFault, limit, type Read, tryRead } from '../model/finding.ts';
import { isInRegistry, namesVersion } from '../model/location.ts';
import { printableValues } from '../model/marks.ts';
import { needsRender, type Review, type ReviewRequest } from '../model/planner.ts';
import { hasErrors, type Problem, warning, withRemark, withWayOut } from '../model/problem.ts';
import { describeReason } from '../model/reason.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Installation, Target } from '../model/target.ts';
import { unknownVerdict } from '../model/verdict.ts';
import { type ChartSources, chartSources, otherVersions } from '../observe/sources.ts';
import { describeSwitch, type Options } from '../options/table.ts';
import { checkChart } from './contract/contract.ts';
import { HELM_FAILED } from './contract/samples.ts';
import { findNamespace, inventApps, judgeFirstInstall } from './first-install.ts';
import { judgeDeploys, MANY_APPS } from './judge.ts';
import type { JudgeRequest } from './session.ts';

export const NO_HELM = withWayOut(
  'charts were not rendered, since there is no helm on PATH',
  'install Helm 3 or 4, or pass --helm',
);
export const describeNoRender = (options: Options) =>
  `charts were not rendered or checked, since ${describeSwitch(options, 'noRender')}`;

export interface ReviewContext {
  runtime: Runtime;
  options: Options;
  target: Target;
  installation: Installation;
  remote: RemoteCharts;
  lookup: RepositoryLookup;
  evidence: Evidence;
}

export interface Reviews {
  reviews: ReadonlyMap<string, Review>;
  notes: string[];
  /** Charts were to be rendered, and there was no Helm to do it. */
  lacksHelm: boolean;
}

interface Reviewer extends ReviewContext {
  sources: ChartSources;
  helm: Read<Helm>;
  notes: string[];
  /** For an AppChart that no app uses. */
  anyNamespace(): Promise<string | undefined>;
}

/** Both are fetched once, and only when they are needed. */
interface Charts {
  next(): Promise<Read<Chart>>;
  /** Undefined for a new AppChart. */
  current(): Promise<JudgeRequest['current']>;
}

function explained(gap: Gap, what: string): Gap {
  return { kind: gap.kind, code: 'not-compared', fact: `${what}: ${describeReason(gap)}` };
}

function openCharts({ sources, lookup }: Reviewer, { declared, spec, live, sameChart }: ReviewRequest): Charts {
  const next = once(
    async (): Promise<Read<Chart>> => (declared.chart ? { value: await declared.chart.load() } : sources.at(spec)),
  );
  const current = once(async () => {
    if (!live) return undefined;
    const chart = await (sameChart ? next() : sources.at(live.spec));
    if (!chart.gap) return { spec: live.spec, chart };
    const recorded = chart.gap.kind === 'failure' ? (await lookup.recordedChart(live)).value : undefined;
    return {
      spec: live.spec,
      chart: recorded
        ? { value: await recorded.load() }
        : { gap: explained(chart.gap, 'the old chart is out of reach') },
    };
  });
  return { next, current };
}

async function reviewApps(
  reviewer: Reviewer,
  request: ReviewRequest,
  charts: Charts,
): Promise<Pick<Review, 'verdicts' | 'findings'>> {
  const { helm, options, evidence, installation, sources, runtime } = reviewer;
  const { declared, apps, spec } = request;
  const notJudged = (gap: Gap) => ({ verdicts: apps.map((app) => unknownVerdict(app, gap)), findings: [gap] });
  if (helm.gap) return notJudged(helm.gap);
  if (!needsRender(request)) return { verdicts: [], findings: [] };
  const namespace = await tryRead(() => (apps.length > 0 ? findNamespace(evidence, apps) : reviewer.anyNamespace()));
  if (namespace.gap) return notJudged(namespace.gap);
  if (apps.length === 0 && !namespace.value) return { verdicts: [], findings: evidence.gap ? [evidence.gap] : [] };
  const next = await charts.next();
  if (next.gap) return notJudged(explained(next.gap, 'the new chart is out of reach'));

  const current = await charts.current();
  const all = await judgeDeploys(
    { helm: helm.value, evidence, runtime, epinioVersion: installation.epinioVersion, showValues: options.showValues },
    {
      apps,
      newApps: namespace.value ? inventApps(request, namespace.value) : [],
      next: { chart: next.value, spec },
      current,
      earlier: current && !current.chart.gap ? otherVersions(sources, current.spec, current.chart.value) : undefined,
      publicValues: printableValues(declared, request.live),
    },
  );
  const verdicts = all.slice(0, apps.length);
  // What breaks the existing apps would mostly be said twice.
  const said = new Set(
    verdicts.flatMap(({ findings }) => findings.filter(blamesChange).map(({ code }) => code as string)),
  );
  const { findings, notes } = judgeFirstInstall(request, all.slice(apps.length));
  reviewer.notes.push(...notes);
  return { verdicts, findings: findings.filter((each) => !isFault(each) || !said.has(each.code)) };
}

/** An AppChart that no app is known to use has no effect on apps to show, and could gain rights unnoticed. */
async function findNewRights(
  { helm, installation }: Reviewer,
  request: ReviewRequest,
  charts: Charts,
): Promise<Problem[]> {
  const { declared, live, spec, checkContract } = request;
  if (helm.gap || !live || request.apps.length > 0 || !checkContract) return [];
  const next = await charts.next();
  if (next.gap || ![...next.value.files.values()].some((bytes) => bytes.includes('rbac.authorization.k8s.io')))
    return [];
  const { name, place } = declared;
  // A warning is kept in a saved plan, so it never holds a value.
  const [verdict] = await judgeDeploys(
    { helm: helm.value, epinioVersion: installation.epinioVersion, evidence: SAMPLES_ONLY },
    {
      apps: inventApps(request, 'workspace'),
      next: { chart: next.value, spec },
      current: await charts.current(),
      publicValues: printableValues(declared, live),
    },
  );
  const risks = verdict?.findings.filter(({ kind }) => kind === 'risk') ?? [];
  return risks.map(({ fact }) => ({ ...warning('risk', `for a sample app, ${fact}`, place), chart: name }));
}

/** In a plan, only what the change makes worse is an error. */
async function reviewContract(
  { helm, evidence, options }: Reviewer,
  { declared, checkContract }: ReviewRequest,
  charts: Charts,
): Promise<Problem[]> {
  const next = checkContract && !options.noRender ? await charts.next() : undefined;
  if (!next || next.gap) return [];
  // The verdicts report a cluster that cannot be read. The contract then takes the built-in APIs, as `check` does.
  const opened = await tryRead(async () => (helm.gap ? undefined : evidence.open?.()));
  const known = opened.gap ? undefined : opened.value;
  const cluster = known && {
    capabilities: clusterCapabilities(known.facts),
    validator: validatorFor(known),
    classes: known.facts.classes,
  };
  const check = (spec: AppChartSpec, chart: Chart) =>
    checkChart(helm.gap ? undefined : helm.value, { ...declared, spec }, chart, cluster);

  const found = await check(declared.spec, next.value);
  // An external chart's files are not the repository's to fix, so only one that does not render is refused.
  const problems = declared.chart
    ? found
    : found
        .filter(({ severity }) => severity === 'error')
        .map((each): Problem => (each.rule === 'render' ? each : { ...each, severity: 'warning' }));
  const isChartsFault = ({ severity, id }: Problem) => severity === 'error' && id !== HELM_FAILED;
  const live = problems.some(isChartsFault) ? await charts.current() : undefined;
  if (!live || live.chart.gap) return problems;
  const old = new Set((await check(live.spec, live.chart.value)).map(({ id }) => id));
  return problems.map((problem) =>
    isChartsFault(problem) && old.has(problem.id)
      ? withRemark({ ...problem, severity: 'warning' }, 'the live chart has this too')
      : problem,
  );
}

async function compareFiles(
  { sources, installation }: Reviewer,
  { declared, live, sameChart, filesAgainst }: ReviewRequest,
  charts: Charts,
) {
  const nothing = { files: [], dependencies: [] };
  if (!declared.chart || !filesAgainst) return nothing;
  // That is mostly the live chart, which the verdicts need too.
  const { registry } = installation;
  const isLive =
    live &&
    !sameChart &&
    'url' in registry &&
    isInRegistry(registry.url, live.spec) &&
    namesVersion(live.spec, declared.name, filesAgainst);
  const before = (isLive && (await charts.current())?.chart) || (await sources.stored(declared.name, filesAgainst));
  const after = await charts.next();
  return before.gap || after.gap ? nothing : compareCharts(before.value, after.value);
}

async function probeHost(
  { sources }: Reviewer,
  { declared, spec, probe }: ReviewRequest,
  charts: Charts,
): Promise<Problem[]> {
  const gap = probe && sources.mayProbe(spec) ? (await charts.next()).gap : undefined;
  if (!gap) return [];
  const message = `the chart cannot be fetched from here, so Epinio may fail to: ${describeReason(gap)}`;
  return [{ ...warning('external-chart', message, declared.place), chart: declared.name }];
}

async function answer(reviewer: Reviewer, request: ReviewRequest): Promise<Review> {
  const charts = openCharts(reviewer, request);
  const files = await compareFiles(reviewer, request, charts);
  const [host, contract, { verdicts, findings }, rights] = await Promise.all([
    probeHost(reviewer, request, charts),
    reviewContract(reviewer, request, charts),
    reviewApps(reviewer, request, charts),
    findNewRights(reviewer, request, charts),
  ]);
  const problems = contract.filter(({ id }) => id !== HELM_FAILED);
  const failures = findings.filter(isFailure);
  if (!request.reachesApps) {
    const ofCluster = failures.filter(({ code }) => code !== 'not-compared' && code !== 'helm-failed');
    reviewer.notes.push(...ofCluster.map(({ fact }) => `the first install of a new app was not tried: ${fact}`));
  }
  return {
    ...files,
    verdicts,
    problems: [...problems, ...host, ...rights],
    findings: [
      // The contract has then said it, with file and line.
      ...(hasErrors(problems) ? [] : findings.filter(isFault)),
      ...(request.reachesApps ? failures : []),
      // A chart that Helm cannot finish would hang Epinio too, so this counts even while no app uses it.
      ...contract.filter(({ id }) => id === HELM_FAILED).map(({ message }) => failure('helm-failed', message)),
    ],
  };
}

export async function reviewAll(requests: readonly ReviewRequest[], context: ReviewContext): Promise<Reviews> {
  const { runtime, options, target, installation, remote, evidence } = context;
  const renders = requests.some(needsRender);
  const found = renders && !options.noRender ? await findHelm(runtime, options) : undefined;
  await using helm = found && closing(found);
  const noHelm = options.noRender
    ? limit('not-compared', describeSwitch(options, 'noRender'))
    : failure('not-compared', 'there is no helm on PATH', 'install Helm 3 or 4');
  const reviewer = {
    ...context,
    helm: helm ? { value: helm } : { gap: noHelm },
    sources: chartSources(target, installation, remote, options),
    notes: renders && !helm ? [options.noRender ? describeNoRender(options) : NO_HELM] : [],
    anyNamespace: once(() => findNamespace(evidence, installation.apps)),
  };
  const reviews = await mapCharts(
    runtime,
    'Reviewing changes',
    requests,
    ({ declared, apps }) => (apps.length > MANY_APPS ? Infinity : declared.chart?.size),
    async (request) => {
      runtime.stopping.throwIfAborted();
      return [request.declared.name, await answer(reviewer, request)] as const;
    },
  );
  return {
    reviews: new Map(reviews),
    notes: [...new Set(reviewer.notes)].sort(),
    lacksHelm: renders && !helm && !options.noRender,
  };
}
