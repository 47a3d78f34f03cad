import { DIRECTIVES, isTrue } from '../model/annotations.ts';
import type { AppChart, AppChartSpec, DeclaredAppChart, LiveAppChart, Marks } from '../model/appchart.ts';
import { sameLocation } from '../model/location.ts';
import { buildMarks } from '../model/marks.ts';
import type { FieldChange } from '../model/plan.ts';
import type { Operation, Review, ReviewRequest } from '../model/planner.ts';
import { pick } from '../model/records.ts';
import type { PlanContext, Usage } from './context.ts';
import { compareFields, fieldGroups } from './fields.ts';
import type { LocationPlan } from './location.ts';
import { findRetypedSettings } from './settings.ts';

/** The AppChart to write: what is declared, with the labels and annotations that others added. */
function mergeMetadata(
  { observed: { limits }, isOurs }: PlanContext,
  declared: DeclaredAppChart,
  spec: AppChartSpec,
  marks: Marks,
  live: LiveAppChart | undefined,
): { appChart: AppChart; marks: Marks } {
  const { name } = declared;
  if (limits.noMetadata) {
    return {
      appChart: { name, spec, labels: {}, annotations: {} },
      marks: { ...marks, labelKeys: [], annotationKeys: [] },
    };
  }
  const before = live && isOurs(live) ? live.marks : undefined;
  const labels = { ...pick(live?.labels ?? {}, (key) => !before?.labelKeys?.includes(key)), ...declared.labels };
  const annotations = {
    ...pick(live?.annotations ?? {}, (key) => !before?.annotationKeys?.includes(key)),
    ...declared.annotations,
  };
  return {
    appChart: { name, spec, labels, annotations },
    marks: { ...marks, keep: isTrue(annotations[DIRECTIVES.keep]) },
  };
}

/**
 * Whether our marks need no write. Another format, commit, manifest or spelling of the owner alone is no reason to
 * write. Committing what was applied with --allow-dirty is.
 */
function sameMarks(live: Marks, wanted: Marks): boolean {
  const comparable = (marks: Marks) =>
    JSON.stringify([
      marks.source,
      marks.environment,
      marks.digest,
      marks.versionOf,
      !!marks.keep,
      !!marks.cleanup,
      marks.labelKeys ?? [],
      marks.annotationKeys ?? [],
    ]);
  return comparable(live) === comparable(wanted) && !(live.dirty && !wanted.dirty && wanted.commit);
}

/** The write that would make one AppChart as declared, with all that the safety rules judge it by. */
export interface Proposal {
  declared: DeclaredAppChart;
  live?: LiveAppChart;
  use: Usage;
  location: LocationPlan;
  appChart: AppChart;
  marks: Marks;
  fields: FieldChange[];
  /** The live AppChart would lead to another chart: at a new location, or as new content at the old one. */
  changesChart: boolean;
  changesValues: boolean;
  changesSettings: boolean;
  /** The settings that apps have, and that would reach the chart as another type. */
  retyped: string[];
  /** Apps' next deploys may give other objects. */
  changesRendering: boolean;
}

/** Only a proposal that has been reviewed can be judged, and become an operation. */
export interface Reviewed extends Proposal {
  review: Review;
}

export function propose(context: PlanContext, declared: DeclaredAppChart, location: LocationPlan): Proposal {
  const { desired, policy } = context;
  const { spec, stored } = location;
  const live = context.live(declared.name);
  const use = context.use(declared.name);
  const manifest = stored?.state === 'present' ? stored.manifest : undefined;
  const wanted = { ...buildMarks(declared, desired), manifest };
  const { appChart, marks } = mergeMetadata(context, declared, spec, wanted, live);
  const fields = compareFields(live, appChart, policy.showValues, declared.publicValues);
  const groups = fieldGroups(fields);
  const changesChart = live !== undefined && (!sameLocation(live.spec, spec) || location.rewritesLive);
  const changesValues = groups.includes('values');
  const retyped = findRetypedSettings(live?.spec.settings ?? {}, spec.settings, use.apps);
  return {
    declared,
    live,
    use,
    location,
    appChart,
    marks,
    fields,
    changesChart,
    changesValues,
    changesSettings: groups.includes('settings'),
    retyped,
    changesRendering: changesChart || changesValues || location.filesAgainst !== undefined || retyped.length > 0,
  };
}

export function changesNothing({ isOurs }: PlanContext, { live, marks, fields, location }: Proposal): boolean {
  return (
    live?.marks !== undefined && isOurs(live) && sameMarks(live.marks, marks) && fields.length === 0 && !location.push
  );
}

export function buildOperation({ observed }: PlanContext, proposal: Reviewed): Operation {
  const { declared, live, use, location, appChart, marks, changesChart, changesValues, changesSettings } = proposal;
  const touchesApps = live && !observed.appsUnknown && (changesChart || changesValues || changesSettings);
  return {
    kind: 'put',
    name: declared.name,
    knownUsers: touchesApps ? use.usedBy : undefined,
    put: { appChart, marks, live, stored: location.stored, removeTags: location.removeTags },
    chart: location.push ? declared.chart : undefined,
  };
}

/** What the review has to find out before the safety rules can judge a proposal. */
export function buildReviewRequest(proposal: Proposal): ReviewRequest {
  const { declared, live, use, location, changesChart, changesValues, changesSettings, changesRendering } = proposal;
  return {
    declared,
    spec: location.spec,
    live,
    filesAgainst: location.filesAgainst,
    sameChart: !changesChart && !location.push,
    checkContract: location.push || !live || changesChart || changesValues || changesSettings,
    probe: !declared.chart && (!live || changesChart),
    reachesApps: Boolean(live && changesRendering && use.inUse),
    apps: live && changesRendering ? use.apps : [],
  };
}
