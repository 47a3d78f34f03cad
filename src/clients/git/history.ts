// Questions to git about commits, branches and the origin remote.
import type { Runtime } from '../../model/runtime.ts';
import { basicAuth } from '../http/request.ts';
import { findCommit, type Git, type GitCall } from './git.ts';

export interface Commit {
  id: string;
  /** The committer's date, in seconds since 1970. */
  time: number;
  /** Also those that a shallow clone does not hold. */
  parents: string[];
}

export function isCommitId(text: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
}

/** Undefined when the repository does not hold it. */
export async function readCommit(git: Git, ref: string): Promise<Commit | undefined> {
  const [header = ''] = (await git(['cat-file', '--batch'], { input: `${ref}^{commit}\n` })).split('\n\n');
  const id = /^([0-9a-f]+) commit \d+\n/.exec(header)?.[1];
  if (!id) return undefined;
  return {
    id,
    time: Number(/^committer .* (\d+) \S+$/m.exec(header)?.[1] ?? 0),
    parents: [...header.matchAll(/^parent (\w+)$/gm)].map(([, parent = '']) => parent),
  };
}

/** Whether `head` includes `other` or is its ancestor. In a shallow clone, `diverged` may only mean that the link between them is cut. */
export async function compareCommits(
  git: Git,
  head: string,
  other: string,
): Promise<'includes' | 'precedes' | 'diverged'> {
  const counts = await git(['rev-list', '--count', '--left-right', `${head}...${other}`]);
  const [ahead, behind] = counts.trim().split(/\s+/).map(Number);
  if (behind === 0) return 'includes';
  return ahead === 0 ? 'precedes' : 'diverged';
}

/** Undefined when `a` and the others have none in common, or the repository lacks a commit. */
export async function findMergeBase(git: Git, a: string, b: string, ...more: string[]): Promise<string | undefined> {
  try {
    return (await git(['merge-base', a, b, ...more])).trim();
  } catch (thrown) {
    // It also fails when the answer is "none". A real failure must not pass for that.
    if (!(await findCommit(git, a)) || !(await findCommit(git, b))) return undefined;
    const count = (...range: string[]) => git(['rev-list', '--count', ...range]);
    if ((await count(a, b)) === (await count(`${a}...${b}`))) return undefined;
    throw thrown;
  }
}

/** Empty when there is no such remote. */
export async function readOriginUrl(git: Git): Promise<string> {
  return (await git(['config', '--default=', '--get', 'remote.origin.url'])).trim();
}

export async function askDefaultBranchName(git: Git, call?: GitCall): Promise<string | undefined> {
  return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(await git(['ls-remote', '--symref', 'origin', 'HEAD'], call))?.[1];
}

/**
 * The refs of the default branch that the repository has, the remote's first. A clone records its name. A checkout that
 * was fetched into, as in a workflow, does not: there `askName` gives it, or else it is main or master.
 */
export async function findDefaultBranch(git: Git, askName?: () => Promise<string | undefined>): Promise<string[]> {
  const recorded = await git(['for-each-ref', '--format=%(symref:lstrip=3)', 'refs/remotes/origin/HEAD']);
  const name = recorded.trim() || (await askName?.());
  const names = name ? [name] : ['main', 'master'];
  const wanted = ['refs/remotes/origin', 'refs/heads'].flatMap((refs) => names.map((each) => `${refs}/${each}`));
  const present = (await git(['for-each-ref', '--format=%(refname)', ...wanted])).split('\n');
  return wanted.filter((ref) => present.includes(ref));
}

export async function isShallow(git: Git): Promise<boolean> {
  return (await git(['rev-parse', '--is-shallow-repository'])).trim() === 'true';
}

/** A partial clone would otherwise ask its remote for each commit that it lacks. */
export function withoutFetching(git: Git): Git {
  return (args, call) => git(args, { ...call, env: { GIT_NO_LAZY_FETCH: '1' } });
}

/** Brings one commit from `origin` by its id. No ref changes. `call` carries the login and the time limit. */
export async function fetchCommit(git: Git, commit: string, call: GitCall): Promise<void> {
  // A partial clone would fetch the files later, with no login. Progress keeps git from counting as silent.
  const flags = ['--no-filter', '--progress', '--no-tags', '--no-auto-gc', '--no-recurse-submodules'];
  await git(['fetch', ...flags, ...((await isShallow(git)) ? ['--depth=1'] : []), 'origin', commit], call);
}

/** Git settings that send a workflow's token to its GitHub server, and to no other host. */
export function githubLogin({ env, secrets }: Runtime, token: string | undefined): GitCall['config'] {
  if (!token || !env.GITHUB_SERVER_URL) return [];
  const key = `http.${env.GITHUB_SERVER_URL.replace(/\/?$/, '/')}.extraheader`;
  // The empty value drops the header that actions/checkout may have left: GitHub refuses a request with two.
  return [
    [key, ''],
    [key, `authorization: ${basicAuth(secrets, 'x-access-token', token)}`],
  ];
}
