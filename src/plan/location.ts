import type { AppChartSpec, DeclaredAppChart, LiveAppChart, Location } from '../model/appchart.ts';
import { isPushed, pushedLocation, repositoryOf, sameLocation, splitChartReference } from '../model/location.ts';
import { failed, type Reason, type Result, reason } from '../model/reason.ts';
import type { Review } from '../model/review.ts';
import type { StoredChart } from '../model/target.ts';
import { type ContentPlan, planContent } from './content.ts';
import type { PlanContext } from './context.ts';
import { ownsTags, planTagCleanup } from './tags.ts';

/** Where an AppChart will point, and what that takes of the registry. */
export interface LocationPlan extends ContentPlan {
  spec: AppChartSpec;
  /** Pushed becomes external, or the reverse. */
  switchesKind: boolean;
  stored?: StoredChart;
  removeTags?: boolean;
}

function explainExternalMove(before: Location, after: Location): Reason {
  const [from, to] = [splitChartReference(before.helmChart), splitChartReference(after.helmChart)];
  const isSameChart = after.helmRepo && after.helmRepo === before.helmRepo && from.chart === to.chart;
  return isSameChart && from.version !== to.version
    ? reason('version-changed', `chart ${from.version || 'latest'} -> ${to.version || 'latest'}`)
    : reason('location-changed', 'the location changes');
}

function planExternalLocation(context: PlanContext, { name, spec }: DeclaredAppChart): Result<LocationPlan> {
  const live = context.live(name);
  const plain = { spec, push: false, rewritesLive: false, switchesKind: false, reasons: [], blockers: [] };
  if (!live || (sameLocation(live.spec, spec) && !live.marks?.cleanup)) return { value: plain };
  const hasTags = ownsTags(context, live);
  if (hasTags.failure) return hasTags;
  const { registry } = context.observed;
  if (!hasTags.value || ('url' in registry && isPushed(registry.url, name, spec))) {
    return { value: { ...plain, reasons: [explainExternalMove(live.spec, spec)] } };
  }
  const cleanup = planTagCleanup(context, name);
  if (cleanup.failure) return cleanup;
  const switchesKind = !live.marks?.cleanup;
  const cause = switchesKind
    ? reason('becomes-external', 'pushed -> external')
    : reason('cleanup-unfinished', 'an earlier run left its pushed chart behind');
  const { removeTags } = cleanup.value;
  return { value: { ...plain, switchesKind, removeTags, reasons: [cause, cleanup.value.reason] } };
}

function explainArrival({ name, spec }: LiveAppChart, version: string): Reason {
  if (splitChartReference(spec.helmChart).chart !== repositoryOf(name)) {
    return reason('becomes-pushed', `external -> pushed chart ${version}`);
  }
  const fact = `the registry changes: chart ${version} comes from the new one, and what the old one holds stays there`;
  return reason('registry-changed', fact);
}

/** Fails when a read that it rests on has failed: what is unknown is never taken for absent. */
export function planLocation(
  context: PlanContext,
  declared: DeclaredAppChart,
  review: Review | undefined,
): Result<LocationPlan> {
  const { name, chart } = declared;
  if (!chart) return planExternalLocation(context, declared);
  const live = context.live(name);
  const { registry, stored: allStored } = context.observed;
  if ('unknown' in registry) return failed('registry-unknown', registry.unknown);
  const stored = allStored.get(name) ?? { state: 'unknown', reason: 'it was not asked' };
  const wasPushed = live !== undefined && isPushed(registry.url, name, live.spec);
  if (stored.state === 'unknown' || (stored.state === 'denied' && wasPushed)) {
    return failed('registry-unreachable', `could not check the registry: ${stored.reason}`);
  }
  const content = planContent(context, { name, chart, registry: registry.url, stored, live }, review);
  const { version } = chart.metadata;
  const opening = live
    ? explainArrival(live, version)
    : reason('new-chart', `chart ${version} from ${chart.directory}`);
  return {
    value: {
      ...content,
      spec: { ...declared.spec, ...pushedLocation(registry.url, name, version) },
      stored,
      switchesKind: live !== undefined && !wasPushed,
      reasons: wasPushed ? content.reasons : [opening, ...content.reasons],
    },
  };
}
