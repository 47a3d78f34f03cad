// A changed line is shown below the keys that lead to it, not among its neighbours, which differ from app to app.
import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import type { Disguise } from './disguise.ts';
import { type Line, linesOf } from './lines.ts';
import type { Pair } from './pairs.ts';

/** Diffing takes time with the square of the edits. Past this, the whole object is shown as replaced. */
const MAX_EDITED_LINES = 1000;
const MAX_DIFF_LINES = 2000;

type Row = { sign: ' '; old: Line; line: Line } | { sign: '+' | '-'; line: Line };

const identityOf = ({ lead, path, owners, value }: Line) => `${lead}${path} ${owners} ${JSON.stringify(value)}`;

function rowsOf(before: readonly Line[], after: readonly Line[]): Row[] {
  const [old, current] = [[...before], [...after]];
  const everything = [
    { removed: true, added: false, count: old.length },
    { removed: false, added: true, count: current.length },
  ];
  const parts = diffArrays(old.map(identityOf), current.map(identityOf), { maxEditLength: MAX_EDITED_LINES });
  return (parts ?? everything).flatMap(({ added, removed, count }): Row[] => {
    const gone = added ? [] : old.splice(0, count);
    if (removed) return gone.map((line) => ({ sign: '-', line }));
    return current.splice(0, count).map((line, index) => {
      const same = gone[index];
      return same ? { sign: ' ', old: same, line } : { sign: '+', line };
    });
  });
}

function hunkOf({ before, after }: Pair, disguise: Disguise): string[] {
  const object = after ?? before;
  if (!object || isDeepStrictEqual(before?.body, after?.body)) return [];
  const rows = rowsOf(before ? linesOf(before) : [], after ? linesOf(after) : []);
  const wanted = new Set<Line>();
  for (const row of rows.filter(({ sign }) => sign !== ' ')) {
    for (let line: Line | undefined = row.line; line; line = line.parent) wanted.add(line);
  }
  const shown = rows.filter((row) => wanted.has(row.line) || (row.sign === ' ' && wanted.has(row.old)));
  const edit = after ? ' added' : ' removed';
  const heading = `@@ ${disguise.name(object)}${before && after ? '' : edit} @@`;
  return [[heading, ...shown.map(({ sign, line }) => `${sign}${disguise.line(line)}`)].join('\n')];
}

/** Objects that change alike, such as the Ingresses of several routes, are shown once. */
export function diffObjects(pairs: readonly Pair[], disguise: Disguise): string {
  const lines = [...new Set(pairs.flatMap((pair) => hunkOf(pair, disguise)))].flatMap((hunk) => hunk.split('\n'));
  const rest = lines.splice(MAX_DIFF_LINES).length;
  return [...lines, ...(rest > 0 ? [`@@ ${rest} more lines are not shown @@`] : [])].join('\n');
}
