import { type Expected, standingAgainst } from '../../epinio/standing.ts';
import { mapAt } from '../../lib/data.ts';
import { FIRST_WITH_FRESH_VALUES, isKnownOlder } from '../../model/epinio-version.ts';
import type { HelmRelease } from '../../model/evidence.ts';
import type { Goal } from '../../rollout/context.ts';

export function goalOf(expected: Expected, epinioVersion: string | undefined, moveTo?: string): Goal {
  const holds = (release: HelmRelease, values: Expected['values']) =>
    standingAgainst({ level: 'releases', release }, { ...expected, values }).state === 'current';
  return {
    moveTo,
    keepsOldValues: isKnownOlder(epinioVersion, FIRST_WITH_FRESH_VALUES),
    fitOf(release) {
      if (holds(release, expected.values)) return 'same';
      const own = mapAt(release.values, 'chartConfig') as Expected['values'];
      return holds(release, { ...own, ...expected.values }) ? 'extra-values' : 'other';
    },
  };
}
