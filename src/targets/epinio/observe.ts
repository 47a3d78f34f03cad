import { type App, appId } from '../../model/appchart.ts';
import { isKnownOlder } from '../../model/epinio-version.ts';
import { UserError } from '../../model/problem.ts';
import type { Installation } from '../../model/target.ts';
import type { EpinioApi } from './api.ts';
import { FIRST_WITH_WRITES } from './refusal.ts';
import { inferRegistry, UNSEEN_REGISTRY } from './registry-url.ts';
import { seesAllApps } from './rights.ts';

interface VisibleApps {
  apps: App[];
  /** Why there may be more. */
  partial?: string;
}

async function visibleApps(api: EpinioApi): Promise<VisibleApps> {
  let apps: App[] = [];
  try {
    apps = await api.apps();
    const user = await api.user();
    if (seesAllApps(user)) return { apps };
    return { apps, partial: `the user ${user.user} sees only the apps of their own namespaces` };
  } catch (thrown) {
    if (thrown instanceof UserError) return { apps, partial: thrown.message };
    throw thrown;
  }
}

function notesOn(version: string, registry: string, partial: string | undefined): string[] {
  const isOld = isKnownOlder(version, FIRST_WITH_WRITES);
  return [
    "Epinio's API shows no stored charts, labels or annotations, so this plan has no file diffs and cannot see drift in the registry.",
    registry === UNSEEN_REGISTRY && `Epinio's API does not tell its registry's address; ${registry} stands for it.`,
    isOld && `Epinio ${version} does not show spec.values, and its API cannot write AppCharts.`,
    partial && !isOld && `Not all apps could be seen (${partial}). Epinio still tells which AppCharts are in use.`,
  ].filter((note) => typeof note === 'string');
}

export async function observe(api: EpinioApi, version: string): Promise<Installation & { registry: { url: string } }> {
  const charts = await api.list();
  const { apps, partial } = await visibleApps(api);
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
    registry: { url },
    epinioVersion: version,
    limits: { fixedWhileInUse: true, noMetadata: true, recreatesToMove: true },
    notes: notesOn(version, url, partial),
  };
}

export async function usersOf(api: EpinioApi, version: string, name: string): Promise<string[]> {
  const shown = isKnownOlder(version, FIRST_WITH_WRITES) ? undefined : await api.show(name);
  if (shown && !shown.bound) return [];
  const { apps, partial } = await visibleApps(api);
  const users = apps.filter((app) => app.chart === name).map(appId);
  if (users.length > 0) return users.sort();
  if (shown) throw new UserError(`${name} is used by apps that this user cannot list; plan again`);
  if (partial && isKnownOlder(version, FIRST_WITH_WRITES)) {
    throw new UserError(`cannot tell which apps use ${name}: ${partial}`);
  }
  return [];
}
