import type { AppChartSpec, DeclaredAppChart, LiveAppChart } from '../model/appchart.ts';
import { isPushed, pushedLocation, repositoryOf, sameLocation, splitChartReference } from '../model/location.ts';
import type { Review } from '../model/review.ts';
import type { StoredChart } from '../model/target.ts';
import { some } from '../model/wording.ts';
import { type Content, judgeContent } from './content.ts';
import type { PlanContext } from './context.ts';
import { ownsTags } from './gates.ts';

/** Where an AppChart will point, and what that takes of the registry. */
export interface LocationPlan extends Content {
  spec: AppChartSpec;
  /** Pushed becomes external, or the reverse. */
  switchesKind: boolean;
  stored?: StoredChart;
  removeTags?: boolean;
}

/** Says why tags stay when other AppCharts point into the repository of `name`. */
export function sharedTagsReason(context: PlanContext, name: string): string | undefined {
  const others = [...new Set(context.borrowers(name).map((other) => other.name))];
  return others.length > 0
    ? `its chart stays in the registry, since the AppChart ${some(others)} points at it`
    : undefined;
}

/** For a target that cannot leave those tags in the registry. */
export function sharedTagsBlocker(context: PlanContext, name: string): string | undefined {
  const others = [...new Set(context.borrowers(name).map((other) => other.name))];
  return others.length > 0 && context.observed.limits.alwaysRemovesTags
    ? `this target would remove its chart, which the AppChart ${some(others)} points at; change that one first`
    : undefined;
}

function planExternalLocation(
  context: PlanContext,
  { name, spec }: DeclaredAppChart,
  live: LiveAppChart | undefined,
): LocationPlan | string {
  const placement: LocationPlan = {
    spec,
    push: false,
    rewritesLive: false,
    switchesKind: false,
    reasons: [],
    blockers: [],
  };
  if (!live || (sameLocation(live.spec, spec) && !live.marks?.cleanup)) return placement;
  const hasTags = ownsTags(context, live);
  if (typeof hasTags === 'string') return hasTags;
  const { registry } = context.observed;
  if (!hasTags || ('url' in registry && isPushed(registry.url, name, spec))) {
    const [from, to] = [live.spec, spec].map(({ helmChart }) => splitChartReference(helmChart));
    const isBump =
      spec.helmRepo &&
      spec.helmRepo === live.spec.helmRepo &&
      from?.chart === to?.chart &&
      from?.version !== to?.version;
    return {
      ...placement,
      reasons: [isBump ? `chart ${from?.version || 'latest'} -> ${to?.version || 'latest'}` : 'the location changes'],
    };
  }
  const blocker = sharedTagsBlocker(context, name);
  if (blocker) return blocker;
  const shared = sharedTagsReason(context, name);
  const switchesKind = !live.marks?.cleanup;
  const reasons = [
    switchesKind ? 'pushed -> external' : 'an earlier run left its pushed chart behind',
    shared ?? 'its tags are removed from the registry',
  ];
  return { ...placement, switchesKind, removeTags: !shared, reasons };
}

function describeArrival({ name, spec }: LiveAppChart, version: string): string {
  return splitChartReference(spec.helmChart).chart === repositoryOf(name)
    ? `the registry changes: chart ${version} comes from the new one, and what the old one holds stays there`
    : `external -> pushed chart ${version}`;
}

/** A text is the reason why no placement can be set: rule 8. */
export function planLocation(
  context: PlanContext,
  declared: DeclaredAppChart,
  review: Review | undefined,
): LocationPlan | string {
  const { name, chart } = declared;
  const live = context.live(name);
  if (!chart) return planExternalLocation(context, declared, live);
  const { registry, stored: allStored } = context.observed;
  if ('unknown' in registry) return registry.unknown;
  const stored = allStored.get(name) ?? { state: 'unknown', reason: 'it was not asked' };
  const wasPushed = live !== undefined && isPushed(registry.url, name, live.spec);
  if (stored.state === 'unknown' || (stored.state === 'denied' && wasPushed)) {
    return `could not check the registry: ${stored.reason}`;
  }
  const content = judgeContent(context, { name, chart, registry: registry.url, stored, live }, review);
  const { version } = chart.metadata;
  const opening = live ? describeArrival(live, version) : `chart ${version} from ${chart.directory}`;
  return {
    ...content,
    spec: { ...declared.spec, ...pushedLocation(registry.url, name, version) },
    stored,
    switchesKind: live !== undefined && !wasPushed,
    reasons: wasPushed ? content.reasons : [opening, ...content.reasons],
  };
}
