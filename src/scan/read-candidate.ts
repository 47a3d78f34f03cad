import { join, posix } from 'node:path';
import { API_VERSION, type DeclaredAppChart, isAppChartName, NAME_RULE } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { error, hasErrors, type Problem, warning } from '../model/problem.ts';
import type { Options } from '../options/table.ts';
import { declare } from './declare.ts';
import { withOverlay } from './overlay.ts';
import { readSpec } from './spec.ts';
import type { Candidate, Survey } from './survey.ts';
import { includedGlobs, type WrittenSpec } from './written-spec.ts';

/** Enough to overlap downloads of dependencies, and few enough to hold large charts. */
export const CHARTS_AT_ONCE = 3;

export interface ReadCandidate {
  declared?: DeclaredAppChart;
  /** Absolute. Also set when the chart could not be read. */
  chartFolder?: string;
  problems: Problem[];
  /** Those of the problems that the overlay brought. */
  overlayProblems?: Problem[];
}

/** The spec that a chart without one behaves as if it had. */
function impliedSpec({ name, source }: Candidate, { metadata }: SourceChart): WrittenSpec {
  const { description = '' } = metadata;
  const spec = { description, shortDescription: description };
  return {
    name,
    source,
    value: { apiVersion: API_VERSION, kind: 'AppChart', metadata: { name }, spec },
    placeOf: () => ({ file: posix.join(source, 'Chart.yaml') }),
  };
}

function checkImpliedName({ name, source }: Candidate, chart: SourceChart): Problem[] {
  const place = { file: posix.join(source, 'Chart.yaml') };
  if (!isAppChartName(name)) {
    const fact = `the folder's name "${name}" cannot name an AppChart (${NAME_RULE})`;
    return [error('name', `${fact}; rename it, or add an appchart.yaml`, place)];
  }
  if (source !== '.' || name === chart.metadata.name) return [];
  const fact = `the AppChart is named ${name} after this checkout's folder, so another checkout may rename it`;
  return [warning('name', `${fact}; add an appchart.yaml`, place)];
}

/** Merges and validates the candidate's spec, and reads its chart. */
export async function readCandidate(
  { repository, reader }: Pick<Survey, 'repository' | 'reader'>,
  candidate: Candidate,
  overlay: WrittenSpec | undefined,
  options: Pick<Options, 'namespace' | 'inUse' | 'skipRules'>,
): Promise<ReadCandidate> {
  const problems: Problem[] = [];
  let { written } = candidate;
  if (!written) {
    const found = await reader.read(join(repository.root, candidate.source), overlay ? includedGlobs(overlay) : []);
    if (!found.chart) return found;
    problems.push(...checkImpliedName(candidate, found.chart));
    if (hasErrors(problems)) return { problems: [...problems, ...found.problems] };
    written = impliedSpec(candidate, found.chart);
  }
  const { spec, problems: specProblems, overlayProblems } = readSpec(written, repository, options.namespace, overlay);
  const chartFolder = spec?.chartFolder;
  const include = includedGlobs(overlay ? withOverlay(written, overlay) : written);
  const { chart, problems: chartProblems = [] } = chartFolder ? await reader.read(chartFolder, include) : {};
  problems.push(...specProblems, ...chartProblems);
  if (chart?.metadata.type === 'library') {
    const message = `${chart.directory} is a library chart, which cannot be deployed; point the spec at an application chart`;
    problems.push(error('library-chart', message, spec?.place));
  }
  const declared = spec && (chart || spec.spec.helmChart) ? declare(spec, chart, options) : undefined;
  return { declared, chartFolder, problems, overlayProblems };
}
