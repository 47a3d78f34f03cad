// The chart server as `chartsync setup` installs it. No kubelet runs here, so its Pod is a process on loopback.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { chartsync } from './chartsync.js';
import { tempDir, writeTree } from './files.js';
import { request } from './http.js';
import { start, waitFor } from './process.js';

const NAME = 'chartsync-server';
const MOUNT_SHIM = fileURLToPath(new URL('service-account-mount.cjs', import.meta.url));
const base64 = (text) => Buffer.from(text).toString('base64');

/** Runs `chartsync setup` as the administrator. It does not wait for Pods. */
export function runSetup({ kubeconfig, namespace, options }, args = [], how = {}) {
  const connection = [
    '--kubeconfig',
    kubeconfig,
    '--namespace',
    namespace,
    ...(options.plainHttp ? ['--plain-http'] : []),
  ];
  return chartsync(['setup', ...connection, ...args], how);
}

/** Installs identities, and gives the path of each one's kubeconfig. `plan` and `rollout` need a running chart server. */
export async function installIdentities(installation, names) {
  const dir = tempDir('kubeconfigs');
  const args = ['--kubeconfig-dir', dir, '--request-timeout', '10s', ...names.flatMap((name) => ['--identity', name])];
  const { stdout, stderr } = await runSetup(installation, args);
  const isMade = (name) => stdout.includes(`Identity ${name}: chartsync-${name} has the rights`);
  if (!names.every(isMade)) throw new Error(`setup failed\n${stdout}${stderr}`);
  return Object.fromEntries(names.map((name) => [name, join(dir, `${name}.kubeconfig`)]));
}

/** Gives a process what a kubelet gives the Deployment's container: its command, variables, files and token. */
export async function startServerProcess({ cluster, namespace }, { node = process.execPath, env: more } = {}) {
  const deployment = await cluster.api('GET', `/apis/apps/v1/namespaces/${namespace}/deployments/${NAME}`);
  const { containers, volumes, serviceAccountName } = deployment.spec.template.spec;
  const [{ command, env, volumeMounts }] = containers;
  const program = tempDir('pod');
  for (const { configMap } of volumes[0].projected.sources) {
    writeTree(program, (await cluster.api('GET', `/api/v1/namespaces/${namespace}/configmaps/${configMap.name}`)).data);
  }
  const tokenPath = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccountName}/token`;
  const { token } = (await cluster.api('POST', tokenPath, { spec: { expirationSeconds: 86_400 } })).status;
  const { hostname, port } = new URL(cluster.url);
  const args = command.slice(1).map((word) => word.replace(volumeMounts[0].mountPath, program));
  const running = start(node, ['--require', MOUNT_SHIM, ...args], {
    env: {
      ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
      CHARTSYNC_LISTEN: '127.0.0.1:0',
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
      SERVICE_ACCOUNT_DIR: writeTree(tempDir('account'), { token, 'ca.crt': cluster.ca }),
      ...more,
    },
  });
  return listening(running);
}

/** Adds `port` and `url` to a started `chartsync serve`. */
export async function listening(running) {
  const port = await waitFor(() => {
    if (running.child.exitCode !== null) throw new Error(`the chart server ended\n${running.stderr}`);
    return /"port":(\d+)/.exec(running.stderr)?.[1];
  }, 'the chart server');
  return Object.assign(running, { port: Number(port), url: `http://127.0.0.1:${port}` });
}

/** Leads the API server's proxy for the Service to a loopback `port`, or with none to no ready Pod. */
export async function routeService({ cluster, namespace }, port) {
  const pods = `/api/v1/namespaces/${namespace}/pods`;
  const name = 'stand-in-for-the-chart-server';
  const spec = { nodeName: 'none', containers: [{ name: 'server', image: 'images.example.com/node' }] };
  await cluster.tryApi('POST', pods, { metadata: { name }, spec });
  await cluster.api('PATCH', `${pods}/${name}/status`, {
    status: { podIP: '127.0.0.1', podIPs: [{ ip: '127.0.0.1' }] },
  });
  const addresses = [{ ip: '127.0.0.1', targetRef: { kind: 'Pod', namespace, name } }];
  const subsets = port ? [{ addresses, ports: [{ name: 'http', port, protocol: 'TCP' }] }] : [];
  const endpoints = {
    apiVersion: 'v1',
    kind: 'Endpoints',
    metadata: { name: NAME, namespace, uid: randomUUID() },
    subsets,
  };
  // The API takes no Endpoints on loopback, so they go straight into the test's own etcd.
  const entry = {
    key: base64(`/registry/services/endpoints/${namespace}/${NAME}`),
    value: base64(JSON.stringify(endpoints)),
  };
  await request(`${cluster.etcdUrl}/v3/kv/put`, { method: 'POST', body: JSON.stringify(entry) });
}

/**
 * Runs `setup` unless it has run, and starts the server behind its Service. It gives what `start` gives, and:
 * - `clusterUrl`, which AppCharts name, and `url`, where it listens; `local(helmChart)` turns the one into the other;
 * - `stop()`, after which the Service has no ready Pod.
 */
export async function startChartServer(installation, options) {
  const { cluster, namespace } = installation;
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments/${NAME}`;
  const exists = async () => (await cluster.tryApi('GET', path)).status === 200;
  const installing = (await exists()) ? undefined : runSetup(installation);
  const succeeded = installing?.then(({ status, stdout, stderr }) => {
    if (status !== 0) throw new Error(`setup failed\n${stdout}${stderr}`);
  });
  if (succeeded) await Promise.race([succeeded, waitFor(exists, 'the Deployment of the chart server')]);
  const server = await startServerProcess(installation, options);
  await routeService(installation, server.port);
  await succeeded;
  const clusterUrl = `http://${NAME}.${namespace}.svc`;
  const kill = server.stop;
  return Object.assign(server, {
    clusterUrl,
    local: (helmChart) => helmChart.replace(clusterUrl, server.url),
    stop: () => routeService(installation).finally(kill),
  });
}

const kept = new Map();

/** Makes sure that the installation has a chart server, until the test file ends. No controller makes Pods for it. */
export function keepChartServer(installation) {
  const { cluster, namespace } = installation;
  const key = `${cluster.url} ${namespace}`;
  async function startAlone() {
    const server = await startChartServer(installation);
    await cluster.api('PATCH', `/apis/apps/v1/namespaces/${namespace}/deployments/${NAME}`, { spec: { replicas: 0 } });
    return server;
  }
  if (!kept.has(key)) kept.set(key, startAlone());
  return kept.get(key);
}

export async function stopKeptChartServers() {
  const servers = await Promise.allSettled(kept.values());
  kept.clear();
  for (const { value } of servers) value?.child.kill();
}
