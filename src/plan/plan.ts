// The planner's two steps: `requestReviews` says what the judge has to review, and `decide` takes the reviews.

import type { LiveAppChart } from '../model/appchart.ts';
import type { Desired } from '../model/desired.ts';
import { sameOwner } from '../model/ownership.ts';
import type { Change } from '../model/plan.ts';
import type { Decision, Observed, Review, ReviewRequest } from '../model/planner.ts';
import { error, withWayOut } from '../model/problem.ts';
import { reason } from '../model/reason.ts';
import { byText } from '../model/records.ts';
import { listSome } from '../model/wording.ts';
import { buildChange, createPlanContext, type PlanContext, type Policy } from './context.ts';
import { planDeclared, requestReview } from './declared.ts';
import { withLostCharts } from './lost-charts.ts';
import { planPrune } from './prune.ts';
import { listOtherVersions, withIgnoredValues } from './values.ts';

/** The AppCharts which show that this repository wrote the target for another environment. */
function findWrittenForOtherEnvironments({ desired, observed, policy }: PlanContext): LiveAppChart[] {
  const owners = [desired.owner ?? '', ...(desired.environmentOwners ?? [])];
  const declared = new Set(desired.appCharts.map(({ name }) => name));
  return observed.appCharts.filter(({ name, marks }) => {
    if (!marks?.environment || [desired.environment, policy.adoptEnv].includes(marks.environment)) return false;
    if (declared.has(name)) return true;
    // Another repository, or a folder with a chartsync.yaml of its own, may call the same target something else.
    const isOwn = owners.some((owner) => sameOwner(owner, marks.owner));
    return isOwn && (desired.environment !== undefined || desired.covers(marks.source));
  });
}

/** On another environment's target, everything is blocked: the credentials are most likely the wrong ones. */
function blockOtherEnvironment(context: PlanContext): Decision[] | undefined {
  const { appCharts, environment } = context.desired;
  const others = findWrittenForOtherEnvironments(context).sort(byText(({ name }) => name));
  const theirs = others[0]?.marks?.environment;
  if (!theirs) return undefined;
  const names = others.filter(({ marks }) => marks?.environment === theirs).map(({ name }) => name);
  const ours = environment ? `is for ${environment}` : 'has no environment';
  const wrong = reason(
    'other-environment',
    `this target was written for the environment ${theirs} (${listSome(names, 3)}), and this run ${ours}`,
    `check --env and the kubeconfig or address, or pass --adopt-env ${theirs} if that was renamed or removed`,
  );
  const subjects =
    appCharts.length > 0 ? appCharts : others.map(({ name, marks }) => ({ name, source: marks?.source }));
  return subjects.map((subject) => ({ change: buildChange(context, subject, 'blocked', [wrong]) }));
}

/** What has to be reviewed before `decide` can be called: one request for each AppChart that would be written. */
export function requestReviews(desired: Desired, observed: Observed, policy: Policy): ReviewRequest[] {
  const context = createPlanContext(desired, observed, policy);
  if (blockOtherEnvironment(context)) return [];
  return desired.appCharts.flatMap((appChart) =>
    requestReview(context, withIgnoredValues(appChart, context.live(appChart.name))),
  );
}

/** One decision for each AppChart, by name, with those that left the repository last. Pure. */
export function decide(
  desired: Desired,
  observed: Observed,
  policy: Policy,
  reviews: ReadonlyMap<string, Review>,
): Decision[] {
  const context = createPlanContext(desired, observed, policy);
  const refused = blockOtherEnvironment(context);
  if (refused) return refused;
  const declared = desired.appCharts.map((appChart) =>
    planDeclared(
      context,
      withIgnoredValues(
        appChart,
        context.live(appChart.name),
        appChart.ignoredValues && listOtherVersions(context, appChart),
      ),
      reviews.get(appChart.name),
    ),
  );
  const blocked = new Set(
    declared.filter(({ change }) => change.action === 'blocked').map(({ change }) => change.name),
  );
  const gone = planPrune(context, blocked).sort(byText(({ change }) => change.name));
  return withLostCharts(context, [...declared, ...gone]);
}

type ReviewsByName = ReadonlyMap<string, Review>;

const NOT_IN_SAVED_PLAN = withWayOut('the saved plan does not hold this change', 'plan again');

function withVerdict(review: Review, isBlocked: boolean): Review {
  if (isBlocked) return { ...review, problems: [error('saved-plan', NOT_IN_SAVED_PLAN)] };
  return { ...review, problems: [], verdicts: [], findings: [] };
}

/**
 * A saved plan may be applied on other evidence than it was made on. That can block a change, and never adds one.
 * `asSaved` is what the planner decides with the saved plan's verdicts, to tell whether anything else has changed.
 * `decisions` writes only what both the saved and the new verdicts allow.
 */
export function decideWithinSaved(
  saved: readonly Change[],
  reviews: ReviewsByName,
  decide: (reviews: ReviewsByName) => Decision[],
): { asSaved: Decision[]; decisions: Decision[] } {
  const blocked = new Set(saved.filter(({ action }) => action === 'blocked').map(({ name }) => name));
  const asSaved = decide(new Map([...reviews].map(([name, review]) => [name, withVerdict(review, blocked.has(name))])));
  const writing = new Set(asSaved.flatMap(({ operation }) => operation?.name ?? []));
  const decisions = decide(reviews).map(({ change, operation, problems }): Decision => {
    if (!operation || writing.has(operation.name)) return { change, operation, problems };
    return {
      problems,
      change: {
        ...change,
        action: 'blocked',
        push: false,
        reasons: [NOT_IN_SAVED_PLAN],
        reasonCodes: ['not-in-saved-plan'],
      },
    };
  });
  return { asSaved, decisions };
}
