import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startCluster } from './cluster.js';
import { createInstallation, EPINIO_API } from './installation.js';
import { waitFor } from './process.js';
import { startRegistry } from './registry.js';
import { ROOT } from './tools.js';

/** TEST_CRDS_DIR names a folder of other CRDs, such as those of an Epinio release. */
export async function installCrds(cluster) {
  const dir = process.env.TEST_CRDS_DIR || join(ROOT, 'test/support/crds');
  for (const file of readdirSync(dir).filter((name) => /\.ya?ml$/.test(name))) {
    await cluster.apply(readFileSync(join(dir, file), 'utf8'));
  }
  await waitFor(async () => {
    const served = (await cluster.tryApi('GET', EPINIO_API)).body.resources?.map(({ name }) => name) ?? [];
    const listed = async (name) =>
      served.includes(name) && (await cluster.tryApi('GET', `${EPINIO_API}/${name}`)).status === 200;
    return (await listed('apps')) && listed('appcharts');
  }, 'the CRDs');
}

async function deleteAllApps(cluster) {
  const { items } = await cluster.api('GET', `${EPINIO_API}/apps`);
  for (const namespace of new Set(items.map((app) => app.metadata.namespace))) {
    await cluster.api('DELETE', `${EPINIO_API}/namespaces/${namespace}/apps`);
  }
}

/** A cluster with Epinio's CRDs, and a registry. Start one for a test file, and take a new installation for a test. */
export async function startEpinioStack({ cluster: clusterOptions, registry: registryOptions } = {}) {
  const [cluster, registry] = await Promise.all([startCluster(clusterOptions), startRegistry(registryOptions)]);
  await installCrds(cluster);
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
