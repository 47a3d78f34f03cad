import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { createAuthority, serverCertificate } from './certificates.js';
import { tempDir, writeTree } from './files.js';
import { request } from './http.js';
import { kubeApi } from './kube-api.js';
import { freePort } from './ports.js';
import { start, startServer } from './process.js';
import { tools } from './tools.js';

/** Only `admin` has any rights at first. */
const USERS = ['admin', 'reader', 'writer', 'nobody', 'alice', 'bob', 'carol'];

export const flags = (values) => Object.entries(values).map(([name, value]) => `--${name}=${value}`);

async function startEtcd(dir) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const peer = `http://127.0.0.1:${await freePort()}`;
  const args = flags({
    'data-dir': join(dir, 'etcd'),
    'listen-client-urls': url,
    'advertise-client-urls': url,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    'unsafe-no-fsync': true,
  });
  const { stop } = await startServer(tools.etcd, args, async () => (await request(`${url}/health`)).status === 200);
  return { url, stop };
}

/** Starts the scheduler, and the controllers that turn Deployments into Pods. */
export function startScheduling(kubeconfig) {
  const common = flags({ kubeconfig, 'leader-elect': false, 'secure-port': 0 });
  return [
    start(tools.kubeScheduler, common),
    start(tools.kubeControllerManager, [...common, '--controllers=deployment,replicaset']),
  ];
}

/** A real etcd and kube-apiserver with RBAC, on loopback. Tests get one from `startCluster`. */
export async function startControlPlane(users = [], apiServerFlags = {}) {
  const tokens = Object.fromEntries([...USERS, ...users].map((user) => [user, `token-${randomUUID()}`]));
  const tokenLine = ([user, token]) => `${token},${user},${user}${user === 'admin' ? ',system:masters' : ''}\n`;
  const dir = writeTree(tempDir('cluster'), { 'tokens.csv': Object.entries(tokens).map(tokenLine).join('') });
  const [tls, clientAuthority, port] = await Promise.all([serverCertificate(), createAuthority('clients'), freePort()]);
  const url = `https://127.0.0.1:${port}`;
  const admin = kubeApi({ url, ca: tls.ca, token: tokens.admin });

  /** Writes a kubeconfig and gives its path. `user` is a name in `tokens`, or a kubeconfig's `user` entry. */
  function kubeconfig(user = 'admin', { server = url, namespace, cluster } = {}) {
    if (typeof user === 'string' && !tokens[user]) throw new Error(`no user ${user}; name it in startCluster's users`);
    const trust = { 'certificate-authority-data': Buffer.from(tls.ca).toString('base64') };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
      clusters: [{ name: 'test', cluster: { server, ...trust, ...cluster } }],
      users: [{ name: 'test', user: typeof user === 'string' ? { token: tokens[user] } : user }],
    };
    return join(writeTree(tempDir('kubeconfig'), { config: JSON.stringify(config, null, 2) }), 'config');
  }

  const etcd = await startEtcd(dir);
  const servers = [etcd];
  const stop = () => Promise.all(servers.map((server) => server.stop()));
  const args = flags({
    'etcd-servers': etcd.url,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'tls-cert-file': tls.certFile,
    'tls-private-key-file': tls.keyFile,
    'client-ca-file': clientAuthority.certFile,
    'token-auth-file': join(dir, 'tokens.csv'),
    'authorization-mode': 'RBAC',
    'service-account-issuer': 'https://cluster.invalid',
    'service-account-key-file': tls.certFile,
    'service-account-signing-key-file': tls.keyFile,
    'service-cluster-ip-range': '10.0.0.0/16',
    'endpoint-reconciler-type': 'none',
    'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition',
    'enable-priority-and-fairness': false,
    ...apiServerFlags,
  });
  const isReady = async () => (await admin.api('GET', '/readyz')) && admin.api('GET', '/api/v1/namespaces/default');
  try {
    // Collecting less garbage saves processor time, above all at the start.
    servers.push(await startServer(tools.kubeApiserver, args, isReady, { env: { GOGC: '400' } }));
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    ...admin,
    url,
    etcdUrl: etcd.url,
    ca: tls.ca,
    caFile: tls.caFile,
    tokens,
    kubeconfig,
    createNamespace: (name) => admin.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }),
    /** `{ cert, key, certFile, keyFile }` that the API server takes as `user` in `groups`. */
    clientCertificate: (user, groups = []) => clientAuthority.issue({ commonName: user, groups }),
    /** Creates the ServiceAccount if need be. The token lasts long enough that no run warns of its end. */
    async serviceAccountToken(namespace, name) {
      await admin.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } });
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
      return (await admin.api('POST', path, { spec: { expirationSeconds: 30 * 86_400 } })).status.token;
    },
    stop,
  };
}
