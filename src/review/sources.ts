import { unpackChart } from '../chart/archive.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import type { Location } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { isPushed, repositoryOf, splitChartReference } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import type { Installation, Target } from '../model/target.ts';

/** A text says why the chart cannot be had. */
export type Fetched = Chart | string;

export interface ChartSources {
  /** Whether hosts other than the target's may be contacted for this location. */
  mayProbe(location: Location): boolean;
  stored(name: string, version: string): Promise<Fetched>;
  at(location: Location): Promise<Fetched>;
}

function orReason(chart: Promise<Fetched>): Promise<Fetched> {
  return chart.catch((thrown) => (thrown instanceof UserError ? thrown.message : Promise.reject(thrown)));
}

function hostOf(url: string): string | undefined {
  return /^oci:\/\/([^/]+)/.exec(url)?.[1];
}

/** Gets the charts that AppCharts point at, from the target or from where they are published. */
export function chartSources(
  target: Target,
  { registry, limits }: Installation,
  remote: RemoteCharts,
  options: { offline: boolean; registry?: string },
): ChartSources {
  const registryUrl = 'url' in registry ? registry.url : undefined;
  // Epinio logs in to its own registry, so an anonymous request there would prove nothing.
  const isEpinios = ({ helmRepo }: Location) =>
    !options.registry && registryUrl !== undefined && hostOf(helmRepo) === hostOf(registryUrl);
  const mayProbe = (location: Location) => !options.offline && !limits.neverProbes && !isEpinios(location);
  const stored = (name: string, version: string) =>
    orReason(target.pull(name, version).then((chart) => chart ?? `the target cannot show the stored chart ${version}`));
  return {
    mayProbe,
    stored,
    async at(location) {
      const { chart, version } = splitChartReference(location.helmChart);
      const holder = chart.replace(repositoryOf(''), '');
      if (registryUrl && isPushed(registryUrl, holder, location)) return stored(holder, version);
      if (mayProbe(location)) return orReason(remote.external(location).then(unpackChart));
      return options.offline
        ? '--offline keeps an external chart from being fetched'
        : 'this target does not fetch that external chart';
    },
  };
}
