import { basename, dirname, join, posix } from 'node:path';
import { escape as escapeGlob } from 'minimatch';
import { packChart } from '../chart/archive.ts';
import { chartDigest } from '../chart/digest.ts';
import { type ChartLoader, createChartLoader } from '../chart/load.ts';
import { readMetadata } from '../chart/metadata.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { createMemo } from '../lib/memo.ts';
import { ancestors, isInside, sourcePath } from '../lib/paths.ts';
import { MIB } from '../model/bytes.ts';
import { type Chart, MAX_ARCHIVE_BYTES, type SourceChart } from '../model/chart.ts';
import { error, type Problem, problemsOf, UserError, withWayOut } from '../model/problem.ts';
import { type FileKind, isYamlName, type Repository, type RepositoryFiles } from '../model/repository.ts';
import { DIRECTORY_TARGET_FILE } from '../model/target.ts';
import { holdsChart, readIfThere } from '../repository/files.ts';
import { readSpecDocuments } from './spec-documents.ts';
import { HELM_FOLDERS } from './walk.ts';

/** A tar header, and the padding of the file's last block. */
const TAR_BYTES_PER_FILE = 1024;

/** Charts stay in memory up to this much in all. The rest are read again when they are needed. */
const KEPT_BYTES = 16 * MIB;

interface ReadChart {
  chart?: SourceChart;
  problems: Problem[];
}

export interface ChartReader {
  /** Cheap, and false for a chart that cannot be read, so that `read` reports why. */
  isLibrary(folder: string): boolean;
  /** Reads a folder once, however many specs share it. `include` is what `chartsync/include` says. */
  read(folder: string, include?: readonly string[]): Promise<ReadChart>;
}

/** Whether a path in a chart's folder is a directory target or a file of specs, and so no part of the chart. */
function isForChartsync(repository: Repository, path: string, kind: FileKind): boolean {
  const { root, files } = repository;
  if (kind === 'folder' ? !files.kindOf(join(path, DIRECTORY_TARGET_FILE)) : !isYamlName(path)) return false;
  const isForHelm = (folder: string) =>
    HELM_FOLDERS.includes(basename(folder)) && isInside(root, dirname(folder)) && holdsChart(dirname(folder), files);
  if (basename(path) === 'Chart.yaml' || ancestors(dirname(path)).some(isForHelm)) return false;
  return kind === 'folder' || readSpecDocuments(path, repository).documents.length > 0;
}

/** `findIncluded` gives the globs for a folder that is read without a spec at hand. */
export function createChartReader(
  repository: Repository,
  remote: Pick<RemoteCharts, 'dependency'>,
  findIncluded: (folder: string) => string[] = () => [],
): ChartReader {
  const { root, boundary, files } = repository;
  const loaders = createMemo<ChartLoader>();
  const readOnce = createMemo<Promise<ReadChart>>();
  let keptBytes = 0;

  function createLoader(from: RepositoryFiles, include: string[]): ChartLoader {
    const omit = (path: string, kind: FileKind) => isForChartsync({ ...repository, files: from }, path, kind);
    return createChartLoader({ root, boundary, files: from, include, omit, remote });
  }

  /** The other contents that an earlier release would have published from this folder. */
  async function readFormerContents(folder: string, loader: ChartLoader): Promise<Chart[]> {
    const { checkedOut } = files;
    const all = checkedOut ? [loader, loaders(['checked out'], () => createLoader(checkedOut, []))] : [loader];
    const found: Chart[] = [];
    for (const each of all) {
      const loaded = await each.load(folder).catch((thrown) => void problemsOf(thrown, 'chart'));
      if (loaded) found.push(loaded.chart, loaded.withSpecCopies ?? loaded.chart);
    }
    return found;
  }

  async function read(folder: string, loader: ChartLoader): Promise<ReadChart> {
    const directory = sourcePath(root, folder);
    const place = { file: posix.join(directory, 'Chart.yaml') };
    try {
      const { chart, warnings } = await loader.load(folder);
      const size = [...chart.files.values()].reduce((sum, bytes) => sum + bytes.length, 0);
      const tarSize = size + chart.files.size * TAR_BYTES_PER_FILE;
      const packed = tarSize > MAX_ARCHIVE_BYTES * 0.99 ? (await packChart(chart)).length : 0;
      if (packed > MAX_ARCHIVE_BYTES) {
        const message = withWayOut(
          `the archive is ${(packed / 2 ** 20).toFixed(1)} MiB, and Epinio takes 32 MiB at most`,
          'list large files in .helmignore',
        );
        return { problems: [...warnings, error('chart-size', message, place)] };
      }
      const digest = chartDigest(chart);
      const kept = keptBytes + tarSize <= KEPT_BYTES ? chart : undefined;
      if (kept) keptBytes += tarSize;
      const source: SourceChart = {
        directory,
        metadata: chart.metadata,
        digest,
        size,
        load: async () => kept ?? reload(folder, loader, digest),
        async withDigest(wanted) {
          if (wanted === digest) return source;
          const former = (await readFormerContents(folder, loader)).find((each) => chartDigest(each) === wanted);
          return former && { ...source, digest: wanted, load: async () => former };
        },
      };
      return { chart: source, problems: warnings };
    } catch (thrown) {
      return { problems: problemsOf(thrown, 'chart', place) };
    }
  }

  async function reload(folder: string, loader: ChartLoader, digest: string) {
    const { chart } = await loader.load(folder);
    if (chartDigest(chart) !== digest)
      throw new UserError(`${sourcePath(root, folder)} changed after planning`, 'plan again');
    return chart;
  }

  return {
    isLibrary(folder) {
      try {
        const bytes = readIfThere(files, join(folder, 'Chart.yaml'));
        return Boolean(bytes?.includes('library') && readMetadata(bytes, 'Chart.yaml').type === 'library');
      } catch {
        return false;
      }
    },
    read(folder, globs = findIncluded(folder)) {
      const fromRoot = (glob: string) => posix.join(escapeGlob(sourcePath(root, folder)), glob.replaceAll('\\', '/'));
      const include = globs.map(fromRoot);
      const loader = loaders([include], () => createLoader(files, include));
      return readOnce([folder, include], () => read(folder, loader));
    },
  };
}
