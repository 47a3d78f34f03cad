import type { DeclaredAppChart } from '../model/appchart.ts';
import type { Decision } from '../model/decision.ts';
import type { Action, Change } from '../model/plan.ts';
import { type Reason, reason } from '../model/reason.ts';
import type { Review } from '../model/review.ts';
import { changeOf, firstAnswer } from './change.ts';
import type { PlanContext } from './context.ts';
import { explain } from './explain.ts';
import { inquiryFor } from './inquiry.ts';
import { planLocation } from './location.ts';
import { changesNothing, operationFor, type Proposal, propose } from './proposal.ts';
import { PRECONDITIONS, SAFETY_RULES } from './rules/index.ts';

function actionOf({ live, location }: Proposal): Action {
  if (!live) return 'create';
  return location.switchesKind ? 'replace' : 'update';
}

function detailsOf({ fields, review, use, changesRendering }: Proposal): Pick<Change, 'fields' | 'files' | 'impact'> {
  const { files = [], impact } = review ?? {};
  if (!changesRendering || !use.doubt) return { fields, files, impact };
  // Apps that are out of sight get the change too, with nothing rendered for them.
  return {
    fields,
    files,
    impact: { ...impact, groups: impact?.groups ?? [], notCompared: impact?.notCompared ?? use.doubt },
  };
}

/** Most ways out are an edit of the spec or the chart, which by itself does not reach a pinned environment. */
function pinAdvice({ desired }: PlanContext, { pinnedAt }: DeclaredAppChart): Reason[] {
  if (!pinnedAt) return [];
  const fact = `${desired.environment} takes only what was promoted, which is the commit ${pinnedAt.slice(0, 7)}`;
  return [
    reason('pinned', fact, 'commit your edit and promote again, with --overlay-only if the edit is in an overlay'),
  ];
}

/** Decides about one AppChart that the repository declares. A new safety rule goes into a list in rules/index.ts. */
export function planDeclared(context: PlanContext, declared: DeclaredAppChart, review: Review | undefined): Decision {
  const unmet = firstAnswer(PRECONDITIONS, (precondition) => precondition(context, declared));
  if (unmet) return { change: changeOf(context, declared, 'blocked', [unmet]) };

  const location = planLocation(context, declared, review);
  if (location.failure) return { change: changeOf(context, declared, 'blocked', [location.failure]) };

  const proposal = propose(context, declared, location.value, review);
  if (changesNothing(context, proposal)) return { change: changeOf(context, declared, 'unchanged', []) };

  const inquiry = inquiryFor(proposal);
  const details = detailsOf(proposal);
  const blockers = SAFETY_RULES.flatMap((rule) => rule(context, proposal));
  if (blockers.length > 0) {
    const reasons = [...blockers, ...pinAdvice(context, declared)];
    return { change: { ...changeOf(context, declared, 'blocked', reasons), ...details }, inquiry };
  }

  const change = changeOf(context, declared, actionOf(proposal), explain(context, proposal));
  return {
    change: { ...change, ...details, push: location.value.push },
    inquiry,
    operation: operationFor(context, proposal),
  };
}
