import type { User } from './replies.ts';

/** A role that is bound to a namespace counts for nothing outside it. */
function globalRoles(user: User): User['roles'] {
  return user.roles.filter((role) => !role.namespace);
}

/** The action `chart` includes `chart_write`, and `admin` lists no actions. */
export function mayWriteCharts(user: User): boolean {
  return globalRoles(user).some(
    ({ id, actions }) => id === 'admin' || actions.includes('chart_write') || actions.includes('chart'),
  );
}

/** For anyone else, Epinio cuts the list of apps down to their namespaces, and does not say so. */
export function seesAllApps(user: User): boolean {
  return globalRoles(user).some(({ id }) => id !== 'user');
}
