import { startCluster } from './cluster.js';
import { installCrds } from './crds.js';
import { createInstallation, EPINIO_API } from './installation.js';
import { startRegistry } from './registry.js';

export { installCrds };

async function deleteAllApps(cluster) {
  const { items } = await cluster.api('GET', `${EPINIO_API}/apps`);
  for (const namespace of new Set(items.map((app) => app.metadata.namespace))) {
    await cluster.api('DELETE', `${EPINIO_API}/namespaces/${namespace}/apps`);
  }
}

/**
 * A cluster with Epinio's CRDs, and an empty registry. Start one for a test file, and take a new installation for a test.
 * `cluster` and `registry` are the options of `startCluster` and `startRegistry`.
 */
export async function startEpinioStack({ cluster: clusterOptions, registry: registryOptions } = {}) {
  const [cluster, registry] = await Promise.all([startCluster(clusterOptions), startRegistry(registryOptions)]);
  if (!cluster.isShared) await installCrds(cluster);
  let count = 0;
  return {
    cluster,
    registry,
    /**
     * Takes the options of `createInstallation`, and `registry` for another registry than the stack's.
     * Apps belong to the whole cluster, so those of earlier installations are deleted unless `keepApps` is set.
     */
    async newInstallation({ keepApps = false, registry: itsRegistry = registry, ...options } = {}) {
      count += 1;
      const names = { namespace: `epinio-${count}`, registryNamespace: `apps-${count}` };
      if (!keepApps) await deleteAllApps(cluster);
      return createInstallation(cluster, itsRegistry, { ...names, ...options });
    },
    stop: () => Promise.all([cluster.stop(), registry.stop()]),
  };
}
