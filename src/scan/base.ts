import { openRemoteCharts } from '../clients/chart-hosts/open.ts';
import { findCommit, gitIn } from '../clients/git/git.ts';
import type { BaseRevision } from '../model/base-revision.ts';
import { messageOf, UserError } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';
import { scanBase } from './base-scan.ts';
import { type CommitCopy, copyCommit, workTreeOf } from './commit-copy.ts';
import type { Commits } from './commits.ts';
import { readOrigin } from './origin.ts';

export async function findBase(runtime: Runtime, repository: Repository, ref: string): Promise<string> {
  await workTreeOf(runtime, repository).catch((thrown) => {
    throw new UserError(`--base needs git and a git checkout: ${messageOf(thrown)}`);
  });
  const commit = await findCommit(gitIn(runtime, repository.directory), ref);
  if (commit) return commit;
  throw new UserError(`--base: there is no commit "${ref}" in this checkout; correct it, or fetch it first`);
}

export async function openBase(
  runtime: Runtime,
  options: Options,
  repository: Repository,
  commits: Commits,
): Promise<BaseRevision> {
  const commit = await findBase(runtime, repository, options.base ?? '');
  const owner = options.owner || (await readOrigin(repository, runtime)).owner;
  const remote = openRemoteCharts(runtime, options);
  let copy: CommitCopy | undefined;
  return {
    commit,
    owner,
    async scan() {
      copy ??= await copyCommit(runtime, repository, commit);
      return scanBase(copy.root, { repository, options, remote, commits });
    },
    async close() {
      await Promise.all([remote.close(), copy?.close()]);
    },
  };
}
