import { type DeclaredAppChart, describeDeletion, hasNoSpec, type LiveAppChart } from '../../model/appchart.ts';
import { canonicalOwner } from '../../model/owner.ts';
import { type Reason, reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';

export const UNNEST = 'write it as a document of its own, or --ignore that file';

/** Completes "it …" for an AppChart that is not ours. */
export function describeOwner({ isCopy }: PlanContext, live: LiveAppChart): string {
  const { marks } = live;
  if (!marks) return 'was not made by chartsync';
  if (isCopy(live)) return `is a copy of ${marks.name || 'another AppChart'}, marks included`;
  return marks.owner ? `belongs to ${canonicalOwner(marks.owner)}` : 'was applied with no owner';
}

/** Never change an AppChart that we did not write, unless it is adopted. */
export function onlyOurs(context: PlanContext, { name }: DeclaredAppChart): Reason | undefined {
  const { isOurs, policy, desired } = context;
  const live = context.live(name);
  if (!live) return undefined;
  if (live.untouchable) {
    return reason(
      'untouchable',
      `it ${live.untouchable}, so it is never taken over`,
      'declare yours under another name',
    );
  }
  if (isOurs(live) || policy.adopt) return undefined;
  const asOwner =
    live.marks?.owner && !desired.owner
      ? `, or --owner ${canonicalOwner(live.marks.owner)} if this is that repository`
      : '';
  return reason('not-ours', `it exists and ${describeOwner(context, live)}`, `pass --adopt to take it over${asOwner}`);
}

/** What is written to an AppChart that is being deleted is lost with it. */
export function notBeingDeleted({ live }: PlanContext, { name }: DeclaredAppChart): Reason | undefined {
  const finalizers = live(name)?.awaitedFinalizers;
  return finalizers && reason('being-deleted', describeDeletion(finalizers), 'apply again once it is gone');
}

/** A part of the repository that this run has not read may say more about the AppChart. */
export function wholeSourceScanned(
  { live, policy, observed, desired }: PlanContext,
  declared: DeclaredAppChart,
): Reason | undefined {
  const recorded = live(declared.name)?.marks?.source ?? '';
  if (policy.adopt || recorded === declared.source) return undefined;
  const list = recorded && hasNoSpec(declared) && desired.nestedSpecs?.get(declared.versionOf ?? declared.name);
  if (list) return reason('spec-in-list', `${list} has its spec inside a list, where it is not read`, UNNEST);
  if (observed.unscannedSources.has(recorded)) {
    const fact = `it comes from ${recorded}, which this run does not scan or cannot read`;
    return reason('source-not-scanned', fact, 'scan that too, or pass --adopt to move it here');
  }
  const spec = hasNoSpec(declared) && observed.unscannedClaims.get(declared.source);
  if (!spec) return undefined;
  const fact = `the spec of this chart is ${spec}, which this run does not scan or cannot read`;
  return reason('spec-not-scanned', fact, 'scan that too, or pass --adopt to publish the chart without it');
}

/** An older commit does not undo a newer one. */
export function noOlderCommit({ observed }: PlanContext, { declared }: { declared: DeclaredAppChart }): Reason[] {
  const doubt = observed.newerWrites?.get(declared.name);
  return doubt ? [doubt] : [];
}
