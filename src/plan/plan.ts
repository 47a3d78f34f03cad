import { byText } from '../model/records.ts';
import { planDeclared } from './declared.ts';
import { planGone } from './gone.ts';
import { type Decision, type Desired, type Observed, type Policy, type Review, situate } from './situation.ts';

/**
 * One decision for each AppChart, by name, with those that left the repository last. Pure.
 * Called with no reviews, its decisions hold the inquiries whose answers a second call needs.
 */
export function decide(
  desired: Desired,
  observed: Observed,
  policy: Policy,
  reviews: ReadonlyMap<string, Review> = new Map(),
): Decision[] {
  const situation = situate(desired, observed, policy);
  const declared = desired.appCharts.map((appChart) => planDeclared(situation, appChart, reviews.get(appChart.name)));
  const blocked = new Set(
    declared.filter(({ change }) => change.action === 'blocked').map(({ change }) => change.name),
  );
  return [...declared, ...planGone(situation, blocked).sort(byText(({ change }) => change.name))];
}
