// A saved plan may be applied on other evidence than it was made on. That can block a change, and never adds one.
import type { Decision } from '../model/decision.ts';
import type { Change } from '../model/plan.ts';
import { error, withWayOut } from '../model/problem.ts';
import type { Review } from '../model/review.ts';

type ReviewsByName = ReadonlyMap<string, Review>;

const HELD_BACK = withWayOut('the saved plan does not hold this change', 'plan again');

function withVerdict(review: Review, isBlocked: boolean): Review {
  if (isBlocked) return { ...review, problems: [error('saved-plan', HELD_BACK)] };
  return { ...review, problems: [], verdicts: [], findings: [] };
}

/**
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
      change: { ...change, action: 'blocked', push: false, reasons: [HELD_BACK], reasonCodes: ['not-in-saved-plan'] },
    };
  });
  return { asSaved, decisions };
}
