import type { Change, FileChange } from '../model/plan.ts';

/** From the innermost subchart on, since one library can lie at several depths. */
const IN_SUBCHART = /^(?:charts\/[^/]+\/)*charts\/([^/]+\/.+)$/s;

/** For people: a library's diff stays with the first chart that has it, and the others refer to that chart. */
export function withoutRepeatedDiffs(changes: readonly Change[]): Change[] {
  const shownFor = new Map<string, string>();
  function once(file: FileChange, name: string): FileChange {
    const [, path] = IN_SUBCHART.exec(file.path) ?? [];
    if (!path || !file.diff) return file;
    const key = `${path}\0${file.diff}`;
    const first = shownFor.get(key);
    if (first) return { path: file.path, edit: file.edit, note: `the same diff as in ${first}` };
    shownFor.set(key, name);
    return file;
  }
  return changes.map((change) => ({ ...change, files: change.files.map((file) => once(file, change.name)) }));
}
