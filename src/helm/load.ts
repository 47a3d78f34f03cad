import type { Chart } from '../model/chart.ts';
import { describePlace, error, hasErrors, type Problem, ProblemError, UserError } from '../model/problem.ts';
import type { RemoteCharts } from '../remote/remote-charts.ts';
import { Budget } from './limits.ts';
import { resolveFolder } from './resolve.ts';
import { openSources } from './sources.ts';
import { openTree, type Tree, type TreeOptions } from './tree.ts';

export interface LoaderOptions extends TreeOptions {
  remote: Pick<RemoteCharts, 'dependency'>;
}

export interface ChartLoader {
  /** Rejects with a `ProblemError` that holds every problem found, warnings too. Loads may overlap. */
  load(absoluteDirectory: string): Promise<{ chart: Chart; warnings: Problem[] }>;
}

/** A library that is reached by two ways reports twice, and downloads end in any order. */
function inOrder(problems: readonly Problem[]): Problem[] {
  const distinct = new Map(problems.map((problem) => [`${describePlace(problem)} ${problem.message}`, problem]));
  return [...distinct.values()].sort(({ file: a = '', line: aLine = 0 }, { file: b = '', line: bLine = 0 }) =>
    a === b ? aLine - bLine : a < b ? -1 : 1,
  );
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

/** A loader reads a shared folder once, so make a new one to see later changes. */
export function createChartLoader(options: LoaderOptions): ChartLoader {
  const tree = openTree(options);
  const sources = openSources(tree, options.remote);
  return {
    async load(directory) {
      const problems: Problem[] = [];
      try {
        const chart = await resolveFolder(
          { tree, sources, budget: new Budget(), problems },
          locate(tree, directory),
          [],
        );
        if (!hasErrors(problems)) return { chart, warnings: inOrder(problems) };
      } catch (thrown) {
        if (!(thrown instanceof UserError)) throw thrown;
        if (thrown instanceof ProblemError) problems.push(...thrown.problems);
        else
          problems.push(
            error('chart-size', `${thrown.message}; make it or its dependencies smaller`, {
              file: tree.nameOf(directory),
            }),
          );
      }
      throw new ProblemError(...inOrder(problems));
    },
  };
}
