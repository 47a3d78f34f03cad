import type { DeclaredAppChart, LiveAppChart, Marks } from '../model/appchart.ts';
import type { Decision } from '../model/decision.ts';
import { sameLocation } from '../model/location.ts';
import { marksFor } from '../model/marks.ts';
import type { Change, FieldChange, Impact } from '../model/plan.ts';
import type { Review } from '../model/review.ts';
import { some } from '../model/wording.ts';
import type { PlanContext, Use } from './context.ts';
import { compareFields, fieldGroups } from './fields.ts';
import { describeOwner, inUseBlocker, ownershipBlocker, unscannedBlocker, versionBlocker } from './gates.ts';
import { type LocationPlan, planLocation } from './location.ts';
import { merge, sameMarks } from './marks.ts';
import { breaks, brokenBySettings, retypedInUse, stillRefused } from './settings.ts';

function describeEdits(
  context: PlanContext,
  live: LiveAppChart,
  placement: LocationPlan,
  fields: FieldChange[],
  marks: Marks,
): string[] {
  const groups = fieldGroups(fields).filter((group) => !group.startsWith('helm'));
  const clearsRepo = live.spec.helmRepo !== '' && placement.spec.helmRepo === '';
  const reasons = [
    !context.isOurs(live) && `adopts an AppChart that ${describeOwner(live)}`,
    ...placement.reasons,
    groups.length > 0 && `${groups.join(', ')} changed`,
    context.isOurs(live) && live.marks?.source !== marks.source && `moved here from ${live.marks?.source}`,
    context.observed.limits.recreatesToMove &&
      (placement.switchesKind || clearsRepo) &&
      'this target has to delete it and create it again, which drops its labels and annotations',
  ].filter((reason) => reason !== false && reason !== undefined);
  return reasons.length > 0 ? reasons : ["chartsync's marks on it are brought up to date"];
}

function describeCreation({ chart, spec }: DeclaredAppChart, placement: LocationPlan, { apps }: Use): string[] {
  return [
    ...(chart ? placement.reasons : ['external chart']),
    ...(apps.length > 0 ? ['apps already name it, and get this chart at their next deploy'] : []),
    ...stillRefused(spec.settings, apps),
  ];
}

/** Apps that are out of sight get the change too, with nothing rendered for them. */
function withDoubt(impact: Impact | undefined, doubt: string | undefined): Impact | undefined {
  return doubt ? { groups: impact?.groups ?? [], notCompared: impact?.notCompared ?? doubt } : impact;
}

/** Rule 5. */
function breakages(
  context: PlanContext,
  live: LiveAppChart | undefined,
  placement: LocationPlan,
  review: Review | undefined,
): string[] {
  if (!live) return [];
  return [
    ...brokenBySettings(live.spec.settings, placement.spec.settings, context.use(live.name)),
    ...(review?.impact?.groups ?? []).flatMap(({ apps, breaking }) => breaking.map((cause) => breaks(apps, cause))),
  ];
}

function contractBlockers(review: Review | undefined): string[] {
  const rules = new Set(review?.problems.filter(({ severity }) => severity === 'error').map(({ rule }) => rule));
  return rules.size > 0
    ? [`the chart would not work with Epinio (${some([...rules])}); mend the errors that are listed for it`]
    : [];
}

/** Decides about one AppChart that the repository declares. */
export function planDeclared(context: PlanContext, declared: DeclaredAppChart, review: Review | undefined): Decision {
  const { desired, observed, policy } = context;
  const { name, source } = declared;
  const live = context.live(name);
  const use = context.use(name);
  const unchanged: Change = {
    name,
    action: 'unchanged',
    push: false,
    reasons: [],
    usedBy: use.usedBy,
    source,
    fields: [],
    files: [],
  };

  const placement =
    (live && ownershipBlocker(context, live)) ??
    unscannedBlocker(context, declared) ??
    versionBlocker(context, declared) ??
    planLocation(context, declared, review);
  if (typeof placement === 'string') return { change: { ...unchanged, action: 'blocked', reasons: [placement] } };

  const { spec, push, stored, removeTags } = placement;
  const manifest = stored?.state === 'present' ? stored.manifest : undefined;
  const { appChart, marks } = merge(
    declared,
    spec,
    { ...marksFor(declared, desired), manifest },
    live,
    observed.limits,
  );
  const fields = compareFields(live, appChart, policy.showValues);
  if (live?.marks && sameMarks(live.marks, marks) && fields.length === 0 && !push) return { change: unchanged };

  const moves = live !== undefined && (!sameLocation(live.spec, spec) || placement.rewritesLive);
  const groups = fieldGroups(fields);
  const retyped = retypedInUse(live?.spec.settings ?? {}, spec.settings, use.apps);
  const rendersAnew = moves || placement.filesAgainst !== undefined || groups.includes('values') || retyped.length > 0;
  const broken = breakages(context, live, placement, review);
  const blockers = [
    ...placement.blockers,
    moves || (live && push && observed.limits.fixedWhileInUse) ? inUseBlocker(context, declared, use) : undefined,
    ...contractBlockers(review),
    ...(policy.allowBreaking
      ? []
      : broken.map((cause) => `${cause}; change those apps first, or pass --allow-breaking`)),
  ].filter((blocker) => blocker !== undefined);
  const reasons = [
    ...(live ? describeEdits(context, live, placement, fields, marks) : describeCreation(declared, placement, use)),
    ...(retyped.length > 0 && broken.length === 0
      ? [`apps' settings stay valid, and reach the chart as another type (${some(retyped)})`]
      : []),
    ...(policy.allowBreaking ? broken.map((cause) => `allowed, though it ${cause}`) : []),
  ];

  const impact = rendersAnew ? withDoubt(review?.impact, use.doubt) : review?.impact;
  const change: Change = { ...unchanged, fields, files: review?.files ?? [], impact };
  const inquiry = {
    declared,
    spec,
    live,
    filesAgainst: placement.filesAgainst,
    sameChart: !moves && !push,
    checkContract: push,
    probe: !declared.chart && (!live || moves),
    apps: live && rendersAnew ? use.apps : [],
  };
  if (blockers.length > 0) return { change: { ...change, action: 'blocked', reasons: blockers }, inquiry };
  const touchesApps =
    live && !observed.appsUnknown && (moves || groups.includes('values') || groups.includes('settings'));
  return {
    change: { ...change, action: !live ? 'create' : placement.switchesKind ? 'replace' : 'update', push, reasons },
    inquiry,
    operation: {
      kind: 'put',
      name,
      knownUsers: touchesApps ? use.usedBy : undefined,
      put: { appChart, marks, live, stored, removeTags },
      chart: push ? declared.chart : undefined,
    },
  };
}
