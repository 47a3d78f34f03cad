import type { LiveAppChart } from '../model/appchart.ts';
import type { Desired } from '../model/desired.ts';
import type { Absence } from '../model/observed.ts';

/**
 * Looks for what speaks against deleting the AppCharts of ours that the scan did not find. History is read only for
 * those that `--prune` would otherwise delete, or call blocked.
 */
export async function observeAbsences(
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
