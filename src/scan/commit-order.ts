// Whether the commit that a run is on may change or delete an AppChart: not if a newer commit wrote it.

import { join } from 'node:path';
import { FAILSAFE_SCHEMA } from 'js-yaml';
import { type Git, gitIn } from '../clients/git/git.ts';
import {
  askDefaultBranchName,
  type Commit,
  compareCommits,
  findDefaultBranch,
  isCommitId,
  isShallow,
  readCommit,
  withoutFetching,
} from '../clients/git/history.ts';
import { textAt } from '../lib/data.ts';
import { createMemo, once } from '../lib/memo.ts';
import { sourcePath } from '../lib/paths.ts';
import { parseYaml } from '../lib/yaml.ts';
import type { LiveAppChart, Marks } from '../model/appchart.ts';
import type { OrderDoubt } from '../model/desired.ts';
import { appliedCommit } from '../model/marks.ts';
import { UserError, withoutWayOut } from '../model/problem.ts';
import { failed, type Reason, type Result, reason } from '../model/reason.ts';
import { isYamlName } from '../model/repository.ts';
import { type Checkout, type GitContext, type OriginCopy, openOriginCopy } from './origin.ts';

/** The commit that an AppChart's marks record. */
interface WritingCommit {
  id: string;
  time?: number;
  /** When the target says that it was applied. The commit is no newer than that. */
  appliedAt?: number;
}

interface CommitHistory {
  head: Commit;
  write: 'change' | 'delete';
  /** It is what a ref names on the remote right now. */
  followsRef?: boolean;
  local: Git;
  isShallow(): Promise<boolean>;
  /** The commits of all the remote's branches, without their files. */
  remote(): Promise<Result<OriginCopy>>;
  /** The name of the remote's default branch, if the remote tells it. */
  defaultBranchName(): Promise<string | undefined>;
}

const ALLOW = 'or pass --allow-older';

function newerCommitReason({ id }: WritingCommit): Reason {
  return reason('newer-commit', `the newer commit ${id} wrote it`, `run on that commit or a later one, ${ALLOW}`);
}

function unknownOrderReason({ id }: WritingCommit, cause: string): Reason {
  const fact = `the commit ${id} wrote it, and may be newer than this one (${withoutWayOut(cause)})`;
  return reason('history-unknown', fact, `fetch the whole history, as fetch-depth: 0 does, ${ALLOW}`);
}

function descendantReason(writer: WritingCommit): OrderDoubt {
  return { ...newerCommitReason(writer), isCertain: true };
}

/** When neither commit descends from the other, as after a force-push, the later date wins. */
function checkDates(head: Commit, writer: WritingCommit): Reason | undefined {
  return writer.time !== undefined && writer.time > head.time ? newerCommitReason(writer) : undefined;
}

/** Whether this commit is later than the writing one. Undefined when that has no recorded date. */
function compareDates(head: Commit, { time, appliedAt }: WritingCommit): 'later' | 'same' | 'earlier' | undefined {
  const latest = time ?? appliedAt;
  if (latest === undefined) return undefined;
  if (head.time === latest) return 'same';
  return head.time > latest ? 'later' : 'earlier';
}

function orFailure<T>(work: Promise<T>): Promise<Result<T>> {
  return work.then(
    (value) => ({ value }),
    (thrown) => (thrown instanceof UserError ? failed('git-failed', thrown.message) : Promise.reject(thrown)),
  );
}

/**
 * A branch that lacks an AppChart because another branch added it later has not deleted it. `git` holds the remote's
 * branches, and `changesSource` tells whether this commit's own history has touched the AppChart's source.
 */
async function checkOtherBranches(
  git: Git,
  writer: WritingCommit,
  changesSource: () => Promise<boolean>,
): Promise<OrderDoubt | undefined> {
  const listing = await git([
    'for-each-ref',
    `--contains=${writer.id}`,
    '--format=%(refname:lstrip=2)',
    'refs/remotes',
  ]);
  const branch = listing.split('\n').find((name) => name && !name.endsWith('/HEAD'));
  if (!branch || (await changesSource())) return undefined;
  const fact = `the commit ${writer.id} of ${branch} wrote it, and this commit does not include that one`;
  return reason('newer-commit', fact, `merge that branch first, ${ALLOW}`);
}

