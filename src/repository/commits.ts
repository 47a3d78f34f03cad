import { join } from 'node:path';
import { fetchCommit, isShallow } from '../clients/git/commits.ts';
import { findCommit, type GitCall, gitIn } from '../clients/git/git.ts';
import { createMemo } from '../lib/memo.ts';
import { problemsOf, UserError, withoutWayOut } from '../model/problem.ts';
import { failed, type Result } from '../model/reason.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import { loadTrees, openCommitFiles, rootNode } from './commit.ts';
import { type GitObjects, openObjects } from './objects.ts';

export type OpenedCommit = Result<Repository, 'commit-missing' | 'commit-unreadable'>;

/** The repository at other commits, each by its full id. */
export interface Commits {
  /** The whole repository at that commit, without environments. Its files are read as they are asked for. */
  open(commit: string): Promise<OpenedCommit>;
  /** The same for a commit that the checkout holds, without the files that `omit` names. Throws when it cannot. */
  openPart(commit: string, omit?: (file: string) => boolean): Repository;
  /** Only for speed: reads files and folders of many commits together. Paths start at the root. */
  preload(wanted: readonly { commit: string; path: string }[]): void;
}

export interface Fetching {
  /** The login and the time limit. */
  call(): GitCall;
  /** Whether a commit that the checkout lacks is fetched into it. Otherwise the failure says how to do that. */
  commits?: boolean;
  /** Whether a partial clone fetches the files that it lacks. */
  files?: boolean;
}

const IF_LOST = 'if a squash merge or a force-push has dropped it, promote again';

export function openCommits(runtime: Runtime, repository: Repository, fetching: Fetching): Commits {
  const { root, name, isGit, gitFolder, files: workTree } = repository;
  const git = gitIn(runtime, gitFolder ?? root);
  const openOnce = createMemo<Promise<OpenedCommit>>();
  const objectsOnce = createMemo<GitObjects>();
  // Two fetches at once would fight over the lock on .git/shallow.
  let lastOpened: Promise<unknown> = Promise.resolve();

  function objectsIn(folder: string | undefined): GitObjects {
    if (!folder) throw new UserError('this folder is not in a git checkout');
    return objectsOnce([folder], () => openObjects(runtime, folder, fetching.files ? fetching.call : undefined));
  }

  function repositoryAt(commit: string, omit?: (file: string) => boolean): Repository {
    const objects = objectsIn(gitFolder);
    const [tree] = objects.rootTrees([commit]);
    if (!tree) throw new UserError(`this checkout does not have the commit ${commit}`);
    const files = openCommitFiles(rootNode(objects, tree), { workTree, openSubmodule: objectsIn, omit });
    return { root, boundary: root, directory: root, scope: '.', name, isGit, gitFolder, files };
  }

  function causeOf(thrown: unknown): string {
    runtime.stopping.throwIfAborted();
    return withoutWayOut(problemsOf(thrown, 'git')[0]?.message ?? '');
  }

  function isHeld(commit: string): boolean {
    const objects = objectsIn(gitFolder);
    try {
      return objects.rootTrees([commit])[0] !== undefined;
    } catch (thrown) {
      // A partial clone fails on a commit that it has only been promised.
      if (thrown instanceof UserError) return false;
      throw thrown;
    }
  }

  async function whyMissing(commit: string): Promise<OpenedCommit | undefined> {
    if (isHeld(commit) || (await findCommit(git, commit))) return undefined;
    if (fetching.commits) {
      runtime.log.info(`Fetching the commit ${commit}`);
      return fetchCommit(git, commit, fetching.call()).then(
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

  async function open(commit: string): Promise<OpenedCommit> {
    try {
      return (await whyMissing(commit)) ?? { value: repositoryAt(commit) };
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
    openPart: repositoryAt,
    preload(wanted) {
      try {
        const objects = objectsIn(gitFolder);
        const trees = objects.rootTrees(wanted.map(({ commit }) => commit));
        const held = wanted.flatMap(({ path }, index) => {
          const tree = trees[index];
          return tree ? [{ root: rootNode(objects, tree), path: join(root, path) }] : [];
        });
        objects.preload(loadTrees(objects, held).flatMap((file) => [file, ...file.attributes].map(({ id }) => id)));
      } catch (thrown) {
        // The read that needs the file fails again, and says what it was for.
        if (!(thrown instanceof UserError)) throw thrown;
      }
    },
  };
}
