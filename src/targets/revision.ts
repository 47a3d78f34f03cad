// The repository at an earlier commit, as a target that can only be read.
import type { DeclaredAppChart, LiveAppChart } from '../model/appchart.ts';
import type { BaseRevision, BaseScan } from '../model/desired.ts';
import { BUNDLED_REGISTRY, pushedLocation } from '../model/location.ts';
import { buildMarks } from '../model/marks.ts';
import { describePlace, UserError } from '../model/problem.ts';
import type { Installation, Target } from '../model/target.ts';
import { count, listSome } from '../model/wording.ts';
import type { Options } from '../options/table.ts';

interface ApplyContext {
  owner?: string;
  commit: string;
  registry: string;
  environment?: string;
}

/** The chart of an AppChart that errors in the base made unreadable. It makes the plan show an update. */
const UNKNOWN = 'unknown';

function asApplied(declared: DeclaredAppChart, circumstances: ApplyContext, isKnown: boolean): LiveAppChart {
  const { name, labels, annotations, chart } = declared;
  const location = chart
    ? pushedLocation(circumstances.registry, name, isKnown ? chart.metadata.version : UNKNOWN)
    : !isKnown && { helmChart: UNKNOWN };
  const spec = { ...declared.spec, ...location };
  // A preview shows what the work tree drops from the base, whichever of the two is older.
  const marks = { ...buildMarks(declared, circumstances), commit: undefined };
  return { name, spec, labels, annotations, marks, revision: circumstances.commit };
}

function describeErrors({ errors, unknown }: BaseScan): string[] {
  if (errors.length === 0) return [];
  const places = listSome([...new Set(errors.map((problem) => describePlace(problem) || problem.message))]);
  const names = listSome(unknown.map(({ name }) => name));
  return [
    `the base has ${count(errors.length, 'error')} (${places}), so deletions may be missing from this plan`,
    ...(names
      ? [
          `what the base declared for ${names} is unknown, so it shows as an update, and the real change may be smaller or larger`,
        ]
      : []),
  ];
}

/** What an apply of the base would have left in an installation that has no apps. */
function simulateInstallation(base: BaseScan, circumstances: ApplyContext): Installation {
  return {
    appCharts: [
      ...base.appCharts.map((declared) => asApplied(declared, circumstances, true)),
      ...base.unknown.map((declared) => asApplied(declared, circumstances, false)),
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

async function readOnly(): Promise<never> {
  throw new UserError('a git revision cannot be written to', '--base is for plan');
}

/** The repository at an earlier commit, as if that had been applied. */
export function revisionTarget(revision: BaseRevision, options: Options): Target {
  const { owner, commit } = revision;
  const registry = options.registry?.replace(/\/+$/, '') ?? BUNDLED_REGISTRY;
  let base: BaseScan | undefined;

  function chartAt(name: string, version: string) {
    const chart = base?.appCharts.find((declared) => declared.name === name)?.chart;
    return chart?.metadata.version === version ? chart : undefined;
  }

  return {
    name: { kind: 'revision', name: `the repository at ${commit.slice(0, 7)}` },
    async observe() {
      base ??= await revision.scan();
      return simulateInstallation(base, { owner, commit, registry, environment: options.env });
    },
    async inspect(name, version) {
      const chart = chartAt(name, version);
      return chart ? { state: 'present', digest: chart.digest } : { state: 'absent' };
    },
    pull: async (name, version) => chartAt(name, version)?.load(),
    usersOf: async () => [],
    put: readOnly,
    remove: readOnly,
    async close() {},
  };
}
