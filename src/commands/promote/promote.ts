import { sourcePath } from '../../lib/paths.ts';
import { updateFile } from '../../lib/write-files.ts';
import { describeUnknown, isPinned } from '../../model/environments.ts';
import { error, hasErrors, type Problem, ProblemError, sortProblems, UserError } from '../../model/problem.ts';
import { byText } from '../../model/records.ts';
import { suggest } from '../../model/wording.ts';
import { coverage } from '../../scan/ignore.ts';
import { type LockEntry, lockPath, lockText, readLock } from '../../scan/lock.ts';
import { checkOnePerName, readPinned } from '../../scan/pinned.ts';
import { rebuild } from '../../scan/rebuild.ts';
import { candidatesIn, overlayFor, type Survey, survey } from '../../scan/survey.ts';
import { openRun, type Request, type Run } from '../shared/run.ts';
import { openHead, type Proposed } from './from-head.ts';
import { hasMoved, isSamePin, type Move, type Promotion } from './moves.ts';

interface Promoting {
  run: Run;
  found: Survey;
  lock: LockEntry[];
  to: string;
  from?: string;
  /** None stands for all. */
  names: readonly string[];
}

function chooseEnvironments({ repository: { environments }, options: { to, from } }: Run) {
  if (!to) throw new UserError('promote needs --to, with the environment to promote to');
  const unknown = from && describeUnknown(environments, from);
  if (unknown) throw new UserError(unknown);
  if (from === to) throw new UserError(`--from and --to both name ${to}; promote from another environment`);
  if (!isPinned(environments, to)) {
    throw new UserError(`${to} is not pinned, so it follows the work tree; give it "pinned: true" in chartsync.yaml`);
  }
  return { to, from };
}

/** Those of `offered` that were named. `lacks` says why another name is not on offer. */
function named<T extends { name: string }>(
  offered: T[],
  names: readonly string[],
  lacks: (name: string) => string,
): T[] {
  const known = offered.map(({ name }) => name);
  const missing = names.filter((name) => !known.includes(name));
  const advice = (name: string) => (known.length > 0 ? `; ${suggest(name, known)}` : '');
  if (missing.length > 0)
    throw new ProblemError(...missing.map((name) => error('promote', lacks(name) + advice(name))));
  return offered.filter(({ name }) => names.length === 0 || names.includes(name));
}

function entryOf({ lock, to }: Promoting, name: string): LockEntry | undefined {
  return lock.find((entry) => entry.name === name && entry.environment === to);
}

/** An environment that is not pinned runs what HEAD has, so promoting from it only narrows the choice. */
async function fromHead(promoting: Promoting): Promise<Proposed[]> {
  const { run, found, to, from, names } = promoting;
  const offered = candidatesIn(candidatesIn(found.candidates, to), from);
  const chosen = named(offered, names, (name) =>
    found.candidates.some((candidate) => candidate.name === name)
      ? `chartsync/environments keeps ${name} out of ${[to, from].filter(Boolean).join(' or ')}`
      : `the work tree declares no AppChart ${name}`,
  );
  const propose = await openHead(run, found, to);
  const proposals: Proposed[] = [{ problems: checkOnePerName(chosen, to) }];
  for (const candidate of chosen) proposals.push(await propose(candidate, entryOf(promoting, candidate.name)));
  return proposals;
}

async function fromPins({ run, found, lock, to, from, names }: Promoting): Promise<Proposed[]> {
  const covers = coverage(run.options.ignore, run.repository);
  const isHere = ({ name, source }: LockEntry) => covers(source) || found.candidates.some((each) => each.name === name);
  const offered = lock.filter((entry) => entry.environment === from && isHere(entry));
  const proposals: Proposed[] = [];
  for (const theirs of named(offered, names, (name) => `${name} was never promoted to ${from}`)) {
    const entry = { ...theirs, environment: to };
    const { failure } = await rebuild(run, entry);
    // Its spec is limited to other environments.
    if (names.length === 0 && failure?.code === 'not-at-commit') continue;
    const { problems } = await readPinned(
      run,
      entry,
      overlayFor(found, entry.name, to),
      `${entry.name} is pinned in ${from}`,
    );
    proposals.push({ entry, problems });
  }
  return proposals;
}

/** Records AppCharts in the lock, all of them or none. It writes no other file, and reaches no target. */
export async function promote(request: Request, names: readonly string[]): Promise<Promotion> {
  await using run = openRun({ ...request, options: { ...request.options, env: request.options.to } });
  const { repository, options, remote } = run;
  const { to, from } = chooseEnvironments(run);
  const lock = readLock(repository);
  const found = survey(repository, options, remote);
  if (hasErrors(found.problems)) throw new ProblemError(...sortProblems(found.problems));

  const promoting = { run, found, lock, to, from, names };
  const proposals = await (isPinned(repository.environments, from) ? fromPins : fromHead)(promoting);
  const problems: Problem[] = sortProblems(proposals.flatMap((proposal) => proposal.problems));
  if (hasErrors(problems)) throw new ProblemError(...problems);
  const entries = proposals.flatMap(({ entry }) => entry ?? []).sort(byText(({ name }) => name));
  if (entries.length === 0) throw new UserError(`${from ?? 'this folder'} has no AppChart that ${to} could take`);

  const moves: Move[] = entries.map((after) => ({ before: entryOf(promoting, after.name), after }));
  const path = lockPath(repository);
  if (moves.some(hasMoved)) {
    // Another promote may have written the lock since it was read.
    await updateFile(path, () => {
      const now = readLock(repository);
      for (const { before, after } of moves) {
        const current = entryOf({ ...promoting, lock: now }, after.name);
        if (!isSamePin(current, before) && !isSamePin(current, after)) {
          throw new UserError(`another promote changed ${after.name} meanwhile, so nothing was written; try again`);
        }
      }
      const others = now.filter((old) => old.environment !== to || !entries.some(({ name }) => name === old.name));
      return lockText([...others, ...entries]);
    });
  }
  return { to, file: sourcePath(repository.root, path), moves, warnings: problems };
}
