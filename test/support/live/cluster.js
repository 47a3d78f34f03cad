import { flags, startControlPlane } from '../control-plane.js';
import { installCrds } from '../crds.js';
import { tempDir } from '../files.js';
import { start, waitFor } from '../process.js';
import { tools } from '../tools.js';
import { startNodes } from './nodes.js';
import { startStorage } from './storage.js';

/** The node lifecycle controller stays off: it would evict from Nodes that send no heartbeat. */
const CONTROLLERS = [
  'deployment',
  'replicaset',
  'statefulset',
  'daemonset',
  'job',
  'serviceaccount',
  'root-ca-certificate-publisher',
  'resourcequota',
  'garbage-collector',
  'namespace',
  'clusterrole-aggregation',
  'persistentvolume-binder',
  'persistentvolumeclaim-protection',
  'ephemeral-volume',
];

function startControllers(kubeconfig) {
  const common = { kubeconfig, 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 500, 'kube-api-burst': 1000 };
  const controllers = CONTROLLERS.map((name) => `${name}-controller`).join();
  const own = { controllers, 'flex-volume-plugin-dir': tempDir('plugins'), 'pvclaimbinder-sync-period': '1s' };
  // A scheduler that misses the binding of a Pod's claim would otherwise try that Pod again only after five minutes.
  const scheduler = { ...common, 'pod-max-in-unschedulable-pods-duration': '10s' };
  return [
    start(tools.kubeScheduler, flags(scheduler)),
    start(tools.kubeControllerManager, flags({ ...common, ...own })),
  ];
}

/**
 * A cluster on which `helm upgrade --wait` ends as it would in production: the real API server with its default
 * admission, the real scheduler and controllers, Epinio's CRDs, and stand-ins for kubelets and a storage driver.
 * Gives what `startCluster` gives, and `kubelet` (see `startNodes`). The stand-ins run in this process, so do not
 * block it with `spawnSync`. Needs the programs of `needs('scheduling')`.
 */
export async function startLiveCluster({ nodes = 3, users, apiServerFlags } = {}) {
  // Only the node lifecycle controller would remove the taint that this plugin sets.
  const admission = { 'disable-admission-plugins': 'TaintNodesByCondition' };
  const cluster = await startControlPlane(users, { ...admission, ...apiServerFlags });
  // The garbage collector looks for new kinds only every 30 seconds.
  await installCrds(cluster);
  const controllers = startControllers(cluster.kubeconfig());
  const [kubelet, storage] = await Promise.all([startNodes(cluster, nodes), startStorage(cluster)]);

  /** Waits until the controllers have given the namespace what every Pod needs. */
  async function createNamespace(name, labels) {
    const created = await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
    const has = async (path) => (await cluster.tryApi('GET', `/api/v1/namespaces/${name}/${path}`)).status === 200;
    const isPrepared = async () => (await has('serviceaccounts/default')) && has('configmaps/kube-root-ca.crt');
    await waitFor(isPrepared, `the controllers to prepare ${name}`);
    return created;
  }

  return {
    ...cluster,
    kubelet,
    createNamespace,
    async stop() {
      await Promise.all([kubelet, storage, ...controllers].map((part) => part.stop()));
      await cluster.stop();
    },
  };
}
