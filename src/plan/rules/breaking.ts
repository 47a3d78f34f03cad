import { DIRECTIVES } from '../../model/annotations.ts';
import type { DeclaredAppChart } from '../../model/appchart.ts';
import { type Reason, reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';
import type { Proposal } from '../proposal.ts';
import { breaks, brokenBySettings } from '../settings.ts';

/** Each way in which the change would fail an app's next deploy, or the first one of a new app. */
export function findBrokenDeploys({ live, use, location, review }: Proposal): Reason[] {
  return [
    ...(live ? brokenBySettings(live.spec.settings, location.spec.settings, use) : []),
    ...(review?.impact?.groups ?? []).flatMap(({ apps, breaking }) =>
      breaking.map((cause) => reason('breaks-apps', breaks(apps, cause), review?.waysOut?.get(cause))),
    ),
    ...(review?.breaksNewApps ?? []).map(({ fact, wayOut }) =>
      reason('breaks-new-apps', `breaks the first deploy of a new app: ${fact}`, wayOut),
    ),
  ];
}

function isAllowedByAnnotation({ version, breakingVersion }: DeclaredAppChart): boolean {
  return version !== undefined && version.replace(/^v/, '') === breakingVersion?.replace(/^v/, '');
}

/** A change that would fail an app's next deploy is blocked, unless that is allowed. */
export function noBrokenDeploys({ policy }: PlanContext, proposal: Proposal): Reason[] {
  const { declared } = proposal;
  if (policy.allowBreaking || isAllowedByAnnotation(declared)) return [];
  const allow = declared.version
    ? `accept that with the annotation ${DIRECTIVES.allowBreaking}: ${declared.version}, or pass --allow-breaking`
    : 'pass --allow-breaking';
  return findBrokenDeploys(proposal).map(({ code, fact, wayOut = 'fix the chart' }) =>
    reason(code, fact, `${wayOut}, or ${allow}`),
  );
}
