import type { DeclaredAppChart } from '../model/appchart.ts';
import type { Decision } from '../model/decision.ts';
import type { Action, Change } from '../model/plan.ts';
import { type Reason, reason } from '../model/reason.ts';
import type { Inquiry, Review } from '../model/review.ts';
import { changeOf, firstAnswer } from './change.ts';
import type { PlanContext } from './context.ts';
import { explain } from './explain.ts';
import { impactOf, warningsOf } from './impact.ts';
import { planLocation } from './location.ts';
import type { Reviewed } from './proposal.ts';
import { changesNothing, inquiryFor, operationFor, type Proposal, propose } from './proposal.ts';
import { PRECONDITIONS, SAFETY_RULES } from './rules/index.ts';
import { onlyOurs } from './rules/ownership.ts';

function actionOf({ live, location }: Proposal): Action {
  if (!live) return 'create';
  return location.switchesKind ? 'replace' : 'update';
}

function detailsOf({ fields, review, use, changesRendering }: Reviewed): Pick<Change, 'fields' | 'files' | 'impact'> {
  const { files, verdicts } = review;
  const doubt = changesRendering ? use.doubt : undefined;
  return { fields, files, impact: verdicts.length > 0 || doubt ? impactOf(verdicts, doubt) : undefined };
}

/** Most ways out are an edit of the spec or the chart, which by itself does not reach a pinned environment. */
function pinAdvice({ desired }: PlanContext, { pinnedAt }: DeclaredAppChart): Reason[] {
  if (!pinnedAt) return [];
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
  const blocked = (cause: Reason) => ({ change: changeOf(context, declared, 'blocked', [...notOurs, cause]) });
  const unmet = firstAnswer(PRECONDITIONS, (precondition) => precondition(context, declared));
  if (unmet) return blocked(unmet);
  const location = planLocation(context, declared, review);
  if (location.failure) return blocked(location.failure);

  // This repository cannot declare another's values public.
  const proposal = propose(context, notOurs.length > 0 ? { ...declared, publicValues: [] } : declared, location.value);
  if (notOurs.length > 0 || !changesNothing(context, proposal)) return { proposal, notOurs };
  return { change: changeOf(context, declared, 'unchanged', []) };
}

export function inquireAbout(context: PlanContext, declared: DeclaredAppChart): Inquiry[] {
  const drafted = draft(context, declared);
  return drafted.change ? [] : [inquiryFor(drafted.proposal)];
}

/** Decides about one AppChart that the repository declares. A new safety rule goes into a list in rules/index.ts. */
export function planDeclared(context: PlanContext, declared: DeclaredAppChart, review: Review | undefined): Decision {
  const drafted = draft(context, declared, review);
  if (drafted.change) return drafted;
  if (!review) throw new Error(`the change to ${declared.name} was not reviewed`);

  const proposal = { ...drafted.proposal, review };
  const details = detailsOf(proposal);
  const problems = warningsOf(review.verdicts, declared);
  const blockers = [...drafted.notOurs, ...SAFETY_RULES.flatMap((rule) => rule(context, proposal))];
  if (blockers.length > 0) {
    const reasons = [...blockers, ...pinAdvice(context, declared)];
    return { change: { ...changeOf(context, declared, 'blocked', reasons), ...details }, problems };
  }

  const change = changeOf(context, declared, actionOf(proposal), explain(context, proposal));
  return {
    change: { ...change, ...details, push: proposal.location.push },
    problems,
    operation: operationFor(context, proposal),
  };
}
