// Reads and downloads for one loader, so that what many charts share is fetched and parsed once.

import { join } from 'node:path';
import type { RemoteCharts, RemoteDependency } from '../clients/chart-hosts/remote-charts.ts';
import { BoundedCache, lazy } from '../lib/memo.ts';
import { MIB } from '../model/bytes.ts';
import type { Chart, ChartMetadata } from '../model/chart.ts';
import { ProblemError } from '../model/problem.ts';
import { unpackChart } from './archive.ts';
import { type Folder, readFolder } from './folder.ts';
import { MAX_FILE_BYTES } from './limits.ts';
import type { Tree } from './listing.ts';
import { readMetadata } from './metadata.ts';
import { readVendored, type Vendored } from './vendored.ts';

/** For folders, and as much again for downloads. */
const CACHE_BYTES = 32 * MIB;
const BYTES_PER_ENTRY = 512;

const MAX_FOLDERS = 5000;

interface Neighbour {
  directory: string;
  metadata: ChartMetadata;
}

export interface SourceFolder {
  folder: Folder;
  vendored: Vendored;
}

export interface SourceCache {
  /** Keeps the result when it is a library or `isShared`. Rejects with a `ProblemError`. */
  read(directory: string, isShared: boolean): Promise<SourceFolder>;
  download(download: RemoteDependency): Promise<Chart>;
  neighbours(): Neighbour[];
}

function sizeInMemory(charts: readonly Pick<Chart, 'files'>[]): number {
  return charts
    .flatMap(({ files }) => [...files.values()])
    .reduce((sum, { length }) => sum + length + BYTES_PER_ENTRY, 0);
}

/** Keeps a promise from its start, so that loads at the same time share it, and weighs it once it is fulfilled. */
function keep<Value>(
  cache: BoundedCache<Promise<Value>>,
  key: string,
  promise: Promise<Value>,
  weigh: (value: Value) => number,
) {
  cache.set(key, promise, BYTES_PER_ENTRY);
  return promise.then((value) => {
    cache.set(key, promise, weigh(value));
    return value;
  });
}

/** The repository's other charts, to suggest one that a host lacks. Follows no link. */
function findNeighbours({ boundary, files }: Tree): Neighbour[] {
  const found: Neighbour[] = [];
  const queue = [boundary];
  for (const [index, directory] of queue.entries()) {
    if (index === MAX_FOLDERS) break;
    try {
      const entries = files.list(directory).filter(({ name }) => !files.isIgnored(join(directory, name)));
      const file = join(directory, 'Chart.yaml');
      if (!entries.some((entry) => entry.name === 'Chart.yaml' && entry.kind === 'file')) {
        const folders = entries.filter((entry) => entry.kind === 'folder' && !/^(\.|node_modules$)/.test(entry.name));
        for (const { name } of folders) queue.push(join(directory, name));
      } else if (files.size(file) <= MAX_FILE_BYTES) {
        found.push({ directory, metadata: readMetadata(files.read(file), file) });
      }
    } catch {
      // A folder that cannot be read makes no suggestion.
    }
  }
  return found;
}

export function openSources(tree: Tree, remote: Pick<RemoteCharts, 'dependency'>): SourceCache {
  const folders = new BoundedCache<Promise<SourceFolder>>(CACHE_BYTES);
  const downloads = new BoundedCache<Promise<Chart>>(CACHE_BYTES);

  const measureSource = ({ folder, vendored }: SourceFolder) =>
    sizeInMemory([folder, ...[...vendored.folders, ...vendored.archives].map(({ chart }) => chart)]);

  return {
    read(directory, isShared) {
      const known = folders.get(directory);
      if (known) return known;
      let folder: Folder;
      try {
        folder = readFolder(tree, directory);
      } catch (thrown) {
        const failure = Promise.reject(thrown);
        return isShared && thrown instanceof ProblemError ? keep(folders, directory, failure, measureSource) : failure;
      }
      const source = readVendored(folder).then((vendored) => ({ folder, vendored }));
      return isShared || folder.declaration.metadata.type === 'library'
        ? keep(folders, directory, source, measureSource)
        : source;
    },

    download(download) {
      const key = JSON.stringify([download.repository, download.name, download.version]);
      const fetch = async () => unpackChart((await remote.dependency(download)).archive);
      return downloads.get(key) ?? keep(downloads, key, fetch(), (chart) => sizeInMemory([chart]));
    },

    neighbours: lazy(() => findNeighbours(tree)),
  };
}
