import type { Desired } from '../model/desired.ts';
import type { Observed } from '../model/observed.ts';

/**
 * Release 0.1.0 packaged stray copies of a spec. A version that was published with them counts with them, or upgrading
 * chartsync would block it as changed. The next version leaves them out.
 */
export function asPublished(desired: Desired, { appCharts, stored }: Observed): Desired {
  const recorded = new Map(appCharts.map(({ name, marks }) => [name, marks?.digest]));
  return {
    ...desired,
    appCharts: desired.appCharts.map((declared) => {
      const { name, chart } = declared;
      if (!chart?.withSpecCopies) return declared;
      const held = stored.get(name);
      const published = [recorded.get(name), held?.state === 'present' && held.digest];
      const isPublished = published.includes(chart.withSpecCopies.digest) && !published.includes(chart.digest);
      return isPublished ? { ...declared, chart: { ...chart, ...chart.withSpecCopies } } : declared;
    }),
  };
}
