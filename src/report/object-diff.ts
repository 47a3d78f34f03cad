// A changed line is shown below the keys that lead to it, not among its neighbours, which differ from app to app.
import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import type { Pair } from '../kube/pairs.ts';
import type { Data } from '../lib/data.ts';
import { isMap } from '../lib/data.ts';
import type { Redactor } from './hide-values.ts';
import { type ObjectLine, toLines } from './object-lines.ts';

/** Diffing takes time with the square of the edits. Past this, the whole object is shown as replaced. */
const MAX_EDITED_LINES = 1000;
const MAX_DIFF_LINES = 2000;

type Row = { sign: ' '; old: ObjectLine; line: ObjectLine } | { sign: '+' | '-'; line: ObjectLine };

const lineKey = ({ lead, path, owners, value, block }: ObjectLine) =>
  `${lead}${path} ${owners} ${block ?? JSON.stringify(value)}`;

function diffLines(before: readonly ObjectLine[], after: readonly ObjectLine[]): Row[] {
  const [old, current] = [[...before], [...after]];
  const everything = [
    { removed: true, added: false, count: old.length },
    { removed: false, added: true, count: current.length },
  ];
  const parts = diffArrays(old.map(lineKey), current.map(lineKey), { maxEditLength: MAX_EDITED_LINES });
  return (parts ?? everything).flatMap(({ added, removed, count }): Row[] => {
    const gone = added ? [] : old.splice(0, count);
    if (removed) return gone.map((line) => ({ sign: '-', line }));
    return current.splice(0, count).map((line, index) => {
      const same = gone[index];
      return same ? { sign: ' ', old: same, line } : { sign: '+', line };
    });
  });
}

/** Both maps, without the entries that they share. Most of an object stays the same, and need not be laid out. */
function dropEqualEntries(before: Data, after: Data): [Data, Data] {
  const [old, current] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  for (const [key, from] of old) {
    const to = current.get(key);
    if (isDeepStrictEqual(from, to)) {
      old.delete(key);
      current.delete(key);
    } else if (isMap(from) && isMap(to)) {
      const [removed, added] = dropEqualEntries(from, to);
      old.set(key, removed);
      current.set(key, added);
    }
  }
  return [Object.fromEntries(old), Object.fromEntries(current)];
}

function renderHunk({ before, after }: Pair, redactor: Redactor): string[] {
  const object = after ?? before;
  if (!object) return [];
  const [old, current] = dropEqualEntries(before?.body ?? {}, after?.body ?? {});
  const rows = diffLines(toLines(object.kind, old), toLines(object.kind, current));
  const wanted = new Set<ObjectLine>();
  for (const row of rows.filter(({ sign }) => sign !== ' ')) {
    for (let line: ObjectLine | undefined = row.line; line; line = line.parent) wanted.add(line);
  }
  const shown = rows.filter((row) => wanted.has(row.line) || (row.sign === ' ' && wanted.has(row.old)));
  if (shown.length === 0) return [];
  // A key that stays may look empty, since what both sides have below it was left out.
  const print = ({ sign, line }: Row) => `${sign}${redactor.line(sign === ' ' ? { ...line, empty: undefined } : line)}`;
  const edit = after ? ' added' : ' removed';
  const heading = `@@ ${redactor.name(object)}${before && after ? '' : edit} @@`;
  return [[heading, ...shown.map(print)].join('\n')];
}

/** Objects that change alike, such as the Ingresses of several routes, are shown once. */
export function diffObjects(pairs: readonly Pair[], redactor: Redactor): string {
  const lines = [...new Set(pairs.flatMap((pair) => renderHunk(pair, redactor)))].flatMap((hunk) => hunk.split('\n'));
  const rest = lines.splice(MAX_DIFF_LINES).length;
  return [...lines, ...(rest > 0 ? [`@@ ${rest} more lines are not shown @@`] : [])].join('\n');
}
