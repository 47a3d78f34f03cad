import { MIB } from './bytes.ts';

export interface ChartDependency {
  name: string;
  version?: string;
  repository?: string;
  alias?: string;
  [field: string]: unknown;
}

/** Chart.yaml as Helm sees it: known fields only, typed as Helm types them, empty ones left out. */
export interface ChartMetadata {
  apiVersion: string;
  name: string;
  version: string;
  type?: string;
  description?: string;
  annotations?: Record<string, string>;
  dependencies?: ChartDependency[];
  [field: string]: unknown;
}

/** A whole Helm chart in memory. */
export interface Chart {
  metadata: ChartMetadata;
  /** By path from the chart's root, with forward slashes. Subcharts are unpacked under `charts/`. */
  files: ReadonlyMap<string, Buffer>;
  /** The paths that were left out because git ignores them. An older version may hold them, and they may be secret. */
  ignored?: readonly string[];
}

/** A chart folder of the repository. Its bytes may be read on demand, so that memory does not grow with the repository. */
export interface SourceChart {
  /** Relative to the repository's root; `.` for the root itself. */
  directory: string;
  metadata: ChartMetadata;
  digest: string;
  /** The size of its files, in bytes. */
  size: number;
  /** Gives the content that was planned, or fails. */
  load(): Promise<Chart>;
  /**
   * The chart with that content digest: this one, or the same folder as an earlier release read it. Those took in stray
   * copies of a spec, files that git ignores, and the line ends of the checkout.
   */
  withDigest(digest: string): Promise<SourceChart | undefined>;
}

/** Epinio's limit on a pushed archive. */
export const MAX_ARCHIVE_BYTES = 32 * MIB;

export function withFiles(chart: Chart, files: Iterable<readonly [string, string | Buffer | undefined]>): Chart {
  const changed = new Map(chart.files);
  for (const [path, content] of files) {
    if (content === undefined) changed.delete(path);
    else changed.set(path, typeof content === 'string' ? Buffer.from(content) : content);
  }
  return { ...chart, files: changed };
}
