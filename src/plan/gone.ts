import type { LiveAppChart } from '../model/appchart.ts';
import type { Decision } from '../model/decision.ts';
import type { Action } from '../model/plan.ts';
import { warning } from '../model/problem.ts';
import { describeReason, type Reason, reason } from '../model/reason.ts';
import { changeOf, firstAnswer } from './change.ts';
import type { PlanContext } from './context.ts';
import { DELETE_RULES, type Undeclared } from './rules/deleting.ts';
import { ownsTags, planTagCleanup } from './tags.ts';

function planOne(context: PlanContext, undeclared: Undeclared): Decision {
  const { live, gone, successor } = undeclared;
  const { name } = live;
  const decide = (action: Action, ...reasons: Reason[]): Decision => ({
    change: changeOf(context, { name, source: live.marks?.source }, action, reasons),
  });
  const objection = firstAnswer(DELETE_RULES, (rule) => rule(context, undeclared));
  if (objection) {
    const unproven = { ...warning('not-deleted', `${name} is kept: ${describeReason(objection.reason)}`), chart: name };
    return { ...decide(objection.action, objection.reason), problems: objection.warns ? [unproven] : [] };
  }

  const hasTags = ownsTags(context, live);
  const cleanup = hasTags.value ? planTagCleanup(context, name) : undefined;
  const failure = hasTags.failure ?? cleanup?.failure;
  if (failure) return decide('blocked', { ...failure, fact: `${gone}; ${failure.fact}` });
  return {
    ...decide(
      'delete',
      reason(successor ? 'superseded' : 'gone', gone),
      ...(cleanup?.value ? [cleanup.value.reason] : []),
    ),
    operation: {
      kind: 'remove',
      name,
      knownUsers: [],
      removal: { live, removeTags: cleanup?.value?.removeTags ?? false },
      successor: successor?.name,
    },
  };
}

/** So many deletes at once are more likely a mistake than meant, so none of them is made. */
function limitDeletes(context: PlanContext, decisions: Decision[]): Decision[] {
  const { maxDeletes } = context.policy;
  const deletes = decisions.filter(({ operation }) => operation).length;
  if (deletes <= maxDeletes) return decisions;
  const tooMany = reason(
    'too-many-deletes',
    `${deletes} AppCharts would be deleted, over the limit of ${maxDeletes}`,
    `if that is meant, pass --max-deletes ${deletes}`,
  );
  return decisions.map((decision) =>
    decision.operation ? { change: changeOf(context, decision.change, 'blocked', [tooMany]) } : decision,
  );
}

/** Decides about our AppCharts whose source this run scanned, and no longer found them in. */
export function planGone(context: PlanContext, blocked: ReadonlySet<string>): Decision[] {
  const { desired, observed } = context;
  const declared = new Set(desired.appCharts.map(({ name }) => name));
  const successors = new Map(
    desired.appCharts.map(({ name, versionOf }) => [versionOf ?? name, { name, isBlocked: blocked.has(name) }]),
  );
  function describe(live: LiveAppChart): Undeclared {
    const successor = successors.get(live.marks?.versionOf ?? live.name);
    const gone = successor ? `superseded by ${successor.name}` : 'gone from the repository';
    return { live, successor, gone, inUse: context.use(live.name).inUse };
  }
  const decisions = observed.appCharts
    .filter((live) => context.isOurs(live) && !live.untouchable && !declared.has(live.name))
    .filter(({ marks }) => marks?.source && desired.covers(marks.source))
    .map((live) => planOne(context, describe(live)));
  return limitDeletes(context, decisions);
}
