import { eachChart } from '../lib/parallel.ts';
import { hasNoSpec } from '../model/appchart.ts';
import type { Desired } from '../model/desired.ts';
import type { Observed } from '../model/observed.ts';
import type { Runtime } from '../model/runtime.ts';
import { isYamlName } from '../model/spec-file.ts';
import type { Installation, Target } from '../model/target.ts';
import { ownershipAmong } from '../plan/ownership.ts';

function findUnscanned({ appCharts }: Installation, desired: Desired) {
  const declaredAt = new Map(desired.appCharts.map(({ name, source }) => [name, source]));
  const recorded = appCharts
    .filter(ownershipAmong(appCharts, desired).isOurs)
    .flatMap(({ name, marks }) => (marks?.source && marks.source !== declaredAt.get(name) ? [marks.source] : []));
  const sources = [...new Set(recorded)].filter(desired.isUnread);
  const claims = (desired.appCharts.some(hasNoSpec) ? sources.filter(isYamlName) : []).flatMap((source) =>
    desired.chartsClaimedBy(source).map((folder) => [folder, source] as const),
  );
  return { unscannedSources: new Set(sources), unscannedClaims: new Map(claims) };
}

/** Adds to an installation what it stores for each declared chart. */
export async function observeCharts(
  runtime: Runtime,
  target: Target,
  installation: Installation,
  desired: Desired,
): Promise<Observed> {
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
  return { ...installation, stored: new Map(stored), ...findUnscanned(installation, desired) };
}
