// Versions and ranges as Helm reads them. npm's rules differ in commas, `!=`, prereleases and short versions.

export interface Version {
  major: bigint;
  minor: bigint;
  patch: bigint;
  prerelease: string[];
}

interface Bound {
  operator: string;
  /** With zeros for the parts that are open. */
  version: Version;
  /** The first part that is a wildcard or left out. */
  open?: 'major' | 'minor' | 'patch';
}

/** Alternatives, each of which is a list of bounds that must all hold. */
type Range = Bound[][];

const MAX_LENGTH = 512;
const MAX_NUMBER = 2n ** 64n - 1n;

const IDENTIFIERS = String.raw`[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`;
const VERSION = new RegExp(String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-(${IDENTIFIERS}))?(?:\+${IDENTIFIERS})?$`);
const PATTERN = String.raw`v?[\dxX*]+(?:\.[\dxX*]+){0,2}(?:-${IDENTIFIERS})?(?:\+${IDENTIFIERS})?`;
/** Helm takes a space or a || before `1 - 2` for part of it, and then mostly refuses the result. */
const END = PATTERN.replaceAll('xX*', 'xX*|');
const HYPHEN_RANGE = new RegExp(String.raw`\s*(${END})\s+-\s+(${END})\s*`, 'g');
const NEXT_BOUND = new RegExp(String.raw`(!=|>=|=>|<=|=<|~>|[=><~^]|)\s*(${PATTERN})(?:\s*,\s*(?!$)|\s+|$)`, 'gy');

export function parseVersion(text: string): Version | undefined {
  const match = text.length > MAX_LENGTH ? null : VERSION.exec(text);
  if (!match) return undefined;
  const [major = 0n, minor = 0n, patch = 0n] = match.slice(1, 4).map((part) => BigInt(part ?? 0));
  const prerelease = match[4]?.split('.') ?? [];
  if ([major, minor, patch].some((part) => part > MAX_NUMBER)) return undefined;
  if (prerelease.some((part) => /^0\d+$/.test(part))) return undefined;
  return { major, minor, patch, prerelease };
}

function order<T extends bigint | string>(a: T, b: T): number {
  return a < b ? -1 : Number(a > b);
}

function compareIdentifiers(a: string, b: string): number {
  const [aIsNumber, bIsNumber] = [a, b].map((part) => /^\d+$/.test(part) && BigInt(part) <= MAX_NUMBER);
  if (aIsNumber && bIsNumber) return order(BigInt(a), BigInt(b));
  return Number(bIsNumber) - Number(aIsNumber) || order(a, b);
}

function comparePrereleases(a: string[], b: string[]): number {
  if (a.length === 0 || b.length === 0) return b.length - a.length;
  for (const [index, part] of a.entries()) {
    const other = b[index];
    const result = other === undefined ? 1 : compareIdentifiers(part, other);
    if (result !== 0) return result;
  }
  return a.length - b.length;
}

export function compareVersions(a: Version, b: Version): number {
  return (
    order(a.major, b.major) ||
    order(a.minor, b.minor) ||
    order(a.patch, b.patch) ||
    comparePrereleases(a.prerelease, b.prerelease)
  );
}

function parseBound(operator: string, pattern: string): Bound | undefined {
  const [, numbers = '', suffix = ''] = /^v?([^+-]+)(.*)$/.exec(pattern) ?? [];
  const parts = numbers.split('.');
  const firstOpen = [0, 1, 2].findIndex((index) => /^[xX*]$/.test(parts[index] ?? '*'));
  const fixed = firstOpen < 0 ? parts : parts.slice(0, firstOpen);
  const version = parseVersion(`${fixed.join('.') || 0}${suffix}`);
  return version && { operator, version, open: (['major', 'minor', 'patch'] as const)[firstOpen] };
}

function parseBounds(text: string): Bound[] | undefined {
  const matches = [...text.matchAll(NEXT_BOUND)];
  if (text === '' || matches.map(([whole]) => whole).join('') !== text) return undefined;
  const bounds = matches.map(([, operator = '', pattern = '']) => parseBound(operator, pattern));
  return bounds.every((bound) => bound !== undefined) ? bounds : undefined;
}

export function parseRange(text: string): Range | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const alternatives = text
    .replace(HYPHEN_RANGE, '>= $1, <= $2 ')
    .split('||')
    .map((alternative) => parseBounds(alternative.trim()));
  return alternatives.every((bounds) => bounds !== undefined) ? alternatives : undefined;
}

function withinTilde(actual: Version, { version, open }: Bound): boolean {
  if (compareVersions(actual, version) < 0) return false;
  const isZero = version.major + version.minor + version.patch === 0n;
  if (isZero && open !== 'minor' && open !== 'patch') return true;
  return actual.major === version.major && (open === 'minor' || actual.minor === version.minor);
}

function withinCaret(actual: Version, { version, open }: Bound): boolean {
  if (compareVersions(actual, version) < 0 || actual.major !== version.major) return false;
  if (version.major > 0n || open === 'minor') return true;
  return actual.minor === version.minor && (version.minor > 0n || open === 'patch' || actual.patch === version.patch);
}

function differs(actual: Version, { version, open }: Bound): boolean {
  if (open === 'minor') return actual.major !== version.major;
  return compareVersions(open === 'patch' ? { ...actual, patch: 0n } : actual, version) !== 0;
}

function isAbove(actual: Version, { version, open }: Bound): boolean {
  if (open !== 'minor' && open !== 'patch') return compareVersions(actual, version) > 0;
  return (order(actual.major, version.major) || (open === 'patch' ? order(actual.minor, version.minor) : 0)) > 0;
}

function holds(actual: Version, bound: Bound): boolean {
  switch (bound.operator) {
    case '!=':
      return differs(actual, bound);
    case '>':
      return isAbove(actual, bound);
    case '<':
      return compareVersions(actual, bound.version) < 0;
    case '>=':
    case '=>':
      return compareVersions(actual, bound.version) >= 0;
    case '<=':
    case '=<':
      // Helm reads `<=*` as `<=0.0`.
      return !isAbove(actual, bound.open === 'major' ? { ...bound, open: 'patch' } : bound);
    case '~':
    case '~>':
      return withinTilde(actual, bound);
    case '^':
      return withinCaret(actual, bound);
    default:
      return bound.open ? withinTilde(actual, bound) : compareVersions(actual, bound.version) === 0;
  }
}

function isWithin(actual: Version, range: Range): boolean {
  return range.some((bounds) => {
    // One prerelease among the bounds admits every prerelease.
    const admitted = actual.prerelease.length === 0 || bounds.some(({ version }) => version.prerelease.length > 0);
    return admitted && bounds.every((bound) => holds(actual, bound));
  });
}

/** False when either does not parse. */
export function satisfies(version: string, range: string): boolean {
  return highestMatch([version], range) !== undefined;
}

/** Skips what is no version. Of equal versions, which differ in build metadata, the first wins. */
export function highestMatch(versions: string[], range: string): string | undefined {
  const wanted = parseRange(range);
  if (!wanted) return undefined;
  let best: { text: string; version: Version } | undefined;
  for (const text of versions) {
    const version = parseVersion(text);
    if (version && isWithin(version, wanted) && (!best || compareVersions(version, best.version) > 0))
      best = { text, version };
  }
  return best?.text;
}
