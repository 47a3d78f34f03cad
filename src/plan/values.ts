// The keys of `spec.values` that someone else sets on the target.
import type { DeclaredAppChart, LiveAppChart } from '../model/appchart.ts';
import { own, pick } from '../model/records.ts';
import type { PlanContext } from './context.ts';

const inVersionOrder = new Intl.Collator('en', { numeric: true }).compare;

/** The live AppCharts that `declared` follows under the `versioned` policy, the last written first. */
export function otherVersions(
  { observed, isOurs }: PlanContext,
  { name, versionOf = name }: DeclaredAppChart,
): LiveAppChart[] {
  const timeOf = ({ marks }: LiveAppChart) => marks?.commitTime ?? 0;
  return observed.appCharts
    .filter((live) => isOurs(live) && live.name !== name && (live.marks?.versionOf ?? live.name) === versionOf)
    .sort((a, b) => timeOf(b) - timeOf(a) || inVersionOrder(b.name, a.name));
}

/** The ignored values that a live AppChart holds in place of those in the spec. */
function setByOthers({ ignoredValues = [], spec }: DeclaredAppChart, live: LiveAppChart): Record<string, string> {
  return pick(live.spec.values, (key, value) => ignoredValues.includes(key) && value !== own(spec.values, key));
}

/** They stay as the target has them, and a new version takes them over. The spec's serve only for the first create. */
export function withIgnoredValues(
  declared: DeclaredAppChart,
  live: LiveAppChart | undefined,
  versions: readonly LiveAppChart[] = [],
): DeclaredAppChart {
  const { ignoredValues, spec } = declared;
  if (!ignoredValues) return declared;
  if (!live) {
    const inherited = versions.map((other) => Object.entries(setByOthers(declared, other)));
    const values = { ...spec.values, ...Object.fromEntries(inherited.reverse().flat()) };
    return { ...declared, spec: { ...spec, values } };
  }
  const values = {
    ...pick(spec.values, (key) => !ignoredValues.includes(key)),
    ...pick(live.spec.values, (key) => ignoredValues.includes(key)),
  };
  return { ...declared, spec: { ...spec, values } };
}

/** The ignored keys that someone has set on an old version, and not on the one that takes its place. */
export function valuesOnlyOn(context: PlanContext, old: LiveAppChart, successor: string): string[] {
  const declared = context.desired.appCharts.find(({ name }) => name === successor);
  const live = context.live(successor);
  if (!declared || !live) return [];
  const taken = setByOthers(declared, live);
  return Object.keys(setByOthers(declared, old)).filter((key) => !Object.hasOwn(taken, key));
}
