export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** `a, b, c and 7 more` */
export function listSome(items: readonly string[], most = 5): string {
  return items.length > most ? `${items.slice(0, most).join(', ')} and ${items.length - most} more` : items.join(', ');
}

/** Hides a URL's credentials and its query, which may be a signature. */
export function withoutCredentials(text: string): string {
  return text.replace(/(:\/\/)[^/\s]*@/, '$1***@').replace(/(:\/\/[^?\s]*\?)\S+/, '$1***');
}

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (const [i, letter] of [...a].entries()) {
    const next = [i + 1];
    for (const [j, other] of [...b].entries()) {
      next.push(Math.min((next[j] ?? 0) + 1, (row[j + 1] ?? 0) + 1, (row[j] ?? 0) + Number(letter !== other)));
    }
    row = next;
  }
  return row.at(-1) ?? 0;
}

const MAX_SLIPS = 2;

function slips(word: string, known: string): number {
  const bare = (text: string) => text.slice(0, 64).toLowerCase().replace(/[-_ ]/g, '');
  return distance(bare(word), bare(known));
}

export function isTypoOf(word: string, known: string): boolean {
  return slips(word, known) <= MAX_SLIPS;
}

/** The next step after a word that is not one of `known`. */
export function suggest(word: string, known: readonly string[]): string {
  if (known.length === 0) return '';
  const [closest] = known.filter((each) => isTypoOf(word, each)).sort((a, b) => slips(word, a) - slips(word, b));
  return closest ? `did you mean ${closest}?` : `use one of ${known.join(', ')}`;
}

/** The text as JSON's `\uXXXX` escapes, one for each UTF-16 unit. */
export function unicodeEscape(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
