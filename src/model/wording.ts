// Helpers for the text of messages, and for escaping text.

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

function editDistance(a: string, b: string): number {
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

const MAX_TYPOS = 2;

function countTypos(word: string, known: string): number {
  const bare = (text: string) => text.slice(0, 64).toLowerCase().replace(/[-_ ]/g, '');
  return editDistance(bare(word), bare(known));
}

export function isTypoOf(word: string, known: string): boolean {
  return countTypos(word, known) <= MAX_TYPOS;
}

/** The next step after a word that is not one of `known`. */
export function suggest(word: string, known: readonly string[]): string {
  if (known.length === 0) return '';
  const [closest] = known
    .filter((each) => isTypoOf(word, each))
    .sort((a, b) => countTypos(word, a) - countTypos(word, b));
  return closest ? `did you mean ${closest}?` : `use one of ${known.join(', ')}`;
}

/** The text as JSON's `\uXXXX` escapes, one for each UTF-16 unit. */
export function unicodeEscape(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** One line for each row, with its cells padded to the widest of their column. */
export function alignColumns(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((cells) => cells[column]?.length ?? 0)));
  return rows.map((cells) =>
    cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
