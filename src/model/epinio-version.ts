/** The first Epinio that pulls a chart from an OCI registry. Older ones get pushed charts from the chart server. */
export const FIRST_WITH_PUSH = '1.14.3';

/** The first Epinio that drops a release's old values when the chart's version or the AppChart's values change. */
export const FIRST_WITH_FRESH_VALUES = '1.14.2';

/** The first Epinio that lets a running app change its AppChart. */
export const FIRST_WITH_MOVES = '1.14.2';

function parseRelease(version: string): number[] | undefined {
  const parts = /^v?(\d+)\.(\d+)\.(\d+)/.exec(version)?.slice(1).map(Number);
  // Development builds report 0.0.0.
  return parts?.some((part) => part > 0) ? parts : undefined;
}

export function isKnownRelease(version: string | undefined): boolean {
  return parseRelease(version ?? '') !== undefined;
}

/** False when the version is not known. */
export function isKnownAtLeast(version: string | undefined, first: string): boolean {
  return isKnownRelease(version) && !isKnownOlder(version, first);
}

/** False when the version is not known. A release candidate counts as its release. */
export function isKnownOlder(version: string | undefined, than: string): boolean {
  const actual = parseRelease(version ?? '');
  const wanted = parseRelease(than);
  if (!actual || !wanted) return false;
  const differences = actual.map((part, index) => part - (wanted[index] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}
