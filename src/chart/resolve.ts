// A chart folder and its dependencies -> a whole chart.

import { relative, sep } from 'node:path';
import pLimit from 'p-limit';
import { MissingError, type RemoteDependency } from '../clients/chart-hosts/remote-charts.ts';
import { parseRange } from '../lib/version-range.ts';
import type { Chart, ChartDependency } from '../model/chart.ts';
import {
  error,
  messageOf,
  type Place,
  type Problem,
  ProblemError,
  UserError,
  warning,
  withWayOut,
} from '../model/problem.ts';
import { type Files, isLocal, splitFiles, withSubcharts } from './content.ts';
import type { Folder } from './folder.ts';
import { assertDepth, type Budget, LimitError } from './limits.ts';
import type { Tree } from './listing.ts';
import { lockProblem } from './lock.ts';
import { loadMetadata } from './metadata.ts';
import type { SourceCache, SourceFolder } from './sources.ts';
import {
  accepts,
  assertDownloadable,
  exactVersion,
  localSourcePath,
  toDownload,
  undeclared,
  type VendoredChart,
  vendoredArchive,
  vendoredFolder,
  vendoredOnly,
} from './vendored.ts';

function declarationAdvice({ folder }: SourceFolder, subcharts: readonly Chart[]): Problem[] {
  const { metadata, placeOfDependency } = folder.declaration;
  return (metadata.dependencies ?? []).flatMap((dependency, index) => {
    const { name, version, alias } = dependency;
    const matching = subcharts.filter(
      (chart) => chart.metadata.name === name && accepts(dependency, chart.metadata.version),
    );
    const versions = [...new Set(matching.map((chart) => chart.metadata.version))].sort();
    if (versions.length > 1) {
      const message = withWayOut(
        `dependency ${alias ?? name}: ${versions.join(' and ')} are both packaged and both satisfy it, so Helm would pick at random`,
        'narrow its version',
      );
      return [error('dependency', message, placeOfDependency(index))];
    }
    if (version !== undefined || alias === undefined) return [];
    const message = withWayOut(
      `dependency ${name}: Helm ignores the alias ${alias} while there is no version`,
      'add one',
    );
    return [warning('dependency-alias', message, placeOfDependency(index))];
  });
}

function incompleteAdvice({ chart, file }: VendoredChart): Problem[] {
  const { dependencies = [] } = chart.metadata;
  if (dependencies.length === 0) return [];
  const present = [...splitFiles(chart.files).folders.values()].map((files) => loadMetadata(files).name);
  const missing = new Set(dependencies.map(({ name }) => name).filter((name) => !present.includes(name)));
  if (missing.size === 0) return [];
  const message = withWayOut(
    `this subchart is packaged as it is, without its own dependency ${[...missing].join(', ')}`,
    'put that in its charts/, or depend on its source by file://',
  );
  return [warning('subchart-incomplete', message, { file })];
}

function dependencyAdvice(source: SourceFolder, subcharts: readonly Chart[]): Problem[] {
  const { folders, archives, unusable } = source.vendored;
  const declared = new Set(source.folder.declaration.metadata.dependencies?.map(({ name }) => name));
  const isUsed = ({ chart }: VendoredChart) => subcharts.includes(chart);
  const leftOut = (file: string, why: string) => warning('subchart-left-out', `this is not packaged, ${why}`, { file });
  return [
    ...declarationAdvice(source, subcharts),
    ...[...folders, ...archives].filter(isUsed).flatMap(incompleteAdvice),
    ...folders
      .filter((one) => !isUsed(one))
      .map(({ file, chart }) =>
        leftOut(file, withWayOut(`as the dependency ${chart.metadata.name} comes from elsewhere`, 'delete it')),
      ),
    ...archives
      .filter(({ chart }) => !declared.has(chart.metadata.name))
      .map((one) => {
        const why = withWayOut(
          `no dependency is named ${one.chart.metadata.name}`,
          'declare it in Chart.yaml, or delete it',
        );
        const packaged = warning('subchart-undeclared', `this is packaged, though ${why}`, { file: one.file });
        return isUsed(one) ? packaged : leftOut(one.file, `as ${why}`);
      }),
    ...unusable.map(({ file, reason }) =>
      declared.size === 0
        ? error('subchart', `this subchart cannot be used: ${reason}`, { file })
        : leftOut(file, `as it cannot be used: ${reason}`),
    ),
  ];
}

