// Reads and downloads for one loader, so that what many charts share is fetched and parsed once.

import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { MIB } from '../lib/sizes.ts';
import type { Chart } from '../model/chart.ts';
import { ProblemError } from '../model/problem.ts';
import { unpackChart } from './archive.ts';
import { BoundedCache } from './cache.ts';
import type { Download } from './choose.ts';
import { type Folder, readFolder } from './folder.ts';
import { findNeighbours, type Neighbour } from './neighbours.ts';
import type { Tree } from './tree.ts';
import { readVendored, type Vendored } from './vendored.ts';

/** For folders, and as much again for downloads. */
const CACHE_BYTES = 32 * MIB;
const BYTES_PER_ENTRY = 512;

export interface Source {
  folder: Folder;
  vendored: Vendored;
}

export interface Sources {
  /** Keeps the result when it is a library or `isShared`. Rejects with a `ProblemError`. */
  read(directory: string, isShared: boolean): Promise<Source>;
  download(download: Download): Promise<Chart>;
  neighbours(): Neighbour[];
}

function weightOf(charts: readonly Pick<Chart, 'files'>[]): number {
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

export function openSources(tree: Tree, remote: Pick<RemoteCharts, 'dependency'>): Sources {
  const folders = new BoundedCache<Promise<Source>>(CACHE_BYTES);
  const downloads = new BoundedCache<Promise<Chart>>(CACHE_BYTES);
  let neighbours: Neighbour[] | undefined;

  const weighSource = ({ folder, vendored }: Source) =>
    weightOf([folder, ...[...vendored.folders, ...vendored.archives].map(({ chart }) => chart)]);

  return {
    read(directory, isShared) {
      const known = folders.get(directory);
      if (known) return known;
      let folder: Folder;
      try {
        folder = readFolder(tree, directory);
      } catch (thrown) {
        const failure = Promise.reject(thrown);
        return isShared && thrown instanceof ProblemError ? keep(folders, directory, failure, weighSource) : failure;
      }
      const source = readVendored(folder).then((vendored) => ({ folder, vendored }));
      return isShared || folder.declaration.metadata.type === 'library'
        ? keep(folders, directory, source, weighSource)
        : source;
    },

    download(download) {
      const key = JSON.stringify([download.repository, download.name, download.version]);
      const fetch = async () => unpackChart((await remote.dependency(download)).archive);
      return downloads.get(key) ?? keep(downloads, key, fetch(), (chart) => weightOf([chart]));
    },

    neighbours() {
      neighbours ??= findNeighbours(tree.boundary);
      return neighbours;
    },
  };
}
