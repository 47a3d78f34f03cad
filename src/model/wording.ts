export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** `a, b, c and 7 more` */
export function some(items: readonly string[], most = 5): string {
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

/** The next step after a word that is not one of `known`. */
export function suggest(word: string, known: readonly string[]): string {
  const bare = (text: string) => text.slice(0, 64).toLowerCase().replace(/[-_ ]/g, '');
  const [closest] = known
    .map((each) => ({ each, edits: distance(bare(word), bare(each)) }))
    .filter(({ edits }) => edits <= 2)
    .sort((a, b) => a.edits - b.edits);
  return closest ? `did you mean ${closest.each}?` : `use one of ${known.join(', ')}`;
}
