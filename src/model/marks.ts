import { createHash } from 'node:crypto';
import type { DeclaredAppChart, Marks } from './appchart.ts';
import type { Desired } from './desired.ts';

/** The newest format of marks. Format 1 has no name, commit time or environment. */
export const MARKS_FORMAT = 2;

export function formatOf({ name }: Marks): number {
  return name === undefined ? 1 : MARKS_FORMAT;
}

/** Stored beside the name, since a copy that is made by search and replace gets the new name in its marks too. */
export function hashOfName(name: string): string {
  return createHash('sha256').update(name).digest('hex').slice(0, 12);
}

/** The marks that format 2 added, from their stored texts. */
export function readAddedMarks(
  textOf: (mark: 'name' | 'nameHash' | 'lockCommit' | 'commitTime' | 'dirty' | 'environment') => string | undefined,
) {
  const name = textOf('name') ?? '';
  const commitTime = Number(textOf('commitTime'));
  const lockCommit = textOf('lockCommit');
  const environment = textOf('environment');
  return {
    name: textOf('nameHash') === hashOfName(name) ? name : '',
    ...(lockCommit && { lockCommit }),
    ...(textOf('dirty') === 'true' && { dirty: true }),
    ...(commitTime > 0 && { commitTime }),
    ...(environment && { environment }),
  };
}

/** The marks that an apply writes, but for the manifest's digest, which only the target knows. */
export function marksFor(
  declared: DeclaredAppChart,
  {
    owner,
    commit,
    commitTime,
    environment,
    uncommitted,
  }: Pick<Desired, 'owner' | 'commit' | 'commitTime' | 'environment' | 'uncommitted'>,
): Marks {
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
    labelKeys: Object.keys(declared.labels).sort(),
    annotationKeys: Object.keys(declared.annotations).sort(),
  };
}
