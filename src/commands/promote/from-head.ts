import { isDeepStrictEqual } from 'node:util';
import { findCommit, type Git, gitIn } from '../../clients/git/git.ts';
import { createMemo } from '../../lib/memo.ts';
import { error, hasErrors, messageOf, type Problem, UserError, warning } from '../../model/problem.ts';
import { sentenceOf } from '../../model/reason.ts';
import { some } from '../../model/wording.ts';
import type { LockEntry } from '../../scan/lock.ts';
import { contentOf } from '../../scan/pinned.ts';
import { readCandidate } from '../../scan/read-candidate.ts';
import { type Rebuilt, rebuild } from '../../scan/rebuild.ts';
import { type Candidate, overlayFor, type Survey } from '../../scan/survey.ts';
import type { Run } from '../shared/run.ts';
import { changedPaths, changesWithin, differingFiles } from './uncommitted.ts';

/** The entry to record, unless one of the problems is an error. */
export interface Proposed {
  entry?: LockEntry;
  problems: Problem[];
}

const MAIN_BRANCHES = ['origin/HEAD', 'origin/main', 'origin/master', 'main', 'master'];

/** Undefined when the two have none, or the checkout lacks one of them. */
function mergeBase(git: Git, a: string, b: string): Promise<string | undefined> {
  return git(['merge-base', a, b]).then(
    (id) => id.trim(),
    () => undefined,
  );
}

/** The newest commit below HEAD that the main branch has, and that no squash merge can therefore drop. */
async function lastMerged(git: Git, head: string): Promise<string> {
  for (const branch of MAIN_BRANCHES) {
    const base = await mergeBase(git, head, branch);
    if (base) return base;
  }
  return head;
}

function isSame(a: Rebuilt, b: Rebuilt | undefined): boolean {
  const essence = (rebuilt: Rebuilt) => [contentOf(rebuilt), rebuilt.written?.value];
  return b?.declared !== undefined && isDeepStrictEqual(essence(a), essence(b));
}

/** Gives what HEAD holds of a candidate. `before` is the entry that it would replace. */
export async function openHead(run: Run, found: Survey, environment: string) {
  const git = gitIn(run.runtime, run.repository.directory);
  const head = await findCommit(git, 'HEAD').catch((thrown) => {
    throw new UserError(`promote records a commit, so it needs git and a git checkout: ${messageOf(thrown)}`);
  });
  if (!head) throw new UserError('promote records a commit, and this checkout has none; commit the charts first');
  const [changed, merged] = await Promise.all([changedPaths(run), lastMerged(git, head)]);
  const askOnce = createMemo<Promise<string | undefined>>();
  const isAncestor = async (commit: string) => (await askOnce([commit], () => mergeBase(git, head, commit))) === commit;

  return async (candidate: Candidate, before: LockEntry | undefined): Promise<Proposed> => {
    const { name, source } = candidate;
    const overlay = overlayFor(found, name, environment);
    const { declared, problems } = await readCandidate(found, candidate, overlay, run.options);
    if (!declared || hasErrors(problems)) return { problems };
    const refuse = (message: string) => ({ problems: [error('uncommitted', message, declared.place)] });
    const uncommitted = (paths: string[]) =>
      refuse(`${name} has uncommitted changes (${some(paths)}); commit or undo them`);
    const own = changesWithin(declared, changed, found);
    if (own.length > 0) return uncommitted(own);

    const at = (commit: string) => rebuild(run, { name, source, commit }, overlay);
    const { value: atHead, failure } = await at(head);
    if (!atHead?.declared) {
      const cause = failure ? sentenceOf(failure) : atHead.problems.map(({ message }) => message).join('; ');
      return refuse(`${name} cannot be built from what is committed (${cause}); commit all that it needs`);
    }
    const differing = await differingFiles(declared, atHead.declared);
    if (differing.length > 0 && changed.length > 0) return uncommitted(differing);

    // An older commit with the same content keeps the lock still, or outlives a squash merge of this branch.
    const holdsSame = async (older: string) => isSame(atHead, (await at(older)).value);
    const kept =
      before && (await isAncestor(before.commit)) && (await holdsSame(before.commit)) ? before.commit : undefined;
    const commit = kept ?? ((await holdsSame(merged)) ? merged : head);
    const warnings = [
      differing.length > 0 && `${name} has files that git ignores (${some(differing)}), and is promoted without them`,
      !kept &&
        commit !== merged &&
        `${name} is promoted from a commit that the main branch does not have yet, and a squash or rebase would drop it; merge the change first and promote again, or use a merge commit`,
    ];
    return {
      entry: { name, environment, source, commit, ...contentOf(atHead) },
      problems: [
        ...problems,
        ...warnings.flatMap((message) => (message ? [warning('promote', message, declared.place)] : [])),
      ],
    };
  };
}
