import { type Reason, reason } from '../../model/reason.ts';
import { some } from '../../model/wording.ts';
import type { PlanContext } from '../context.ts';
import type { Proposal } from '../proposal.ts';

/**
 * An entry from format 1 of the lock does not record its overlay, so the work tree's is used. That must not change the
 * environment. A write goes ahead only if it brings another pin, with the overlay that the pin's commit has.
 */
export function overlayWasPromoted(context: PlanContext, { declared, live, fields }: Proposal): Reason[] {
  const { name, versionOf = name, chart, pinnedAt, unpinnedOverlay } = declared;
  if (!unpinnedOverlay) return [];
  // Turning the policy `versioned` on or off gives the AppChart another name.
  const otherName = () =>
    context.observed.appCharts.find(
      (other) => (other.marks?.versionOf ?? other.name) === versionOf && other.marks?.commit === pinnedAt,
    );
  const before = live ?? otherName();
  // The lock's digest vouches for a pushed chart.
  const changed = live
    ? fields.map(({ field }) => field).filter((field) => !chart || !/^helm/.test(field))
    : ['the name'];
  if (!before || !context.isOurs(before) || changed.length === 0) return [];
  if (before.marks?.commit !== pinnedAt && unpinnedOverlay.isAsCommitted()) return [];
  const { environment } = context.desired;
  return [
    reason(
      'overlay-not-promoted',
      `its entry in chartsync.lock is from before pins covered overlays, and ${some(changed)} would change without a promotion`,
      `undo the edit, or run chartsync promote ${versionOf} --to ${environment} --overlay-only`,
    ),
  ];
}
