// Decides about one AppChart that the repository declares, and words the reasons.

import type { DeclaredAppChart, LiveAppChart } from '../model/appchart.ts';
import type { Action, Change } from '../model/plan.ts';
import type { Decision, Review, ReviewRequest } from '../model/planner.ts';
import { type Reason, reason } from '../model/reason.ts';
import { listSome } from '../model/wording.ts';
import { buildChange, firstAnswer, type PlanContext } from './context.ts';
import { fieldGroups } from './fields.ts';
import { buildImpact, buildWarnings } from './impact.ts';
import { planLocation } from './location.ts';
import {
  buildOperation,
  buildReviewRequest,
  changesNothing,
  type Proposal,
  propose,
  type Reviewed,
} from './proposal.ts';
import { describeOwner, explainStaleIndex, onlyOurs, PRECONDITIONS, SAFETY_RULES } from './rules.ts';
import { describeStillRefused } from './settings.ts';
import { findBrokenDeploys, findUnchecked } from './verdicts.ts';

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
    ...describeStillRefused(declared.spec.settings, apps).map((fact) => reason('still-fails', fact)),
  ];
}

/** Why a proposal that no rule blocks is in the plan, and what a reviewer should know about it. */
function explain(context: PlanContext, proposal: Reviewed): Reason[] {
  const { live, retyped } = proposal;
  const broken = findBrokenDeploys(proposal);
  const otherType = `apps' settings stay valid, and reach the chart as another type (${listSome(retyped)})`;
  return [
    ...(live ? explainEdits(context, live, proposal) : explainCreation(proposal)),
    ...explainStaleIndex(context, proposal),
    ...(retyped.length > 0 && broken.length === 0 ? [reason('settings-retyped', otherType)] : []),
    ...broken.map(({ fact }) => reason('breaking-allowed', `allowed, though it ${fact}`)),
    ...findUnchecked(context, proposal).map(({ fact }) => reason('unchecked-allowed', `allowed, though it ${fact}`)),
  ];
}

function chooseAction({ live, location }: Proposal): Action {
  if (!live) return 'create';
  return location.switchesKind ? 'replace' : 'update';
}

function collectDetails({
  fields,
  review,
  use,
  changesRendering,
}: Reviewed): Pick<Change, 'fields' | 'files' | 'impact'> {
  const { files, verdicts } = review;
  const doubt = changesRendering ? use.doubt : undefined;
  return { fields, files, impact: verdicts.length > 0 || doubt ? buildImpact(verdicts, doubt) : undefined };
}

const NEEDS_NO_EDIT = ['newer-commit', 'history-unknown', 'unchecked'];

/** Most ways out are an edit of the spec or the chart, which by itself does not reach a pinned environment. */
function pinAdvice({ desired }: PlanContext, { pinnedAt }: DeclaredAppChart, blockers: Reason[]): Reason[] {
  if (!pinnedAt || blockers.every(({ code }) => NEEDS_NO_EDIT.includes(code))) return [];
  const fact = `${desired.environment} takes only what was promoted, which is the commit ${pinnedAt.slice(0, 7)}`;
  return [
    reason('pinned', fact, 'commit your edit and promote again, with --overlay-only if the edit is in an overlay'),
  ];
}

type Draft = { proposal: Proposal; notOurs: Reason[]; change?: undefined } | { change: Change };

/** The write that the AppChart needs, or else its whole entry in the plan. `review` only adds detail to the wording. */
function draft(context: PlanContext, declared: DeclaredAppChart, review?: Review): Draft {
  // Someone else's AppChart still gets a proposal, so that the plan shows what taking it over would do.
  const notOurs = [onlyOurs(context, declared) ?? []].flat();
  const blocked = (cause: Reason) => ({ change: buildChange(context, declared, 'blocked', [...notOurs, cause]) });
  const unmet = firstAnswer(PRECONDITIONS, (precondition) => precondition(context, declared));
  if (unmet) return blocked(unmet);
  const location = planLocation(context, declared, review);
  if (location.failure) return blocked(location.failure);

  // This repository cannot declare another's values public.
  const proposal = propose(context, notOurs.length > 0 ? { ...declared, publicValues: [] } : declared, location.value);
  if (notOurs.length > 0 || !changesNothing(context, proposal)) return { proposal, notOurs };
  return { change: buildChange(context, declared, 'unchanged', []) };
}

export function requestReview(context: PlanContext, declared: DeclaredAppChart): ReviewRequest[] {
  const drafted = draft(context, declared);
  return drafted.change ? [] : [buildReviewRequest(drafted.proposal)];
}

/** Decides about one AppChart that the repository declares. A new safety rule goes into a list in rules.ts. */
export function planDeclared(context: PlanContext, declared: DeclaredAppChart, review: Review | undefined): Decision {
  const drafted = draft(context, declared, review);
  if (drafted.change) return drafted;
  if (!review) throw new Error(`the change to ${declared.name} was not reviewed`);

  const proposal = { ...drafted.proposal, review };
  const details = collectDetails(proposal);
  const problems = buildWarnings(review.verdicts, declared);
  const blockers = [...drafted.notOurs, ...SAFETY_RULES.flatMap((rule) => rule(context, proposal))];
  if (blockers.length > 0) {
    const reasons = [...blockers, ...pinAdvice(context, declared, blockers)];
    return { change: { ...buildChange(context, declared, 'blocked', reasons), ...details }, problems };
  }

  const change = buildChange(context, declared, chooseAction(proposal), explain(context, proposal));
  return {
    change: { ...change, ...details, push: proposal.location.push },
    problems,
    operation: buildOperation(context, proposal),
  };
}
