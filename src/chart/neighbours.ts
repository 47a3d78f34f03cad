import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { ChartMetadata } from '../model/chart.ts';
import { MAX_FILE_BYTES } from './limits.ts';
import { readMetadata } from './metadata.ts';

const MAX_FOLDERS = 5000;

export interface Neighbour {
  directory: string;
  metadata: ChartMetadata;
}

/** The repository's other charts, to suggest one that a host lacks. Follows no link. */
export function findNeighbours(boundary: string): Neighbour[] {
  const found: Neighbour[] = [];
  const queue = [boundary];
  for (const [index, directory] of queue.entries()) {
    if (index === MAX_FOLDERS) break;
    try {
      const entries = readdirSync(directory, { withFileTypes: true });
      const file = join(directory, 'Chart.yaml');
      if (!entries.some((entry) => entry.name === 'Chart.yaml' && entry.isFile())) {
        const folders = entries.filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name));
        for (const { name } of folders) queue.push(join(directory, name));
      } else if (statSync(file).size <= MAX_FILE_BYTES) {
        found.push({ directory, metadata: readMetadata(readFileSync(file), file) });
      }
    } catch {
      // A folder that cannot be read makes no suggestion.
    }
  }
  return found;
}
