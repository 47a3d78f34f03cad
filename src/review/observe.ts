import type { Runtime } from '../model/runtime.ts';
import type { Installation, Target } from '../model/target.ts';
import type { Desired, Observed } from '../plan/situation.ts';
import { eachChart } from '../runtime/parallel.ts';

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
  const sources = desired.appCharts.flatMap(({ name, source }) => {
    const recorded = live.get(name)?.marks?.source;
    return recorded && recorded !== source && !desired.covers(recorded) && desired.exists(recorded) ? [recorded] : [];
  });
  return { ...installation, stored: new Map(stored), unscannedSources: new Set(sources) };
}