const DOWNLOADS_AT_ONCE = 4;

/** The state of one load. Resolved charts are never shared between loads, so a cycle cannot make two wait on each other. */
interface LoadState {
  tree: Tree;
  sources: SourceCache;
  /** Stops libraries that include each other many times over. */
  budget: Budget;
  problems: Problem[];
}

/** One folder being resolved. */
interface FolderState extends LoadState, SourceFolder {
  /** The folders that led here, ending with this one. */
  trail: readonly string[];
  /** The `file://` sources of this folder, so that two aliases share one. */
  locals: Map<string, Promise<Chart>>;
  /** The subcharts so far, all counted in the budget. */
  subcharts: Set<Chart>;
}

function include({ subcharts, budget }: FolderState, chart: Chart): void {
  if (!subcharts.has(chart)) budget.spendOn(chart.files);
  subcharts.add(chart);
}

function verified(dependency: ChartDependency, chart: Chart, origin: string): Chart {
  const { name, version } = chart.metadata;
  if (name !== dependency.name) {
    throw new UserError(
      `the chart ${origin} is named ${name}`,
      `write that name, and "alias: ${dependency.name}" to keep yours`,
    );
  }
  if (accepts(dependency, version)) return chart;
  throw new UserError(
    `the chart ${origin} has the version ${version}, which is not "${dependency.version}"`,
    'change either',
  );
}

function assertLockCurrent({ lock, declaration }: Folder): void {
  const problem = lock && lockProblem(lock, declaration.metadata.dependencies ?? []);
  if (problem) throw new ProblemError(problem);
}

async function fromFolder(
  step: FolderState,
  dependency: ChartDependency,
  repository: `file://${string}`,
): Promise<Chart> {
  if (repository.includes('\\')) {
    const portable = repository.replaceAll('\\', '/');
    throw new UserError(`${repository} has a backslash, which only Windows takes for a separator`, `write ${portable}`);
  }
  let directory: string | undefined;
  try {
    directory = step.tree.follow(localSourcePath(step.folder, repository));
  } catch (thrown) {
    throw new UserError(`${repository} ${messageOf(thrown)}`, "keep the chart among the repository's files");
  }
  if (directory === undefined) {
    const copy = vendoredFolder(dependency, step.vendored);
    if (copy) return copy.chart;
    throw new UserError(`${repository} does not exist`, 'the path starts at the folder of this Chart.yaml');
  }
  if (step.tree.files.kindOf(directory) !== 'folder') {
    throw new UserError(
      `${repository} is not a folder`,
      'to use an archive, put it in charts/ and remove the repository',
    );
  }
  if (step.trail.includes(directory)) {
    const cycle = [...step.trail, directory].map(step.tree.nameOf).join(' -> ');
    throw new UserError(`charts depend on each other in a cycle: ${cycle}`, 'remove one of these dependencies');
  }
  const chart = step.locals.get(directory) ?? resolveFolder(step, directory, step.trail);
  step.locals.set(directory, chart);
  const resolved = verified(dependency, await chart, `in ${step.tree.nameOf(directory)}`);
  assertLockCurrent(step.folder);
  // Its files were counted as they were resolved.
  step.subcharts.add(resolved);
  return resolved;
}

function suggestLocalChart({ sources, folder, tree }: FolderState, { name, version }: RemoteDependency): string {
  const neighbour = sources
    .neighbours()
    .find(
      ({ directory, metadata }) =>
        directory !== folder.directory && metadata.name === name && accepts({ name, version }, metadata.version),
    );
  if (!neighbour) return '';
  const path = relative(folder.directory, neighbour.directory).replaceAll(sep, '/');
  return `\n${tree.nameOf(neighbour.directory)} has ${name} ${neighbour.metadata.version}, but chartsync does not publish it there. To use that folder, write "repository: file://${path}"`;
}

