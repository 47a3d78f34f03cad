import type { App } from '../../model/appchart.ts';
import { isKnownOlder } from '../../model/epinio-version.ts';
import { failure, type Gap } from '../../model/finding.ts';
import { UserError } from '../../model/problem.ts';
import { usersAmong } from '../app-resource.ts';
import { sharedListing } from '../shared-listing.ts';
import type { EpinioApi } from './api.ts';
import { EpinioRefusal, errorTitle, FIRST_WITH_WRITES } from './refusal.ts';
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
function seesAllApps(user: User): boolean {
  return globalRoles(user).some(({ id }) => id !== 'user');
}

interface VisibleApps {
  apps: App[];
  /** Why there may be more. */
  partial?: string;
  /** Set unless that is for the user's rights. */
  gap?: Gap;
}

export async function visibleApps(api: EpinioApi): Promise<VisibleApps> {
  let apps: App[] = [];
  try {
    apps = await api.apps();
    const user = await api.user();
    if (seesAllApps(user)) return { apps };
    return { apps, partial: `the user ${user.user} sees only the apps of their own namespaces` };
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    const isDenied = thrown instanceof EpinioRefusal && thrown.response.status === 403 && errorTitle(thrown.response);
    return { apps, partial: thrown.message, gap: isDenied ? undefined : failure('apps-unknown', thrown.message) };
  }
}

/** `hadHiddenUsers` tells whether the plan already reckoned with apps that it could not list. */
export function usersLookup(
  api: EpinioApi,
  hadHiddenUsers: (name: string) => boolean,
): (name: string) => Promise<string[]> {
  const lookAtApps = sharedListing(() => visibleApps(api));
  return async (name) => {
    const tellsUse = !isKnownOlder(await api.version(), FIRST_WITH_WRITES);
    // Far cheaper than the list of apps, for which Epinio also gathers Pods, Secrets and metrics.
    if (tellsUse && !(await api.show(name))?.bound) return [];
    const { apps, partial } = await lookAtApps();
    const users = usersAmong(apps, name);
    if (users.length > 0 || hadHiddenUsers(name)) return users;
    if (tellsUse) throw new UserError(`${name} is used by apps that this user cannot list`, 'plan again');
    if (partial) throw new UserError(`cannot tell which apps use ${name}: ${partial}`);
    return [];
  };
}
