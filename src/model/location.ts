import type { Location } from './appchart.ts';

/** `helmRepo` of the registry that a default Epinio installation brings. */
export const BUNDLED_REGISTRY = 'oci://registry.epinio.svc.cluster.local:5000/apps';

/** The repository, below the registry's namespace, in which Epinio keeps an AppChart's pushed chart. */
export function repositoryOf(name: string): string {
  return `epinio_appchart_${name}`;
}

/** OCI tags cannot hold a `+`. */
export function tagOf(version: string): string {
  return version.replaceAll('+', '_');
}

export function pushedLocation(registry: string, name: string, version: string): Location {
  return { helmRepo: registry, helmChart: `${repositoryOf(name)}:${version}` };
}

/** Splits `NAME` or `NAME:VERSION`. */
export function splitChartReference(helmChart: string): { chart: string; version: string } {
  const [chart = '', ...rest] = helmChart.split(':');
  return { chart, version: rest.join(':') };
}

/** Epinio's own test of whether the AppChart `name` is pushed. */
export function isPushed(registry: string, name: string, location: Location): boolean {
  return location.helmRepo === registry && splitChartReference(location.helmChart).chart === repositoryOf(name);
}

export function sameLocation(a: Location, b: Location): boolean {
  return a.helmChart === b.helmChart && a.helmRepo === b.helmRepo;
}
