import { findMergeBase, readCommit } from '../clients/git/commits.ts';
import { findCommit, type Git, gitIn } from '../clients/git/git.ts';
import type { BaseRevision } from '../model/desired.ts';
import { UserError, withWayOut } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import type { WorkTree } from '../repository/work-tree.ts';
import { scanBase } from './base-scan.ts';
import { readOrigin } from './origin.ts';
import type { Scanning } from './pinned.ts';

type BaseRun = Scanning & { runtime: Runtime; workTree?: WorkTree };

export interface Base {
  /** Where this branch left `--base`, so that what came after is the branch's own. */
  commit: string;
  repository: Repository;
  /** What `--base` names. */
  tip: string;
  atTip: Repository;
}

/** Undefined when the two have no commit in common that this clone holds. */
async function findFork(git: Git, tip: string): Promise<string | undefined> {
  // A shallow clone of a pull request's merge commit cannot follow it to its parents.
  const head = await readCommit(git, 'HEAD');
  if (!head || head.parents.includes(tip)) return tip;
  // In the middle of a merge, the work tree holds the other side too.
  const merging = await findCommit(git, 'MERGE_HEAD');
  return findMergeBase(git, tip, head.id, ...(merging ? [merging] : []));
}

/** What a sparse checkout leaves out of the work tree is left out of the base too. */
export async function findBase(run: BaseRun): Promise<Base> {
  const { runtime, repository, options, commits, workTree } = run;
  if (!repository.gitFolder) throw new UserError('--base needs git and a git checkout: this folder is not in one');
  const git = gitIn(runtime, repository.gitFolder);
  const tip = await findCommit(git, options.base ?? '');
  if (!tip) {
    throw new UserError(
      `--base: there is no commit "${options.base}" in this checkout`,
      'correct it, or fetch it first',
    );
  }
  const fork = await findFork(git, tip);
  if (!fork) {
    const fact = `this clone does not show where the branch left ${options.base}, so what that has gained since counts as undone`;
    runtime.log.warn(withWayOut(fact, 'in a shallow clone, fetch the history'));
  }
  const commit = fork ?? tip;
  const absent = workTree?.notCheckedOut().files;
  const open = (id: string) => commits.openPart(id, absent?.size ? (path) => absent.has(path) : undefined);
  return { commit, repository: open(commit), tip, atTip: open(tip) };
}

export async function openBase(run: BaseRun): Promise<BaseRevision> {
  const { commit, repository } = await findBase(run);
  const owner = run.options.owner || (await readOrigin(run)).owner;
  return { commit, owner, scan: () => scanBase(repository, run) };
}
