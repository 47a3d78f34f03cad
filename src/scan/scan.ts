import pLimit from 'p-limit';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import { error, hasErrors, type Problem, sortProblems } from '../model/problem.ts';
import { byText } from '../model/records.ts';
import type { Repository } from '../model/repository.ts';
import type { Options } from '../options/table.ts';
import { checkNames, declare, impliedSpec } from './declare.ts';
import { createChartReader } from './source-charts.ts';
import { readSpec, type Spec } from './spec.ts';
import { readSpecDocuments } from './spec-documents.ts';
import { walk } from './walk.ts';

/** Enough to overlap downloads of dependencies, and few enough to hold large charts. */
const CHARTS_AT_ONCE = 3;

export interface Scan {
  appCharts: DeclaredAppChart[];
  problems: Problem[];
  /** The chart folders and YAML files that the scan came to. Absolute. */
  visited: ReadonlySet<string>;
}

/** Finds the specs, and a reader that keeps them and directory targets out of charts. */
export function survey(
  repository: Repository,
  options: Pick<Options, 'ignore' | 'namespace'>,
  remote: Pick<RemoteCharts, 'dependency'>,
) {
  const { chartFolders, yamlFiles, targetFolders, problems } = walk(repository, options.ignore);
  const omitted = new Set(targetFolders);
  const specs: Spec[] = [];
  for (const path of yamlFiles) {
    const found = readSpecDocuments(path, repository);
    const results = found.documents.map((document) => readSpec(document, path, repository, options.namespace));
    if (results.length > 0) omitted.add(path);
    specs.push(...results.flatMap(({ spec }) => spec ?? []));
    problems.push(...found.problems, ...results.flatMap((result) => result.problems));
  }
  return { chartFolders, yamlFiles, specs, problems, reader: createChartReader(repository, omitted, remote) };
}

/** Reads what the repository declares, with every problem that it has. */
export async function scan(
  repository: Repository,
  options: Pick<Options, 'ignore' | 'namespace' | 'inUse' | 'allowEmpty'>,
  remote: Pick<RemoteCharts, 'dependency'>,
): Promise<Scan> {
  const { chartFolders, yamlFiles, specs, problems, reader } = survey(repository, options, remote);
  const claimed = new Set(specs.flatMap((spec) => spec.chartFolder ?? []));
  const unclaimed = chartFolders.filter((folder) => !claimed.has(folder) && !reader.isLibrary(folder));
  const charts = new Map(
    await pLimit(CHARTS_AT_ONCE).map([...claimed, ...unclaimed], async (folder) => {
      const result = await reader.read(folder);
      problems.push(...result.problems);
      return [folder, result.chart] as const;
    }),
  );
  for (const folder of unclaimed) {
    const chart = charts.get(folder);
    if (!chart) continue;
    const implied = impliedSpec(folder, chart, repository);
    specs.push(implied.spec);
    problems.push(...implied.problems);
  }

  const appCharts = specs.flatMap((spec) => {
    const chart = charts.get(spec.chartFolder ?? '');
    if (chart?.metadata.type === 'library') {
      const message = `${chart.directory} is a library chart, which cannot be deployed; point the spec at an application chart`;
      problems.push(error('library-chart', message, spec.place));
    }
    return chart || spec.spec.helmChart ? [declare(spec, chart, options.inUse)] : [];
  });
  problems.push(...checkNames(appCharts));
  if (appCharts.length === 0 && !hasErrors(problems) && !options.allowEmpty) {
    const advice = 'check the path, or pass --allow-empty if it is meant to be empty';
    problems.push(
      error('empty', `found no application chart and no AppChart spec in ${repository.directory}; ${advice}`),
    );
  }
  return {
    appCharts: appCharts.sort(byText(({ name }) => name)),
    problems: sortProblems(problems),
    visited: new Set([...chartFolders, ...claimed, ...yamlFiles]),
  };
}
