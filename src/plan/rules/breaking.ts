import { type Reason, reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';
import type { Proposal } from '../proposal.ts';
import { breaks, brokenBySettings } from '../settings.ts';

/** Each way in which the change would fail an app's next deploy. */
export function findBrokenDeploys({ live, use, location, review }: Proposal): string[] {
  if (!live) return [];
  return [
    ...brokenBySettings(live.spec.settings, location.spec.settings, use),
    ...(review?.impact?.groups ?? []).flatMap(({ apps, breaking }) => breaking.map((cause) => breaks(apps, cause))),
  ];
}

/** A change that would fail an app's next deploy is blocked, unless that is allowed. */
export function noBrokenDeploys({ policy }: PlanContext, proposal: Proposal): Reason[] {
  if (policy.allowBreaking) return [];
  return findBrokenDeploys(proposal).map((fact) =>
    reason('breaks-apps', fact, 'change those apps first, or pass --allow-breaking'),
  );
}
