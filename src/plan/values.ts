// The keys of `spec.values` that someone else sets on the target.
import { DIRECTIVES, PLACEHOLDER } from '../model/annotations.ts';
import type { DeclaredAppChart, LiveAppChart } from '../model/appchart.ts';
import { wasPublic } from '../model/marks.ts';
import { type Reason, reason } from '../model/reason.ts';
import { own, pick } from '../model/records.ts';
import { listSome } from '../model/wording.ts';
import type { PlanContext } from './context.ts';
import type { Proposal } from './proposal.ts';

const inVersionOrder = new Intl.Collator('en', { numeric: true }).compare;

/** The live AppCharts that `declared` follows under the `versioned` policy, the last written first. */
export function listOtherVersions(
  { observed, isOurs }: PlanContext,
  { name, versionOf = name }: DeclaredAppChart,
): LiveAppChart[] {
  const timeOf = ({ marks }: LiveAppChart) => marks?.commitTime ?? 0;
  return observed.appCharts
    .filter((live) => isOurs(live) && live.name !== name && (live.marks?.versionOf ?? live.name) === versionOf)
    .sort((a, b) => timeOf(b) - timeOf(a) || inVersionOrder(b.name, a.name));
}

/** The ignored values that a live AppChart holds in place of those in the spec. */
function pickValuesSetByOthers(
  { ignoredValues = [], spec }: DeclaredAppChart,
  live: LiveAppChart,
): Record<string, string> {
  return pick(live.spec.values, (key, value) => ignoredValues.includes(key) && value !== own(spec.values, key));
}

/**
 * Ignored values stay as the target has them, and a new version inherits them. The spec's own values are used only when
 * the AppChart is first created. A value from the target may be printed only if chartsync wrote it as public.
 */
export function withIgnoredValues(
  declared: DeclaredAppChart,
  live: LiveAppChart | undefined,
  versions: readonly LiveAppChart[] = [],
): DeclaredAppChart {
  const { ignoredValues, spec } = declared;
  if (!ignoredValues) return declared;
  const inherited = () => versions.map((other) => Object.entries(pickValuesSetByOthers(declared, other)));
  const values = live
    ? {
        ...pick(spec.values, (key) => !ignoredValues.includes(key)),
        ...pick(live.spec.values, (key) => ignoredValues.includes(key)),
      }
    : { ...spec.values, ...Object.fromEntries(inherited().reverse().flat()) };
  const fromTarget = pick(
    values,
    (key, value) => value !== own(spec.values, key) && !wasPublic(live?.marks, key, value),
  );
  const publicValues = declared.publicValues?.filter((key) => !Object.hasOwn(fromTarget, key));
  return { ...declared, publicValues, spec: { ...spec, values } };
}

/** The ignored keys that someone has set on an old version, and not on the one that takes its place. */
export function findValuesOnlyOn(context: PlanContext, old: LiveAppChart, successor: string): string[] {
  const declared = context.desired.appCharts.find(({ name }) => name === successor);
  const live = context.live(successor);
  if (!declared || !live) return [];
  const taken = pickValuesSetByOthers(declared, live);
  return Object.keys(pickValuesSetByOthers(declared, old)).filter((key) => !Object.hasOwn(taken, key));
}

/** The placeholder that `import` wrote for a credential must not become what apps get. A git revision has no apps. */
export function noPlaceholder({ policy }: PlanContext, { live, appChart }: Proposal): Reason[] {
  const isNew = (key: string, value: string) => value === PLACEHOLDER && own(live?.spec.values ?? {}, key) !== value;
  const keys = Object.keys(pick(appChart.spec.values, isNew));
  if (keys.length === 0 || policy.base) return [];
  const wayOut = live
    ? `name the key in ${DIRECTIVES.ignoreValues}, or write its value in the spec`
    : 'replace it in the spec with a first value that is no secret, such as "", and set the real one on the target after the apply';
  return [
    reason('placeholder', `apps would get the placeholder ${PLACEHOLDER} as the value of ${listSome(keys)}`, wayOut),
  ];
}
