import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { fetchCommit, isShallow } from '../clients/git/commits.ts';
import { findCommit, type GitCall, gitIn } from '../clients/git/git.ts';
import { createMemo } from '../lib/memo.ts';
import { problemsOf } from '../model/problem.ts';
import { failed, type Result } from '../model/reason.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import { checkOutExactly } from './checkout-exactly.ts';
import { type CommitCopy, copyCommit } from './commit-copy.ts';
import { type Survey, survey } from './survey.ts';

export type OpenedCommit = Result<Survey, 'commit-missing' | 'commit-unreadable'>;

/** The repository at other commits. Their charts can be loaded until it is closed. */
export interface Commits {
  /** Takes a commit's full id, and surveys it from the root. Each is copied once. */
  open(commit: string): Promise<OpenedCommit>;
  close(): Promise<void>;
}

const IF_LOST = 'if a squash merge or a force-push has dropped it, promote again';

/** With `fetching`, a commit that the checkout lacks is fetched into it. Without, the failure says how to do that. */
export function openCommits(
  runtime: Runtime,
  repository: Repository,
  remote: Pick<RemoteCharts, 'dependency'>,
  fetching?: () => GitCall,
): Commits {
  const git = gitIn(runtime, repository.directory);
  const openOnce = createMemo<Promise<OpenedCommit>>();
  const copies: CommitCopy[] = [];
  // Two fetches at once would fight over the lock on .git/shallow.
  let lastOpened: Promise<unknown> = Promise.resolve();

  async function whyMissing(commit: string): Promise<OpenedCommit | undefined> {
    if (await findCommit(git, commit)) return undefined;
    if (fetching) {
      runtime.log.info(`Fetching the commit ${commit}`);
      return fetchCommit(git, commit, fetching()).then(
        () => undefined,
        (thrown) => failed('commit-missing', `the commit ${commit} cannot be fetched: ${causeOf(thrown)}`, IF_LOST),
      );
    }
    const shallow = await isShallow(git);
    return failed(
      'commit-missing',
      `this ${shallow ? 'shallow clone' : 'checkout'} does not have the commit ${commit}`,
      `run "git fetch ${shallow ? '--depth=1 ' : ''}origin ${commit}", or, ${IF_LOST}`,
    );
  }

  function causeOf(thrown: unknown): string {
    runtime.stopping.throwIfAborted();
    return problemsOf(thrown, 'git')[0]?.message ?? '';
  }

  async function open(commit: string): Promise<OpenedCommit> {
    try {
      const missing = await whyMissing(commit);
      if (missing) return missing;
      const copy = await copyCommit(runtime, repository, commit, (...args) =>
        checkOutExactly(...args, { login: fetching?.().config }),
      );
      copies.push(copy);
      const { root } = copy;
      const then = { root, boundary: root, directory: root, scope: '.', name: repository.name, isGit: false };
      return { value: survey(then, { ignore: [] }, remote) };
    } catch (thrown) {
      const fact = `the commit ${commit} cannot be read: ${causeOf(thrown)}`;
      return failed('commit-unreadable', fact, 'run chartsync in a git checkout, with git on PATH');
    }
  }

  return {
    open: (commit) =>
      openOnce([commit], () => {
        const opened = lastOpened.then(() => open(commit));
        lastOpened = opened;
        return opened;
      }),
    async close() {
      await lastOpened.catch(() => {});
      await Promise.all(copies.map((copy) => copy.close()));
    },
  };
}
