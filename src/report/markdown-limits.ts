import { code, diffBlock, prose } from './markdown-text.ts';

/** What is cut to make a report fit, first to last, and how much of each is left before the next is touched. */
const FLOORS = {
  /** Characters of one message. */
  message: 2000,
  /** Entries of one list of apps, fields or reasons. */
  entries: 20,
  /** Characters of one diff. */
  diff: 600,
  /** Files, and groups of apps, in one fold. */
  parts: 1,
  folds: 0,
  remarks: 0,
  rows: 0,
  risks: 0,
  blockers: 0,
};

export type Limits = Record<keyof typeof FLOORS, number>;

const KINDS = Object.keys(FLOORS) as (keyof Limits)[];

export const NO_LIMITS = Object.fromEntries(KINDS.map((kind) => [kind, Infinity])) as Limits;

/** Doubles before it halves, so that no attempt is much larger than the result. */
function largest(from: number, to: number, fits: (value: number) => boolean): number {
  let best = from;
  let step = 1;
  for (; best < to && fits(best + step); step *= 2) best += step;
  for (step /= 2; step >= 1; step /= 2) if (fits(best + step)) best += step;
  return best;
}

/** The most generous limits that fit, or undefined when none do. */
export function fittingLimits(maxLength: number, render: (limits: Limits) => string): Limits | undefined {
  const fits = (limits: Limits) => Buffer.byteLength(render(limits)) <= maxLength;
  const limits = { ...NO_LIMITS };
  for (const kind of KINDS) {
    limits[kind] = FLOORS[kind];
    if (!fits(limits)) continue;
    return { ...limits, [kind]: largest(limits[kind], maxLength, (value) => fits({ ...limits, [kind]: value })) };
  }
  return undefined;
}

/** Renders the first `limit` items, and counts the rest. */
export function firstOf<Item>(items: readonly Item[], limit: number, render: (item: Item) => string): string[] {
  const shown = items.slice(0, limit).map((item) => render(item));
  return items.length > limit ? [...shown, `… ${items.length - limit} more`] : shown;
}

export function bullets<Item>(items: readonly Item[], limit: number, render: (item: Item) => string): string {
  return firstOf(items, limit, render)
    .map((line) => `- ${line}`)
    .join('\n');
}

export function names(all: readonly string[], limit: number): string {
  return firstOf(all, limit, code).join(', ');
}

function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

export function message(text: string, limits: Limits): string {
  return prose(clip(text, limits.message));
}

export function diff(text: string, limits: Limits): string {
  if (text.length <= limits.diff) return diffBlock(text);
  const lineEnd = text.lastIndexOf('\n', limits.diff);
  const head = lineEnd > limits.diff / 2 ? text.slice(0, lineEnd) : clip(text, limits.diff);
  return diffBlock(`${head}\n… the rest is cut`);
}
