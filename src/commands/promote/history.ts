// What promote asks git: which commit to take from, and which commits will still be there later.

import { findCommit, gitIn } from '../../clients/git/git.ts';
import {
  askDefaultBranchName,
  findDefaultBranch,
  findMergeBase,
  isShallow,
  readOriginUrl,
} from '../../clients/git/history.ts';
import { createMemo } from '../../lib/memo.ts';
import { UserError } from '../../model/problem.ts';
import type { Run } from '../shared/run.ts';

export interface PinHistory {
  head: string;
  /** What `--ref` names, or else HEAD. */
  tip: string;
  /** The newest commits at or below the tip that the default branch has, on the remote and then here. */
  merged: string[];
  /** Undefined when the two have none, or the checkout lacks one of them. */
  mergeBase(a: string, b: string): Promise<string | undefined>;
  isShallow: boolean;
  /** In a shallow clone, also true when the history that would tell is missing. */
  lacks(commit: string, other: string): Promise<boolean>;
  /** Whether neither the default branch nor a tag is known to hold the commit, so that a squash merge, a rebase or deleting the branch would drop it. */
  isOnlyOnBranch(commit: string): Promise<boolean>;
  /** Whether the remote's default branch is known, and neither it nor a tag holds the commit. */
  isUnpushed(commit: string): Promise<boolean>;
}

export async function openHistory({ runtime, repository, options }: Run): Promise<PinHistory> {
  const { ref, offline, requestTimeout } = options;
  if (!repository.gitFolder)
    throw new UserError('promote records a commit, so it needs git and a git checkout: this folder is not in one');
  const git = gitIn(runtime, repository.gitFolder);
  const head = await findCommit(git, 'HEAD');
  if (!head) throw new UserError('promote records a commit, and this checkout has none', 'commit the charts first');
  const tip = ref ? ((await findCommit(git, ref)) ?? (await findCommit(git, `origin/${ref}`))) : head;
  if (!tip) throw new UserError(`--ref: there is no commit "${ref}" in this checkout`, 'correct it, or fetch it first');

  const askOnce = createMemo<Promise<string | undefined>>();
  const ask = (...args: string[]) => askOnce(args, async () => (await git(args)).trim() || undefined);
  const mergeBase = (a: string, b: string) => askOnce([a, b], () => findMergeBase(git, a, b));

  const hasOrigin = (await readOriginUrl(git)) !== '';
  let branches = await findDefaultBranch(git);
  if (branches.length === 0 && hasOrigin && !offline) {
    // Without an answer, only a tag vouches for a commit.
    const askName = () => askDefaultBranchName(git, { timeoutMs: requestTimeout }).catch(() => undefined);
    branches = await findDefaultBranch(git, askName);
  }
  const remote = branches.filter((branch) => branch.startsWith('refs/remotes/'));
  const holds = (commit: string, refs: string[]) =>
    ask('for-each-ref', '--count=1', `--contains=${commit}`, 'refs/tags', ...refs);
  const merged = (await Promise.all(branches.map((branch) => mergeBase(tip, branch)))).flatMap((base) => base ?? []);
  const shallow = await isShallow(git);
  return {
    head,
    tip,
    merged: [...new Set(merged)],
    mergeBase,
    isShallow: shallow,
    async lacks(commit, other) {
      const base = await mergeBase(commit, other);
      // In a whole clone, no merge base means that the other commit was lost, and promoting again is the way out.
      return base !== other && (shallow || base !== undefined);
    },
    // With neither a remote nor a default branch, there is nothing that this branch would be merged into.
    isOnlyOnBranch: async (commit) => (hasOrigin || merged.length > 0) && !(await holds(commit, branches)),
    isUnpushed: async (commit) => remote.length > 0 && !(await holds(commit, remote)),
  };
}
