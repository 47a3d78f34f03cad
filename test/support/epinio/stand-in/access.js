import { basic } from '../../http.js';
import { passwordOf, tokenOf } from '../accounts.js';
import { refuse, withoutEmpty } from './replies.js';

const UPDATES = ['app_update', 'app_scale', 'app_update_chart', 'app_update_routes', 'app_update_settings'];
const WRITES = ['app_write', 'app_create', 'app_deploy', 'app_restart', ...UPDATES];

/** `app` is not all that its name says: it brings neither `app_restart` nor `chart_read`. */
const GRANTED_BY = {
  app_read: ['app_read', 'app', ...WRITES],
  app_create: ['app_create', 'app_write', 'app'],
  app_deploy: ['app_deploy', 'app_write', 'app'],
  app_restart: ['app_restart', 'app_write'],
  app_update: [...UPDATES, 'app_write', 'app'],
  chart_read: ['chart_read', 'chart_write', 'chart', 'app_read', ...WRITES],
  chart_write: ['chart_write', 'chart'],
};

function userOf(name, { roles, users }) {
  const own = (users[name].roles.length > 0 ? users[name].roles : ['user']).map((text) => {
    const [id, namespace = ''] = text.split(':');
    return {
      id,
      name: id === 'admin' ? 'Admin Role' : id,
      namespace,
      default: id === 'user',
      actions: roles[id] ?? [],
    };
  });
  const namespaces = [...(users[name].namespaces ?? []), ...own.map(({ namespace }) => namespace).filter(Boolean)];
  return { name, roles: own, namespaces: [...new Set(namespaces)] };
}

export function authenticate(authorization, accounts, dex) {
  if (!authorization) throw refuse(401, 'missing credentials');
  if (authorization.startsWith('Bearer ') && !dex) throw refuse(500, 'no OIDC provider');
  const name = Object.keys(accounts.users).find((user) =>
    [basic(user, passwordOf(user)), `Bearer ${tokenOf(user)}`].includes(authorization),
  );
  if (!name) throw refuse(401, 'wrong user or password');
  return userOf(name, accounts);
}

/** In a namespace, the roles that are bound to it take the place of the global ones. */
export function authorize(user, action, namespace = '') {
  const rolesIn = (scope) => user.roles.filter((role) => role.namespace === scope);
  const grants = ({ id, actions }) => id === 'admin' || actions.some((own) => GRANTED_BY[action].includes(own));
  if (!rolesIn(rolesIn(namespace).length > 0 ? namespace : '').some(grants)) throw refuse(403, 'user unauthorized');
  const isAdmin = rolesIn('').some(({ id }) => id === 'admin');
  if (namespace && !isAdmin && !user.namespaces.includes(namespace)) {
    throw refuse(403, `user unauthorized for namespace ${namespace}`);
  }
}

export function seesNamespace(user, namespace) {
  return user.roles.some((role) => !role.namespace && role.id !== 'user') || user.namespaces.includes(namespace);
}

export function userView({ name, roles, namespaces }) {
  const shown = roles.map(({ actions, ...role }) => ({ ...role, ...withoutEmpty({ actions }) }));
  return withoutEmpty({ user: name, roles: shown, namespaces });
}
