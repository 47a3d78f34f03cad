import { unpackChart } from '../chart/archive.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { AccessError, MissingError } from '../clients/chart-hosts/remote-charts.ts';
import { createMemo } from '../lib/memo.ts';
import type { Location } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { failure, limit, type Read } from '../model/finding.ts';
import { isPushed, parseServedUrl, repositoryName, splitChartReference } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import { type Reason, reason } from '../model/reason.ts';
import type { Installation, Target } from '../model/target.ts';
import { describeSwitch, type Options } from '../options/table.ts';

/** Only the gap `chart-absent` says that there is no such chart. A host that refuses this machine may serve Epinio. */
export interface ChartSources {
  /** Whether hosts other than the target's may be contacted for this location. */
  mayProbe(location: Location): boolean;
  stored(name: string, version: string): Promise<Read<Chart>>;
  at(location: Location): Promise<Read<Chart>>;
}

function asGap(thrown: unknown): Read<Chart> {
  if (!(thrown instanceof UserError)) throw thrown;
  if (thrown instanceof MissingError) return { gap: failure('chart-absent', thrown.message) };
  return { gap: failure(thrown instanceof AccessError ? 'chart-denied' : 'chart-unreachable', thrown.message) };
}

const outOfSight = (fact: string): Read<Chart> => ({ gap: limit('chart-unreachable', fact) });

/** Gets the charts that AppCharts point at, from the target or from where they are published. */
export function chartSources(
  target: Target,
  installation: Installation,
  remote: RemoteCharts,
  options: Pick<Options, 'offline' | 'registry' | 'fromFile'>,
): ChartSources {
  const registryUrl = 'url' in installation.registry ? installation.registry.url : undefined;
  const mayProbe = (location: Location) => chooseSource(installation, options, location) === 'host';
  const stored = (name: string, version: string) =>
    target.pull(name, version).then((value): Read<Chart> => {
      if (value) return { value };
      if (installation.limits.hidesStoredCharts)
        return outOfSight(`the target cannot show the stored chart ${version}`);
      return { gap: failure('chart-absent', `the registry holds no readable chart ${version}`) };
    }, asGap);
  return {
    mayProbe,
    stored,
    async at(location) {
      const { chart, version } = splitChartReference(location.helmChart);
      const holder = chart.replace(repositoryName(''), '');
      const isStored = parseServedUrl(location.helmChart) || (registryUrl && isPushed(registryUrl, holder, location));
      if (isStored) return stored(holder, version);
      if (!location.helmRepo && !/^https?:\/\//i.test(location.helmChart))
        return outOfSight("it is a file on Epinio's server");
      if (mayProbe(location))
        return remote
          .external(location)
          .then(unpackChart)
          .then((value) => ({ value }), asGap);
      return outOfSight(
        options.offline
          ? `external charts are not fetched, since ${describeSwitch(options, 'offline')}`
          : 'this target does not fetch that external chart',
      );
    },
  };
}

/** The result fetches other versions of the chart at `location`, each once. A URL may name its version. */
export function otherVersions(sources: ChartSources, location: Location, chart: Chart) {
  function fetch(version: string): Promise<Read<Chart>> | undefined {
    const served = parseServedUrl(location.helmChart);
    if (served) return sources.stored(served.name, version);
    const helmChart = location.helmRepo
      ? `${splitChartReference(location.helmChart).chart}:${version}`
      : location.helmChart.replace(/(?<=\/\/[^/]+\/).*/, (path) =>
          path.replaceAll(chart.metadata.version, () => version),
        );
    return helmChart === location.helmChart ? undefined : sources.at({ ...location, helmChart });
  }
  const memo = createMemo<Promise<Read<Chart | undefined>>>();
  return (version: string) =>
    memo([version], async () => {
      const read = await fetch(version);
      if (!read?.gap) return read ?? { value: undefined };
      // Its location is our guess, and hosts do remove old versions. A bucket then answers 403.
      if (read.gap.kind === 'limit' || ['chart-absent', 'chart-denied'].includes(read.gap.code))
        return { value: undefined };
      return { gap: { ...read.gap, fact: `the chart ${version} that it runs is out of reach: ${read.gap.fact}` } };
    });
}

function hostOf(url: string): string | undefined {
  return /^oci:\/\/([^/]+)/.exec(url)?.[1];
}

/** Who can say what is at an external location. */
export function chooseSource(
  { registry, limits }: Installation,
  options: { offline: boolean; registry?: string },
  { helmRepo, helmChart }: Location,
): 'host' | 'target' | 'nobody' {
  if (limits.neverProbes) return 'nobody';
  if (parseServedUrl(helmChart)) return 'target';
  // Epinio logs in to its own registry, so an anonymous request there would prove nothing.
  if (!options.registry && 'url' in registry && hostOf(helmRepo) === hostOf(registry.url)) return 'target';
  return options.offline ? 'nobody' : 'host';
}

/**
 * Gives `absence` only when the host says that an external chart is not there. Many hosts that Epinio reaches cannot be reached from where
 * chartsync runs, so any other failure says nothing.
 */
export async function probeChart(
  { target, installation, options }: { target: Target; installation: Installation; options: Options },
  remote: RemoteCharts,
  location: Location,
  { isNew = false } = {},
): Promise<{ absence?: Reason; publishedAt?: number }> {
  try {
    const asked = chooseSource(installation, options, location);
    if (asked === 'host') return await remote.findExternal(location);
    if (asked !== 'target' || !(await target.lacks?.(location))) return {};
    const { chart, version } = splitChartReference(location.helmChart);
    const fact = `${location.helmRepo || 'the registry'} has no version ${version} of ${chart}`;
    return { absence: reason('chart-absent', fact, 'check both, or publish it first') };
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    // A host that has served Epinio so far may just refuse this machine.
    if (thrown instanceof AccessError && isNew) {
      return { absence: reason('chart-absent', thrown.message, 'Epinio has no login either, so make it public') };
    }
    return thrown instanceof MissingError ? { absence: reason('chart-absent', thrown.message) } : {};
  }
}