/**
 * Neither commit includes the other. If the default branch has the writing one, this commit is on a stale branch. If
 * not, a force-push or a squash merge has replaced the writing commit, or it was a trial, and so the dates decide.
 */
async function checkDiverged(
  history: CommitHistory,
  git: Git,
  writer: WritingCommit,
  changesSource: () => Promise<boolean>,
): Promise<OrderDoubt | undefined> {
  const [branch] = history.followsRef ? [] : await findDefaultBranch(git, history.defaultBranchName);
  if (branch && (await compareCommits(git, branch, writer.id)) === 'includes') {
    const fact = `the commit ${writer.id} of the default branch wrote it, and this commit does not include that one`;
    return { ...reason('newer-commit', fact, `merge that branch first, ${ALLOW}`), isCertain: true };
  }
  const doubt = checkDates(history.head, writer);
  return doubt ?? (history.write === 'delete' ? checkOtherBranches(git, writer, changesSource) : undefined);
}

async function changesPath(git: Git, range: string[], path: string): Promise<boolean> {
  return (await git(['rev-list', '-1', ...range, '--', `:(literal)${path}`])) !== '';
}

async function checkOrderAtOrigin(
  history: CommitHistory,
  { git, fetch }: OriginCopy,
  writer: WritingCommit,
  path: string,
): Promise<OrderDoubt | undefined> {
  const { head, followsRef, local } = history;
  async function find(id: string): Promise<Commit | undefined> {
    const known = await readCommit(withoutFetching(git), id);
    // A commit on no branch, such as the merge of a pull request, can still be there.
    if (known || (await orFailure(fetch('--filter=tree:0', 'origin', id))).failure) return known;
    return readCommit(git, id);
  }
  // A force-push has taken the commit off every branch, and what the ref names now is what is wanted.
  if (followsRef && !(await readCommit(withoutFetching(git), writer.id))) return undefined;
  const [written, isPushed] = [await find(writer.id), await find(head.id)];
  const ancestry = written && isPushed ? await compareCommits(git, head.id, writer.id) : 'diverged';
  if (ancestry !== 'diverged') return ancestry === 'precedes' ? descendantReason(writer) : undefined;
  if (written) {
    // No one repository holds both commits when this one is not pushed yet.
    const changesSource = () =>
      isPushed
        ? changesPath(git, [`${writer.id}..${head.id}`], path)
        : changesPath(local, [`--since=@${written.time}`, head.id], path);
    return checkDiverged(history, git, written, changesSource);
  }
  if (writer.time !== undefined) return checkDates(head, writer);
  // The commit was rewritten and has no date on record. What is newest on a branch now came after it.
  const age = compareDates(head, writer);
  const isNewest = isPushed ? (await git(['for-each-ref', `--points-at=${head.id}`])) !== '' : age !== 'earlier';
  return isNewest || age === 'later' ? undefined : unknownOrderReason(writer, 'the origin remote no longer has it');
}

async function checkOrder(
  history: CommitHistory,
  recorded: WritingCommit,
  path: string,
): Promise<OrderDoubt | undefined> {
  const { head, local } = history;
  if (recorded.id === head.id || head.parents.includes(recorded.id)) return undefined;
  const held = await readCommit(local, recorded.id);
  const writer = held ?? recorded;
  const ancestry = held && (await compareCommits(local, head.id, writer.id));
  if (ancestry === 'includes') return undefined;
  if (ancestry === 'precedes' && !history.followsRef) return descendantReason(writer);

  const isShallow = await history.isShallow();
  if (!isShallow && ancestry === 'diverged') {
    return checkDiverged(history, local, writer, () => changesPath(local, [`${writer.id}..${head.id}`], path));
  }
  const remote = await history.remote();
  if (remote.value) return checkOrderAtOrigin(history, remote.value, writer, path);
  // A whole clone that has never seen the commit has a history that was rewritten, unless the dates say otherwise.
  const age = compareDates(head, writer);
  const mayBeOlder = isShallow ? age !== 'later' : age === 'earlier';
  return checkDates(head, writer) ?? (mayBeOlder ? unknownOrderReason(writer, remote.failure.fact) : undefined);
}

