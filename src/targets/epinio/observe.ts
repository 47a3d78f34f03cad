// Reads the AppCharts and apps through Epinio's API, which shows less than the cluster does.

import type { App } from '../../model/appchart.ts';
import { isKnownOlder } from '../../model/epinio-version.ts';
import { failure, type Gap } from '../../model/finding.ts';
import { BUNDLED_REGISTRY, isPushed } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import { byText } from '../../model/records.ts';
import type { Installation } from '../../model/target.ts';
import { listAppsUsing, sharedListing } from '../apps.ts';
import type { EpinioApi } from './api.ts';
import { FIRST_WITH_WRITES, isEpinioStatus } from './refusal.ts';
import type { ApiAppChart, User } from './replies.ts';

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
  /** Set when the cause is a failure, and not the user's rights. */
  gap?: Gap;
}

async function visibleApps(api: EpinioApi): Promise<VisibleApps> {
  let apps: App[] = [];
  try {
    apps = await api.apps();
    const user = await api.user();
    if (seesAllApps(user)) return { apps };
    return { apps, partial: `the user ${user.user} sees only the apps of their own namespaces` };
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    const isDenied = isEpinioStatus(thrown, 403);
    return { apps, partial: thrown.message, gap: isDenied ? undefined : failure('apps-unknown', thrown.message) };
  }
}

/** `hadHiddenUsers` tells whether the plan already allowed for apps that it could not list. */
export function usersLookup(
  api: EpinioApi,
  hadHiddenUsers: (name: string) => boolean,
): (name: string) => Promise<string[]> {
  const listVisibleApps = sharedListing(() => visibleApps(api));
  return async (name) => {
    const tellsUse = !isKnownOlder(await api.version(), FIRST_WITH_WRITES);
    // Far cheaper than the list of apps, for which Epinio also gathers Pods, Secrets and metrics.
    if (tellsUse && !(await api.show(name))?.bound) return [];
    const { apps, partial } = await listVisibleApps();
    const users = listAppsUsing(apps, name);
    if (users.length > 0 || hadHiddenUsers(name)) return users;
    if (tellsUse) throw new UserError(`${name} is used by apps that this user cannot list`, 'plan again');
    if (partial) throw new UserError(`cannot tell which apps use ${name}: ${partial}`);
    return [];
  };
}

/** A placeholder for Epinio's registry until an AppChart shows its address. It is never sent. */
export const UNSEEN_REGISTRY = 'oci://epinio-registry.invalid';

function wasPushedByUs({ live, pushPending }: ApiAppChart): boolean {
  return pushPending || live.marks?.digest !== undefined;
}

/**
 * The API does not say where its registry is, so the address is taken from an AppChart. The best source is the newest
 * one that chartsync pushed, since a registry can move. The fallback is one that looks pushed and has no marks.
 */
export function inferRegistry(charts: readonly ApiAppChart[]): string {
  const candidates = charts
    .filter(({ live: { name, spec } }) => spec.helmRepo.startsWith('oci://') && isPushed(spec.helmRepo, name, spec))
    .sort(byText((chart) => chart.createdAt));
  const others = candidates.filter((chart) => !chart.live.marks);
  const source =
    candidates.findLast(wasPushedByUs) ??
    others.find((chart) => chart.live.spec.helmRepo === BUNDLED_REGISTRY) ??
    others.at(-1);
  return source?.live.spec.helmRepo ?? UNSEEN_REGISTRY;
}

function describeLimits(version: string, registry: string, partial: string | undefined): string[] {
  const isOld = isKnownOlder(version, FIRST_WITH_WRITES);
  return [
    "Epinio's API shows no stored charts, so this plan has no file diffs and cannot see drift in the registry. It neither shows nor sets labels and annotations.",
    registry === UNSEEN_REGISTRY && `Epinio's API does not tell its registry's address, so plans show ${registry}.`,
    isOld && `Epinio ${version} does not show spec.values, and its API cannot write AppCharts.`,
    partial && !isOld && `Epinio tells which AppCharts are in use, but not all apps could be seen: ${partial}`,
  ].filter((note) => typeof note === 'string');
}

export async function observe(api: EpinioApi): Promise<Installation & { registry: { url: string } }> {
  const version = await api.version();
  const charts = await api.list();
  const { apps, partial, gap } = await visibleApps(api);
  const used = new Set(apps.map((app) => app.chart));
  const url = inferRegistry(charts);
  return {
    appCharts: charts.map(({ live, bound }) => ({
      ...live,
      hiddenUsers: bound && (partial !== undefined || !used.has(live.name)),
    })),
    apps,
    // Later servers tell by `bound_apps`, which covers every namespace.
    appsUnknown: isKnownOlder(version, FIRST_WITH_WRITES) ? partial : undefined,
    appsGap: gap,
    registry: { url },
    epinioVersion: version,
    limits: {
      fixedWhileInUse: true,
      noMetadata: true,
      recreatesToMove: true,
      alwaysRemovesTags: true,
      hidesStoredCharts: true,
    },
    notes: describeLimits(version, url, partial),
  };
}
