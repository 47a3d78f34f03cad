import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { eachChart } from '../lib/parallel.ts';
import { type DeclaredAppChart, hasNoSpec, type LiveAppChart } from '../model/appchart.ts';
import type { Desired } from '../model/desired.ts';
import { sameLocation } from '../model/location.ts';
import type { Observed } from '../model/observed.ts';
import { ownershipAmong } from '../model/ownership.ts';
import type { Reason } from '../model/reason.ts';
import type { Runtime } from '../model/runtime.ts';
import { isYamlName } from '../model/spec-file.ts';
import type { Installation, StoredChart, Target } from '../model/target.ts';
import type { Options } from '../options/table.ts';
import { observeAbsences } from './absence.ts';
import { observeHealth } from './health.ts';
import { lookFor } from './presence.ts';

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
  const stored = await eachChart(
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
  const { isOurs } = ownershipAmong(appCharts, desired);
  const ours = appCharts.filter((live) => isOurs(live) && !live.untouchable);
  const used = new Set(apps.map(({ chart }) => chart));
  const isInUse = ({ name, hiddenUsers }: LiveAppChart) => used.has(name) || Boolean(hiddenUsers || appsUnknown);

  const stored = await observeStored(runtime, target, installation, desired);
  const chartFaults = await observeHealth(ours.filter(isInUse), {
    runtime,
    options,
    target,
    installation,
    desired,
    stored,
  });
  const missingCharts = new Map<string, Reason>();
  const newerThanEpinio = new Set<string>();
  await eachChart(
    runtime,
    'Checking new locations',
    movingExternals(installation, desired),
    () => 0,
    async ({ name, spec }) => {
      const { absence, publishedAt = 0 } = await lookFor({ target, installation, options }, remote, spec, {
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
