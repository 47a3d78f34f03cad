// What promote asks git: which commit to take from, and which commits will still be there later.
import { isShallow } from '../../clients/git/commits.ts';
import { findCommit, gitIn } from '../../clients/git/git.ts';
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
  /** False when that is not known, as in a shallow clone. */
  lacks(commit: string, other: string): Promise<boolean>;
  /** Whether only a branch holds the commit, so that a squash merge, a rebase or deleting the branch would drop it. */
  isOnlyOnBranch(commit: string): Promise<boolean>;
  /** Whether the remote's default branch is known, and neither it nor a tag holds the commit. */
  isUnpushed(commit: string): Promise<boolean>;
}

export async function openHistory({ runtime, repository, options: { ref } }: Run): Promise<PinHistory> {
  if (!repository.gitFolder)
    throw new UserError('promote records a commit, so it needs git and a git checkout: this folder is not in one');
  const git = gitIn(runtime, repository.gitFolder);
  const head = await findCommit(git, 'HEAD');
  if (!head) throw new UserError('promote records a commit, and this checkout has none', 'commit the charts first');
  const tip = ref ? ((await findCommit(git, ref)) ?? (await findCommit(git, `origin/${ref}`))) : head;
  if (!tip) throw new UserError(`--ref: there is no commit "${ref}" in this checkout`, 'correct it, or fetch it first');

  const askOnce = createMemo<Promise<string | undefined>>();
  const ask = (...args: string[]) => askOnce(args, async () => (await git(args)).trim() || undefined);
  const mergeBase = (a: string, b: string) =>
    askOnce([a, b], () =>
      ask('merge-base', a, b).catch(async (thrown) => {
        // It also fails when the answer is "none". A real failure must not pass for that.
        if (!(await findCommit(git, a)) || !(await findCommit(git, b))) return undefined;
        const [all, unshared] = [
          await ask('rev-list', '--count', a, b),
          await ask('rev-list', '--count', `${a}...${b}`),
        ];
        if (all === unshared) return undefined;
        throw thrown;
      }),
    );

  const named = await ask('for-each-ref', '--format=%(symref:lstrip=3)', 'refs/remotes/origin/HEAD');
  const names = named ? [named] : ['main', 'master'];
  const remote = names.map((name) => `refs/remotes/origin/${name}`);
  const branches = [...remote, ...names.map((name) => `refs/heads/${name}`)];
  const holds = (commit: string, refs: string[]) =>
    ask('for-each-ref', '--count=1', `--contains=${commit}`, 'refs/tags', ...refs);
  const merged = (await Promise.all(branches.map((branch) => mergeBase(tip, branch)))).flatMap((base) => base ?? []);
  const shallow = await isShallow(git);
  return {
    head,
    tip,
    merged: [...new Set(merged)],
    mergeBase,
    lacks: async (commit, other) => !shallow && ![other, undefined].includes(await mergeBase(commit, other)),
    // Without a default branch there is nothing that this branch would be merged into.
    isOnlyOnBranch: async (commit) => merged.length > 0 && !(await holds(commit, branches)),
    isUnpushed: async (commit) => !!(await ask('for-each-ref', ...remote)) && !(await holds(commit, remote)),
  };
}
