import type { Decision } from '../model/decision.ts';
import type { Desired } from '../model/desired.ts';
import type { Observed } from '../model/observed.ts';
import { byText } from '../model/records.ts';
import type { Inquiry, Review } from '../model/review.ts';
import { type Policy, planContext } from './context.ts';
import { inquireAbout, planDeclared } from './declared.ts';
import { blockOtherEnvironment } from './environment.ts';
import { planGone } from './gone.ts';
import { withLostCharts } from './health.ts';
import { otherVersions, withIgnoredValues } from './values.ts';

/** What has to be reviewed before `decide` can be called: one inquiry for each AppChart that would be written. */
export function inquire(desired: Desired, observed: Observed, policy: Policy): Inquiry[] {
  const context = planContext(desired, observed, policy);
  if (blockOtherEnvironment(context)) return [];
  return desired.appCharts.flatMap((appChart) =>
    inquireAbout(context, withIgnoredValues(appChart, context.live(appChart.name))),
  );
}

/** One decision for each AppChart, by name, with those that left the repository last. Pure. */
export function decide(
  desired: Desired,
  observed: Observed,
  policy: Policy,
  reviews: ReadonlyMap<string, Review>,
): Decision[] {
  const context = planContext(desired, observed, policy);
  const refused = blockOtherEnvironment(context);
  if (refused) return refused;
  const declared = desired.appCharts.map((appChart) =>
    planDeclared(
      context,
      withIgnoredValues(
        appChart,
        context.live(appChart.name),
        appChart.ignoredValues && otherVersions(context, appChart),
      ),
      reviews.get(appChart.name),
    ),
  );
  const blocked = new Set(
    declared.filter(({ change }) => change.action === 'blocked').map(({ change }) => change.name),
  );
  const gone = planGone(context, blocked).sort(byText(({ change }) => change.name));
  return withLostCharts(context, [...declared, ...gone]);
}