/** Marks of format 1 do not name their AppChart, but their commit tells which AppCharts their source declared. */
async function checkIsCopy(
  history: CommitHistory,
  name: string,
  marks: Marks,
  path: string,
): Promise<OrderDoubt | undefined> {
  const read = async (git: Git) =>
    parseYaml(await git(['cat-file', 'blob', `${marks.commit}:${path}`]), { file: path, schema: FAILSAFE_SCHEMA });
  let file = await orFailure(read(history.local));
  const remote = file.failure && (await history.isShallow()) ? (await history.remote()).value : undefined;
  if (remote) file = await orFailure(read(remote.git));
  const names = (file.value ?? []).flatMap(({ value }) => textAt(value, 'metadata', 'name') || []);
  if (names.length === 0 || names.includes(marks.versionOf ?? name)) return undefined;
  const fact = `${marks.source} did not declare it at the commit in its marks, so it is taken for a copy`;
  return reason('copy', fact, 'if it is not needed, delete it by hand');
}

async function fetchBranches(copy: OriginCopy): Promise<OriginCopy> {
  await copy.fetch('--filter=tree:0', 'origin', '+refs/heads/*:refs/remotes/origin/*');
  return copy;
}

export async function checkCommitOrder(
  context: GitContext,
  checkout: Checkout,
  appCharts: readonly LiveAppChart[],
  write: CommitHistory['write'],
): Promise<Map<string, OrderDoubt>> {
  const { head, workTree } = checkout;
  const local = withoutFetching(gitIn(context.runtime, workTree));
  let copy: OriginCopy | undefined;
  const defaultBranchName: CommitHistory['defaultBranchName'] = once(async () => {
    const remote = await history?.remote();
    return remote?.value && askDefaultBranchName(remote.value.git);
  });
  const history: CommitHistory | undefined = head && {
    head,
    write,
    defaultBranchName,
    followsRef: context.followsRef,
    local,
    isShallow: once(() => isShallow(local)),
    remote: once(async () => {
      const opened = await orFailure(openOriginCopy(context, checkout, head.id));
      copy = opened.value;
      return copy ? orFailure(fetchBranches(copy)) : opened;
    }),
  };
  const compareOnce = createMemo<Promise<OrderDoubt | undefined>>();

  async function checkAppChart({ name, marks, writtenAt }: LiveAppChart): Promise<OrderDoubt | undefined> {
    // A pin may go back, so in a pinned environment the commit of the lock counts.
    const id = appliedCommit(marks);
    if (!marks || !id || !isCommitId(id)) return undefined;
    const writer = { id, time: marks.commitTime, appliedAt: writtenAt };
    if (!history) return unknownOrderReason(writer, 'this checkout has no commit');
    const path = sourcePath(workTree, join(context.repository.root, marks.source));
    const mayBeCopy = write === 'delete' && marks.name === undefined && isYamlName(path);
    const key = [id, write === 'delete' && path, writer.time ?? writtenAt];
    const compare = () => compareOnce(key, () => checkOrder(history, writer, path));
    const doubt = context.options.allowOlder ? undefined : await orFailure(compare());
    if (doubt?.failure) return unknownOrderReason(writer, doubt.failure.fact);
    return doubt?.value ?? (mayBeCopy ? checkIsCopy(history, name, marks, path) : undefined);
  }

  const doubts = new Map<string, OrderDoubt>();
  try {
    for (const live of appCharts) {
      const doubt = await checkAppChart(live);
      if (doubt) doubts.set(live.name, doubt);
    }
  } finally {
    await copy?.[Symbol.asyncDispose]();
  }
  return doubts;
}
