import { plain } from './redact.ts';

// GitHub finds mentions, references, links, emoji and formulas after it has undone escapes, so only code is inert.
const ACTIVE_WORD = /[@#$*_~[\]\\]|:.|www\.|gh-\d|^--\w/i;
const WORD = /[^\s("'](?:\S*[^\s.,;:)"'])?/g;

/** GitHub's parser counts a fence's backticks only up to 255, so a longer run could close any fence. */
const LONG_BACKTICK_RUN = /`{16}(?=`)/g;

function oneLine(text: string): string {
  return plain(text).replace(/\s+/g, ' ').trim();
}

function entities(text: string): string {
  return text.replace(/[&<>|`]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Inline code. Parsers disagree on backticks and pipes in a table's code, so those stand between the spans. */
export function code(text: string): string {
  return oneLine(text).replace(/([`|]+)|[^`|]+/g, (part, between) => (between ? entities(part) : `\`${part}\``));
}

/** A sentence on one line, with each word that GitHub would act on set as code. */
export function prose(text: string): string {
  return oneLine(text)
    .replace(WORD, (word) => (ACTIVE_WORD.test(word) ? code(word) : entities(word)))
    .replace(/^(\d*)([-+=.)])/, '$1\\$2');
}

/** Inline code for a line of HTML, where Markdown is not read. */
export function htmlCode(text: string): string {
  return `<code>${entities(oneLine(text))}</code>`;
}

export function diffBlock(diff: string): string {
  const body = plain(diff).replace(LONG_BACKTICK_RUN, '$&\u200b');
  const longestRun = (body.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}diff\n${body}\n${fence}`;
}

export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** What is cut to make a report fit, first to last, and how much of each is left before the next is touched. */
const MIN_LIMITS = {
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

export type SizeLimits = Record<keyof typeof MIN_LIMITS, number>;

const KINDS = Object.keys(MIN_LIMITS) as (keyof SizeLimits)[];

const NO_LIMITS = Object.fromEntries(KINDS.map((kind) => [kind, Infinity])) as SizeLimits;

/** Doubles before it halves, so that no attempt is much larger than the result. */
function findLargest(from: number, to: number, fits: (value: number) => boolean): number {
  let best = from;
  let step = 1;
  for (; best < to && fits(best + step); step *= 2) best += step;
  for (step /= 2; step >= 1; step /= 2) if (fits(best + step)) best += step;
  return best;
}

/** The most generous limits that fit, or undefined when none do. */
function fittingLimits(maxLength: number, render: (limits: SizeLimits) => string): SizeLimits | undefined {
  const fits = (limits: SizeLimits) => Buffer.byteLength(render(limits)) <= maxLength;
  const limits = { ...NO_LIMITS };
  for (const kind of KINDS) {
    limits[kind] = MIN_LIMITS[kind];
    if (!fits(limits)) continue;
    return { ...limits, [kind]: findLargest(limits[kind], maxLength, (value) => fits({ ...limits, [kind]: value })) };
  }
  return undefined;
}

/** The whole report if it fits in `maxLength` bytes, and else as much as does, followed by `notice`. */
export function renderToFit(maxLength: number, notice: string, render: (limits: SizeLimits) => string): string {
  const whole = `${render(NO_LIMITS)}\n`;
  if (Buffer.byteLength(whole) <= maxLength) return whole;
  const ending = `**This report is cut to fit.** ${notice}\n`;
  const renderCut = (limits: SizeLimits) => paragraphs(render(limits), ending);
  const limits = fittingLimits(maxLength, renderCut);
  return limits ? renderCut(limits) : ending;
}

/** Renders the first `limit` items, and counts the rest. */
export function renderFirst<Item>(items: readonly Item[], limit: number, render: (item: Item) => string): string[] {
  const shown = items.slice(0, limit).map((item) => render(item));
  return items.length > limit ? [...shown, `… ${items.length - limit} more`] : shown;
}

export function bullets<Item>(items: readonly Item[], limit: number, render: (item: Item) => string): string {
  return renderFirst(items, limit, render)
    .map((line) => `- ${line}`)
    .join('\n');
}

/** `columns` has the way to render each cell, by the column's title. */
export function table<Item>(columns: Record<string, (item: Item) => string>, items: readonly Item[], limit = Infinity) {
  const row = (cells: string[]) => `| ${cells.join(' | ')} |`;
  const titles = Object.keys(columns);
  const rows = renderFirst(items, limit, (item) => row(Object.values(columns).map((cell) => cell(item))));
  return [row(titles), row(titles.map(() => '---')), ...rows].join('\n');
}

export function names(all: readonly string[], limit: number): string {
  return renderFirst(all, limit, code).join(', ');
}

function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

export function message(text: string, limits: SizeLimits): string {
  return clip(text, limits.message).split('\n').map(prose).filter(Boolean).join('<br>');
}

export function diff(text: string, limits: SizeLimits): string {
  if (text.length <= limits.diff) return diffBlock(text);
  const lineEnd = text.lastIndexOf('\n', limits.diff);
  const head = lineEnd > limits.diff / 2 ? text.slice(0, lineEnd) : clip(text, limits.diff);
  return diffBlock(`${head}\n… the rest is cut`);
}
