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
  /** Set when the folder holds stray copies of a spec: the content with them, as release 0.1.0 published it. */
  withSpecCopies?: Pick<SourceChart, 'digest' | 'load'>;
}

/** Epinio's limit on a pushed archive. */
export const MAX_ARCHIVE_BYTES = 32 * 1024 * 1024;

export function withFiles(chart: Chart, files: Iterable<readonly [string, string | Buffer | undefined]>): Chart {
  const changed = new Map(chart.files);
  for (const [path, content] of files) {
    if (content === undefined) changed.delete(path);
    else changed.set(path, typeof content === 'string' ? Buffer.from(content) : content);
  }
  return { ...chart, files: changed };
}
