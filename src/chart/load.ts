import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import type { Chart } from '../model/chart.ts';
import { error, hasErrors, type Problem, ProblemError, sortProblems, UserError } from '../model/problem.ts';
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
      const state = { tree, sources, budget: new Budget(), problems };
      try {
        const chart = await resolveFolder(state, locate(tree, directory), []);
        if (!hasErrors(problems)) return { chart, warnings: sortProblems(problems) };
      } catch (thrown) {
        if (!(thrown instanceof UserError)) throw thrown;
        const tooLarge = `${thrown.message}; make it or its dependencies smaller`;
        if (thrown instanceof ProblemError) problems.push(...thrown.problems);
        else problems.push(error('chart-size', tooLarge, { file: tree.nameOf(directory) }));
      }
      throw new ProblemError(...sortProblems(problems));
    },
  };
}
