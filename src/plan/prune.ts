// Decides about AppCharts that this repository wrote and no longer declares.

import { describeDeletion, type LiveAppChart } from '../model/appchart.ts';
import type { Action } from '../model/plan.ts';
import type { Decision } from '../model/planner.ts';
import { warning } from '../model/problem.ts';
import { describeReason, type Reason, reason } from '../model/reason.ts';
import { listSome } from '../model/wording.ts';
import { buildChange, firstAnswer, type PlanContext } from './context.ts';
import { ownsTags, planTagCleanup } from './location.ts';
import { NESTED_SPEC_ADVICE } from './rules.ts';
import { findValuesOnlyOn } from './values.ts';

/** An AppChart of ours that the scan did not find. */
interface Undeclared {
  live: LiveAppChart;
  /** The declared AppChart that takes the place of an older version, and whether it will be there. */
  successor?: { name: string; isBlocked: boolean };
  /** How its reasons begin: `gone from the repository`, or `superseded by NAME`. */
  gone: string;
  inUse?: string;
}

/** Why an AppChart is not deleted. */
interface Objection {
  action: 'kept' | 'blocked';
  reason: Reason;
  /** The run was asked to prune, and cannot tell that it may. */
  warns?: boolean;
}

type DeleteRule = (context: PlanContext, undeclared: Undeclared) => Objection | undefined;

const kept = (code: string, fact: string, wayOut?: string): Objection => ({
  action: 'kept',
  reason: reason(code, fact, wayOut),
});

const beingDeleted: DeleteRule = (_context, { live: { awaitedFinalizers } }) =>
  awaitedFinalizers && kept('being-deleted', describeDeletion(awaitedFinalizers));

const notPromoted: DeleteRule = ({ desired }, { live: { name, marks } }) => {
  const declaredName = marks?.versionOf ?? name;
  if (!desired.leftOut?.has(declaredName)) return undefined;
  const wayOut = `to manage it, run chartsync promote ${declaredName} --to ${desired.environment}`;
  return kept('not-promoted', `the repository still has it, and this run has no pin for it`, wayOut);
};

const sourceStillThere: DeleteRule = ({ observed }, { live: { marks } }) => {
  if (!marks || !observed.unscannedSources.has(marks.source)) return undefined;
  const fact = `${marks.source} is still there, but is no longer read as a spec or a chart`;
  return kept('source-unreadable', fact, 'fix or remove it');
};

const nestedSpec: DeleteRule = ({ desired }, { live: { name, marks }, successor }) => {
  const file = !successor && desired.nestedSpecs?.get(marks?.versionOf ?? name);
  if (!file) return undefined;
  return kept('spec-in-list', `${file} has its spec inside a list, where it is not read`, NESTED_SPEC_ADVICE);
};

const declaredElsewhere: DeleteRule = ({ observed }, { live: { name, marks } }) => {
  const source = observed.absences?.get(name)?.declaredAt;
  if (!source) return undefined;
  const fact = `not found at ${marks?.source}, but now declared at ${source}, which this run does not scan`;
  return kept(
    'declared-elsewhere',
    fact,
    'apply that path to move it there, or --ignore it if it is for another target',
  );
};

/** A delete needs proof that no other part of the repository declares it, and that no newer commit wrote it. */
const notProvenGone: DeleteRule = ({ observed }, { live, successor }) => {
  const doubt = observed.absences?.get(live.name)?.doubt;
  // This folder declares the new version, so the old one came from here, wherever the root is.
  if (successor && doubt?.code === 'root-unknown') return undefined;
  return doubt && { ...kept(doubt.code, `not found by this scan, but ${doubt.fact}`, doubt.wayOut), warns: true };
};

const markedKeep: DeleteRule = (_context, { live, gone }) =>
  live.marks?.keep ? kept('marked-keep', `${gone}, and marked chartsync/keep`) : undefined;

const oldVersionInUse: DeleteRule = (_context, { live, successor, gone, inUse }) => {
  if (!successor || !inUse) return undefined;
  const wayOut = successor.isBlocked
    ? undefined
    : `chartsync rollout ${live.name} --to ${successor.name} moves its apps`;
  return kept('old-version-in-use', `${gone}, and still ${inUse}`, wayOut);
};

const pruningIsOff: DeleteRule = ({ policy }, { gone, inUse }) =>
  policy.prune ? undefined : kept('prune-off', gone, `--prune deletes it${inUse ? ' once no app uses it' : ''}`);

const successorBlocked: DeleteRule = (_context, { successor, gone }) =>
  successor?.isBlocked ? kept('successor-blocked', `${gone}, which is blocked`) : undefined;

const holdsOnlyCopy: DeleteRule = (context, { live, successor, gone }) => {
  const keys = successor ? findValuesOnlyOn(context, live, successor.name) : [];
  if (keys.length === 0) return undefined;
  const fact = `${gone}, which lacks what was set here for ${listSome(keys)}`;
  return kept('holds-ignored-values', fact, 'set that there too, or delete this one by hand');
};

const stillInUse: DeleteRule = (_context, { live, gone, inUse }) => {
  if (!inUse) return undefined;
  const wayOut = `move its apps to another chart with chartsync rollout ${live.name} --to OTHER, or put it back`;
  return { action: 'blocked', reason: reason('in-use', `${gone}, but ${inUse}`, wayOut) };
};

/** An AppChart is deleted only when none of them objects. The first that does gives the reason. */
const DELETE_RULES: readonly DeleteRule[] = [
  beingDeleted,
  notPromoted,
  sourceStillThere,
  nestedSpec,
  declaredElsewhere,
  markedKeep,
  oldVersionInUse,
  pruningIsOff,
  successorBlocked,
  holdsOnlyCopy,
  notProvenGone,
  stillInUse,
];

function planDelete(context: PlanContext, undeclared: Undeclared): Decision {
  const { live, gone, successor } = undeclared;
  const { name } = live;
  const decide = (action: Action, ...reasons: Reason[]): Decision => ({
    change: buildChange(context, { name, source: live.marks?.source }, action, reasons),
  });
  const objection = firstAnswer(DELETE_RULES, (rule) => rule(context, undeclared));
  if (objection) {
    const unproven = { ...warning('not-deleted', `${name} is kept: ${describeReason(objection.reason)}`), chart: name };
    return { ...decide(objection.action, objection.reason), problems: objection.warns ? [unproven] : [] };
  }

  const hasTags = ownsTags(context, live);
  const cleanup = hasTags.value ? planTagCleanup(context, name) : undefined;
  const failure = hasTags.failure ?? cleanup?.failure;
  if (failure) return decide('blocked', { ...failure, fact: `${gone}, and ${failure.fact}` });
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
    decision.operation ? { change: buildChange(context, decision.change, 'blocked', [tooMany]) } : decision,
  );
}

/** Decides about our AppCharts whose source this run scanned, and no longer found them in. */
export function planPrune(context: PlanContext, blocked: ReadonlySet<string>): Decision[] {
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
    .map((live) => planDelete(context, describe(live)));
  return limitDeletes(context, decisions);
}
