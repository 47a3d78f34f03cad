import { resolve } from 'node:path';
import { epinioCalls } from './epinio/calls.js';
import { startChartHost } from './epinio/chart-host.js';
import { startRealServer } from './epinio/real-server.js';
import { startEpinioApi } from './epinio-api.js';
import { createInstallation } from './installation.js';
import { IS_ISOLATED } from './isolation.js';
import { startLiveCluster } from './live/cluster.js';
import { startRegistry } from './registry.js';

export { applicationChart } from './epinio/app-chart.js';
export { appPath, IMAGE } from './epinio/calls.js';

/** Whether `startEpinio` gives Epinio's own server. `npm run test:epinio` runs the files that import this module. */
export const IS_REAL = IS_ISOLATED && Boolean(process.env.TEST_EPINIO_BIN);

const DEPLOYMENT = '/apis/apps/v1/namespaces/epinio/deployments/epinio-server';

/**
 * An Epinio that really deploys, on a `startLiveCluster`: the real server if `IS_REAL`, else the stand-in as `version`.
 * Needs the programs of `needs('scheduling', 'registry', 'helm3')`.
 * - `roles`: more roles, as `{ id: actions }`. `serverEnv`: `TLS_ISSUER`, `INGRESS_CLASS_NAME`, `GATEWAY_CLASS_NAME`.
 *
 * It gives a `startFront`, the `epinioCalls`, and:
 * - `cluster`, `registry`, `installation` (in the namespace `epinio`) and `charts` (a `startChartHost`);
 * - `version`, `since('1.14.2')`, `addUser(name, { roles, namespaces })` and `restartServer()`;
 * - `services`, a Map from the address of a Service in the cluster to the loopback URL where Epinio then reaches it;
 * - `deployTimeoutMs`, which only the stand-in lets a test shorten, and `play(version)`, which only it obeys.
 */
export async function startEpinio({ version = 'v1.14.3', roles, serverEnv = {} } = {}) {
  const [cluster, registry, charts] = await Promise.all([startLiveCluster(), startRegistry(), startChartHost()]);
  const install = (itsVersion) =>
    createInstallation(cluster, registry, { namespace: 'epinio', registryNamespace: 'apps', version: itsVersion });
  const installation = await install(null);
  const epinio = IS_REAL
    ? await startRealServer(resolve(process.env.TEST_EPINIO_BIN), installation, { roles, serverEnv })
    : await startEpinioApi(installation, { version, roles, serverEnv, dex: false, listsBareApps: false });

  /** chartsync reads the version and the classes from the server's Deployment, whose selector cannot change. */
  async function play(next) {
    if (!IS_REAL) epinio.version = next;
    await cluster.tryApi('DELETE', DEPLOYMENT);
    await install(epinio.version);
    const env = Object.entries(serverEnv).map(([name, value]) => ({ name, value }));
    const change = { spec: { template: { spec: { containers: [{ name: 'epinio-server', env }] } } } };
    await cluster.api('PATCH', DEPLOYMENT, change, { 'content-type': 'application/strategic-merge-patch+json' });
  }

  await play(version);
  const stopServer = epinio.stop;
  return Object.assign(epinio, epinioCalls(epinio, cluster), {
    cluster,
    registry,
    installation,
    charts,
    play,
    since: (release) => epinio.version.slice(1).localeCompare(release, 'en', { numeric: true }) >= 0,
    stop: () => stopServer().then(() => Promise.all([cluster.stop(), registry.stop(), charts.stop()])),
  });
}
