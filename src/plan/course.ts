import type { AppChartSpec, DeclaredAppChart, LiveAppChart } from '../model/appchart.ts';
import { isPushed, pushedLocation, repositoryOf, sameLocation, splitChartReference } from '../model/location.ts';
import type { StoredChart } from '../model/target.ts';
import { some } from '../model/wording.ts';
import { type Content, judgeContent } from './content.ts';
import { ownsTags } from './gates.ts';
import type { Review, Situation } from './situation.ts';

/** Where an AppChart will point, and what that takes of the registry. */
export interface Course extends Content {
  spec: AppChartSpec;
  /** Pushed becomes external, or the reverse. */
  switchesKind: boolean;
  stored?: StoredChart;
  removeTags?: boolean;
}

/** Says why tags stay when other AppCharts point into the repository of `name`. */
export function sharedTagsReason(situation: Situation, name: string): string | undefined {
  const others = [...new Set(situation.borrowers(name).map((other) => other.name))];
  return others.length > 0
    ? `its chart stays in the registry, since the AppChart ${some(others)} points at it`
    : undefined;
}

/** For a target that cannot leave those tags in the registry. */
export function sharedTagsBlocker(situation: Situation, name: string): string | undefined {
  const others = [...new Set(situation.borrowers(name).map((other) => other.name))];
  return others.length > 0 && situation.observed.limits.alwaysRemovesTags
    ? `this target would remove its chart, which the AppChart ${some(others)} points at; change that one first`
    : undefined;
}

function externalCourse(
  situation: Situation,
  { name, spec }: DeclaredAppChart,
  live: LiveAppChart | undefined,
): Course | string {
  const course: Course = { spec, push: false, rewritesLive: false, switchesKind: false, reasons: [], blockers: [] };
  if (!live || (sameLocation(live.spec, spec) && !live.marks?.cleanup)) return course;
  const hasTags = ownsTags(situation, live);
  if (typeof hasTags === 'string') return hasTags;
  const { registry } = situation.observed;
  if (!hasTags || ('url' in registry && isPushed(registry.url, name, spec))) {
    const [from, to] = [live.spec, spec].map(({ helmChart }) => splitChartReference(helmChart));
    const isBump =
      spec.helmRepo &&
      spec.helmRepo === live.spec.helmRepo &&
      from?.chart === to?.chart &&
      from?.version !== to?.version;
    return {
      ...course,
      reasons: [isBump ? `chart ${from?.version || 'latest'} -> ${to?.version || 'latest'}` : 'the location changes'],
    };
  }
  const blocker = sharedTagsBlocker(situation, name);
  if (blocker) return blocker;
  const shared = sharedTagsReason(situation, name);
  const switchesKind = !live.marks?.cleanup;
  const reasons = [
    switchesKind ? 'pushed -> external' : 'an earlier run left its pushed chart behind',
    shared ?? 'its tags are removed from the registry',
  ];
  return { ...course, switchesKind, removeTags: !shared, reasons };
}

function describeArrival({ name, spec }: LiveAppChart, version: string): string {
  return splitChartReference(spec.helmChart).chart === repositoryOf(name)
    ? `the registry changes: chart ${version} comes from the new one, and what the old one holds stays there`
    : `external -> pushed chart ${version}`;
}

/** A text is the reason why no course can be set: rule 8. */
export function setCourse(
  situation: Situation,
  declared: DeclaredAppChart,
  review: Review | undefined,
): Course | string {
  const { name, chart } = declared;
  const live = situation.live(name);
  if (!chart) return externalCourse(situation, declared, live);
  const { registry, stored: allStored } = situation.observed;
  if ('unknown' in registry) return registry.unknown;
  const stored = allStored.get(name) ?? { state: 'unknown', reason: 'it was not asked' };
  const wasPushed = live !== undefined && isPushed(registry.url, name, live.spec);
  if (stored.state === 'unknown' || (stored.state === 'denied' && wasPushed)) {
    return `could not check the registry: ${stored.reason}`;
  }
  const content = judgeContent(situation, { name, chart, registry: registry.url, stored, live }, review);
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
