// Works out the new entry for one AppChart: its chart and spec, its overlay, and whether that is a step back.

import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { compareCharts } from '../../chart/compare.ts';
import { chartDigest } from '../../chart/digest.ts';
import { compareVersions, parseVersion } from '../../lib/version-range.ts';
import type { DeclaredAppChart } from '../../model/appchart.ts';
import { sameLocation } from '../../model/location.ts';
import {
  error,
  hasErrors,
  type Problem,
  ProblemError,
  problemsOf,
  UserError,
  warning,
  withoutWayOut,
  withWayOut,
} from '../../model/problem.ts';
import { describeReason } from '../../model/reason.ts';
import { listSome } from '../../model/wording.ts';
import type { LockEntry, OverlayPin } from '../../scan/lock.ts';
import {
  describeErrorsAtCommit,
  downloadExternal,
  isSameOverlay,
  type PinnedAppChart,
  pickNamingPolicy,
  readOverlay,
  readPinned,
  shortId,
  surveyCommit,
} from '../../scan/pinned.ts';
import { type RebuiltAppChart, type RecordedAppChart, rebuild } from '../../scan/rebuild.ts';
import { readCandidate } from '../../scan/scan.ts';
import { candidatesIn, overlayFor, type RepositorySurvey, type SpecCandidate } from '../../scan/survey.ts';
import type { WrittenSpec } from '../../scan/written-spec.ts';
import { isServerPath } from '../shared/live-chart.ts';
import type { Run } from '../shared/run.ts';
import type { PinHistory } from './history.ts';
import { hasMoved, type Move } from './moves.ts';

export interface PromoteContext {
  run: Run;
  to: string;
  history: PinHistory;
  workTree: RepositorySurvey;
  /** Collects them for all AppCharts. An error is thrown. */
  warnings: Problem[];
}

/** The chart and spec come from the tip, or from a pin: another environment's, or with `--overlay-only` its own. */
export type PinSource = { name: string; candidate: SpecCandidate; pin?: undefined } | { name: string; pin: LockEntry };

type BuiltAppChart = RebuiltAppChart & { declared: DeclaredAppChart };

interface ChosenOverlay {
  pin: OverlayPin;
  written?: WrittenSpec;
}

export async function surveyAt(run: Run, commit: string): Promise<RepositorySurvey> {
  const { value, failure } = await run.commits.open(commit);
  if (failure) throw new UserError(describeReason(failure));
  return surveyCommit(run, value);
}

function isSameChartAndSpec(a: RebuiltAppChart, b: RebuiltAppChart | undefined): boolean {
  const content = ({ declared, written }: RebuiltAppChart) => [declared?.chart?.digest, written?.value];
  return b?.declared !== undefined && isDeepStrictEqual(content(a), content(b));
}

function refuseUncommitted(name: string, paths: string[]): never {
  const message = withWayOut(`${name} has uncommitted changes (${listSome(paths)})`, 'commit or undo them');
  throw new ProblemError(error('uncommitted', message));
}

/**
 * The commit to record for what the tip has. It prefers the one that is pinned, so that the lock does not change, and
 * then one of the default branch, which survives a squash merge of this branch.
 */
async function chooseCommit(
  { history, warnings }: PromoteContext,
  subject: string,
  preferred: (string | undefined)[],
  holdsSame: (commit: string) => Promise<boolean>,
): Promise<string> {
  const { tip, merged } = history;
  for (const commit of [...preferred, ...merged]) {
    const isBelowTip = commit && (await history.mergeBase(tip, commit)) === commit;
    if (isBelowTip && (await holdsSame(commit)) && !(await history.isOnlyOnBranch(commit))) return commit;
  }
  if (!(await history.isOnlyOnBranch(tip))) return tip;
  const where = merged.length > 0 ? 'that only a branch has' : 'that this clone does not show on the default branch';
  const fact = `${subject} is in a commit ${where}, and a squash merge, a rebase or deleting the branch would drop it`;
  // The branch that carries the lock is about to be merged. That of a hotfix can stay.
  if ((await history.mergeBase(history.head, tip)) === tip) {
    const first =
      merged.length > 0
        ? 'merge the change first and promote again'
        : 'fetch the default branch and run "git remote set-head origin --auto"';
    const wayOut = `${first}, or tag the commit and push the tag`;
    throw new ProblemError(error('promote', withWayOut(fact, wayOut)));
  }
  warnings.push(
    warning('promote', withWayOut(fact, `keep it with a tag: git tag NAME ${shortId(tip)}, and push that`)),
  );
  return tip;
}

