import { join, posix } from 'node:path';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { conflictLine } from '../lib/yaml.ts';
import type { Chart } from '../model/chart.ts';
import {
  error,
  hasErrors,
  type Problem,
  ProblemError,
  sortProblems,
  UserError,
  warning,
  withWayOut,
} from '../model/problem.ts';
import { isLfsPointer, packagedLfsPointer, specCopiesIn } from './content.ts';
import { Budget } from './limits.ts';
import { openTree, type Tree, type TreeOptions } from './listing.ts';
import { resolveFolder } from './resolve.ts';
import { openSources } from './sources.ts';

interface LoaderOptions extends TreeOptions {
  remote: Pick<RemoteCharts, 'dependency'>;
}

interface LoadedChart {
  chart: Chart;
  /** The chart as release 0.1.0 packaged it, when that is different. */
  withSpecCopies?: Chart;
  warnings: Problem[];
}

export interface ChartLoader {
  /** Rejects with a `ProblemError` that holds every problem found, warnings too. Loads may overlap. */
  load(absoluteDirectory: string): Promise<LoadedChart>;
}

function locate(tree: Tree, directory: string): string {
  let fault = 'does not exist';
  try {
    const real = tree.follow(directory);
    if (real !== undefined) return real;
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    fault = thrown.message;
  }
  throw new ProblemError(error('chart-file', `this chart folder ${fault}`, { file: tree.nameOf(directory) }));
}

/** Helm would report only some line of its output, or deploy the markers as part of a text. */
function conflictsIn({ files }: Chart, place: { file: string }): Problem[] {
  return [...files].flatMap(([path, bytes]) => {
    const line = /(^|\/)templates\//.test(path) && bytes.includes('<<<<<<<') && conflictLine(bytes.toString());
    if (!line) return [];
    const own = path.startsWith('templates/') && { file: posix.join(posix.dirname(place.file), path), line };
    const where = own ? 'here' : `in ${path}, line ${line}`;
    return [warning('merge-conflict', withWayOut(`git left a merge conflict ${where}`, 'resolve it'), own || place)];
  });
}

/** Looks at the whole chart, so that it does not matter by which kind of dependency a file came. */
function finish(whole: Chart, place: { file: string }, problems: Problem[]): Omit<LoadedChart, 'warnings'> {
  for (const [path, bytes] of whole.files) if (isLfsPointer(bytes)) problems.push(packagedLfsPointer(path, place));
  problems.push(...conflictsIn(whole, place));
  const copies = specCopiesIn(whole);
  if (copies.length === 0) return { chart: whole };
  for (const path of copies) {
    const advice = 'delete it, and raise the version if this one was published with it';
    problems.push(
      warning('spec-copy', withWayOut(`${path} is a copy of a spec, and is left out of the archive`, advice), place),
    );
  }
  const files = new Map([...whole.files].filter(([path]) => !copies.includes(path)));
  return { chart: { ...whole, files }, withSpecCopies: whole };
}

/** A loader reads a shared folder once, so make a new one to see later changes. */
export function createChartLoader(options: LoaderOptions): ChartLoader {
  const tree = openTree(options);
  const sources = openSources(tree, options.remote);
  return {
    async load(directory) {
      const problems: Problem[] = [];
      const state = { tree, sources, budget: new Budget(), problems };
      try {
        const whole = await resolveFolder(state, locate(tree, directory), []);
        const loaded = finish(whole, { file: tree.nameOf(join(directory, 'Chart.yaml')) }, problems);
        if (!hasErrors(problems)) return { ...loaded, warnings: sortProblems(problems) };
      } catch (thrown) {
        if (!(thrown instanceof UserError)) throw thrown;
        const tooLarge = withWayOut(thrown.message, 'make it or its dependencies smaller');
        if (thrown instanceof ProblemError) problems.push(...thrown.problems);
        else problems.push(error('chart-size', tooLarge, { file: tree.nameOf(directory) }));
      }
      throw new ProblemError(...sortProblems(problems));
    },
  };
}
