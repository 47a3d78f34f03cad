import { fetchCommit, githubLogin, isCommitId } from '../clients/git/commits.ts';
import { findCommit, type Git } from '../clients/git/git.ts';
import { messageOf, UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';
import type { PullRequest } from './pull-request.ts';

/** The event's base can be older than the one that GitHub merged into, and others' changes would show as ours. */
export async function baseCommitOf(git: Git, { base, head }: PullRequest): Promise<string> {
  const checkedOut = await git(['cat-file', 'commit', 'HEAD']).catch((thrown) => {
    throw new UserError(`there are no credentials, and no git checkout to compare with its base: ${messageOf(thrown)}`);
  });
  const [, first, second] = /^tree \w+\nparent (\w+)\nparent (\w+)\n/.exec(checkedOut) ?? [];
  const commit = second && second === head?.sha ? first : base?.sha;
  if (!commit) throw new UserError("there are no credentials, and the event does not name the pull request's base");
  return commit;
}

/** Fetches a commit that the checkout lacks, when it is named by its id. No ref changes. */
export async function fetchIfMissing(runtime: Runtime, git: Git, commit: string, options: Options): Promise<void> {
  if (!isCommitId(commit) || (await findCommit(git, commit))) return;
  await runtime.log.phase('Fetching the base commit', async () => {
    const call = { config: githubLogin(runtime, options.githubToken), timeoutMs: options.requestTimeout };
    await fetchCommit(git, commit, call).catch((thrown) => {
      throw new UserError(`cannot fetch the base ${commit}: ${messageOf(thrown)}; check out with fetch-depth: 0`);
    });
  });
}
