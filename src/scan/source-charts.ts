import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { packChart } from '../chart/archive.ts';
import { chartDigest } from '../chart/digest.ts';
import { createChartLoader } from '../chart/load.ts';
import { readMetadata } from '../chart/metadata.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { createMemo } from '../lib/memo.ts';
import { sourcePath } from '../lib/paths.ts';
import { MIB } from '../lib/sizes.ts';
import { MAX_ARCHIVE_BYTES, type SourceChart } from '../model/chart.ts';
import { error, type Problem, problemsOf, UserError } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';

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
  /** Reads a folder once, however many specs share it. */
  read(folder: string): Promise<ReadChart>;
}

export function createChartReader(
  { root, boundary }: Repository,
  omitted: ReadonlySet<string>,
  remote: Pick<RemoteCharts, 'dependency'>,
): ChartReader {
  const loader = createChartLoader({ root, boundary, omit: (path) => omitted.has(path), remote });
  const readOnce = createMemo<Promise<ReadChart>>();
  let keptBytes = 0;
  return {
    isLibrary(folder) {
      try {
        const bytes = readFileSync(join(folder, 'Chart.yaml'));
        return bytes.includes('library') && readMetadata(bytes, 'Chart.yaml').type === 'library';
      } catch {
        return false;
      }
    },

    read: (folder) => readOnce([folder], () => read(folder)),
  };

  async function read(folder: string): Promise<ReadChart> {
    const directory = sourcePath(root, folder);
    const place = { file: posix.join(directory, 'Chart.yaml') };
    try {
      const { chart, withSpecCopies, warnings } = await loader.load(folder);
      const size = [...chart.files.values()].reduce((sum, bytes) => sum + bytes.length, 0);
      const tarSize = size + chart.files.size * TAR_BYTES_PER_FILE;
      const packed = tarSize > MAX_ARCHIVE_BYTES * 0.99 ? (await packChart(chart)).length : 0;
      if (packed > MAX_ARCHIVE_BYTES) {
        const message = `the archive is ${(packed / 2 ** 20).toFixed(1)} MiB, and Epinio takes 32 MiB at most; list large files in .helmignore`;
        return { problems: [...warnings, error('chart-size', message, place)] };
      }
      const digest = chartDigest(chart);
      const kept = keptBytes + tarSize <= KEPT_BYTES ? chart : undefined;
      if (kept) keptBytes += tarSize;
      const load = async () => kept ?? reload(folder, digest);
      const source: SourceChart = { directory, metadata: chart.metadata, digest, size, load };
      if (withSpecCopies)
        source.withSpecCopies = { digest: chartDigest(withSpecCopies), load: async () => withSpecCopies };
      return { chart: source, problems: warnings };
    } catch (thrown) {
      return { problems: problemsOf(thrown, 'chart', place) };
    }
  }

  async function reload(folder: string, digest: string) {
    const { chart } = await loader.load(folder);
    if (chartDigest(chart) !== digest)
      throw new UserError(`${sourcePath(root, folder)} changed after planning; plan again`);
    return chart;
  }
}
