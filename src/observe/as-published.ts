import type { DeclaredAppChart } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import type { Desired } from '../model/desired.ts';
import type { Observed } from '../model/observed.ts';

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
