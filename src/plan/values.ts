import type { DeclaredAppChart, LiveAppChart } from '../model/appchart.ts';
import { pick } from '../model/records.ts';

/** The keys that someone else sets stay as the target has them. What the spec gives them serves only for a create. */
export function withIgnoredValues(declared: DeclaredAppChart, live: LiveAppChart | undefined): DeclaredAppChart {
  const { ignoredValues, spec } = declared;
  if (!live || !ignoredValues) return declared;
  const values = {
    ...pick(spec.values, (key) => !ignoredValues.includes(key)),
    ...pick(live.spec.values, (key) => ignoredValues.includes(key)),
  };
  return { ...declared, spec: { ...spec, values } };
}
