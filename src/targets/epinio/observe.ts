import { isKnownOlder } from '../../model/epinio-version.ts';
import type { Installation } from '../../model/target.ts';
import type { EpinioApi } from './api.ts';
import { visibleApps } from './apps.ts';
import { FIRST_WITH_WRITES } from './refusal.ts';
import { inferRegistry, UNSEEN_REGISTRY } from './registry-url.ts';

function notesOn(version: string, registry: string, partial: string | undefined): string[] {
  const isOld = isKnownOlder(version, FIRST_WITH_WRITES);
  return [
    "Epinio's API shows no stored charts, so this plan has no file diffs and cannot see drift in the registry. It neither shows nor sets labels and annotations.",
    registry === UNSEEN_REGISTRY && `Epinio's API does not tell its registry's address; ${registry} stands for it.`,
    isOld && `Epinio ${version} does not show spec.values, and its API cannot write AppCharts.`,
    partial && !isOld && `Not all apps could be seen (${partial}). Epinio still tells which AppCharts are in use.`,
  ].filter((note) => typeof note === 'string');
}

export async function observe(api: EpinioApi): Promise<Installation & { registry: { url: string } }> {
  const version = await api.version();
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
    limits: {
      fixedWhileInUse: true,
      noMetadata: true,
      recreatesToMove: true,
      alwaysRemovesTags: true,
      hidesStoredCharts: true,
    },
    notes: notesOn(version, url, partial),
  };
}
