import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { plainApp, type Release, releaseName, valuesOf } from '../epinio/release.ts';
import { type Capabilities, capabilityFlags } from '../kube/capabilities.ts';
import { createSharing, documentsOf, type KubeObject, objectsOf, type Parsed } from '../kube/objects.ts';
import { isMap } from '../lib/data.ts';
import { createMemo } from '../lib/memo.ts';
import { MIB } from '../lib/sizes.ts';
import type { Chart } from '../model/chart.ts';
import { ProblemError } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { type Batch, batcherFor, culpritsOf, unbatch } from './batch.ts';
import { forEpiniosHelm } from './emulate.ts';
import { type Failure, failureOf, kubeVersionFailure } from './failure.ts';
import type { Helm } from './helm.ts';
import { actionsOf } from './templates.ts';

/** A failure hides the rest of its batch. Where failures keep coming, a process for each release is cheaper. */
const MIN_RETRIES = 2;
const RELEASES_PER_RETRY = 8;
/** Up to this many failing releases, each gets a process of its own. */
const FEW = 8;

export type Rendered = { objects: KubeObject[]; failure?: undefined } | { objects?: undefined; failure: Failure };

export type Render<Result> = (releases: readonly Release[]) => Promise<Map<Release, Result>>;

/** What has been seen of the chart with one set of the AppChart's values. */
interface Experience {
  hasWorked: boolean;
  /** The places of the failures. */
  places: Set<string>;
  /** A failure that the remaining releases would meet too: a syntax error, or one of our limits. */
  final?: Failure;
  /** Calls that overlap wait for one try, so that a chart that never finishes costs one time limit. */
  firstTry?: Promise<void>;
  /** The failure for an app that has no data of its own, and so no secret to quote. */
  neutral?: Promise<Failure | undefined>;
  witnessesOf?: (releases: readonly Release[]) => Release[];
}

const placeOf = ({ kind, source, line, inside }: Failure) => [kind, source, line, inside].join();
const valuesKey = ({ chartConfig }: Release) => JSON.stringify(chartConfig);

/**
 * Renders each release with its own name, namespace and values, in as few processes as the chart allows. To bound
 * memory, call it for a few hundred releases at a time: what one call learns of a broken chart serves the next.
 */
export function openRenderer(original: Renderer): Render<Rendered> {
  const renderer = { ...original, chart: forEpiniosHelm(original.chart, original.capabilities) };
  const refusal = kubeVersionFailure(renderer.chart, renderer.capabilities);
  const batches = openBatches(renderer);
  const experienceOf = createMemo<Experience>();
  let cutOff: Failure | undefined;
  const seenWith = (release: Release) =>
    experienceOf([release.chartConfig], () => ({ hasWorked: false, places: new Set(), final: refusal }));

  return async (releases) => {
    const results = new Map<Release, Rendered>();
    const share = createSharing();
    const isOpen = (release: Release) => !results.has(release);

    function rendered(release: Release, documents: Parsed[]): void {
      seenWith(release).hasWorked = true;
      results.set(release, { objects: objectsOf(share(documents)) });
    }

    async function alone(release: Release): Promise<void> {
      const seen = seenWith(release);
      const known = seen.final ?? (release.isOptional ? cutOff : undefined);
      const { documents, failure } = known
        ? { failure: known, documents: undefined }
        : await runAlone(renderer, release);
      if (documents) return rendered(release, documents);
      results.set(release, { failure });
      seen.places.add(placeOf(failure));
      if (failure.isSyntax || failure.kind === 'cut-off') seen.final = failure;
      if (failure.kind === 'cut-off') cutOff = failure;
    }

    /** For releases with one set of values, of which none has rendered yet. */
    async function tryForEveryone([first, ...others]: Release[]): Promise<void> {
      if (!first) return;
      const seen = seenWith(first);
      const hasOneFailure = () => !seen.hasWorked && !seen.final && seen.places.size === 1;
      if (!seen.hasWorked && seen.places.size === 0) seen.firstTry ??= alone(first);
      await seen.firstTry;
      if (!hasOneFailure() || !renderer.helm.batches || others.length < FEW) return;
      seen.neutral ??= runAlone(renderer, {
        ...first,
        namespace: 'sample',
        epinio: plainApp('sample'),
        userConfig: {},
      }).then(({ failure }) => failure);
      const failure = await seen.neutral;
      if (!failure || !seen.places.has(placeOf(failure))) return;
      seen.witnessesOf ??= witnessPicker(original.chart);
      await Promise.all(
        seen
          .witnessesOf([first, ...others])
          .filter(isOpen)
          .map(alone),
      );
      if (hasOneFailure()) for (const release of [first, ...others].filter(isOpen)) results.set(release, { failure });
    }

    const isHopeful = (release: Release) => !seenWith(release).final;
    const isUntroubled = (release: Release) => seenWith(release).hasWorked || seenWith(release).places.size === 0;
    await batches.render(
      releases.filter((release) => isHopeful(release) && isUntroubled(release)),
      0,
      rendered,
    );
    for (const group of groupBy(releases.filter(isOpen), valuesKey).values()) await tryForEveryone(group);
    const rest = releases.filter(isOpen);
    await batches.render(rest.filter(isHopeful), MIN_RETRIES + rest.length / RELEASES_PER_RETRY, rendered);
    await pLimit(availableParallelism()).map(rest.filter(isOpen), alone);
    return results;
  };
}

