import { unpackChart } from '../chart/archive.ts';
import { MissingError } from '../clients/chart-hosts/errors.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { createMemo } from '../lib/memo.ts';
import type { Location } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { isPushed, parseServedUrl, repositoryOf, splitChartReference } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import { failed, type Result } from '../model/reason.ts';
import type { Installation, Target } from '../model/target.ts';

/** `chart-absent` is the host's word that there is no such chart. After `chart-unreachable`, that is not known. */
export type Fetched = Result<Chart, 'chart-absent' | 'chart-unreachable'>;

export interface ChartSources {
  /** Whether hosts other than the target's may be contacted for this location. */
  mayProbe(location: Location): boolean;
  stored(name: string, version: string): Promise<Fetched>;
  at(location: Location): Promise<Fetched>;
}

function asFailure(thrown: unknown): Fetched {
  if (!(thrown instanceof UserError)) throw thrown;
  return failed(thrown instanceof MissingError ? 'chart-absent' : 'chart-unreachable', thrown.message);
}

/** Gets the charts that AppCharts point at, from the target or from where they are published. */
export function chartSources(
  target: Target,
  installation: Installation,
  remote: RemoteCharts,
  options: { offline: boolean; registry?: string },
): ChartSources {
  const registryUrl = 'url' in installation.registry ? installation.registry.url : undefined;
  const mayProbe = (location: Location) => whoToAsk(installation, options, location) === 'host';
  const stored = (name: string, version: string) =>
    target
      .pull(name, version)
      .then(
        (value): Fetched =>
          value ? { value } : failed('chart-unreachable', `the target cannot show the stored chart ${version}`),
        asFailure,
      );
  return {
    mayProbe,
    stored,
    async at(location) {
      const { chart, version } = splitChartReference(location.helmChart);
      const holder = chart.replace(repositoryOf(''), '');
      const isStored = parseServedUrl(location.helmChart) || (registryUrl && isPushed(registryUrl, holder, location));
      if (isStored) return stored(holder, version);
      if (mayProbe(location))
        return remote
          .external(location)
          .then(unpackChart)
          .then((value) => ({ value }), asFailure);
      const fact = options.offline
        ? '--offline keeps an external chart from being fetched'
        : 'this target does not fetch that external chart';
      return failed('chart-unreachable', fact);
    },
  };
}

/** Gives the way to other versions of the chart at `location`, each fetched once. A URL may name its version. */
export function otherVersions(sources: ChartSources, location: Location, chart: Chart) {
  const memo = createMemo<Promise<Chart | undefined>>();
  return (version: string) =>
    memo([version], async () => {
      const served = parseServedUrl(location.helmChart);
      if (served) return (await sources.stored(served.name, version)).value;
      const helmChart = location.helmRepo
        ? `${splitChartReference(location.helmChart).chart}:${version}`
        : location.helmChart.replace(/(?<=\/\/[^/]+\/).*/, (path) =>
            path.replaceAll(chart.metadata.version, () => version),
          );
      return helmChart === location.helmChart ? undefined : (await sources.at({ ...location, helmChart })).value;
    });
}

function hostOf(url: string): string | undefined {
  return /^oci:\/\/([^/]+)/.exec(url)?.[1];
}

/** Who can say what is at an external location. */
export function whoToAsk(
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
