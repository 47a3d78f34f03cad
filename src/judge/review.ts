import { compareCharts } from '../chart/compare.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import type { Side } from '../epinio/deploy.ts';
import { findHelm, type Helm } from '../helm/helm.ts';
import { once } from '../lib/memo.ts';
import { eachChart } from '../lib/parallel.ts';
import type { Evidence } from '../model/evidence.ts';
import { hasErrors, type Problem, warning } from '../model/problem.ts';
import { failed, type Result, sentenceOf } from '../model/reason.ts';
import type { Inquiry, Review } from '../model/review.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Installation, Target } from '../model/target.ts';
import { type ChartSources, chartSources, type Fetched, otherVersions } from '../observe/sources.ts';
import type { Options } from '../options/table.ts';
import { reviewContract } from './contract/review.ts';
import {
  type AppsReview,
  mayGrantRights,
  namespaceForNewApp,
  newAppsFor,
  reviewApps,
  risksWithoutApps,
} from './review-apps.ts';

export const NO_HELM = 'charts were not rendered, since there is no helm on PATH; install Helm 3 or 4, or pass --helm';
export const NO_RENDER = 'charts were not rendered or checked, since --no-render is on';

const MANY_APPS = 30;

export interface ReviewContext {
  runtime: Runtime;
  options: Options;
  target: Target;
  installation: Installation;
  remote: RemoteCharts;
  evidence: Evidence;
}

interface Reviewer extends ReviewContext {
  sources: ChartSources;
  helm?: Helm;
  /** For an AppChart that no app uses. */
  anyNamespace(): Promise<string | undefined>;
}

/** Both are fetched once, and only when they are needed. */
interface Charts {
  next(): Promise<Fetched>;
  /** Undefined for a new AppChart. */
  current(): Promise<Result<Side> | undefined>;
}

function chartsOf({ declared, spec, live, sameChart }: Inquiry, sources: ChartSources): Charts {
  const next = once(
    async (): Promise<Fetched> => (declared.chart ? { value: await declared.chart.load() } : sources.at(spec)),
  );
  const current = once(async () => {
    if (!live) return undefined;
    const { value: chart, failure } = await (sameChart ? next() : sources.at(live.spec));
    return failure
      ? failed(failure.code, `the old chart is out of reach: ${sentenceOf(failure)}`)
      : { value: { chart, spec: live.spec } };
  });
  return { next, current };
}

async function effectOnApps(reviewer: Reviewer, inquiry: Inquiry, charts: Charts): Promise<Partial<AppsReview>> {
  const { helm, options, evidence, installation, sources, runtime } = reviewer;
  const { apps, spec, checkContract } = inquiry;
  const notCompared = (why: string) => (apps.length > 0 ? { impact: { groups: [], notCompared: why } } : {});
  if (apps.length === 0 && !checkContract) return {};
  if (!helm) return notCompared(options.noRender ? '--no-render is on' : 'there is no helm on PATH');
  const namespace = await (apps.length > 0 ? namespaceForNewApp(evidence, apps) : reviewer.anyNamespace());
  if (apps.length === 0 && !namespace) return {};
  const { value: chart, failure } = await charts.next();
  if (failure) return notCompared(`the new chart is out of reach: ${sentenceOf(failure)}`);

  const current = await charts.current();
  const judge = { helm, evidence, runtime, epinioVersion: installation.epinioVersion, showValues: options.showValues };
  return reviewApps(judge, inquiry, {
    next: { chart, spec },
    current,
    earlier: current?.value && otherVersions(sources, current.value.spec, current.value.chart),
    newApps: namespace ? newAppsFor(inquiry, namespace) : [],
  });
}

async function newRights({ helm, installation }: Reviewer, inquiry: Inquiry, charts: Charts): Promise<Problem[]> {
  if (!helm || !inquiry.live || inquiry.apps.length > 0 || !inquiry.checkContract) return [];
  const { value: chart } = await charts.next();
  if (!chart || !mayGrantRights(chart)) return [];
  const sides = { next: { chart, spec: inquiry.spec }, current: await charts.current() };
  return risksWithoutApps({ helm, epinioVersion: installation.epinioVersion }, inquiry, sides);
}

async function answer(reviewer: Reviewer, inquiry: Inquiry): Promise<Review & { notes?: string[] }> {
  const { sources, options } = reviewer;
  const { declared, spec, filesAgainst } = inquiry;
  const review: Review = { files: [], dependencies: [], problems: [] };
  const charts = chartsOf(inquiry, sources);

  if (declared.chart && filesAgainst) {
    const [before, after] = [await sources.stored(declared.name, filesAgainst), await charts.next()];
    if (before.value && after.value) Object.assign(review, compareCharts(before.value, after.value));
  }
  const fetched = inquiry.probe && sources.mayProbe(spec) ? await charts.next() : undefined;
  if (fetched?.failure) {
    const message = `the chart cannot be fetched from here, so Epinio may fail to: ${sentenceOf(fetched.failure)}`;
    review.problems.push({ ...warning('external-chart', message, declared.place), chart: declared.name });
  }
  const checked = inquiry.checkContract && !options.noRender ? (await charts.next()).value : undefined;
  const [contract = [], effect, rights] = await Promise.all([
    checked && reviewContract(reviewer, declared, checked, async () => (await charts.current())?.value),
    effectOnApps(reviewer, inquiry, charts),
    newRights(reviewer, inquiry, charts),
  ]);
  return {
    ...review,
    ...effect,
    problems: [...contract, ...review.problems, ...(effect.problems ?? []), ...rights],
    // The contract has then said it, with file and line.
    ...(hasErrors(contract) && { breaksNewApps: [] }),
  };
}

/** Answers the planner's inquiries: changed files, contract checks, reachability, and the effect on apps. */
export async function reviewAll(
  inquiries: readonly Inquiry[],
  context: ReviewContext,
): Promise<{ reviews: Map<string, Review>; notes: string[] }> {
  const { runtime, options, target, installation, remote, evidence } = context;
  const rendersAny = inquiries.some(({ checkContract, apps }) => checkContract || apps.length > 0);
  const helm = rendersAny && !options.noRender ? await findHelm(runtime, options) : undefined;
  const sources = chartSources(target, installation, remote, options);
  const reviewer = {
    ...context,
    helm,
    sources,
    anyNamespace: once(() => namespaceForNewApp(evidence, installation.apps)),
  };
  try {
    const reviews = await eachChart(
      runtime,
      'Reviewing changes',
      inquiries,
      // The apps of one AppChart keep Helm and the API server busy, and take memory as a large chart does.
      ({ declared, apps }) => (apps.length > MANY_APPS ? Infinity : declared.chart?.size),
      async (inquiry) => {
        runtime.stopping.throwIfAborted();
        return [inquiry.declared.name, await answer(reviewer, inquiry)] as const;
      },
    );
    const notes = [
      ...(rendersAny && !helm ? [options.noRender ? NO_RENDER : NO_HELM] : []),
      ...reviews.flatMap(([, review]) => review.notes ?? []),
    ];
    return { reviews: new Map(reviews), notes };
  } finally {
    await helm?.close();
  }
}
