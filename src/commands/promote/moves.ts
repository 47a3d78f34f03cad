// What a promotion does to the lock, and how it is shown.
import { isDeepStrictEqual } from 'node:util';
import type { Problem } from '../../model/problem.ts';
import { count } from '../../model/wording.ts';
import type { LockEntry } from '../../scan/lock.ts';
import { shortId } from '../../scan/pinned.ts';

/** One entry of the lock. Without `after`, it is removed. */
export interface Move {
  name: string;
  before?: LockEntry;
  after?: LockEntry;
  /** For a dry run, the files that differ, such as `changed templates/service.yaml`. */
  files?: string[];
  /** Why this is a step back, unless `--allow-older` accepts that. */
  refusal?: string;
}

export interface Promotion {
  to: string;
  /** The lock, from the repository's root. */
  file: string;
  moves: Move[];
  isDryRun: boolean;
  warnings: Problem[];
}

export function isSamePin(a: LockEntry | undefined, b: LockEntry | undefined): boolean {
  const fields = ['commit', 'version', 'digest', 'overlay', 'inUse', 'source'] as const;
  return fields.every((field) => isDeepStrictEqual(a?.[field], b?.[field]));
}

export function hasMoved({ before, after }: Move): boolean {
  return !isSamePin(before, after);
}

function describeOverlay({ overlay }: LockEntry): string {
  return typeof overlay === 'object' ? `${overlay.source} (${shortId(overlay.commit)})` : (overlay ?? 'not pinned');
}

function describeChart({ version = 'no fixed version', commit }: LockEntry): string {
  return `${version} (${shortId(commit)})`;
}

export function describeEntry(entry: LockEntry): string {
  return (
    describeChart(entry) + (typeof entry.overlay === 'object' ? ` with the overlay ${describeOverlay(entry)}` : '')
  );
}

export function describeStep(before: LockEntry, after: LockEntry): string {
  const hasNewChart = !isSamePin(before, { ...after, overlay: before.overlay, inUse: before.inUse });
  const steps = [
    hasNewChart
      ? `${describeChart(before)} -> ${describeChart(after)}${describeSameVersion(before, after)}`
      : `stays at ${describeChart(after)}`,
    !isDeepStrictEqual(before.overlay, after.overlay) &&
      `overlay ${describeOverlay(before)} -> ${describeOverlay(after)}`,
    before.overlay && before.inUse !== after.inUse && `${after.inUse ? 'now' : 'no longer'} with in-use: versioned`,
  ];
  return steps.filter(Boolean).join(', ');
}

/** Says why an entry moves when its version does not. */
function describeSameVersion(before: LockEntry, after: LockEntry): string {
  if (before.version !== after.version || !after.digest) return '';
  if (!before.digest) return ', now with the digest of its content';
  return before.digest === after.digest
    ? ', with the same chart, so only its spec can differ'
    : ', with new content under the same version';
}

function describeMove({ name, before, after }: Move): string {
  if (before && after) return `~ ${name}: ${describeStep(before, after)}`;
  if (after) return `+ ${name}: not promoted -> ${describeEntry(after)}`;
  return `- ${name}: ${before && describeEntry(before)} -> not promoted`;
}

export function promotionLines({ to, file, moves, isDryRun }: Promotion): string[] {
  const moved = moves.filter(hasMoved);
  if (moved.length === 0) return [`Nothing to promote: ${to} already has ${count(moves.length, 'AppChart')} as asked.`];
  const refused = moved.filter(({ refusal }) => refusal).length;
  const would = isDryRun ? 'would be ' : '';
  const tally = moved.some(({ after }) => after)
    ? `${moved.length - refused} ${would}promoted to ${to}, ${refused ? `${refused} refused, ` : ''}${moves.length - moved.length} unchanged`
    : `${moved.length} ${would}removed from ${to}`;
  return [
    ...moved.flatMap((move) => [
      describeMove(move),
      ...[...(move.refusal ? [`refused: ${move.refusal}`] : []), ...(move.files ?? [])].map((line) => `    ${line}`),
    ]),
    '',
    ...(isDryRun
      ? [`Dry run: ${tally}.`]
      : [`Wrote ${file}: ${tally}.`, `Next: chartsync plan --env ${to}, then commit the file.`]),
  ];
}
