import type { ChartMetadata } from '../../model/chart.ts';

export type Resolution =
  | { state: 'absent' }
  | { state: 'present'; manifest: string }
  /** `denied` is a refusal that can also mean that the repository does not exist yet. */
  | { state: 'denied' | 'unknown'; reason: string };

/** What a registry has over a folder: other installations and other charts may be in it. */
export interface SharedRegistry {
  /** Whether another installation than the one with `ownIds` stored the chart, or points at it. */
  isUsedByOthers(repository: string, reference: string, ownIds: readonly string[]): Promise<boolean>;
  /** Keeps every installation from removing the chart, or replacing it unasked. */
  markShared(repository: string, reference: string): Promise<void>;
  /** Whether the registry says that it has no such tag. `path` is from the registry's top, not from the base path. */
  lacks(path: string, tag: string): Promise<boolean>;
}

/** Charts as OCI artifacts. A `repository` is below the store's base path, such as `epinio_appchart_web`. */
export interface ChartStore {
  /** What a tag points at. Costs one request. */
  resolve(repository: string, tag: string): Promise<Resolution>;
  /** The verified archive, by tag or digest. Undefined when a part of it is missing, or it is no chart. */
  pull(repository: string, reference: string): Promise<Buffer | undefined>;
  /** Returns the manifest's digest. `beforeTagging` runs once the bytes are there, and throws to leave the tag alone. */
  push(
    repository: string,
    tag: string,
    archive: Buffer,
    metadata: ChartMetadata,
    beforeTagging?: () => Promise<void>,
    installation?: readonly string[],
  ): Promise<string>;
  /** Removes every tag with its manifest, but for those that it `keeps`. Throws when that failed, rather than was refused. */
  removeAll(repository: string, keeps?: (tag: string) => Promise<boolean>): Promise<{ refused?: string }>;
  shared?: SharedRegistry;
  close(): Promise<void>;
}
