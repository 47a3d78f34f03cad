// What lies in a chart folder's `charts/`.
import { join, resolve } from 'node:path';
import { parseVersion } from '../lib/version-range.ts';
import type { Chart, ChartDependency } from '../model/chart.ts';
import { error, type Problem, ProblemError, UserError } from '../model/problem.ts';
import { assembleChart, strayFile } from './archive.ts';
import { type Files, isLocal, splitFiles } from './content.ts';
import type { Folder } from './folder.ts';
import { Budget, FILE_TOO_LARGE } from './limits.ts';
import { readTarball } from './tarball.ts';

export interface VendoredChart {
  chart: Chart;
  /** Names it in problems. */
  file: string;
}

export interface Vendored {
  /** The chart's files outside `charts/`. */
  own: Files;
  folders: VendoredChart[];
  archives: VendoredChart[];
  /** Archives that hold no chart. That matters only if a dependency needs one. */
  unusable: { file: string; reason: string }[];
  problems: Problem[];
}

export function sourceOf(folder: Folder, repository: `file://${string}`): string {
  return resolve(folder.directory, repository.slice('file://'.length));
}

/** Whether `helm dependency build` would have made an archive of this name from a `file://` source. */
function isBuildProduct(name: string, dependencies: readonly ChartDependency[]): boolean {
  const isOf = (chart: string) =>
    name.startsWith(`${chart}-`) && parseVersion(name.slice(chart.length + 1, -'.tgz'.length));
  return (
    dependencies.some(({ name, repository }) => isLocal(repository) && isOf(name)) &&
    dependencies.every(({ name, repository }) => isLocal(repository) || !isOf(name))
  );
}

export async function readVendored(folder: Folder): Promise<Vendored> {
  const { own, folders, archives } = splitFiles(folder.files);
  const { dependencies = [] } = folder.declaration.metadata;
  const unusable = folder.oversized.map((path) => ({ file: folder.prefix + path, reason: `it ${FILE_TOO_LARGE}` }));
  const vendored: Vendored = { own, folders: [], archives: [], unusable, problems: [] };
  const budget = new Budget();

  const sources = dependencies.flatMap(({ repository }) => (isLocal(repository) ? sourceOf(folder, repository) : []));
  for (const [name, files] of folders) {
    if (sources.includes(join(folder.directory, 'charts', name))) continue;
    const file = `${folder.prefix}charts/${name}`;
    try {
      vendored.folders.push({ file, chart: await assembleChart(files, { prefix: `${file}/`, budget, depth: 1 }) });
    } catch (thrown) {
      if (!(thrown instanceof UserError)) throw thrown;
      vendored.problems.push(
        ...(thrown instanceof ProblemError ? thrown.problems : [error('subchart', thrown.message, { file })]),
      );
    }
  }

  for (const [name, archive] of archives) {
    const file = `${folder.prefix}charts/${name}`;
    if (!name.endsWith('.tgz')) vendored.problems.push(strayFile(file));
    if (!name.endsWith('.tgz') || isBuildProduct(name, dependencies)) continue;
    try {
      const chart = await assembleChart(await readTarball(archive, budget), { prefix: '', budget, depth: 1 });
      vendored.archives.push({ file, chart });
    } catch (thrown) {
      if (!(thrown instanceof UserError)) throw thrown;
      unusable.push({ file, reason: thrown.message });
    }
  }
  return vendored;
}
