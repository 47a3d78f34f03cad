import type { LiveAppChart } from '../model/appchart.ts';
import { isPushed, repositoryOf, splitChartReference } from '../model/location.ts';
import { failed, type Reason, type Result, reason } from '../model/reason.ts';
import { some } from '../model/wording.ts';
import type { PlanContext } from './context.ts';

/** What becomes of the tags of a pushed chart that its AppChart leaves behind. */
export interface TagCleanup {
  removeTags: boolean;
  reason: Reason;
}

/** Whether the live AppChart has tags in the registry that are its own to remove. */
export function ownsTags({ observed: { registry, limits } }: PlanContext, live: LiveAppChart): Result<boolean> {
  // Where Epinio removes the tags, it takes a served chart for an external one.
  if (limits.alwaysRemovesTags && !live.spec.helmRepo) return { value: false };
  const looksPushed = splitChartReference(live.spec.helmChart).chart === repositoryOf(live.name);
  if (!looksPushed && !live.marks?.cleanup) return { value: false };
  if ('unknown' in registry) {
    return failed('registry-unknown', `its chart has to leave the registry, but ${registry.unknown}`);
  }
  return { value: Boolean(live.marks?.cleanup) || isPushed(registry.url, live.name, live.spec) };
}

/** Tags stay while another AppChart points at one of them. It fails on a target that cannot leave them there. */
export function planTagCleanup(context: PlanContext, name: string): Result<TagCleanup> {
  const others = some([...new Set(context.borrowers(name).map((other) => other.name))]);
  if (!others) {
    return { value: { removeTags: true, reason: reason('tags-removed', 'its tags are removed from the registry') } };
  }
  if (context.observed.limits.alwaysRemovesTags) {
    const fact = `this target would remove its chart, which the AppChart ${others} points at`;
    return failed('tags-shared', fact, 'change that one first');
  }
  const fact = `its chart stays in the registry, since the AppChart ${others} points at it`;
  return { value: { removeTags: false, reason: reason('tags-shared', fact) } };
}