async function overlayIn({ run, to }: PromoteContext, name: string, commit: string): Promise<ChosenOverlay> {
  const written = overlayFor(await surveyAt(run, commit), name, to);
  return { written, pin: written ? { commit, source: written.source } : 'none' };
}

/** What the environment has now. Undefined when it has nothing, or the overlay's commit is lost. */
async function pinnedOverlay(
  context: PromoteContext,
  before: LockEntry | undefined,
): Promise<ChosenOverlay | undefined> {
  if (!before) return undefined;
  if (!before.overlay) return overlayIn(context, before.name, context.history.head);
  const { value, failure } = await readOverlay(context.run, before, before.overlay);
  return failure ? undefined : { pin: before.overlay, written: value };
}

/** The tip's overlay, unless the pinned one has a change that the tip lacks. */
async function chooseOverlay(
  context: PromoteContext,
  { name, pin }: PinSource,
  before: LockEntry | undefined,
): Promise<ChosenOverlay & { isOlder?: boolean }> {
  const { run, to, history, workTree } = context;
  const { ref, overlayOnly, allowOlder } = run.options;
  const offered = await overlayIn(context, name, history.tip);
  const checkedOut = overlayFor(workTree, name, to);
  if (!ref && !isSameOverlay(checkedOut, offered.written)) {
    refuseUncommitted(name, [(checkedOut ?? offered.written)?.source ?? '']);
  }
  const pinned = await pinnedOverlay(context, before);
  const { candidates, outside } = await surveyAt(run, history.tip);
  // An AppChart that is being retired has lost its overlay with its spec. It must not fall back to the spec's values.
  if (
    pin &&
    !offered.written &&
    !candidatesIn([...candidates, ...outside], to).some((candidate) => candidate.name === name)
  ) {
    if (!before) return overlayIn(context, name, pin.commit);
    if (before.overlay && pinned) return pinned;
    const wayOut = 'pass --overlay-only and --ref with a commit that has it, or --remove';
    throw new UserError(`${name} has left the repository, so its overlay is not known`, wayOut);
  }
  if (!before || allowOlder || (pinned && isSameOverlay(offered.written, pinned.written))) return offered;
  const overlayCommit = typeof before.overlay === 'object' && before.overlay.commit;
  if (history.isShallow && overlayCommit && (await history.lacks(history.tip, overlayCommit))) {
    return { ...offered, isOlder: true };
  }
  if (!pinned) return offered;
  const pinnedAt = pinned.pin === 'none' ? ref && before.commit : pinned.pin.commit;
  const base = pinnedAt && (await history.mergeBase(history.tip, pinnedAt));
  const atBase = base && (await overlayIn(context, name, base));
  if (!atBase || isSameOverlay(atBase.written, pinned.written)) return offered;
  // A hotfix starts at the pinned commit, and leaves alone an overlay that was promoted since.
  if (ref && !overlayOnly && isSameOverlay(atBase.written, offered.written)) return pinned;
  return { ...offered, isOlder: true };
}

async function build(
  { run, to }: PromoteContext,
  recorded: RecordedAppChart,
  overlay: ChosenOverlay,
): Promise<BuiltAppChart> {
  const { name, commit } = recorded;
  const { value, failure } = await rebuild(run, recorded, overlay.written);
  if (value?.declared && !hasErrors(value.problems)) return { ...value, declared: value.declared };
  const entry = { ...recorded, environment: to, overlay: overlay.pin };
  const causes = failure ? [describeReason(failure)] : describeErrorsAtCommit(entry, value);
  const fact = `${name} cannot be built from the commit ${shortId(commit)}`;
  throw new ProblemError(...causes.map((cause) => error('promote', `${fact}: ${cause}`)));
}

