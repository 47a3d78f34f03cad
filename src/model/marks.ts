// Marks are what chartsync records on each AppChart that it writes: who owns it, where it came from, and its last writes.
// They are a stored format, which docs/reference/formats.md describes.

import type { MARK_ANNOTATIONS } from './annotations.ts';
import type { DeclaredAppChart, LiveAppChart, Marks } from './appchart.ts';
import { sha256 } from './bytes.ts';
import type { Desired } from './desired.ts';
import { type Reason, reason } from './reason.ts';
import { pick } from './records.ts';

/**
 * The newest format of marks. Format 1 has no name, commit time or environment. A new mark needs a new format, since a
 * release that does not know the annotation would keep it, stale, through its own writes.
 */
export const MARKS_FORMAT = 3;

export function newerFormat(format: string | number): Reason<'newer-format'> {
  return reason('newer-format', `it has marks of format ${format}, which takes a newer chartsync`, 'upgrade chartsync');
}

export function chooseMarksFormat({ name }: Marks): number {
  return name === undefined ? 1 : MARKS_FORMAT;
}

/** Stored beside the name, since a copy that is made by search and replace gets the new name in its marks too. */
export function hashOfName(name: string): string {
  return sha256(name).slice(0, 12);
}

function hashOfValue(key: string, value: string): string {
  return hashOfName(JSON.stringify([key, value]));
}

/**
 * Whether the marks show that this value was public when it was written. `chartsync/public-values` alone cannot, since
 * any pull request can add a key to it.
 */
export function wasPublic(marks: Marks | undefined, key: string, value: string): boolean {
  return marks?.publicHashes?.includes(hashOfValue(key, value)) ?? false;
}

/** The values that may be printed, of what is declared and of what it would replace. */
export function printableValues({ spec, publicValues = [] }: DeclaredAppChart, live?: LiveAppChart): string[] {
  const old = pick(live?.spec.values ?? {}, (key, value) => wasPublic(live?.marks, key, value));
  return [spec.values, old].flatMap((values) => Object.values(pick(values, (key) => publicValues.includes(key))));
}

/** The marks that later formats added to the first, from their stored texts. */
export function readAddedMarks(textOf: (mark: keyof typeof MARK_ANNOTATIONS) => string | undefined) {
  const name = textOf('name') ?? '';
  const commitTime = Number(textOf('commitTime'));
  const lockCommit = textOf('lockCommit');
  const environment = textOf('environment');
  const publicHashes = textOf('publicHashes')?.split(',');
  return {
    name: textOf('nameHash') === hashOfName(name) ? name : '',
    ...(lockCommit && { lockCommit }),
    ...(textOf('dirty') === 'true' && { dirty: true }),
    ...(commitTime > 0 && { commitTime }),
    ...(environment && { environment }),
    ...(publicHashes && { publicHashes }),
  };
}

/** The marks that an apply writes, except the manifest's digest, which only the target knows. */
export function buildMarks(
  declared: DeclaredAppChart,
  {
    owner,
    commit,
    commitTime,
    environment,
    uncommitted,
  }: Pick<Desired, 'owner' | 'commit' | 'commitTime' | 'environment' | 'uncommitted'>,
): Marks {
  const publicValues = Object.entries(
    pick(declared.spec.values, (key) => declared.publicValues?.includes(key) ?? false),
  );
  return {
    name: declared.name,
    owner: owner ?? '',
    source: declared.source,
    ...(declared.pinnedAt ? { commit: declared.pinnedAt, lockCommit: commit } : { commit }),
    commitTime,
    ...(uncommitted?.filesOf(declared.name) && { dirty: true }),
    environment,
    digest: declared.chart?.digest,
    keep: declared.keep,
    versionOf: declared.versionOf,
    ...(publicValues.length > 0 && {
      publicHashes: publicValues.map(([key, value]) => hashOfValue(key, value)).sort(),
    }),
    labelKeys: Object.keys(declared.labels).sort(),
    annotationKeys: Object.keys(declared.annotations).sort(),
  };
}

/** The commit that the run was at. For a pinned AppChart, that is the lock file's and not the chart's. */
export const appliedCommit = (marks: Marks | undefined) => marks?.lockCommit ?? marks?.commit;
