import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { hashSync } from 'bcryptjs';
import { tempDir, writeTree } from '../files.js';
import { request, serve } from '../http.js';
import { assertIsolated } from '../isolation.js';
import { freePort } from '../ports.js';
import { startServer } from '../process.js';
import { passwordOf, ROLES, USERS } from './accounts.js';
import { startFront } from './front.js';

/** Its caches have fixed places in /tmp, so it gets a /tmp of its own. The program may lie in the old one. */
const WITH_OWN_TMP = 'exec 4<"$1" && mount --bind "$2" /tmp && cd /tmp && exec /proc/self/fd/4 server';

/** From 1.14.2, `/info` fails without this kind. */
const BUILDER_IMAGES = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'builderimages.application.epinio.io' },
  spec: {
    group: 'application.epinio.io',
    scope: 'Namespaced',
    names: { kind: 'BuilderImage', plural: 'builderimages' },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
};

/** A deploy of an app with a stage id reads this Secret. With no staging Job, it contacts no storage. */
const NO_STORAGE = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'epinio-s3-connection-details' } };

const roleObject = ([id, actions]) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: `role-${id.replaceAll('_', '-')}`, labels: { 'epinio.io/role': 'true' } },
  data: { id, name: id, default: String(id === 'user'), actions: actions.join('\n') },
});

const userObject = ([username, { roles, namespaces = [] }]) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: {
    name: `user-${Buffer.from(username).toString('hex')}`,
    labels: { 'epinio.io/api-user-credentials': 'true' },
    annotations: { 'epinio.io/roles': roles.join() },
  },
  stringData: { username, password: hashSync(passwordOf(username), 4), namespaces: namespaces.join('\n') },
});

/** Stands in for the cluster's network, as an HTTP proxy that knows only the addresses in `services`. */
function startServiceProxy(services) {
  return serve(async ({ url }, outgoing) => {
    const { origin, pathname } = new URL(url);
    const reply = services.has(origin) && (await request(services.get(origin) + pathname).catch(() => undefined));
    outgoing.writeHead(reply?.status ?? 502).end(reply?.body);
  });
}

/** Epinio's own `program`, behind a `startFront`. It trusts the authority of the tests' servers, and no other. */
export async function startRealServer(program, installation, { roles, serverEnv }) {
  assertIsolated("Epinio's server", 'test:epinio');
  const { cluster, namespace, registry } = installation;
  const accounts = [
    ...Object.entries({ ...ROLES, ...roles }).map(roleObject),
    ...Object.entries(USERS).map(userObject),
  ];
  await cluster.apply([BUILDER_IMAGES, NO_STORAGE, ...accounts], { namespace });
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const services = new Map();
  const proxy = await startServiceProxy(services);
  const env = {
    ...serverEnv,
    DISABLE_TRACKING: 'true',
    HTTP_PROXY: `http://127.0.0.1:${proxy.port}`,
    PORT: String(port),
    NAMESPACE: namespace,
    HOME: '/tmp/home',
    TMPDIR: '/tmp',
    KUBECONFIG: '/tmp/kubeconfig',
    EPINIO_SETTINGS: '/tmp/home/settings.yaml',
    SSL_CERT_FILE: '/tmp/ca.pem',
    SSL_CERT_DIR: '/tmp/home',
    KUBE_API_QPS: '500',
    KUBE_API_BURST: '1000',
  };

  function launch() {
    const dir = writeTree(tempDir('epinio'), { 'ca.pem': registry.ca, 'home/.keep': '' });
    copyFileSync(installation.kubeconfig, join(dir, 'kubeconfig'));
    const isReady = async () => (await request(`${url}/api/v1/info`)).status === 200;
    return startServer('unshare', ['--mount', 'sh', '-c', WITH_OWN_TMP, 'sh', program, dir], isReady, { env });
  }

  let server = await launch();
  const epinio = await startFront(url);
  const stopFront = epinio.stop;
  return Object.assign(epinio, {
    version: (await request(`${url}/api/v1/info`)).json.version,
    services,
    deployTimeoutMs: 180_000,
    addUser: (name, user) => cluster.apply(userObject([name, user]), { namespace }),
    log: () => server.stdout + server.stderr,
    async restartServer() {
      await server.stop();
      server = await launch();
    },
    stop: () => Promise.all([stopFront(), server.stop(), proxy.stop()]),
  });
}