async function fromRemote(
  step: FolderState,
  dependency: ChartDependency,
  index: number,
  place: () => Place,
): Promise<Chart> {
  const unpacked = vendoredFolder(dependency, step.vendored);
  if (unpacked) return unpacked.chart;
  assertLockCurrent(step.folder);
  const download = toDownload(dependency, step.folder.lock?.pins[index]);
  const archived = vendoredArchive(download, step.vendored);
  if (archived) return verified(dependency, archived.chart, `in ${archived.file}`);
  assertDownloadable(download);
  const chart = await step.sources.download(download).catch((thrown) => {
    throw thrown instanceof MissingError ? new UserError(thrown.message + suggestLocalChart(step, download)) : thrown;
  });
  if (exactVersion(download) === undefined) {
    const message = withWayOut(
      `dependency ${download.name}: "${download.version}" is a range that no Chart.lock pins, so this chart changes when a version after ${chart.metadata.version} is published`,
      'commit the Chart.lock that "helm dependency update" writes, or give an exact version',
    );
    step.problems.push(warning('dependency-unlocked', message, place()));
  }
  return verified({ ...dependency, version: download.version }, chart, 'that was downloaded');
}

/** False once the problem is recorded. */
async function resolveDependency(step: FolderState, dependency: ChartDependency, index: number): Promise<boolean> {
  const { name, alias, version, repository } = dependency;
  const place = () => step.folder.declaration.placeOfDependency(index);
  step.budget.assertRoom();
  try {
    if (version !== undefined && !parseRange(version)) {
      throw new UserError(`"${version}" is not a version or a range`, 'write something like 1.2.3 or ^1.2.0');
    }
    if (repository === undefined) include(step, vendoredOnly(dependency, step.folder, step.vendored).chart);
    else if (isLocal(repository)) include(step, await fromFolder(step, dependency, repository));
    else include(step, await fromRemote(step, dependency, index, place));
    return true;
  } catch (thrown) {
    if (thrown instanceof LimitError || !(thrown instanceof UserError)) throw thrown;
    if (thrown instanceof ProblemError) step.problems.push(...thrown.problems);
    else step.problems.push(error('dependency', `dependency ${alias ?? name}: ${thrown.message}`, place()));
    return false;
  }
}

/** Adds to `load.problems` and goes on where it can, so the chart is whole only if those hold no error. */
export async function resolveFolder(load: LoadState, directory: string, above: readonly string[]): Promise<Chart> {
  assertDepth(above.length);
  const source = await load.sources.read(directory, above.length > 0);
  const { folder, vendored } = source;
  const { metadata } = folder.declaration;
  const { dependencies = [] } = metadata;
  load.budget.spendOn(vendored.own);
  load.problems.push(...folder.problems, ...vendored.problems);

  const step: FolderState = {
    ...load,
    ...source,
    trail: [...above, directory],
    locals: new Map(),
    subcharts: new Set(),
  };
  // Folders go one by one, so that the budget stops the reading in time.
  const [reading, downloading] = [pLimit(1), pLimit(DOWNLOADS_AT_ONCE)];
  const outcomes = await Promise.all(
    dependencies.map((one, index) =>
      (isLocal(one.repository) ? reading : downloading)(resolveDependency, step, one, index),
    ),
  );
  for (const { chart } of undeclared(folder, vendored)) include(step, chart);
  const subcharts = [...step.subcharts];
  if (outcomes.every(Boolean)) load.problems.push(...dependencyAdvice(source, subcharts));

  let files: Files = vendored.own;
  try {
    files = withSubcharts(vendored.own, subcharts);
  } catch (thrown) {
    load.problems.push(error('dependency', messageOf(thrown), { file: `${folder.prefix}Chart.yaml` }));
  }
  const ignored = [
    ...folder.ignored,
    ...subcharts.flatMap((one) => (one.ignored ?? []).map((path) => `charts/${one.metadata.name}/${path}`)),
  ];
  return { metadata, files, ...(ignored.length > 0 && { ignored }) };
}
