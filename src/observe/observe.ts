import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { mapCharts } from '../lib/async.ts';
import { type DeclaredAppChart, hasNoSpec, type LiveAppChart } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import type { Desired } from '../model/desired.ts';
import { sameLocation } from '../model/location.ts';
import { findOwnership } from '../model/ownership.ts';
import type { Absence, Observed } from '../model/planner.ts';
import type { Reason } from '../model/reason.ts';
import { isYamlName } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Installation, StoredChart, Target } from '../model/target.ts';
import type { Options } from '../options/table.ts';
import { findChartFaults } from './chart-faults.ts';
import { probeChart } from './sources.ts';

function findUnscanned(ours: readonly LiveAppChart[], desired: Desired) {
  const declaredAt = new Map(desired.appCharts.map(({ name, source }) => [name, source]));
  const recorded = ours.flatMap(({ name, marks }) =>
    marks?.source && marks.source !== declaredAt.get(name) ? [marks.source] : [],
  );
  const sources = [...new Set(recorded)].filter(desired.isUnread);
  const claims = (desired.appCharts.some(hasNoSpec) ? sources.filter(isYamlName) : []).flatMap((source) =>
    desired.chartsClaimedBy(source).map((folder) => [folder, source] as const),
  );
  return { unscannedSources: new Set(sources), unscannedClaims: new Map(claims) };
}

async function observeStored(
  runtime: Runtime,
  target: Target,
  installation: Installation,
  desired: Desired,
): Promise<Map<string, StoredChart>> {
  const live = new Map(installation.appCharts.map((appChart) => [appChart.name, appChart]));
  const pushed =
    'url' in installation.registry
      ? desired.appCharts.flatMap(({ name, chart }) => (chart ? [{ name, chart }] : []))
      : [];
  const stored = await mapCharts(
    runtime,
    'Checking the registry',
    pushed,
    ({ chart }) => chart.size,
    async ({ name, chart }) => {
      runtime.stopping.throwIfAborted();
      return [name, await target.inspect(name, chart.metadata.version, live.get(name))] as const;
    },
  );
  return new Map(stored);
}

/** The external charts that take the place of a live one: under its name, or as another version of it. */
function movingExternals({ appCharts }: Installation, desired: Desired): DeclaredAppChart[] {
  const locations = new Map(appCharts.map(({ name, spec }) => [name, spec]));
  const families = new Set(appCharts.map(({ name, marks }) => marks?.versionOf ?? name));
  return desired.appCharts.filter(({ name, versionOf, chart, spec }) => {
    const live = locations.get(name);
    return !chart && (live ? !sameLocation(live, spec) : families.has(versionOf ?? name));
  });
}

/** Adds to an installation what it stores, what is wrong with the charts in use, and what speaks against each delete. */
export async function observeCharts(
  { runtime, options, remote }: { runtime: Runtime; options: Options; remote: RemoteCharts },
  target: Target,
  installation: Installation,
  desired: Desired,
): Promise<Observed> {
  const { appCharts, apps, appsUnknown } = installation;
  const { isOurs } = findOwnership(appCharts, desired);
  const ours = appCharts.filter((live) => isOurs(live) && !live.untouchable);
  const used = new Set(apps.map(({ chart }) => chart));
  const isInUse = ({ name, hiddenUsers }: LiveAppChart) => used.has(name) || Boolean(hiddenUsers || appsUnknown);

  const stored = await observeStored(runtime, target, installation, desired);
  const chartFaults = await findChartFaults(ours.filter(isInUse), {
    runtime,
    options,
    target,
    installation,
    desired,
    stored,
  });
  const missingCharts = new Map<string, Reason>();
  const newerThanEpinio = new Set<string>();
  await mapCharts(
    runtime,
    'Checking new locations',
    movingExternals(installation, desired),
    () => 0,
    async ({ name, spec }) => {
      const { absence, publishedAt = 0 } = await probeChart({ target, installation, options }, remote, spec, {
        isNew: true,
      });
      if (absence) missingCharts.set(name, absence);
      if (publishedAt > (installation.epinioStartedAt ?? Infinity)) newerThanEpinio.add(name);
    },
  );
  const absences = await observeAbsences(ours, desired, { prune: options.prune, isInUse });
  return {
    ...installation,
    stored,
    chartFaults,
    missingCharts,
    newerThanEpinio,
    absences,
    ...findUnscanned(ours, desired),
  };
}

/**
 * Looks for what speaks against deleting the AppCharts of ours that the scan did not find. History is read only for
 * those that `--prune` would otherwise delete, or call blocked.
 */
async function observeAbsences(
  ours: readonly LiveAppChart[],
  desired: Desired,
  { prune, isInUse }: { prune: boolean; isInUse(live: LiveAppChart): boolean },
): Promise<Map<string, Absence>> {
  const declared = new Set(desired.appCharts.map(({ name }) => name));
  const families = new Set(desired.appCharts.map(({ name, versionOf }) => versionOf ?? name));
  const isSuperseded = ({ name, marks }: LiveAppChart) => families.has(marks?.versionOf ?? name);
  const missing = ours
    .filter(({ name, marks }) => !declared.has(name) && marks?.source && !marks.keep && desired.covers(marks.source))
    .filter((live) => !isSuperseded(live) || (prune && !isInUse(live)));
  if (missing.length === 0) return new Map();

  const { declarations, gap } = await desired.lookup.declaredElsewhere();
  const sources = new Map(declarations.flatMap(({ names, source }) => names.map((name) => [name, source] as const)));
  function sourceNow(live: LiveAppChart): string | undefined {
    // A versioned chart that has moved away may have a new version there, which this run does not put in place.
    const family = isSuperseded(live) ? undefined : live.marks?.versionOf;
    return sources.get(live.name) ?? (family && sources.get(family));
  }
  const unplaced = missing.filter((live) => !sourceNow(live));
  const doubts = prune && !gap && unplaced.length > 0 ? await desired.lookup.doubtsFromHistory(unplaced) : undefined;
  return new Map(
    missing.map((live) => [live.name, { declaredAt: sourceNow(live), doubt: gap ?? doubts?.get(live.name) }]),
  );
}

/**
 * Earlier releases read more of a chart's folder. A version that was published so counts as it was read then, or
 * upgrading chartsync would block it as changed. The next version is read as today.
 */
export async function asPublished(desired: Desired, { appCharts, stored }: Observed): Promise<Desired> {
  const live = new Map(appCharts.map((appChart) => [appChart.name, appChart]));
  const found: DeclaredAppChart[] = [];
  for (const declared of desired.appCharts) {
    const { name, chart } = declared;
    const held = stored.get(name);
    const recorded = live.get(name)?.marks?.digest;
    const published = [recorded ?? [], (held?.state === 'present' && held.digest) || []].flat();
    let former: SourceChart | undefined;
    if (chart && !published.includes(chart.digest)) {
      for (const digest of new Set(published)) former ??= await chart.withDigest(digest);
    }
    found.push(former ? { ...declared, chart: former } : declared);
  }
  return { ...desired, appCharts: found };
}
