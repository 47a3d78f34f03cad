// Deals releases out to batches, whose size follows what a release has cost so far.
import { availableParallelism } from 'node:os';
import { MIB } from '../lib/sizes.ts';
import { batcherFor } from './batch.ts';
import type { Parsed } from './manifest.ts';
import { type Renderer, runBatch } from './processes.ts';
import type { Release } from './release.ts';

/** Larger batches save little, and cost more when one fails. */
const MAX_RELEASES = 64;
/** Helm and we each hold a batch's output several times over. */
const MAX_OUTPUT_BYTES = 4 * MIB;

export interface Batches {
  /**
   * Calls `onRendered` for each release that a batch could render, and gives the others. After a batch fails, it
   * goes on without the releases that the error names, up to `retries` times.
   */
  render(
    releases: readonly Release[],
    retries: number,
    onRendered: (release: Release, documents: Parsed[]) => void,
  ): Promise<Release[]>;
}

const fitting = (bytesEach: number) => Math.max(1, Math.min(MAX_RELEASES, Math.floor(MAX_OUTPUT_BYTES / bytesEach)));

export function openBatches(renderer: Renderer): Batches {
  const batchOf = renderer.helm.batches ? batcherFor(renderer.chart) : undefined;
  let bySize = fitting([...renderer.chart.files.values()].reduce((sum, bytes) => sum + bytes.length, 0));
  let byTime = MAX_RELEASES;

  return {
    async render(releases, retries, onRendered) {
      const waiting = [...releases];
      const left: Release[] = [];
      let failures = 0;

      async function work(): Promise<void> {
        while (batchOf && failures <= retries) {
          // Batches of equal size, so that no core is left with a long last one.
          const size = Math.ceil(waiting.length / Math.ceil(waiting.length / Math.min(bySize, byTime)));
          if (!(size > 1)) return;
          const members = waiting.splice(0, size);
          const output = await runBatch(renderer, batchOf(members), size);
          if (output.outcome === 'done') {
            bySize = fitting(output.bytes / size);
            for (const [index, member] of members.entries()) {
              const documents = output.documents[index];
              if (documents) onRendered(member, documents);
              else left.push(member);
            }
            if (!output.documents.some(Boolean)) failures++;
            continue;
          }
          failures++;
          if (output.outcome === 'cut-off') byTime = Math.ceil(size / 8);
          const isNamed = output.outcome === 'failed' && members.some((_, index) => output.culprits.has(index));
          const isAgain = (index: number) =>
            output.outcome === 'failed' ? isNamed && !output.culprits.has(index) : true;
          left.push(...members.filter((_, index) => !isAgain(index)));
          waiting.push(...members.filter((_, index) => isAgain(index)));
        }
      }

      await Promise.all(Array.from({ length: availableParallelism() }, work));
      return [...left, ...waiting];
    },
  };
}
