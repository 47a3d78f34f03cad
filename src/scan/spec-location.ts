import { parseRange } from '../lib/version-range.ts';
import type { Location } from '../model/appchart.ts';
import { splitChartReference } from '../model/location.ts';
import type { Report } from './spec-shape.ts';

const OCI_PATH = /^(\/[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*)+$/;

function urlOf(text: string): URL | undefined {
  return /^(https?|oci):\/\/[^\s/]\S*$/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

function tarballFault(helmChart: string): string | undefined {
  if (helmChart.startsWith('oci://')) return 'put oci://HOST/PATH in helmRepo, and NAME:VERSION in helmChart';
  return urlOf(helmChart) ? undefined : 'without helmRepo it must be the http(s) URL of a chart archive';
}

function referenceFault({ helmChart, helmRepo }: Location): string | undefined {
  const { chart, version } = splitChartReference(helmChart);
  if (helmChart.includes('://')) return 'beside helmRepo it must be NAME or NAME:VERSION; for a URL, remove helmRepo';
  if (!/^[^\s/]+$/.test(chart) || helmChart.endsWith(':')) return 'beside helmRepo it must be NAME or NAME:VERSION';
  if (helmRepo.startsWith('oci://') && !OCI_PATH.test(`/${chart}`)) {
    return 'a name in a registry has lower-case letters and digits, with ".", "_" or "-" between';
  }
  return version && !parseRange(version)
    ? `"${version}" is not a version or a range; write one such as 1.2.0`
    : undefined;
}

function repositoryFault(helmRepo: string): string | undefined {
  const url = urlOf(helmRepo);
  if (!url) return 'it must start with https://, http:// or oci://';
  if (url.pathname.endsWith('/index.yaml')) return 'leave /index.yaml out';
  if (url.protocol !== 'oci:') return undefined;
  if (helmRepo.endsWith('/')) return 'Helm fails on its last "/"; remove it';
  if (url.username) return 'Epinio pulls from other registries anonymously; remove the credentials';
  return (url.pathname && !OCI_PATH.test(url.pathname)) || url.search || url.hash
    ? 'a path in a registry has lower-case letters and digits, with ".", "_" or "-" between'
    : undefined;
}

/** Validates the location of an external spec. Messages do not repeat a URL, which may hold credentials. */
export function checkLocation(location: Location, report: Report): void {
  const faults = {
    helmChart: location.helmRepo ? referenceFault(location) : tarballFault(location.helmChart),
    helmRepo: location.helmRepo ? repositoryFault(location.helmRepo) : undefined,
  };
  for (const field of ['helmChart', 'helmRepo'] as const) {
    if (faults[field]) report(['spec', field], 'location', `Epinio cannot use this ${field}: ${faults[field]}`);
    else if (urlOf(location[field])?.username) {
      report(
        ['spec', field],
        'location-credentials',
        `every Epinio user can read the credentials in this ${field}; push the chart instead`,
        'warning',
      );
    }
  }
}
