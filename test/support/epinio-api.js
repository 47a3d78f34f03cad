import { buffer } from 'node:stream/consumers';
import { refuse, routes } from './epinio-api-routes.js';
import { basic, serve } from './http.js';
import { startProxy } from './proxy.js';

export { APP_SECRET } from './epinio-api-routes.js';

const role = (id, actions, namespace = '') => ({ id, name: id, namespace, default: id === 'user', actions });

const USERS = {
  admin: { roles: [role('admin')] },
  manager: { roles: [role('system_manager', ['app_read', 'chart'])] },
  viewer: { roles: [role('view_only', ['app_read'])] },
  /** May write AppCharts, and may not list apps. */
  publisher: { roles: [role('publisher', ['chart_write'])] },
  /** Sees the apps of `workspace` only. */
  developer: { roles: [role('user', ['app_read']), role('admin', undefined, 'workspace')], namespaces: ['workspace'] },
  nobody: { roles: [] },
};

const GRANTED_BY = {
  app_read: ['app_read', 'app'],
  chart_read: ['chart_read', 'chart_write', 'chart', 'app_read', 'app'],
  chart_write: ['chart_write', 'chart'],
};

export const passwordOf = (user) => `epinio-password-of-${user}`;
export const tokenOf = (user) => `epinio-token-of-${user}`;

function authenticate(authorization, dex) {
  if (authorization?.startsWith('Bearer ') && !dex) throw refuse(500, 'no OIDC provider');
  const name = Object.keys(USERS).find((user) =>
    [basic(user, passwordOf(user)), `Bearer ${tokenOf(user)}`].includes(authorization),
  );
  if (!name) throw refuse(401, 'wrong user or password');
  return { name, ...USERS[name] };
}

function isAllowed({ roles }, action) {
  const grants = ({ id, actions = [] }) => id === 'admin' || actions.some((own) => GRANTED_BY[action].includes(own));
  return roles.some((each) => !each.namespace && grants(each));
}

/**
 * A STAND-IN for Epinio's API server, written from its documentation and source. Like the real one, it keeps AppCharts
 * in the installation's real cluster and charts in its real registry, so the installation's helpers see what it does.
 *
 * It is reached through a `startProxy`, which is what this gives: `requests`, `writes()` and `intercept` work as there.
 * `args` and `env` point chartsync at it as admin; `envAs` and `optionsAs` take a name in USERS.
 * `version` and `registryIsDown` may be set at any time.
 */
export async function startEpinioApi(installation, { version = 'v1.14.3', dex = true, tls = true } = {}) {
  const since = (release) => epinio.version.slice(1).localeCompare(release, 'en', { numeric: true }) >= 0;
  const table = routes(installation, { since, registryIsDown: () => epinio.registryIsDown });

  async function answer(incoming) {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    const path = /^\/api\/v1(\/.*)/.exec(url)?.[1] ?? '';
    if (method === 'GET' && path === '/info') return [200, { version: epinio.version, oidc_enabled: dex }];
    const route = table[`${method} ${path}`] ?? table[`${method} ${path.replace(/^(\/appcharts\/)[^/]+$/, '$1:name')}`];
    if (!route) throw refuse(404, 'route not found');
    if (route.release && !since(route.release)) throw refuse(405, 'method not allowed');
    const user = authenticate(headers.authorization, dex);
    if (route.action && !isAllowed(user, route.action)) throw refuse(403, 'user unauthorized');
    return [route.status ?? 200, await route.handle({ user, headers, body, name: path.split('/')[2] })];
  }

  const server = await serve(async (incoming, outgoing) => {
    const [status, reply] = await answer(incoming).catch(({ httpStatus: status = 500, message: title }) => [
      status,
      { errors: [{ status, title }] },
    ]);
    outgoing.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(reply));
  });

  const epinio = await startProxy({ upstream: server, tls });
  const { url, caFile, stop } = epinio;
  const envAs = (user) => ({ CHARTSYNC_EPINIO_USER: user, CHARTSYNC_EPINIO_PASSWORD: passwordOf(user) });
  const optionsAs = (user) => ({
    epinioUrl: url,
    epinioCa: caFile,
    epinioUser: user,
    epinioPassword: passwordOf(user),
  });
  return Object.assign(epinio, {
    version,
    registryIsDown: false,
    args: ['--epinio-url', url, ...(caFile ? ['--epinio-ca', caFile] : [])],
    env: envAs('admin'),
    envAs,
    options: optionsAs('admin'),
    optionsAs,
    stop: () => Promise.all([stop(), server.stop()]),
  });
}
