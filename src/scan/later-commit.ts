// A newer run that wrote nothing, or only deleted, leaves no marks. Only the remote's default branch tells of it.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ancestryOf, type Commit, isShallow, readCommit, withoutFetching } from '../clients/git/commits.ts';
import { gitIn } from '../clients/git/git.ts';
import { ancestors, isInside } from '../lib/paths.ts';
import type { LaterCommit } from '../model/desired.ts';
import { hasErrors, problemsOf } from '../model/problem.ts';
import { type Reason, reason } from '../model/reason.ts';
import { isPinned } from '../model/repository.ts';
import { configure } from '../options/config.ts';
import { openCommits } from '../repository/commits.ts';
import { scanCommit } from './base-scan.ts';
import { readLock } from './lock.ts';
import { type Checkout, type GitContext, openOriginCopy } from './origin.ts';

export function takenBack({ commit }: LaterCommit): Reason {
  const fact = `the newer commit ${commit} of the default branch has taken this change back`;
  return reason('newer-commit', fact, 'run on that commit or a later one, or pass --allow-older');
}

/** The tip of the default branch, if it descends from `head`. The checkout's own refs may be old, or reset to `head`. */
async function findTipAfter(context: GitContext, checkout: Checkout, head: Commit): Promise<string | undefined> {
  const local = withoutFetching(gitIn(context.runtime, checkout.workTree));
  const shallow = await isShallow(local);
  const isPushed =
    shallow || (await local(['for-each-ref', '--count=1', `--contains=${head.id}`, 'refs/remotes/origin']));
  if (!isPushed) return undefined;
  await using origin = await openOriginCopy(context, checkout, head.id);
  const tip = /^(\w+)\tHEAD$/m.exec(await origin.git(['ls-remote', 'origin', 'HEAD']))?.[1];
  if (!tip || tip === head.id || head.parents.includes(tip)) return undefined;
  if (!shallow && (await readCommit(local, tip))) {
    return (await ancestryOf(local, head.id, tip)) === 'precedes' ? tip : undefined;
  }
  // This brings the tip's ancestors, and no other commit.
  await origin.fetch('--filter=tree:0', 'origin', tip);
  return (await readCommit(withoutFetching(origin.git), head.id)) && tip;
}

async function scanAtOrigin(context: GitContext, checkout: Checkout, commit: string): Promise<LaterCommit> {
  const { runtime, repository, options } = context;
  await using origin = await openOriginCopy(context, checkout, commit);
  await origin.fetch('--depth=1', 'origin', commit);
  const inCopy = (path: string) => join(origin.folder, relative(checkout.workTree, path));
  const copy = { ...repository, root: inCopy(repository.root), gitFolder: origin.folder };
  const commits = openCommits(runtime, copy, { call: () => ({}) });
  const located = { ...commits.openPart(commit), directory: inCopy(repository.directory), scope: repository.scope };
  const isThere = located.files.kindOf(located.directory) === 'folder';
  if (!isThere) return { commit, appCharts: [], wouldShow: () => !isInSubmodule(repository.directory) };
  const atCommit = configure(located, {}).repository;
  if (isPinned(atCommit.environments, options.env)) {
    const pinned = readLock(atCommit)
      .filter(({ environment }) => environment === options.env)
      .flatMap(({ commit, overlay }) => (typeof overlay === 'object' ? [commit, overlay.commit] : [commit]));
    if (pinned.length > 0) await origin.fetch('--depth=1', 'origin', ...new Set(pinned));
  }
  const { appCharts, problems } = await scanCommit(atCommit, { ...context, repository: atCommit, commits });
  const wouldShow = (source: string) => !hasErrors(problems) && !isInSubmodule(join(repository.root, source));
  return { commit, appCharts, wouldShow };

  /** The copy has none. */
  function isInSubmodule(path: string): boolean {
    return ancestors(path).some((folder) => !isInside(folder, checkout.workTree) && existsSync(join(folder, '.git')));
  }
}

/** A remote that cannot be asked leaves only the marks to go by, with a warning. */
export async function findLaterCommit(context: GitContext): Promise<LaterCommit | undefined> {
  const { runtime, options, origin, followsRef } = context;
  const { checkout } = origin;
  if (!checkout?.head || options.offline || options.allowOlder || options.base || followsRef) return undefined;
  try {
    const tip = await findTipAfter(context, checkout, checkout.head);
    return tip ? await scanAtOrigin(context, checkout, tip) : undefined;
  } catch (thrown) {
    runtime.stopping.throwIfAborted();
    const cause = problemsOf(thrown, 'git')[0]?.message;
    runtime.log.warn(
      `the default branch of origin was not read, so a change that it has taken back may be applied: ${cause}`,
    );
    return undefined;
  }
}
