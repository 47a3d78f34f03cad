// Judges the next deploy of some apps with one chart and spec, on the evidence that the run has.
import pLimit from 'p-limit';
import { neutralRelease, type Side } from '../epinio/deploy.ts';
import type { Sides } from '../epinio/deployed.ts';
import { nextDeploysTo } from '../epinio/reuse.ts';
import type { Helm } from '../helm/helm.ts';
import { externalSchemas } from '../helm/helm.ts';
import { sampleCapabilities } from '../kube/capabilities.ts';
import { type App, appId } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { ReadOnlyAccess } from '../model/cluster.ts';
import { type ClusterEvidence, type Evidence, reaches } from '../model/evidence.ts';
import { byText, pick } from '../model/records.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Verdict } from '../model/verdict.ts';
import { createRedactors, type Redactors } from '../report/redactor.ts';
import { type AppResult, judgeChunk, type SharedContext } from './chunk.ts';
import { capabilitiesOf, deployRenderer, lookupsOf } from './renderers.ts';
import { verdictsOf } from './verdicts.ts';

/** Releases and rendered objects are held for these apps only, so memory does not grow with their number. */
const MAX_CHUNK = 60;
const MIN_CHUNK = 4;
const CHUNK_BYTES = 4 * 1024 * 1024;
/** A release holds the chart's files, and what they rendered. */
const COPIES_WITH_RELEASE = 3;
/** While Helm renders one chunk, the API server answers for another. The largest charts have to do without. */
const CHUNKS_AT_ONCE = 2;

export interface Judge {
  helm: Helm;
  evidence: Evidence;
  epinioVersion?: string;
  showValues?: boolean;
  /** For progress, and to stop between chunks. */
  runtime?: Pick<Runtime, 'log' | 'stopping'>;
}

export interface Question extends Sides {
  apps: readonly App[];
  /** Apps that do not exist, whose first install is tried. Their verdicts come last. */
  newApps?: readonly App[];
  /** Adds the diff of each app's objects, and notes on it. */
  wantsDiff?: boolean;
  /** The keys of the AppChart's values that may be printed. */
  publicValues?: readonly string[];
}

function chunksOf(apps: readonly App[], { files }: Chart, { level }: Evidence): App[][] {
  const copies = reaches(level, 'releases') ? COPIES_WITH_RELEASE : 1;
  const bytes = copies * [...files.values()].reduce((sum, { length }) => sum + length, 1);
  const count = Math.ceil(apps.length / Math.max(MIN_CHUNK, Math.min(MAX_CHUNK, Math.floor(CHUNK_BYTES / bytes))));
  const size = Math.ceil(apps.length / count);
  return Array.from({ length: count }, (_, index) => apps.slice(index * size, (index + 1) * size));
}

function contextOf(
  judge: Judge,
  question: Question,
  evidence?: ClusterEvidence,
  access?: ReadOnlyAccess,
): SharedContext {
  const { helm, epinioVersion, showValues = false } = judge;
  const { next, current, wantsDiff = false, publicValues = [] } = question;
  const sides = [current?.value ?? [], next].flat();
  const classes = evidence?.facts.classes;
  const capabilities = evidence
    ? capabilitiesOf(evidence.facts)
    : sampleCapabilities(...sides.map(({ chart }) => chart));
  const render = deployRenderer(helm, capabilities, access);
  const sideContext = (side: Side) => ({
    deployFor: nextDeploysTo(side, epinioVersion, classes),
    lookups: { files: lookupsOf(side.chart), seeCluster: access !== undefined },
  });

  const valuesOf = (isPublic: boolean) =>
    sides.flatMap(({ spec }) => Object.values(pick(spec.values, (key) => publicValues.includes(key) === isPublic)));
  const release = { ...neutralRelease(classes), isOptional: true };
  const hasSecrets =
    (judge.evidence.level !== 'samples' && judge.evidence.level !== 'cluster') ||
    [...sides.map(({ spec }) => spec.values), ...question.apps.map(({ settings }) => settings)].some(
      (map) => Object.keys(map).length > 0,
    );
  const neutral = (hasSecrets ? [...new Set((wantsDiff ? sides : [next]).map(({ chart }) => chart))] : []).map(
    (chart) => ({ chart, release }),
  );
  let redactors: Promise<Redactors> | undefined;
  return {
    sides: question,
    next: sideContext(next),
    current: current?.value && sideContext(current.value),
    evidence,
    render(deploys) {
      if (redactors) return render(deploys);
      // The neutral app shares the first Helm process, unless a lookup could put a secret in it there.
      const results = render(access ? deploys : [...deploys, ...neutral]);
      redactors = (access ? deployRenderer(helm, capabilities)(neutral) : results).then((resultOf) => {
        const objects = neutral.flatMap((deploy) => resultOf(deploy).stable ?? []);
        return createRedactors(sides, { release, objects }, showValues, valuesOf(true));
      });
      return Promise.all([results, redactors]).then(() => results);
    },
    redactors: () => redactors as Promise<Redactors>,
    secretValues: valuesOf(false),
    lookedUp: access?.contents,
    isNew: (app) => question.newApps?.includes(app) ?? false,
    wantsDiff,
  };
}

async function judgeChunks(
  context: SharedContext,
  chunks: readonly App[][],
  runtime: Judge['runtime'],
): Promise<AppResult[]> {
  const limit = pLimit(chunks.some(({ length }) => length > MIN_CHUNK) ? CHUNKS_AT_ONCE : 1);
  const failure = new AbortController();
  const total = chunks.flat().length;
  const diffs = new Map<string | undefined, string | undefined>();
  let done = 0;
  const results = chunks.map((apps) =>
    limit(async () => {
      try {
        for (const signal of [runtime?.stopping, failure.signal]) signal?.throwIfAborted();
        const appResults = await judgeChunk(context, apps);
        for (const { withChange } of appResults) {
          // Apps that change alike share one copy of their diff.
          if (!diffs.has(withChange.diff)) diffs.set(withChange.diff, withChange.diff);
          withChange.diff = diffs.get(withChange.diff);
        }
        done += apps.length;
        if (chunks.length > 1) runtime?.log.progress('Judging apps', done, total);
        return appResults;
      } catch (thrown) {
        failure.abort(thrown);
        throw thrown;
      }
    }),
  );
  await Promise.allSettled(results);
  return (await Promise.all(results)).flat();
}

/** One verdict for each app, by `namespace/name`. Without `current`, every fault is listed under `breaks`. */
export async function judgeDeploys(judge: Judge, question: Question): Promise<Verdict[]> {
  const { next, current, newApps = [] } = question;
  const apps = [...question.apps.toSorted(byText(appId)), ...newApps];
  if (apps.length === 0) return [];
  const evidence = await judge.evidence.open?.();
  const looksUp = (side: Side | undefined) => side !== undefined && lookupsOf(side.chart).size > 0;
  const mayLookUp = judge.evidence.level === 'dry-run' && [next, current?.value].some(looksUp);
  const access = mayLookUp ? await evidence?.cluster.openReadOnly() : undefined;
  try {
    const context = contextOf(judge, question, evidence, access);
    const appResults = await judgeChunks(context, chunksOf(apps, next.chart, judge.evidence), judge.runtime);
    return verdictsOf(appResults, context.isNew, [
      ...(!access && looksUp(next) ? ['the chart calls lookup, which finds nothing below --evidence dry-run'] : []),
      ...externalSchemas(next.chart).map(
        (path) => `values were not checked against ${path}, which refers to a URL or a file`,
      ),
    ]);
  } finally {
    await access?.close();
  }
}
