import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import type { RemoteCharts } from './remote-charts.ts';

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
    findExternal: async (location) => (await open()).findExternal(location),
    close: async () => (await opened)?.close(),
  };
}
