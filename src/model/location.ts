import type { Location } from './appchart.ts';

/** `helmRepo` of the registry that a default Epinio installation brings. */
export const BUNDLED_REGISTRY = 'oci://registry.epinio.svc.cluster.local:5000/apps';

/** The repository, below the registry's namespace, in which Epinio keeps an AppChart's pushed chart. */
export function repositoryName(name: string): string {
  return `epinio_appchart_${name}`;
}

/** OCI tags cannot hold a `+`. */
export function toOciTag(version: string): string {
  return version.replaceAll('+', '_');
}

export function pushedLocation(registry: string, name: string, version: string): Location {
  return { helmRepo: registry, helmChart: `${repositoryName(name)}:${version}` };
}

/** A stored chart as a chart server hands it out. */
export interface ServedChart {
  /** The server's URL, with no slash at its end. */
  server: string;
  name: string;
  version: string;
  /** What `shortDigest` gives for its content. */
  digest: string;
}

/** The format of a content digest, and the first half of its hash. */
export function shortDigest(digest: string): string {
  return digest.replace(/:sha256:(.{32}).*/, '-$1');
}

/** Epinio keeps the first answer of each URL, so the URL holds the content digest. */
export function servedLocation(server: string, name: string, version: string, digest: string): Location {
  return { helmRepo: '', helmChart: `${server}/${repositoryName(name)}/${shortDigest(digest)}/${name}-${version}.tgz` };
}

const SERVED_URL = /^(https?:\/\/[^?#]+)\/epinio_appchart_([a-z0-9.-]+)\/(v\d+-[0-9a-f]{32})\/\2-([\w.+-]+)\.tgz$/;

/** Undefined for a `helmChart` that `servedLocation` did not make. */
export function parseServedUrl(helmChart: string): ServedChart | undefined {
  const [, server, name = '', digest = '', version = ''] = SERVED_URL.exec(helmChart) ?? [];
  return server ? { server, name, version, digest } : undefined;
}

/** Splits `NAME` or `NAME:VERSION`. A chart server's URL gives the repository and the version that it stands for. */
export function splitChartReference(helmChart: string): { chart: string; version: string } {
  const served = parseServedUrl(helmChart);
  if (served) return { chart: repositoryName(served.name), version: served.version };
  const [chart = '', ...rest] = helmChart.split(':');
  return { chart, version: rest.join(':') };
}

export const CHART_VERSION = String.raw`v?\d+\.\d+\.\d+(?:[-+_][\w.+-]+)?`;

/** The exact version in `NAME:VERSION`, or in the file name of a tarball's URL. */
export function versionNamedBy({ helmRepo, helmChart }: Location): string | undefined {
  return helmRepo || parseServedUrl(helmChart)
    ? new RegExp(`^${CHART_VERSION}$`).exec(splitChartReference(helmChart).version)?.[0]
    : new RegExp(`-(${CHART_VERSION})\\.tgz(?:$|\\?)`).exec(helmChart.slice(helmChart.lastIndexOf('/')))?.[1];
}

/** Whether a location leads into the registry, directly or through a chart server. */
export function isInRegistry(registry: string | undefined, { helmRepo, helmChart }: Location): boolean {
  return helmRepo ? helmRepo === registry : parseServedUrl(helmChart) !== undefined;
}

/** Whether a location leads to the chart that is stored for the AppChart `name`. */
export function isPushed(registry: string, name: string, location: Location): boolean {
  return isInRegistry(registry, location) && splitChartReference(location.helmChart).chart === repositoryName(name);
}

/** Whether a location names this version of the chart of the AppChart `name`, in whichever registry. */
export function namesVersion({ helmChart }: Location, name: string, version: string): boolean {
  const named = splitChartReference(helmChart);
  return named.chart === repositoryName(name) && named.version === version;
}

export function sameLocation(a: Location, b: Location): boolean {
  return a.helmChart === b.helmChart && a.helmRepo === b.helmRepo;
}
