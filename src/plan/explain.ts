import type { LiveAppChart } from '../model/appchart.ts';
import { type Reason, reason } from '../model/reason.ts';
import { some } from '../model/wording.ts';
import type { PlanContext } from './context.ts';
import { fieldGroups } from './fields.ts';
import type { Proposal, Reviewed } from './proposal.ts';
import { describeOwner } from './rules/ownership.ts';
import { staleIndex } from './rules/repository-index.ts';
import { findBrokenDeploys, findUnchecked } from './rules/verdicts.ts';
import { stillRefused } from './settings.ts';

function explainEdits(context: PlanContext, live: LiveAppChart, { location, fields, marks }: Proposal): Reason[] {
  const groups = fieldGroups(fields).filter((group) => !group.startsWith('helm'));
  const clearsRepo = live.spec.helmRepo !== '' && location.spec.helmRepo === '';
  const isOurs = context.isOurs(live);
  const reasons = [
    !isOurs && reason('adopts', `adopts an AppChart that ${describeOwner(context, live)}`),
    ...location.reasons,
    groups.length > 0 && reason('fields-changed', `${groups.join(', ')} changed`),
    isOurs && live.marks?.source !== marks.source && reason('source-moved', `moved here from ${live.marks?.source}`),
    live.marks?.environment !== marks.environment &&
      reason(
        'environment-recorded',
        `its marks now name ${marks.environment ? `the environment ${marks.environment}` : 'no environment'}`,
      ),
    context.observed.limits.recreatesToMove &&
      (location.switchesKind || clearsRepo) &&
      reason('recreated', 'this target has to delete it and create it again, which drops its labels and annotations'),
  ].filter((each) => each !== false && each !== undefined);
  return reasons.length > 0 ? reasons : [reason('marks-updated', "chartsync's marks on it are brought up to date")];
}

function explainCreation({ declared, location, use: { apps } }: Proposal): Reason[] {
  const awaited = reason('awaited-by-apps', 'apps already name it, and get this chart at their next deploy');
  return [
    ...(declared.chart ? location.reasons : [reason('new-external', 'external chart')]),
    ...(apps.length > 0 ? [awaited] : []),
    ...stillRefused(declared.spec.settings, apps).map((fact) => reason('still-fails', fact)),
  ];
}

/** Why a proposal that no rule blocks is in the plan, and what a reviewer should know about it. */
export function explain(context: PlanContext, proposal: Reviewed): Reason[] {
  const { live, retyped } = proposal;
  const broken = findBrokenDeploys(proposal);
  const otherType = `apps' settings stay valid, and reach the chart as another type (${some(retyped)})`;
  return [
    ...(live ? explainEdits(context, live, proposal) : explainCreation(proposal)),
    ...staleIndex(context, proposal),
    ...(retyped.length > 0 && broken.length === 0 ? [reason('settings-retyped', otherType)] : []),
    ...broken.map(({ fact }) => reason('breaking-allowed', `allowed, though it ${fact}`)),
    ...findUnchecked(context, proposal).map(({ fact }) => reason('unchecked-allowed', `allowed, though it ${fact}`)),
  ];
}
