import { sourcePath } from '../../lib/paths.ts';
import { updateFile } from '../../lib/write-files.ts';
import {
  error,
  hasErrors,
  ProblemError,
  problemsOf,
  sortProblems,
  UserError,
  withRemark,
  withWayOut,
} from '../../model/problem.ts';
import { byText } from '../../model/records.ts';
import { describeUnknown, isPinned, type Repository } from '../../model/repository.ts';
import { suggest } from '../../model/wording.ts';
import type { Options } from '../../options/table.ts';
import { type LockEntry, lockPath, lockText, readLock } from '../../scan/lock.ts';
import { checkOnePerName } from '../../scan/pinned.ts';
import { preloadRecorded, rebuild } from '../../scan/rebuild.ts';
import { candidatesIn, survey } from '../../scan/survey.ts';
import { createScopeFilter } from '../../scan/walk.ts';
import { openRun, type Request, type Run } from '../shared/run.ts';
import { openHistory } from './history.ts';
import { describeStep, hasMoved, isSamePin, type Move, type Promotion } from './moves.ts';
import { type PinSource, type PromoteContext, propose, surveyAt } from './propose.ts';

/** Gives the environment to promote to. */
function checkOptions({ to, from, ref, overlayOnly, remove }: Options, { environments }: Repository): string {
  if (!to) throw new UserError('promote needs --to, with the environment to promote to');
  if (remove && (from || ref || overlayOnly)) throw new UserError('--remove takes no --from, --ref or --overlay-only');
  if (from && (ref || overlayOnly)) throw new UserError(`give --from or --${ref ? 'ref' : 'overlay-only'}, not both`);
  const unknown = from && describeUnknown(environments, from);
  if (unknown) throw new UserError(unknown);
  if (from === to) throw new UserError(`--from and --to both name ${to}`, 'promote from another environment');
  if (!remove && !isPinned(environments, to)) {
    throw new UserError(`${to} is not pinned, so it follows the work tree`, 'give it "pinned: true" in chartsync.yaml');
  }
  return to;
}

/** Those of `offered` that were named, or all if none were. `lacks` says why another name is not on offer. */
function selectNamed<T extends { name: string }>(
  offered: T[],
  names: readonly string[],
  lacks: (name: string) => string,
): T[] {
  const known = offered.map(({ name }) => name);
  const missing = names.filter((name) => !known.includes(name));
  if (missing.length > 0)
    throw new ProblemError(...missing.map((name) => error('promote', withWayOut(lacks(name), suggest(name, known)))));
  return offered.filter(({ name }) => names.length === 0 || names.includes(name));
}

function findEntry(lock: LockEntry[], name: string, environment: string): LockEntry | undefined {
  return lock.find((entry) => entry.name === name && entry.environment === environment);
}

/** An environment that is not pinned runs what HEAD has, so promoting from it only narrows the choice. */
async function sourcesAtTip(
  { run, to, history, workTree }: PromoteContext,
  names: readonly string[],
): Promise<PinSource[]> {
  const { from, ref } = run.options;
  const found = ref ? await surveyAt(run, history.tip) : workTree;
  // A chart whose spec cannot be read looks like one that has none.
  const unread = found.problems.filter(({ file = '' }) => found.unreadSpecs.includes(file));
  if (unread.length > 0) throw new ProblemError(...unread.map((one) => withRemark(one, `at ${ref}`)));
  const { candidates } = found;
  const chosen = selectNamed(candidatesIn(candidatesIn(candidates, to), from), names, (name) =>
    candidates.some((candidate) => candidate.name === name)
      ? `chartsync/environments keeps ${name} out of ${[to, from].filter(Boolean).join(' or ')}`
      : `${ref ?? 'the work tree'} declares no AppChart ${name}`,
  );
  const duplicates = checkOnePerName(chosen, to);
  if (duplicates.length > 0) throw new ProblemError(...duplicates);
  return chosen.map((candidate) => ({ name: candidate.name, candidate }));
}

