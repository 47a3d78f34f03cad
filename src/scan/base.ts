import { findCommit, gitIn } from '../clients/git/git.ts';
import type { BaseRevision } from '../model/base-revision.ts';
import { messageOf, UserError } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import type { WorkTree } from '../repository/work-tree.ts';
import { scanBase } from './base-scan.ts';
import { readOrigin } from './origin.ts';
import type { Scanning } from './pinned.ts';

type BaseRun = Scanning & { runtime: Runtime; workTree?: WorkTree };

/** The repository at `--base`. What a sparse checkout leaves out of the work tree is left out of it too. */
export async function findBase(run: BaseRun): Promise<{ commit: string; repository: Repository }> {
  const { runtime, repository, options, commits, workTree } = run;
  const needsGit = (cause: string) => new UserError(`--base needs git and a git checkout: ${cause}`);
  if (!repository.gitFolder) throw needsGit('this folder is not in one');
  const commit = await findCommit(gitIn(runtime, repository.gitFolder), options.base ?? '').catch((thrown) => {
    throw needsGit(messageOf(thrown));
  });
  if (!commit) {
    throw new UserError(`--base: there is no commit "${options.base}" in this checkout; correct it, or fetch it first`);
  }
  const absent = workTree?.notCheckedOut().files;
  return { commit, repository: commits.openPart(commit, absent?.size ? (path) => absent.has(path) : undefined) };
}

export async function openBase(run: BaseRun): Promise<BaseRevision> {
  const { commit, repository } = await findBase(run);
  const owner = run.options.owner || (await readOrigin(run)).owner;
  return { commit, owner, scan: () => scanBase(repository, run), async close() {} };
}
