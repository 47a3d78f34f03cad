import { compareCharts } from '../chart/compare.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { checkChart } from '../contract/contract.ts';
import { assessImpact } from '../impact/impact.ts';
import { eachChart } from '../lib/parallel.ts';
import type { Impact } from '../model/plan.ts';
import { warning } from '../model/problem.ts';
import { sentenceOf } from '../model/reason.ts';
import type { Inquiry, Review } from '../model/review.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Installation, Target } from '../model/target.ts';
import type { Options } from '../options/table.ts';
import { findHelm, type Helm } from '../render/helm.ts';
import { type ChartSources, chartSources, type Fetched } from './sources.ts';

export const NO_HELM = 'charts were not rendered, since there is no helm on PATH; install Helm 3 or 4, or pass --helm';

interface Reviewer {
  options: Options;
  sources: ChartSources;
  helm?: Helm;
  epinioVersion?: string;
}

function once<T>(load: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => {
    result ??= load();
    return result;
  };
}

/** Fetches both charts, and gives the rendering that is still to do. */
async function prepareImpact(
  { helm, options, epinioVersion, sources }: Reviewer,
  { live, spec, apps, sameChart }: Inquiry,
  next: () => Promise<Fetched>,
): Promise<(() => Impact | Promise<Impact>) | undefined> {
  if (!live || apps.length === 0) return undefined;
  const notCompared = (reason: string) => () => ({ groups: [], notCompared: reason });
  if (!helm) return notCompared(options.noRender ? '--no-render is on' : 'there is no helm on PATH');
  const after = await next();
  if (after.failure) return notCompared(`the new chart is out of reach: ${sentenceOf(after.failure)}`);
  const old = sameChart ? after : await sources.at(live.spec);
  const before = old.failure
    ? `the old chart is out of reach: ${sentenceOf(old.failure)}`
    : { chart: old.value, spec: live.spec };
  const { showValues } = options;
  return () => assessImpact(helm, { before, after: { chart: after.value, spec }, apps, epinioVersion, showValues });
}

async function answer(reviewer: Reviewer, inquiry: Inquiry): Promise<Review> {
  const { sources, helm, options } = reviewer;
  const { declared, spec, filesAgainst } = inquiry;
  const review: Review = { files: [], dependencies: [], problems: [] };
  const source = declared.chart && once(declared.chart.load);
  const next = once(async (): Promise<Fetched> => (source ? { value: await source() } : sources.at(spec)));

  if (source && filesAgainst) {
    const before = await sources.stored(declared.name, filesAgainst);
    if (before.value) Object.assign(review, compareCharts(before.value, await source()));
  }
  const fetched = inquiry.probe && sources.mayProbe(spec) ? await next() : undefined;
  if (fetched?.failure) {
    const message = `the chart cannot be fetched from here, so Epinio may fail to: ${sentenceOf(fetched.failure)}`;
    review.problems.push({ ...warning('external-chart', message, declared.place), chart: declared.name });
  }
  const checked = source && inquiry.checkContract && !options.noRender ? await source() : undefined;
  const findImpact = await prepareImpact(reviewer, inquiry, next);
  const [problems = [], impact] = await Promise.all([checked && checkChart(helm, declared, checked), findImpact?.()]);
  return { ...review, problems: [...problems, ...review.problems], impact };
}

/** Answers the planner's inquiries: changed files, contract checks, reachability, and the effect on apps. */
export async function reviewAll(
  inquiries: readonly Inquiry[],
  context: { runtime: Runtime; options: Options; target: Target; installation: Installation; remote: RemoteCharts },
): Promise<{ reviews: Map<string, Review>; notes: string[] }> {
  const { runtime, options, target, installation, remote } = context;
  const rendersAny = !options.noRender && inquiries.some(({ checkContract, apps }) => checkContract || apps.length > 0);
  const helm = rendersAny ? await findHelm(runtime, options) : undefined;
  const reviewer = {
    options,
    helm,
    sources: chartSources(target, installation, remote, options),
    epinioVersion: installation.epinioVersion,
  };
  try {
    const reviews = await eachChart(
      runtime,
      'Reviewing changes',
      inquiries,
      ({ declared }) => declared.chart?.size,
      async (inquiry) => {
        runtime.stopping.throwIfAborted();
        return [inquiry.declared.name, await answer(reviewer, inquiry)] as const;
      },
    );
    return { reviews: new Map(reviews), notes: rendersAny && !helm ? [NO_HELM] : [] };
  } finally {
    await helm?.close();
  }
}
