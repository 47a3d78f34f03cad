/** Roles, as their actions. `admin` is built in, and a user without a role gets `user`. */
export const ROLES = {
  user: ['app_read'],
  system_manager: ['app_read', 'app_write', 'chart'],
  view_only: ['app_read'],
  publisher: ['chart_write'],
  restarter: ['app_restart'],
  mover: ['app_restart', 'app_update_chart'],
  none: [],
};

/** A role is global, or bound to a namespace as `role:namespace`. */
export const USERS = {
  admin: { roles: ['admin'] },
  manager: { roles: ['system_manager'] },
  viewer: { roles: ['view_only'] },
  /** May write AppCharts, and may not list apps. */
  publisher: { roles: ['publisher'] },
  /** Sees the apps of `workspace` only. */
  developer: { roles: ['user', 'admin:workspace'], namespaces: ['workspace'] },
  nobody: { roles: ['none'] },
};

export const passwordOf = (user) => `epinio-password-of-${user}`;
export const tokenOf = (user) => `epinio-token-of-${user}`;