/** Builds the tip's AppChart. Without `--ref`, the work tree must have the same. */
async function buildFromTip(
  context: PromoteContext,
  candidate: SpecCandidate,
  overlay: ChosenOverlay,
): Promise<BuiltAppChart> {
  const { run, history, workTree, warnings } = context;
  const { name, source } = candidate;
  const recorded = { name, source, commit: history.tip };
  if (run.options.ref) return build(context, recorded, overlay);
  const { declared, problems } = await readCandidate(workTree, candidate, overlay.written, run.options);
  if (!declared || hasErrors(problems)) throw new ProblemError(...problems);
  warnings.push(...problems);
  const { value: committed, failure } = await rebuild(run, recorded, overlay.written);
  if (
    failure?.code === 'not-at-commit' ||
    (committed && !isDeepStrictEqual(committed.written?.value, candidate.written?.value))
  ) {
    refuseUncommitted(name, [source]);
  }
  const built = await build(context, recorded, overlay);
  const [here, there] = [declared.chart, built.declared.chart];
  if (here && there && here.digest !== there.digest) {
    const { files } = compareCharts(await there.load(), await here.load());
    refuseUncommitted(
      name,
      files.map(({ path }) => (path.startsWith('charts/') ? path : posix.join(here.directory, path))),
    );
  }
  return built;
}

/** What an entry gives. One from format 1 needs the work tree's overlay, or its commit's if that now names another chart. */
async function readEntry({ run, workTree }: PromoteContext, entry: LockEntry): Promise<PinnedAppChart> {
  const { name, environment, commit } = entry;
  const pinned = await readPinned(run, entry, overlayFor(workTree, name, environment));
  const atCommit = !pinned.declared && !entry.overlay && (await run.commits.open(commit)).value;
  return atCommit ? readPinned(run, entry, overlayFor(surveyCommit(run, atCommit), name, environment)) : pinned;
}

/** Undefined for an external chart that cannot be downloaded from here. */
async function chooseDigest(
  context: PromoteContext,
  { name, chart, spec }: DeclaredAppChart,
  known: (DeclaredAppChart | undefined)[],
): Promise<string | undefined> {
  if (chart) {
    // An earlier release may have pinned these files with converted line ends, and that is what was published.
    for (const one of known) if (one?.chart && (await chart.withDigest(one.chart.digest))) return one.chart.digest;
    return chart.digest;
  }
  const { run, warnings } = context;
  const canDownload = !run.options.offline && !isServerPath(spec);
  const [taken, pinned] = known.map((one) => (one && sameLocation(one.spec, spec) ? one.pinnedContent : undefined));
  // What another environment has tested must not be swapped for what the host serves today.
  if (taken || (pinned && !canDownload)) return (taken ?? pinned)?.digest;
  if (!canDownload) {
    const fact = `the chart of ${name} was not downloaded, so the pin covers its location and not its content`;
    return void warnings.push(warning('promote', fact));
  }
  try {
    return chartDigest(await downloadExternal(run.remote, spec));
  } catch (thrown) {
    const cause = withoutWayOut(problemsOf(thrown, 'promote')[0]?.message ?? '');
    const fact = `the chart of ${name} cannot be downloaded for its digest (${cause})`;
    throw new ProblemError(error('promote', withWayOut(fact, 'try again, or pass --offline to pin only its location')));
  }
}

/** Says how the new pin is older than the one that it replaces, if it is. */
async function describeStepBack(
  { history, warnings }: PromoteContext,
  { before, after }: { before: LockEntry; after: LockEntry },
  facts: { hasSameChartAndSpec: boolean; hasOlderOverlay?: boolean; takenFrom: string },
): Promise<string | undefined> {
  const allow = 'pass --allow-older to go back';
  const [old, next] = [before, after].map(({ version = '' }) => parseVersion(version));
  const order = old && next ? compareVersions(next, old) : 0;
  if (order < 0) return withWayOut('its version is older than the pinned one', allow);
  const lacksPinned = !facts.hasSameChartAndSpec && (await history.lacks(facts.takenFrom, before.commit));
  const mayUndo = lacksPinned && order === 0;
  if (history.isShallow) {
    const fact = 'this shallow clone does not show that it includes what is pinned';
    return mayUndo || facts.hasOlderOverlay ? withWayOut(fact, `run "git fetch --unshallow", or ${allow}`) : undefined;
  }
  const fact = `it does not include the pinned commit ${shortId(before.commit)}`;
  if (mayUndo) return withWayOut(`${fact}, and its version is not newer`, allow);
  if (lacksPinned) {
    const newer = `${after.name} ${after.version} is newer, but ${fact}`;
    warnings.push(warning('promote', withWayOut(newer, 'check that it has what that commit fixed')));
  }
  return facts.hasOlderOverlay ? withWayOut('its overlay lacks a change that the pinned one has', allow) : undefined;
}

