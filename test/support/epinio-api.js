import { buffer } from 'node:stream/consumers';
import { ROLES, USERS } from './epinio/accounts.js';
import { startFront } from './epinio/front.js';
import { authenticate, authorize, userView } from './epinio/stand-in/access.js';
import { appRoutes } from './epinio/stand-in/app-routes.js';
import { appChartRoutes } from './epinio/stand-in/appchart-routes.js';
import { startHelm } from './epinio/stand-in/helm.js';
import { notFound, refuse } from './epinio/stand-in/replies.js';
import { serve } from './http.js';

export { passwordOf, tokenOf } from './epinio/accounts.js';
export { APP_SECRET } from './epinio/stand-in/app-routes.js';

/** The route with the values of its `:parameters`. */
function match(table, method, path) {
  const matches = Object.entries(table).flatMap(([key, route]) => {
    const [itsMethod, pattern] = key.split(' ');
    const found = new RegExp(`^/api/v1${pattern.replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`).exec(path);
    return found ? { ...route, method: itsMethod, parameters: found.groups ?? {} } : [];
  });
  if (matches.length === 0) throw notFound('route', path);
  return matches.find((route) => route.method === method);
}

/**
 * A STAND-IN for Epinio's server, which test/epinio holds to the real one. Like that, it keeps AppCharts and apps in
 * the installation's real cluster and charts in its real registry, and it deploys with Helm.
 *
 * It gives a `startFront`. `version`, `registryIsDown` and `deployTimeoutMs` may be set at any time.
 * With `operations` set to a Map, it plays a newer Epinio, whose updates deploy in the background.
 * Unlike the real server, it lists an App that has no Secrets, unless `listsBareApps` is off.
 */
export async function startEpinioApi(installation, options = {}) {
  const { version = 'v1.14.3', dex = true, tls = true, serverEnv = {}, listsBareApps = true } = options;
  const accounts = { roles: { ...ROLES, ...options.roles }, users: { ...USERS } };
  const since = (release) => epinio.version.slice(1).localeCompare(release, 'en', { numeric: true }) >= 0;
  let started;
  const logged = [];
  const services = new Map();
  const forHelm = { since, services, timeoutMs: () => epinio.deployTimeoutMs, log: (line) => logged.push(line) };
  const helm = () => (started ??= startHelm(installation, forHelm));
  const table = {
    'GET /info': { isPublic: true, handle: () => ({ version: epinio.version, oidc_enabled: dex }) },
    'GET /me': { handle: ({ user }) => userView(user) },
    ...appChartRoutes(installation, { since, registryIsDown: () => epinio.registryIsDown }),
    ...appRoutes(installation, { since, helm, serverEnv, listsBareApps, operations: () => epinio.operations }),
  };

  async function assertNamespace(name) {
    const { body } = await installation.cluster.tryApi('GET', `/api/v1/namespaces/${name}`);
    const component = body.metadata.labels?.['app.kubernetes.io/component'];
    if (component !== 'epinio-namespace') throw notFound('namespace', name);
  }

  async function answer(incoming) {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    const route = match(table, method, url.split('?')[0]);
    if (!route || (route.release && !since(route.release))) throw refuse(405, 'Method not allowed');
    const user = route.isPublic ? undefined : authenticate(headers.authorization, accounts, dex);
    const { namespace } = route.parameters;
    if (namespace) await assertNamespace(namespace);
    if (route.action) authorize(user, route.action, namespace);
    const reply = await route.handle({ user, headers, body, ...route.parameters });
    return [typeof route.status === 'function' ? route.status(reply) : (route.status ?? 200), reply];
  }

  const server = await serve(async (incoming, outgoing) => {
    const [status, reply] = await answer(incoming).catch(
      ({ httpStatus: status = 500, message, titles = [message] }) => [
        status,
        { errors: titles.map((title) => ({ status, title })) },
      ],
    );
    outgoing.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(reply));
  });

  const epinio = await startFront(server, tls);
  const stopFront = epinio.stop;
  return Object.assign(epinio, {
    version,
    services,
    registryIsDown: false,
    deployTimeoutMs: 180_000,
    log: () => logged.join('\n'),
    addUser: async (name, user) => Object.assign(accounts.users, { [name]: user }),
    /** As a new Pod of the server would, it ends the deploys that are under way and forgets what it downloaded. */
    async restartServer() {
      await started?.stop();
      started = undefined;
      epinio.operations?.clear();
    },
    stop: () => Promise.all([stopFront(), server.stop(), started?.stop()]),
  });
}
