// A newer run that wrote nothing, or only deleted, leaves no marks. Only the remote's default branch tells of it.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MissingError, type RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { gitIn } from '../clients/git/git.ts';
import { type Commit, isShallow, readCommit, readOriginUrl, withoutFetching } from '../clients/git/history.ts';
import { ancestors, isInside } from '../lib/paths.ts';
import type { LaterCommit } from '../model/desired.ts';
import { hasErrors, ProblemError, UserError, withoutWayOut } from '../model/problem.ts';
import { type Reason, reason } from '../model/reason.ts';
import { isPinned } from '../model/repository.ts';
import { configure } from '../options/config.ts';
import { describeSwitch } from '../options/table.ts';
import { scanCommit } from './base.ts';
import { readLock } from './lock.ts';
import { type Checkout, type GitContext, type OriginCopy, openOriginCopy } from './origin.ts';

/** Each of them is scanned, and a revert usually follows soon. */
const MAX_LATER_COMMITS = 20;

/** The tip of the default branch and its first commits after `head`. The checkout's own refs may be old, or reset to `head`. */
async function listLaterCommits(context: GitContext, checkout: Checkout, head: Commit): Promise<string[]> {
  const local = withoutFetching(gitIn(context.runtime, checkout.workTree));
  const shallow = await isShallow(local);
  const mayBePushed = shallow
    ? await readOriginUrl(local)
    : await local(['for-each-ref', '--count=1', `--contains=${head.id}`, 'refs/remotes/origin']);
  if (!mayBePushed) return [];
  if (context.options.offline) {
    const why = describeSwitch(context.options, 'offline');
    context.runtime.log.info(`Note: origin was not asked whether a newer commit took a change back, since ${why}`);
    return [];
  }
  await using origin = await openOriginCopy(context, checkout, head.id);
  const tip = /^(\w+)\tHEAD$/m.exec(await origin.git(['ls-remote', 'origin', 'HEAD']))?.[1];
  if (!tip || tip === head.id || head.parents.includes(tip)) return [];
  const isHeld = !shallow && (await readCommit(local, tip));
  // This brings the tip's ancestors, and no other commit.
  if (!isHeld) await origin.fetch('--filter=tree:0', 'origin', tip);
  const git = isHeld ? local : withoutFetching(origin.git);
  if (!(await readCommit(git, head.id))) return [];
  const list = async (...flags: string[]) =>
    (await git(['rev-list', '--reverse', '--ancestry-path', ...flags, `${head.id}..${tip}`])).match(/\w+/g);
  // The merge of a `git pull` makes what the default branch had its second parent.
  const ids = (await list('--first-parent')) ?? (await list());
  return ids ? [...new Set([tip, ...ids.slice(0, MAX_LATER_COMMITS)])] : [];
}

/** A download that fails today says nothing about the commit, so it must not pass for an error in its files. */
async function scanOrThrow(context: GitContext): ReturnType<typeof scanCommit> {
  const failures: unknown[] = [];
  const dependency: RemoteCharts['dependency'] = (...args) =>
    context.remote.dependency(...args).catch((thrown) => {
      if (!(thrown instanceof MissingError)) failures.push(thrown);
      throw thrown;
    });
  const scan = await scanCommit(context.repository, { ...context, remote: { ...context.remote, dependency } });
  if (failures.length > 0) throw failures[0];
  return scan;
}

/** Undefined for a commit whose chartsync.yaml or lock has an error, since no run has applied that. */
async function scanLaterCommit(
  context: GitContext,
  checkout: Checkout,
  origin: OriginCopy,
  commit: string,
): Promise<LaterCommit | undefined> {
  const { repository, options } = context;
  const { commits } = origin;
  // The copy has no submodules.
  const isInSubmodule = (path: string) =>
    ancestors(path).some((folder) => !isInside(folder, checkout.workTree) && existsSync(join(folder, '.git')));
  const located = {
    ...commits.openPart(commit),
    directory: origin.locate(repository.directory),
    scope: repository.scope,
  };
  if (located.files.kindOf(located.directory) !== 'folder') {
    return { commit, appCharts: [], wouldShow: () => !isInSubmodule(repository.directory) };
  }
  try {
    const atCommit = configure(located, {}).repository;
    const pinned = (isPinned(atCommit.environments, options.env) ? readLock(atCommit) : [])
      .filter(({ environment }) => environment === options.env)
      .flatMap(({ commit, overlay }) => (typeof overlay === 'object' ? [commit, overlay.commit] : [commit]));
    if (pinned.length > 0) await origin.fetch('--depth=1', 'origin', ...new Set(pinned));
    const { appCharts, problems } = await scanOrThrow({ ...context, repository: atCommit, commits });
    const wouldShow = (source: string) => !hasErrors(problems) && !isInSubmodule(join(repository.root, source));
    return { commit, appCharts, wouldShow };
  } catch (thrown) {
    if (thrown instanceof ProblemError) return undefined;
    throw thrown;
  }
}

async function* scanLaterCommits(context: GitContext, checkout: Checkout, head: Commit): AsyncGenerator<LaterCommit> {
  const ids = await listLaterCommits(context, checkout, head);
  if (ids.length === 0) return;
  await using origin = await openOriginCopy(context, checkout, head.id);
  await origin.fetch('--depth=1', 'origin', ...ids);
  for (const id of ids) {
    const later = await scanLaterCommit(context, checkout, origin, id);
    if (later) yield later;
  }
}

export async function findTakenBack<T extends { name: string }>(
  context: GitContext,
  changes: readonly T[],
  isTakenBack: (change: T, later: LaterCommit) => boolean,
): Promise<Map<string, Reason>> {
  const { runtime, options, origin, followsRef } = context;
  const { checkout } = origin;
  const found = new Map<string, Reason>();
  const isSkipped = options.allowOlder || options.base || followsRef;
  if (changes.length === 0 || !checkout?.head || isSkipped) return found;
  const remaining = () => changes.filter(({ name }) => !found.has(name));
  try {
    for await (const later of scanLaterCommits(context, checkout, checkout.head)) {
      const fact = `the newer commit ${later.commit} of the default branch has taken this change back`;
      const takenBack = reason('newer-commit', fact, 'run on that commit or a later one, or pass --allow-older');
      for (const change of remaining()) if (isTakenBack(change, later)) found.set(change.name, takenBack);
      if (remaining().length === 0) break;
    }
  } catch (thrown) {
    runtime.stopping.throwIfAborted();
    if (!(thrown instanceof UserError)) throw thrown;
    const fact = `the default branch of origin cannot be read, and may have taken this change back: ${withoutWayOut(thrown.message)}`;
    const wayOut = 'let git reach origin, or pass --allow-unchecked, or --offline if it never can';
    if (options.allowUnchecked) runtime.log.warn(fact);
    else for (const { name } of remaining()) found.set(name, reason('history-unknown', fact, wayOut));
  }
  return found;
}
