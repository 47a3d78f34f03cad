// What is published is a commit, and an older commit does not undo a newer one.

import type { DeclaredAppChart, LiveAppChart } from '../../model/appchart.ts';
import type { Desired, LaterCommit } from '../../model/desired.ts';
import { appliedCommit } from '../../model/marks.ts';
import { findOwnership } from '../../model/ownership.ts';
import type { Change, Plan } from '../../model/plan.ts';
import type { Observed } from '../../model/planner.ts';
import { error, ProblemError, withWayOut } from '../../model/problem.ts';
import type { Reason } from '../../model/reason.ts';
import type { Target } from '../../model/target.ts';
import { listSome } from '../../model/wording.ts';
import { compareFields } from '../../plan/fields.ts';
import { requestReviews } from '../../plan/plan.ts';
import { withIgnoredValues } from '../../plan/values.ts';
import type { Run } from './run.ts';

function describeUncommitted({ uncommitted }: Desired, { name, source }: Change): string | undefined {
  const files = uncommitted?.filesOf(name, source);
  if (!files) return undefined;
  if (uncommitted?.unknown) return `${name} may have uncommitted changes, since ${uncommitted.unknown}`;
  return `${name} has uncommitted changes${files.length > 0 ? ` (${listSome(files, 10)})` : ''}`;
}

export function notesOnUncommitted(desired: Desired, changes: readonly Change[]): string[] {
  return changes
    .filter(({ action }) => action !== 'unchanged' && action !== 'kept')
    .flatMap((change) => describeUncommitted(desired, change) ?? []);
}

/** An adoption that changes only the marks publishes nothing, so it may follow `import` at once. */
function publishes({ action, push, fields, reasonCodes = [] }: Change): boolean {
  if (['unchanged', 'kept', 'blocked'].includes(action)) return false;
  return push || fields.length > 0 || !reasonCodes.includes('adopts');
}

/** Throws before the first write. A directory target is for trying changes out, so it takes them. */
export function refuseUncommitted({ options }: Run, desired: Desired, { name: { kind } }: Target, plan: Plan): void {
  if (options.allowDirty || kind === 'directory') return;
  const problems = plan.changes.filter(publishes).flatMap((change) => {
    const fact = describeUncommitted(desired, change);
    if (!fact) return [];
    const message = desired.uncommitted?.unknown
      ? withWayOut(`nothing was applied: ${fact}`, 'run it where git can read the checkout, or pass --allow-dirty')
      : withWayOut(`${fact}, so nothing was applied`, 'commit them, or pass --allow-dirty');
    return error('uncommitted', message);
  });
  if (problems.length > 0) throw new ProblemError(...problems);
}

/** Whether the target has that chart and spec. */
function isLive(declared: DeclaredAppChart, { appCharts }: Observed): boolean {
  const live = appCharts.find(({ name }) => name === declared.name);
  if (!live || live.marks?.digest !== declared.chart?.digest) return false;
  const { spec } = withIgnoredValues(declared, live);
  const location = declared.chart && { helmChart: live.spec.helmChart, helmRepo: live.spec.helmRepo };
  return compareFields(live, { ...live, spec: { ...spec, ...location } }, false).length === 0;
}

/**
 * Whether the later commit wants the target as it is. If it wants something else again, this change is a step on the
 * way there, as when a release is applied from its tag.
 */
function isTakenBack(declared: DeclaredAppChart, later: LaterCommit, observed: Observed): boolean {
  const declaredName = ({ name, versionOf = name }: DeclaredAppChart) => versionOf;
  const wanted = later.appCharts.find((other) => declaredName(other) === declaredName(declared));
  if (wanted) return isLive(wanted, observed) && !isLive(declared, observed);
  return later.wouldShow(declared.source) && !observed.appCharts.some(({ name }) => name === declared.name);
}

async function findNewerByMarks(
  desired: Desired,
  observed: Observed,
  changing: string[],
): Promise<Map<string, Reason>> {
  const { isOurs } = findOwnership(observed.appCharts, desired);
  const ours = observed.appCharts.filter((live) => isOurs(live) && !live.untouchable);
  // A later commit may have deleted an AppChart, or changed it back, which leaves no marks on it.
  // So the marks of the AppCharts that were written last are checked too.
  const timeOf = ({ marks }: LiveAppChart) => marks?.commitTime ?? 0;
  const inScope = ours.filter(({ marks }) => marks && desired.covers(marks.source));
  const latest = Math.max(desired.commitTime ?? 0, ...inScope.map(timeOf));
  const lastWritten = inScope.filter((live) => timeOf(live) === latest);
  const asked = ours.filter((live) => changing.includes(live.name) || lastWritten.includes(live));
  const doubts = await desired.lookup.doubtsAboutWriting(asked);
  const newer = lastWritten.find(({ name }) => doubts.get(name)?.isCertain);
  const newerElsewhere: Reason | undefined = newer && {
    code: 'newer-commit',
    fact: `the commit ${appliedCommit(newer.marks)}, which this one lacks, was applied here, as the marks of ${newer.name} show`,
    wayOut: doubts.get(newer.name)?.wayOut,
  };
  const newerWrites = new Map<string, Reason>();
  for (const name of changing) {
    const doubt = doubts.get(name) ?? newerElsewhere;
    if (doubt) newerWrites.set(name, doubt);
  }
  return newerWrites;
}

/** Adds which of the AppCharts that would change are newer than this commit. The others cost no look at the history. */
export async function withNewerWrites(
  run: Run,
  desired: Desired,
  target: Target,
  observed: Observed,
): Promise<Observed> {
  // What `watch` follows is what is wanted, wherever it has moved.
  if (run.options.allowOlder || run.followsRef || !desired.commit || target.name.kind === 'revision') return observed;
  const changing = requestReviews(desired, observed, run.options).map(({ declared }) => declared);
  if (changing.length === 0) return observed;
  const newerWrites = await findNewerByMarks(
    desired,
    observed,
    changing.map(({ name }) => name),
  );
  const open = changing.filter(({ name }) => !newerWrites.has(name) && !desired.uncommitted?.filesOf(name));
  const takenBack = await desired.lookup.findTakenBack(open, (declared, later) =>
    isTakenBack(declared, later, observed),
  );
  return { ...observed, newerWrites: new Map([...newerWrites, ...takenBack]) };
}
