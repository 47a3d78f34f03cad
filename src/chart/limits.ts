import { MIB } from '../model/bytes.ts';
import { UserError } from '../model/problem.ts';

/** Helm's limits. A chart has to stay below the second. */
export const MAX_FILE_BYTES = 5 * MIB;
const MAX_CHART_BYTES = 100 * MIB;
/** Ours, for a chart with all of its subcharts. */
const MAX_FILES = 10_000;
export const MAX_DEPENDENCIES = 500;
const MAX_SUBCHART_DEPTH = 20;
export const MAX_PATH_LENGTH = 1024;
/** Commas, colons, dashes and opening brackets in one YAML file. */
export const MAX_YAML_PUNCTUATION = 250_000;

export const FILE_TOO_LARGE = `is larger than ${MAX_FILE_BYTES / MIB} MiB, Helm's limit for one file`;

export class LimitError extends UserError {}

/** What one chart has used of the limits so far. Throws a `LimitError` once it is past one. */
export class Budget {
  #files = 0;
  #folders = 0;
  #bytes = 0;

  spend(files: number, bytes: number): void {
    this.#files += files;
    this.#bytes += bytes;
    this.assertRoom();
  }

  spendOn(files: ReadonlyMap<string, Buffer>): void {
    this.spend(
      files.size,
      [...files.values()].reduce((sum, { length }) => sum + length, 0),
    );
  }

  assertRoom(): void {
    if (this.#files > MAX_FILES) throw new LimitError(`the chart has more than ${MAX_FILES} files, subcharts included`);
    if (this.#bytes >= MAX_CHART_BYTES) {
      throw new LimitError(
        `the chart's files reach ${MAX_CHART_BYTES / MIB} MiB, subcharts included, which is Helm's limit`,
      );
    }
  }

  spendFolder(): void {
    if (++this.#folders > MAX_FILES) throw new LimitError(`the chart has more than ${MAX_FILES} folders`);
  }
}

export function assertDepth(depth: number): void {
  if (depth > MAX_SUBCHART_DEPTH) throw new LimitError(`subcharts are nested more than ${MAX_SUBCHART_DEPTH} deep`);
}
