import type { Location } from '../../model/appchart.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';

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
  close(): Promise<void>;
}

/** Most runs download nothing, so not even the code for it is loaded until it is needed. */
export function openRemoteCharts(runtime: Runtime, options: Options): RemoteCharts {
  let opened: Promise<RemoteCharts> | undefined;
  const open = () => {
    opened ??= import('./downloads.ts').then(({ openDownloads }) => openDownloads(runtime, options));
    return opened;
  };
  return {
    dependency: async (dependency) => (await open()).dependency(dependency),
    external: async (location) => (await open()).external(location),
    close: async () => (await opened)?.close(),
  };
}