// One Helm process, for one release or for a batch of them.

/** A batch that takes longer is given up, so that a chart that never finishes does not cost the time limit twice. */
const BATCH_SHARE_OF_TIME = 0.2;

export interface Renderer {
  helm: Helm;
  chart: Chart;
  capabilities: Capabilities;
  /** Whether `helm` gives `lookup` a cluster. */
  seesCluster?: boolean;
}

export type Output = { documents: Parsed[]; failure?: undefined } | { documents?: undefined; failure: Failure };

/** A plain `helm template`. Every failure of Helm's that is reported comes from here. */
export async function runAlone({ helm, chart, capabilities }: Renderer, release: Release): Promise<Output> {
  const flags = [`--namespace=${release.namespace}`, `--is-upgrade=${release.isUpgrade}`];
  const args = ['template', releaseName(release.epinio.appName), ...flags, ...capabilityFlags(capabilities)];
  const result = await helm.run(args, chart, valuesOf(release));
  if (result.outcome !== 'done') return { failure: failureOf(result, chart) };
  try {
    return { documents: documentsOf(result.stdout) };
  } catch (thrown) {
    if (!(thrown instanceof ProblemError)) throw thrown;
    const cause = `the output is not usable: ${thrown.problems[0]?.message}`;
    return { failure: { kind: 'broken', cause, source: thrown.problems[0]?.file } };
  }
}

/** By the releases' places in the batch. One that is `done` without documents has to be rendered alone. */
export type BatchOutput =
  | { outcome: 'done'; documents: (Parsed[] | undefined)[]; bytes: number }
  | { outcome: 'failed'; culprits: ReadonlySet<number> }
  | { outcome: 'cut-off' };

export async function runBatch({ helm, capabilities }: Renderer, batch: Batch, size: number): Promise<BatchOutput> {
  const args = ['template', 'batch', ...capabilityFlags(capabilities)];
  const { outcome, stdout, stderr } = await helm.run(args, batch.chart, batch.values, BATCH_SHARE_OF_TIME);
  if (outcome === 'done') return { outcome, documents: unbatch(stdout, size), bytes: stdout.length };
  return outcome === 'failed' ? { outcome, culprits: culpritsOf(stderr) } : { outcome };
}

// Deals releases out to batches, whose size follows what a release has cost so far.

/** Larger batches save little, and cost more when one fails. */
const MAX_RELEASES = 64;
/** Helm and we each hold a batch's output several times over. */
const MAX_OUTPUT_BYTES = 4 * MIB;

export interface Batches {
  /**
   * Calls `onRendered` for each release that a batch could render, and gives the others. After a batch fails, it
   * goes on without the releases that the error names, up to `retries` times.
   */
  render(
    releases: readonly Release[],
    retries: number,
    onRendered: (release: Release, documents: Parsed[]) => void,
  ): Promise<Release[]>;
}

const fitting = (bytesEach: number) => Math.max(1, Math.min(MAX_RELEASES, Math.floor(MAX_OUTPUT_BYTES / bytesEach)));

