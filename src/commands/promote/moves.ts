import type { Problem } from '../../model/problem.ts';
import { count } from '../../model/wording.ts';
import type { LockEntry } from '../../scan/lock.ts';

export interface Move {
  before?: LockEntry;
  after: LockEntry;
}

export interface Promotion {
  to: string;
  /** The lock, from the repository's root. */
  file: string;
  moves: Move[];
  warnings: Problem[];
}

export function isSamePin(a: LockEntry | undefined, b: LockEntry | undefined): boolean {
  return (['commit', 'version', 'digest', 'source'] as const).every((field) => a?.[field] === b?.[field]);
}

export function hasMoved({ before, after }: Move): boolean {
  return !isSamePin(before, after);
}

export function describeEntry({ version = 'no fixed version', commit }: LockEntry): string {
  return `${version} (${commit.slice(0, 7)})`;
}

/** Says why an entry moves when its version does not. */
function remarkOn(before: LockEntry, after: LockEntry): string {
  if (before.version !== after.version || !before.digest || !after.digest) return '';
  return before.digest === after.digest
    ? ', with the same chart, so only its spec can differ'
    : ', with new content under the same version, which a plan blocks';
}

function describeMove({ before, after }: Move): string {
  if (!before) return `+ ${after.name}: not promoted -> ${describeEntry(after)}`;
  return `~ ${after.name}: ${describeEntry(before)} -> ${describeEntry(after)}${remarkOn(before, after)}`;
}

export function promotionLines({ to, file, moves }: Promotion): string[] {
  const moved = moves.filter(hasMoved);
  if (moved.length === 0) return [`Nothing to promote: ${to} already has ${count(moves.length, 'AppChart')} as asked.`];
  return [
    ...moved.map(describeMove),
    '',
    `Wrote ${file}: ${moved.length} promoted to ${to}, ${moves.length - moved.length} unchanged.`,
    `Next: chartsync plan --env ${to}, then commit the file.`,
  ];
}
