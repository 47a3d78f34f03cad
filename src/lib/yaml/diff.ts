import { structuredPatch } from 'diff';

/** Diffing takes time with the square of the edits, and nobody reads a longer diff. */
const MAX_EDITED_LINES = 4000;

/** Unified hunks, from the first `@@`. Undefined when the texts differ in too many lines. */
export function unifiedDiff(before: string, after: string): string | undefined {
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITED_LINES });
  const range = (start: number, lines: number) => `${lines === 0 ? start - 1 : start},${lines}`;
  return patch?.hunks
    .flatMap((hunk) => [
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
      ...hunk.lines,
    ])
    .join('\n');
}
