import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInstallation } from '../../support/installation.js';
import { configureServer } from '../../support/live/apps.js';
import { startLiveCluster } from '../../support/live/cluster.js';
import { waitFor } from '../../support/process.js';
import { startRegistry } from '../../support/registry.js';

const VERSIONS = ['v1.14.1', 'v1.14.2'];

/** Adds the custom resources and policies that cases rely on. */
export async function furnish(cluster) {
  await cluster.apply(readFileSync(join(import.meta.dirname, '../cluster-objects.yaml'), 'utf8'));
  await cluster.createNamespace('policed', { policies: 'on' });
  const service = { metadata: { name: 'trial' }, spec: { type: 'NodePort', ports: [{ port: 80 }] } };
  const isRefused = async () =>
    (await cluster.tryApi('POST', '/api/v1/namespaces/policed/services?dryRun=All', service)).status === 422;
  await waitFor(isRefused, 'the policies to take effect');
}

/** A furnished live cluster, and in `sites` an installation for each version of Epinio. */
export async function startStage() {
  const [cluster, registry] = await Promise.all([startLiveCluster(), startRegistry()]);
  await furnish(cluster);
  const sites = {};
  for (const [index, version] of VERSIONS.entries()) {
    const names = { namespace: `epinio-${index + 1}`, registryNamespace: `apps-${index + 1}` };
    sites[version] = await createInstallation(cluster, registry, { ...names, version });
    await configureServer(sites[version]);
  }
  return { cluster, registry, sites, stop: () => Promise.all([cluster.stop(), registry.stop()]) };
}
