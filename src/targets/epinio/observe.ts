import { isKnownOlder } from '../../model/epinio-version.ts';
import { BUNDLED_REGISTRY, isPushed } from '../../model/location.ts';
import { byText } from '../../model/records.ts';
import type { Installation } from '../../model/target.ts';
import type { EpinioApi } from './api.ts';
import { visibleApps } from './apps.ts';
import { FIRST_WITH_WRITES } from './refusal.ts';
import type { ShownChart } from './shown-chart.ts';

/** Stands for Epinio's registry while no AppChart gives it away. It is never sent. */
export const UNSEEN_REGISTRY = 'oci://epinio-registry.invalid';

function wasPushedByUs({ live, pushPending }: ShownChart): boolean {
  return pushPending || live.marks?.digest !== undefined;
}

/**
 * The API does not say where its registry is, so the AppCharts that look pushed must. Those that we pushed prove it,
 * and the newest counts, since a registry can move. Other people's may only have a name like that, and external ones
 * of ours say nothing.
 */
export function inferRegistry(charts: readonly ShownChart[]): string {
  const candidates = charts
    .filter(({ live: { name, spec } }) => spec.helmRepo.startsWith('oci://') && isPushed(spec.helmRepo, name, spec))
    .sort(byText((chart) => chart.createdAt));
  const others = candidates.filter((chart) => !chart.live.marks);
  const witness =
    candidates.findLast(wasPushedByUs) ??
    others.find((chart) => chart.live.spec.helmRepo === BUNDLED_REGISTRY) ??
    others.at(-1);
  return witness?.live.spec.helmRepo ?? UNSEEN_REGISTRY;
}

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
    notes: notesOn(version, url, partial),
  };
}
