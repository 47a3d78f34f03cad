// The one line of a plan about apps that do not run their AppChart's chart yet. It downloads and renders no chart.

import pLimit from 'p-limit';
import { buildExpected, type Expected, findAppState, mapInChunks } from '../epinio/app-state.ts';
import type { App, LiveAppChart } from '../model/appchart.ts';
import type { Desired } from '../model/desired.ts';
import { type EvidenceLevel, isAtLeast } from '../model/evidence.ts';
import { findOverwriteTime } from '../model/history.ts';
import type { Plan } from '../model/plan.ts';
import { UserError } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import type { Installation, Target } from '../model/target.ts';
import { appFactsReader } from './app-facts.ts';

/** With more apps, only the labels of their Services are read, which cost a small part of what releases do. */
const MAX_RELEASES = 200;
const NAMESPACES_AT_ONCE = 2;

/** Over the apps of the declared AppCharts. Undefined when none is known to be behind. */
export async function countBehind(
  target: Target,
  { apps, appCharts }: Installation,
  desired: Desired,
  most: EvidenceLevel = 'releases',
): Promise<Plan['appsBehind']> {
  const declared = new Map(desired.appCharts.map(({ name, chart }) => [name, chart]));
  const live = new Map(
    appCharts.flatMap((appChart) => (declared.has(appChart.name) ? [[appChart.name, appChart] as const] : [])),
  );
  const users = apps.filter(({ chart }) => live.has(chart));
  const cluster = users.length > 0 && most !== 'samples' ? await target.cluster?.() : undefined;
  if (!cluster) return undefined;
  const read = appFactsReader(cluster);
  const readsReleases = isAtLeast(most, 'releases') && users.length <= MAX_RELEASES;
  const expected = new Map<string, Expected>();
  for (const name of new Set(users.map(({ chart }) => chart))) {
    const [appChart, chart] = [live.get(name) as LiveAppChart, declared.get(name)];
    const isStored = chart && chart.digest === appChart.marks?.digest;
    const known = isStored ? (readsReleases ? await chart.load() : chart) : undefined;
    expected.set(name, buildExpected(appChart.spec, known, findOverwriteTime(appChart)));
  }

  /** A read that is refused or fails costs the plan nothing but this count's precision. */
  async function statesIn([namespace, members]: [string, App[]]) {
    for (const level of [...(readsReleases ? ['releases' as const] : []), 'cluster' as const]) {
      try {
        return await mapInChunks(
          members,
          (chunk) => read(namespace, chunk, level),
          (facts, app) => {
            const { state } = findAppState(facts, expected.get(app.chart) as Expected);
            return state === 'current' && level === 'cluster' ? 'unknown' : state;
          },
        );
      } catch (thrown) {
        if (!(thrown instanceof UserError)) throw thrown;
      }
    }
    return ['unknown'];
  }

  const byNamespace = groupBy(users, ({ namespace }) => namespace);
  const states = (await pLimit(NAMESPACES_AT_ONCE).map(byNamespace, statesIn)).flat();
  const count = states.filter((state) => state === 'behind').length;
  return count > 0 ? { count, isExact: !states.includes('unknown') } : undefined;
}