async function describeFiles(
  { run }: PromoteContext,
  old: PinnedAppChart,
  next: BuiltAppChart,
  overlay: ChosenOverlay,
): Promise<string[]> {
  if (!old.declared) return ['what is pinned cannot be read, so no files are compared'];
  const load = async ({ chart, spec }: DeclaredAppChart) => {
    if (chart || run.options.offline || isServerPath(spec)) return chart?.load();
    return downloadExternal(run.remote, spec).catch((thrown) => void problemsOf(thrown, 'promote'));
  };
  const [a, b] = await Promise.all([old.declared, next.declared].map(load));
  const folder = next.declared.chart ? `${next.declared.chart.directory}/`.replace(/^\.\/$/, '') : '';
  const document = (was: WrittenSpec | undefined, is: WrittenSpec | undefined) =>
    isSameOverlay(was, is) ? [] : [`${was && is ? 'changed' : is ? 'added' : 'removed'} ${(is ?? was)?.source}`];
  return [
    ...(a && b
      ? compareCharts(a, b).files.map(({ edit, path }) => `${edit} ${folder}${path}`)
      : ["the external chart was not downloaded, so the chart's files are not compared"]),
    ...document(old.written, next.written),
    ...document(old.overlay, overlay.written),
  ];
}

/** Throws a `ProblemError` when the AppChart cannot be promoted. */
export async function propose(context: PromoteContext, from: PinSource, before: LockEntry | undefined): Promise<Move> {
  const { run, to, history } = context;
  const { name, pin } = from;
  const taken = pin && (await readEntry(context, pin));
  if (taken && !taken.declared) throw new ProblemError(...taken.problems);
  const old = before && (await readEntry(context, before));
  const overlay = await chooseOverlay(context, from, before);
  const built = pin ? await build(context, pin, overlay) : await buildFromTip(context, from.candidate, overlay);
  const { source, version } = built.declared;

  const commit =
    pin?.commit ??
    (await chooseCommit(context, name, [before?.commit], async (commit) =>
      isSameChartAndSpec(built, (await rebuild(run, { name, source, commit }, overlay.written)).value),
    ));
  let overlayPin = overlay.pin;
  if (overlayPin !== 'none' && overlayPin.commit === history.tip) {
    const { source } = overlayPin;
    const preferred = [typeof before?.overlay === 'object' ? before.overlay.commit : undefined, commit];
    const holdsSame = async (commit: string) =>
      isSameOverlay(overlay.written, (await readOverlay(run, { name, environment: to }, { commit, source })).value);
    overlayPin = { commit: await chooseCommit(context, `the overlay of ${name}`, preferred, holdsSame), source };
  }
  const digest = await chooseDigest(context, built.declared, [taken?.declared, old?.declared]);
  const inUse = pickNamingPolicy(run.options);
  const after = { name, environment: to, version, commit, digest, overlay: overlayPin, inUse, source };

  const move: Move = { name, before, after };
  if (!hasMoved(move)) return move;
  for (const id of new Set([commit, ...(overlayPin === 'none' ? [] : [overlayPin.commit])])) {
    if (!(await history.isUnpushed(id)) || (await history.isOnlyOnBranch(id))) continue;
    const message = withWayOut(
      `the commit ${shortId(id)} is not pushed yet`,
      'push it as it is, since a rebase would drop it',
    );
    context.warnings.push(warning('promote', message));
  }
  if (!before || !old) return move;
  if (!run.options.allowOlder) {
    const pinned = { ...before, version: old.declared?.version ?? before.version };
    move.refusal = await describeStepBack(
      context,
      { before: pinned, after },
      {
        hasSameChartAndSpec: isSameChartAndSpec(built, old),
        hasOlderOverlay: overlay.isOlder,
        takenFrom: pin?.commit ?? history.tip,
      },
    );
  }
  if (run.options.dryRun) move.files = await describeFiles(context, old, built, overlay);
  return move;
}