export function openBatches(renderer: Renderer): Batches {
  const batchOf = renderer.helm.batches ? batcherFor(renderer.chart) : undefined;
  let bySize = fitting([...renderer.chart.files.values()].reduce((sum, bytes) => sum + bytes.length, 0));
  let byTime = MAX_RELEASES;

  return {
    async render(releases, retries, onRendered) {
      const waiting = [...releases];
      const left: Release[] = [];
      let failures = 0;

      async function work(): Promise<void> {
        while (batchOf && failures <= retries) {
          // Batches of equal size, so that no core is left with a long last one.
          const size = Math.ceil(waiting.length / Math.ceil(waiting.length / Math.min(bySize, byTime)));
          if (!(size > 1)) return;
          const members = waiting.splice(0, size);
          const output = await runBatch(renderer, batchOf(members), size);
          if (output.outcome === 'done') {
            bySize = fitting(output.bytes / size);
            for (const [index, member] of members.entries()) {
              const documents = output.documents[index];
              if (documents) onRendered(member, documents);
              else left.push(member);
            }
            if (!output.documents.some(Boolean)) failures++;
            continue;
          }
          failures++;
          if (output.outcome === 'cut-off') byTime = Math.ceil(size / 8);
          const isNamed = output.outcome === 'failed' && members.some((_, index) => output.culprits.has(index));
          const isAgain = (index: number) =>
            output.outcome === 'failed' ? isNamed && !output.culprits.has(index) : true;
          left.push(...members.filter((_, index) => !isAgain(index)));
          waiting.push(...members.filter((_, index) => isAgain(index)));
        }
      }

      await Promise.all(Array.from({ length: availableParallelism() }, work));
      return [...left, ...waiting];
    },
  };
}

// Helm stops at its first error, so each app that fails costs a process. To see that a chart fails for all of them,
// it is enough to try one of each kind that its conditions can tell apart.

const COMPARES = /(?<![.$\w"])(eq|ne|[lg][te]|has\w*|contains|\w*[rR]egexMatch|semverCompare)\s/;

/** What the chart's conditions compare with. */
function literalsOf(chart: Chart): { texts: string[]; numbers: number[] } {
  const code = actionsOf(chart)
    .flatMap(({ text }) => (COMPARES.test(text) ? [text] : []))
    .join('\n');
  const texts = [...code.matchAll(/"([^"\n]+)"/g)].map(([, text = '']) => text);
  return { texts: [...new Set(texts)], numbers: [...new Set(code.match(/(?<![\w.])\d+(\.\d+)?/g))].map(Number) };
}

/** Gives the way to pick the releases that have a trait that none before them had. */
export function witnessPicker(chart: Chart): (releases: readonly Release[]) => Release[] {
  const { texts, numbers } = literalsOf(chart);
  const seen = new Set<string>();
  const sizeOf = (size: number) => [0, ...numbers].map((number) => Math.sign(size - number)).join();

  function traitsOf(value: unknown, path: string): string[] {
    if (isMap(value)) return Object.entries(value).flatMap(([key, inner]) => traitsOf(inner, `${path}.${key}`));
    if (Array.isArray(value))
      return [`${path} has ${sizeOf(value.length)}`, ...value.flatMap((item) => traitsOf(item, path))];
    if (typeof value === 'number') return [`${path} is ${sizeOf(value)}`, `${path} has ${String(value).length} digits`];
    if (typeof value !== 'string') return [`${path} is ${value}`];
    const matches = texts
      .filter((text) => value.includes(text))
      .map((text) => [text, value.startsWith(text), value.endsWith(text)]);
    return [
      `${path} has ${sizeOf(value.length)}`,
      ...(matches.length > 0 ? matches : ['no text']).map((each) => `${path} holds ${each}`),
    ];
  }

  return (releases) => {
    const settings = [...new Set(releases.flatMap(({ userConfig }) => Object.keys(userConfig)))];
    return releases.filter((release) => {
      const known = seen.size;
      for (const trait of traitsOf(release, '')) seen.add(trait);
      for (const name of settings) if (!Object.hasOwn(release.userConfig, name)) seen.add(`lacks ${name}`);
      return seen.size > known;
    });
  };
}
