import { isUtf8 } from 'node:buffer';
import { structuredPatch } from 'diff';
import { MIB } from '../model/bytes.ts';
import type { Chart } from '../model/chart.ts';
import type { FileChange } from '../model/plan.ts';
import type { Review } from '../model/planner.ts';
import { holdsSpecText } from './content.ts';
import { canonicalFiles, contentFiles } from './digest.ts';

/** Diffing takes time with the square of the edits, and nobody reads a longer diff. */
const MAX_EDITED_LINES = 4000;

/** Unified hunks, from the first `@@`. Undefined when the texts differ in too many lines. */
function unifiedDiff(before: string, after: string): string | undefined {
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITED_LINES });
  const range = (start: number, lines: number) => `${lines === 0 ? start - 1 : start},${lines}`;
  return patch?.hunks
    .flatMap((hunk) => [
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
      ...hunk.lines,
    ])
    .join('\n');
}

const MAX_DIFFED_FILE_BYTES = MIB;
const MAX_DIFF_LENGTH = 64 * 1024;
const MAX_TOTAL_DIFF_LENGTH = 256 * 1024;
const EMPTY = Buffer.alloc(0);

type Detail = Pick<FileChange, 'diff' | 'note'>;

/** `cost` is what the work counts towards the chart's total, even if it gave no diff. */
function describe(before: Buffer, after: Buffer, hasRoom: boolean): Detail & { cost?: number; onlyLineEnds?: boolean } {
  if (before.length + after.length === 0) return { note: 'empty' };
  if ([before, after].some((bytes) => bytes.includes(0) || !isUtf8(bytes))) return { note: 'binary' };
  const [old, current] = [before.toString(), after.toString()];
  if (old.replaceAll('\r\n', '\n') === current.replaceAll('\r\n', '\n'))
    return { note: 'only line ends differ', onlyLineEnds: true };
  if (Math.max(before.length, after.length) > MAX_DIFFED_FILE_BYTES) return { note: 'too large to diff' };
  if (!hasRoom) return { note: 'not shown, as the diffs of this chart are too long' };
  const diff = unifiedDiff(old, current);
  if (diff === undefined || diff.length > MAX_DIFF_LENGTH) return { note: 'too large to diff', cost: MAX_DIFF_LENGTH };
  return { diff, cost: diff.length };
}

/** Each changed file counts for the innermost chart that has it, so a library is named even below another. */
function changedSubcharts(chart: Chart, paths: ReadonlySet<string>): string[] {
  return contentFiles(chart)
    .filter(({ path, name }) => path !== name && paths.has(path))
    .map(({ metadata }) => metadata.name);
}

function classifyEdit(before: Buffer | undefined, after: Buffer | undefined): FileChange['edit'] {
  if (!before) return 'added';
  return after ? 'changed' : 'removed';
}

/** What differs in the content that the digest covers. The chart's own files come first. */
export function compareCharts(before: Chart, after: Chart): Pick<Review, 'files' | 'dependencies' | 'onlyLineEnds'> {
  const [old, current] = [canonicalFiles(before), canonicalFiles(after)];
  const inSubchart = (path: string) => Number(path.startsWith('charts/'));
  const paths = [...new Set([...old.keys(), ...current.keys()])].sort().sort((a, b) => inSubchart(a) - inSubchart(b));

  const files: FileChange[] = [];
  let spent = 0;
  let inLineEnds = 0;
  for (const path of paths) {
    const [from, to] = [old.get(path), current.get(path)];
    if (from && to?.equals(from)) continue;
    const isSpec = [from, to].some((bytes) => bytes && holdsSpecText(path, bytes));
    const isIgnored = after.ignored?.some((ignored) => `${path}/`.startsWith(`${ignored}/`));
    const described: ReturnType<typeof describe> =
      isSpec || isIgnored
        ? { note: `not shown, as ${isSpec ? 'it holds a spec' : 'git ignores it'}` }
        : describe(from ?? EMPTY, to ?? EMPTY, spent < MAX_TOTAL_DIFF_LENGTH);
    const { cost = 0, onlyLineEnds, ...detail } = described;
    spent += cost;
    if (onlyLineEnds) inLineEnds++;
    files.push({ path, edit: classifyEdit(from, to), ...detail });
  }
  const changed = new Set(files.map(({ path }) => path));
  return {
    files,
    ...(inLineEnds > 0 && inLineEnds === files.length && { onlyLineEnds: true }),
    dependencies: [...new Set([before, after].flatMap((chart) => changedSubcharts(chart, changed)))].sort(),
  };
}