async function sourcesInLock(
  { run, workTree }: PromoteContext,
  names: readonly string[],
  entries: LockEntry[],
  environment: string,
): Promise<PinSource[]> {
  const covers = createScopeFilter(run.options.ignore, run.repository);
  const offered = entries.filter(
    ({ name, source }) => covers(source) || workTree.candidates.some((candidate) => candidate.name === name),
  );
  const sources: PinSource[] = [];
  for (const pin of selectNamed(offered, names, (name) => `${name} was never promoted to ${environment}`)) {
    const isLimitedToOthers = names.length === 0 && (await rebuild(run, pin)).failure?.code === 'not-at-commit';
    if (!isLimitedToOthers) sources.push({ name: pin.name, pin });
  }
  return sources;
}

async function planMoves(run: Run, to: string, names: readonly string[], lock: LockEntry[]) {
  const { repository, options, remote } = run;
  const workTree = survey(repository, options, remote);
  if (!options.ref && hasErrors(workTree.problems)) throw new ProblemError(...sortProblems(workTree.problems));
  const history = await openHistory(run);
  const context: PromoteContext = { run, to, history, workTree, warnings: [] };
  const from = options.overlayOnly ? to : options.from;
  const entries = lock.filter(({ environment }) => environment === from);
  const sources =
    from && isPinned(repository.environments, from)
      ? await sourcesInLock(context, names, entries, from)
      : await sourcesAtTip(context, names);
  if (sources.length === 0)
    throw new UserError(`${from ?? options.ref ?? 'this folder'} has no AppChart that ${to} could take`);

  await preloadRecorded(
    run.commits,
    lock.filter(({ environment }) => environment === to || environment === from),
  );
  const moves: Move[] = [];
  const problems = context.warnings;
  for (const source of sources.sort(byText(({ name }) => name))) {
    try {
      moves.push(await propose(context, source, findEntry(lock, source.name, to)));
    } catch (thrown) {
      problems.push(...problemsOf(thrown, 'promote'));
    }
  }
  for (const { name, before, after, refusal } of options.dryRun ? [] : moves) {
    if (before && after && refusal)
      problems.push(error('older', `${name}: ${describeStep(before, after)}: ${refusal}`));
  }
  if (hasErrors(problems)) throw new ProblemError(...sortProblems(problems));
  return { moves, warnings: sortProblems(problems) };
}

function planRemovals(to: string, names: readonly string[], lock: LockEntry[]) {
  if (names.length === 0) throw new UserError('--remove needs the names of the AppCharts to take out');
  const entries = lock.filter(({ environment }) => environment === to);
  const chosen = selectNamed(entries, names, (name) => `${name} is not pinned in ${to}`);
  return { moves: chosen.map((before): Move => ({ name: before.name, before })), warnings: [] };
}

/** Another promote may have written the lock since it was read, so this reads it again. */
function withMoves(repository: Repository, to: string, moves: Move[]): LockEntry[] {
  const lock = readLock(repository);
  const replaced = moves.map(({ name, before, after }) => {
    const now = findEntry(lock, name, to);
    if (isSamePin(now, before) || isSamePin(now, after)) return now;
    throw new UserError(`another promote changed ${name} meanwhile, so nothing was written`, 'try again');
  });
  return [...lock.filter((entry) => !replaced.includes(entry)), ...moves.flatMap(({ after }) => after ?? [])];
}

/** Records AppCharts in the lock, all of them or none. It writes no other file, and reaches no target. */
export async function promote(request: Request, names: readonly string[]): Promise<Promotion> {
  // An entry may outlive its environment.
  const env = request.options.remove ? undefined : request.options.to;
  await using run = openRun({ ...request, options: { ...request.options, env } });
  const { repository, options } = run;
  const to = checkOptions(options, repository);
  const lock = readLock(repository);
  const { moves, warnings } = options.remove ? planRemovals(to, names, lock) : await planMoves(run, to, names, lock);
  const path = lockPath(repository);
  const moved = moves.filter(hasMoved);
  if (moved.length > 0 && !options.dryRun) await updateFile(path, () => lockText(withMoves(repository, to, moved)));
  return { to, file: sourcePath(repository.root, path), moves, isDryRun: options.dryRun, warnings };
}
