import type { Location } from '../../model/appchart.ts';

export interface Dependency {
  name: string;
  /** Exact, or a range. */
  version: string;
  repository: string;
}

export interface Download {
  archive: Buffer;
  version: string;
}

/** Charts on other hosts. Each is downloaded once for as long as this is open. Failures are `UserError`s. */
export interface RemoteCharts {
  /** With the user's credentials, and through the cache on disk. */
  dependency(dependency: Dependency): Promise<Download>;
  /** As Epinio would fetch it: anonymously. */
  external(location: Location): Promise<Buffer>;
  /** Throws as `external` does, and downloads no archive that an index or a manifest vouches for. */
  findExternal(location: Location): Promise<{ publishedAt?: number }>;
  close(): Promise<void>;
}
