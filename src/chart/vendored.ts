// What lies in a chart folder's `charts/`, and when that serves for a dependency. The order of preference is all here.

import { join, resolve } from 'node:path';
import type { RemoteDependency } from '../clients/chart-hosts/remote-charts.ts';
import { highestMatch, parseVersion, satisfies } from '../lib/version-range.ts';
import type { Chart, ChartDependency } from '../model/chart.ts';
import { error, type Problem, ProblemError, UserError, withWayOut } from '../model/problem.ts';
import { assembleChart, readTarball, strayFile } from './archive.ts';
import { type Files, isLocal, splitFiles } from './content.ts';
import type { Folder } from './folder.ts';
import { describeHiding } from './helmignore.ts';
import { Budget, FILE_TOO_LARGE } from './limits.ts';
import { isNickname, type LockedDependency } from './lock.ts';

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

export function localSourcePath(folder: Folder, repository: `file://${string}`): string {
  return resolve(folder.directory, repository.slice('file://'.length));
}

/** Whether `helm dependency build` would have made an archive of this name from a `file://` source. */
function isBuildProduct(name: string, dependencies: readonly ChartDependency[]): boolean {
  const isArchiveFor = (chart: string) =>
    name.startsWith(`${chart}-`) && parseVersion(name.slice(chart.length + 1, -'.tgz'.length));
  return (
    dependencies.some(({ name, repository }) => isLocal(repository) && isArchiveFor(name)) &&
    dependencies.every(({ name, repository }) => isLocal(repository) || !isArchiveFor(name))
  );
}

export async function readVendored(folder: Folder): Promise<Vendored> {
  const { own, folders, archives } = splitFiles(folder.files);
  const { dependencies = [] } = folder.declaration.metadata;
  const unusable = folder.oversized.map((path) => ({ file: folder.prefix + path, reason: `it ${FILE_TOO_LARGE}` }));
  const vendored: Vendored = { own, folders: [], archives: [], unusable, problems: [] };
  const budget = new Budget();

  const sources = dependencies.flatMap(({ repository }) =>
    isLocal(repository) ? localSourcePath(folder, repository) : [],
  );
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

export function accepts({ version: range }: ChartDependency, version: string): boolean {
  return range === undefined || satisfies(version, range);
}

function filterByName(candidates: readonly VendoredChart[], name: string): VendoredChart[] {
  return candidates.filter(({ chart }) => chart.metadata.name === name);
}

export function vendoredFolder(dependency: ChartDependency, { folders }: Vendored): VendoredChart | undefined {
  const candidates = filterByName(folders, dependency.name);
  if (dependency.version === undefined) return candidates[0];
  const versions = candidates.map(({ chart }) => chart.metadata.version);
  const best = highestMatch(versions, dependency.version);
  return candidates.find(({ chart }) => chart.metadata.version === best);
}

function whyMissing({ name, version }: ChartDependency, folder: Folder, vendored: Vendored): string {
  const others = filterByName([...vendored.folders, ...vendored.archives], name).map(
    ({ chart }) => chart.metadata.version,
  );
  if (others.length > 0)
    return withWayOut(`charts/ has it as ${others.join(', ')}, which is not "${version}"`, 'change either');
  const broken = vendored.unusable.find(({ file }) => file.startsWith(`${folder.prefix}charts/${name}`));
  if (broken) return `${broken.file} cannot be used: ${broken.reason}`;
  const hidden = folder.hidden.find(({ path }) => path === 'charts' || path.startsWith(`charts/${name}`));
  if (hidden) return `at line ${hidden.rule.line} of .helmignore, ${describeHiding(hidden.rule, hidden.path)}`;
  return withWayOut('charts/ has no chart of that name', `put it there, or add a repository such as file://../${name}`);
}

/** For a dependency that names no repository, `charts/` is the only source. */
export function vendoredOnly(dependency: ChartDependency, folder: Folder, vendored: Vendored): VendoredChart {
  const unpacked = vendoredFolder(dependency, vendored);
  if (unpacked) return unpacked;
  const candidates = filterByName(vendored.archives, dependency.name).filter(({ chart }) =>
    accepts(dependency, chart.metadata.version),
  );
  const [only, other] = candidates;
  if (only && !other) return only;
  const files = candidates.map(({ file }) => file).join(' and ');
  const cause = only
    ? withWayOut(`${files} each satisfy it`, 'remove all but one')
    : whyMissing(dependency, folder, vendored);
  throw new UserError(`it names no repository, and ${cause}`);
}

/** What `helm dependency build` leaves in `charts/` unasked. It deletes archives, unless the chart has no dependency. */
export function undeclared({ declaration, lock }: Folder, { folders, archives }: Vendored): VendoredChart[] {
  const { dependencies = [] } = declaration.metadata;
  const isAbsentFrom = (list: readonly LockedDependency[]) => (one: VendoredChart) =>
    list.every(({ name }) => name !== one.chart.metadata.name);
  // An archive that the lock names is a leftover of the last dependency.
  const byHand = dependencies.length === 0 ? archives.filter(isAbsentFrom(lock?.pins ?? [])) : [];
  return [...folders.filter(isAbsentFrom(dependencies)), ...byHand];
}

/** The one version that a download can be. `1.2` is a range to a Helm repository, and a tag to a registry. */
export function exactVersion({ version, repository }: RemoteDependency): string | undefined {
  const text = version.replace(/^=\s*/, '');
  const isWhole = repository.startsWith('oci://') || /^v?\d+\.\d+\.\d+/.test(text);
  return isWhole && parseVersion(text) ? text : undefined;
}

export function toDownload(
  { name, version, repository = '' }: ChartDependency,
  pin: LockedDependency | undefined,
): RemoteDependency {
  if (version === undefined) throw new UserError('it has no version', 'add one, such as version: "1.2.3"');
  return {
    name,
    version: pin?.version ?? version,
    repository: (isNickname(repository) && pin?.repository) || repository,
  };
}

/** An archive stands in for a download only when it cannot be another version. */
export function vendoredArchive(download: RemoteDependency, { archives }: Vendored): VendoredChart | undefined {
  const plain = (version: string | undefined) => version?.replace(/^v/, '');
  const wanted = plain(exactVersion(download));
  return filterByName(archives, download.name).find(({ chart }) => plain(chart.metadata.version) === wanted);
}

export function assertDownloadable({ repository }: RemoteDependency): void {
  if (isNickname(repository)) {
    throw new UserError(`"${repository}" is a name in one user's "helm repo" list`, "write the repository's URL");
  }
  if (/^(https?|oci):\/\//.test(repository)) return;
  const hint =
    isLocal(repository.toLowerCase()) || /^\.{0,2}\//.test(repository)
      ? 'a folder is written as file://../NAME'
      : 'put the chart in charts/';
  throw new UserError('its repository does not start with file://, https://, http:// or oci://', hint);
}
