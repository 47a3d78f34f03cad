import { parseVersion } from '../../lib/version-range.ts';
import type { Options } from '../../options/table.ts';

/** A `v` and build metadata stay. At the level `patch`, a prerelease gives the next prerelease, not the release. */
export function raised(text: string, level: Options['level']): string {
  const version = parseVersion(text);
  if (!version) throw new Error(`${text} was read as a version, and is none`);
  const { major, minor, patch, prerelease } = version;
  const last = prerelease.at(-1) ?? '';
  const counted = /^\d+$/.test(last) ? prerelease.with(-1, String(BigInt(last) + 1n)) : [...prerelease, '1'];
  const next = {
    major: `${major + 1n}.0.0`,
    minor: `${major}.${minor + 1n}.0`,
    patch: last ? `${major}.${minor}.${patch}-${counted.join('.')}` : `${major}.${minor}.${patch + 1n}`,
  }[level];
  return `${text.startsWith('v') ? 'v' : ''}${next}${/\+.*/.exec(text)?.[0] ?? ''}`;
}

/** A range that `version` meets, in place of one that it does not. */
export function rangeFor(version: string, old: string): string {
  return `${/^(\^|~>?|=)\s*(?=[\w.+-]+$)/.exec(old)?.[0] ?? ''}${version}`;
}
