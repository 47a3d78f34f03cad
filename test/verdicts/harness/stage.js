import { readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { create } from 'tar';
import { installIdentities, keepChartServer } from '../../support/chart-server.js';
import { runDir } from '../../support/files.js';
import { serve } from '../../support/http.js';
import { createInstallation } from '../../support/installation.js';
import { configureServer } from '../../support/live/apps.js';
import { startLiveCluster } from '../../support/live/cluster.js';
import { waitFor } from '../../support/process.js';
import { startRegistry } from '../../support/registry.js';
import { startOperators } from './operators.js';
import { CURRENT, REUSING } from './scene.js';

/** Serves each chart's folder below `root` as a tarball. */
export async function serveTarballs(root) {
  const { url, stop } = await serve((request, response) => {
    const dir = join(root, request.url.replace(/\.tgz$/, ''));
    create({ gzip: true, cwd: dirname(dir) }, [basename(dir)]).pipe(response);
  });
  return { url, stop, tarballOf: (dir) => `${url}/${relative(root, dir)}.tgz` };
}

/** Kinds of well-known operators, which take any content here. */
const OPEN_KINDS = [
  ['monitoring.coreos.com', 'ServiceMonitor'],
  ['external-secrets.io', 'ExternalSecret'],
  ['postgresql.cnpg.io', 'Cluster'],
  ['gateway.networking.k8s.io', 'HTTPRoute'],
];

function openDefinition([group, kind]) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' } },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  };
}

/** Adds the custom resources and policies that cases rely on. */
export async function furnish(cluster) {
  await cluster.apply(OPEN_KINDS.map(openDefinition));
  await cluster.apply(readFileSync(join(import.meta.dirname, '../cluster-objects.yaml'), 'utf8'));
  await cluster.createNamespace('policed', { policies: 'on' });
  const service = { metadata: { name: 'trial' }, spec: { type: 'NodePort', ports: [{ port: 80 }] } };
  const isRefused = async () =>
    (await cluster.tryApi('POST', '/api/v1/namespaces/policed/services?dryRun=All', service)).status === 422;
  await waitFor(isRefused, 'the policies to take effect');
}

/** A furnished live cluster, and in `sites` an installation for each version of Epinio, with its `kubeconfigs`. */
export async function startStage() {
  const [cluster, registry, host] = await Promise.all([startLiveCluster(), startRegistry(), serveTarballs(runDir())]);
  await furnish(cluster);
  const operators = startOperators(cluster);
  const sites = {};
  for (const [index, version] of [REUSING, CURRENT].entries()) {
    const names = { namespace: `epinio-${index + 1}`, registryNamespace: `apps-${index + 1}` };
    sites[version] = await createInstallation(cluster, registry, { ...names, version });
    await configureServer(sites[version]);
    await keepChartServer(sites[version]);
    const shipped = await installIdentities(sites[version], ['plan', 'dry-run']);
    sites[version].kubeconfigs = { admin: sites[version].kubeconfig, ...shipped };
  }
  sites[REUSING].tarballOf = host.tarballOf;
  return {
    cluster,
    sites,
    stop: () => Promise.all([operators, cluster, registry, host].map((part) => part.stop())),
  };
}
