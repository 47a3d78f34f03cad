// Changes one field of a Chart.yaml, and no other byte of it.
import type { Chart, ChartMetadata } from '../model/chart.ts';
import { UserError } from '../model/problem.ts';
import { metadataOf } from './metadata.ts';

/** A chart of apiVersion v1 has its dependencies in the second. */
export const DECLARING_FILES = ['Chart.yaml', 'requirements.yaml'];

/** Undefined for files that Helm could not load. */
export function metadataIfValid(files: Chart['files']): ChartMetadata | undefined {
  try {
    return metadataOf(files);
  } catch (thrown) {
    if (thrown instanceof UserError) return undefined;
    throw thrown;
  }
}

/**
 * The file in which the field that `read` picks has become `to`. It tries each place where the old text stands, and asks
 * the parser which was the field, so comments, quotes, anchors and line ends all stay. Undefined when the text is not
 * written as it reads, as with an escape in it.
 */
export function withField(
  files: Chart['files'],
  read: (metadata: ChartMetadata) => string | undefined,
  to: string,
): { file: string; bytes: Buffer } | undefined {
  const from = Buffer.from(read(metadataOf(files)) ?? '');
  if (from.length === 0) return undefined;
  for (const file of DECLARING_FILES) {
    const old = files.get(file) ?? Buffer.alloc(0);
    for (let start = old.indexOf(from); start >= 0; start = old.indexOf(from, start + 1)) {
      // Without quotes, a name such as 1.10 or yes would read as something else.
      for (const text of [to, JSON.stringify(to)]) {
        const bytes = Buffer.concat([old.subarray(0, start), Buffer.from(text), old.subarray(start + from.length)]);
        const metadata = metadataIfValid(new Map(files).set(file, bytes));
        if (metadata && read(metadata) === to) return { file, bytes };
      }
    }
  }
  return undefined;
}
