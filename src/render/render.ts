import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { createMemo } from '../lib/memo.ts';
import { groupBy } from '../model/records.ts';
import { openBatches } from './batches.ts';
import { forEpiniosHelm } from './epinio-helm.ts';
import { type Failure, kubeVersionFailure } from './failure.ts';
import { type KubeObject, objectsOf, type Parsed } from './manifest.ts';
import { type Renderer, runAlone } from './processes.ts';
import { plainApp, type Release } from './release.ts';
import { createSharing } from './sharing.ts';
import { witnessPicker } from './witnesses.ts';

export type { Renderer };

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
