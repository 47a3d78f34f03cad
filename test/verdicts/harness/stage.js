import { readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { create } from 'tar';
import { runDir } from '../../support/files.js';
import { serve } from '../../support/http.js';
import { createInstallation } from '../../support/installation.js';
import { configureServer } from '../../support/live/apps.js';
import { startLiveCluster } from '../../support/live/cluster.js';
import { waitFor } from '../../support/process.js';
import { startRegistry } from '../../support/registry.js';
import { CURRENT, REUSING } from './scene.js';

/** Serves each chart's folder below `root` as a tarball. */
export async function serveTarballs(root) {
  const { url, stop } = await serve((request, response) => {
    const dir = join(root, request.url.replace(/\.tgz$/, ''));
    create({ gzip: true, cwd: dirname(dir) }, [basename(dir)]).pipe(response);
  });
  return { url, stop, tarballOf: (dir) => `${url}/${relative(root, dir)}.tgz` };
}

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
  const [cluster, registry, host] = await Promise.all([startLiveCluster(), startRegistry(), serveTarballs(runDir())]);
  await furnish(cluster);
  const sites = {};
  for (const [index, version] of [REUSING, CURRENT].entries()) {
    const names = { namespace: `epinio-${index + 1}`, registryNamespace: `apps-${index + 1}` };
    sites[version] = await createInstallation(cluster, registry, { ...names, version });
    await configureServer(sites[version]);
  }
  sites[REUSING].tarballOf = host.tarballOf;
  return { cluster, sites, stop: () => Promise.all([cluster.stop(), registry.stop(), host.stop()]) };
}
