import type { Chart } from '../model/chart.ts';
import { ProblemError, UserError } from '../model/problem.ts';
import { type Files, pathFault } from './content.ts';
import { packagedFiles } from './digest.ts';
import { AS_STORED, parseHelmignore } from './helmignore.ts';

const AS_STORED_TEXT = `# format 1
# While this file exists, chartsync packages these subcharts whole, without applying ../.helmignore to them.
`;

/** `a/b/c` gives `a` and `a/b`. */
function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** The chart's rules never saw the subcharts that came from elsewhere, and would once those are folders. */
function wouldHideSubchartFiles(files: Files): boolean {
  const rules = files.get('.helmignore');
  if (!rules) return false;
  try {
    const { ignore } = parseHelmignore(rules, '.helmignore');
    return [...files.keys()].some(
      (path) =>
        path.startsWith('charts/') && (ignore(path, false) || foldersOf(path).some((folder) => ignore(folder, true))),
    );
  } catch (thrown) {
    // Loading the folder reports the faulty rules.
    if (thrown instanceof ProblemError) return false;
    throw thrown;
  }
}

/** The files of a folder that loads with the same digest. */
export function folderFilesOf(chart: Chart): Map<string, Buffer> {
  for (const path of chart.files.keys()) {
    const fault = pathFault(path);
    if (fault) throw new UserError(`the chart's file "${path}" ${fault}`);
  }
  const files = new Map(packagedFiles(chart).map(({ path, bytes }) => [path, bytes]));
  const clash = [...files.keys()].flatMap(foldersOf).find((folder) => files.has(folder));
  if (clash) throw new UserError(`${clash} is both a file and a folder in the chart`);
  if (wouldHideSubchartFiles(files)) files.set(AS_STORED, Buffer.from(AS_STORED_TEXT));
  return files;
}
