import type { DeclaredAppChart, LiveAppChart } from '../../model/appchart.ts';
import type { BaseScan } from '../../model/base-revision.ts';
import { pushedLocation } from '../../model/location.ts';
import { marksFor } from '../../model/marks.ts';
import { describePlace } from '../../model/problem.ts';
import type { Installation } from '../../model/target.ts';
import { count, some } from '../../model/wording.ts';

interface Circumstances {
  owner?: string;
  commit: string;
  registry: string;
  environment?: string;
}

/** Stands for the chart of an AppChart that the base's errors hide, which is then neither new nor unchanged. */
const UNKNOWN = 'unknown';

function applied(declared: DeclaredAppChart, circumstances: Circumstances, isKnown: boolean): LiveAppChart {
  const { name, labels, annotations, chart } = declared;
  const location = chart
    ? pushedLocation(circumstances.registry, name, isKnown ? chart.metadata.version : UNKNOWN)
    : !isKnown && { helmChart: UNKNOWN };
  const spec = { ...declared.spec, ...location };
  // A preview shows what the work tree drops from the base, whichever of the two is older.
  const marks = { ...marksFor(declared, circumstances), commit: undefined };
  return { name, spec, labels, annotations, marks, revision: circumstances.commit };
}

function describeErrors({ errors, unknown }: BaseScan): string[] {
  if (errors.length === 0) return [];
  const places = some([...new Set(errors.map((problem) => describePlace(problem) || problem.message))]);
  const names = some(unknown.map(({ name }) => name));
  return [
    `the base has ${count(errors.length, 'error')} (${places}), so deletions may be missing from this plan`,
    ...(names
      ? [`what the base declared for ${names} is unknown; that shows as an update, and may be less or more`]
      : []),
  ];
}

/** What an apply of the base would have left in an installation that has no apps. */
export function installationOf(base: BaseScan, circumstances: Circumstances): Installation {
  return {
    appCharts: [
      ...base.appCharts.map((declared) => applied(declared, circumstances, true)),
      ...base.unknown.map((declared) => applied(declared, circumstances, false)),
    ],
    apps: [],
    registry: { url: circumstances.registry },
    limits: { neverProbes: true },
    notes: [
      'the cluster was not consulted: apps that use these AppCharts, their owners and any drift are unknown, so an apply may do more or be blocked',
      ...describeErrors(base),
    ],
  };
}
