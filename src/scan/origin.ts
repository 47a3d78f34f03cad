// What git says about the checkout, and how its origin remote is asked.

import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { type Git, type GitCall, gitIn, records } from '../clients/git/git.ts';
import { type Commit, githubLogin, readCommit, readOriginUrl } from '../clients/git/history.ts';
import { closing } from '../lib/async.ts';
import { canonicalOwner } from '../model/ownership.ts';
import { UserError } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import { describeSwitch, type Options } from '../options/table.ts';
import { type Commits, openCommits } from '../repository/commits.ts';
import type { NotCheckedOut, WorkTree } from '../repository/work-tree.ts';

export interface Checkout {
  /** The folder that holds `.git`. */
  workTree: string;
  /** Absent before the first commit. */
  head?: Commit;
  notCheckedOut: NotCheckedOut;
}

/** What git says about the repository. All is absent in a folder with no `.git`. */
export interface Origin {
  owner?: string;
  /** The owner as the first release spelt it, which its saved plans hold a hash of. It may hold a login. */
  formerOwner?: string;
  checkout?: Checkout;
}

function normalizeRemote(remote: string): string {
  const [, host = 'local', path = remote.replace(/^file:\/\//, '').replaceAll('\\', '/')] =
    /^[a-z][a-z+]*:\/\/(?:.*@)?([^/:@]+|\[[^\]]+\])(?::\d*)?(\/[^?#]*)/i.exec(remote) ??
    /^(?:[^/]*@)?([^/\\:@]{2,}):(?!\/\/)(.*)$/.exec(remote) ??
    [];
  return `${host}/${path}`
    .toLowerCase()
    .replace(/\/+/g, '/')
    .replace(/(\.git)?\/?$/, '')
    .replace(/^(ssh\.github|altssh\.gitlab)\.com\//, (alias) => alias.replace(/^\w+\./, ''))
    .replace(/^ssh\.dev\.azure\.com\/v3\//, 'dev.azure.com/')
    .replace('/_git/', '/');
}

/** `host/org/repo`, the same for every way to write one remote, and without its credentials. */
export function deriveOwner(remote: string): string {
  return canonicalOwner(normalizeRemote(remote));
}

export async function readOrigin(run: {
  runtime: Runtime;
  repository: Repository;
  workTree?: WorkTree;
}): Promise<Origin> {
  const { runtime, repository, workTree: files } = run;
  const workTree = repository.gitFolder;
  if (!workTree || !files) return {};
  const git = gitIn(runtime, workTree);
  const [remote, head] = await Promise.all([
    // Where --root names another folder than the checkout's, the checkout's remote is not its owner.
    repository.isGit ? readOriginUrl(git) : '',
    readCommit(git, 'HEAD'),
  ]);
  const checkout = { workTree, head, notCheckedOut: files.notCheckedOut() };
  return remote ? { owner: deriveOwner(remote), formerOwner: normalizeRemote(remote), checkout } : { checkout };
}

/** What it takes to ask git about one repository. */
export interface GitContext {
  runtime: Runtime;
  repository: Repository;
  options: Options;
  origin: Origin;
  remote: RemoteCharts;
  commits: Commits;
  /** Git settings that log in to the remote, where the checkout has none of its own. Else a workflow's token serves. */
  gitLogin?: GitCall['config'];
  followsRef?: boolean;
}

/** An empty repository with the checkout's `origin` remote. Fetching into it leaves the checkout as it is. */
export interface OriginCopy extends AsyncDisposable {
  git: Git;
  fetch(...args: string[]): Promise<void>;
  /** Reads the commits that were fetched. */
  commits: Commits;
  /** Where a path of the checkout lies in those. */
  locate(path: string): string;
}

/** The settings of a checkout that say how its remote is reached. */
const REACHES_REMOTE = /^(http|credential|url|protocol|ssh)\.|^core\.sshcommand$/;

async function openScratch({ env }: Runtime) {
  const folder = await mkdtemp(join(await realpath(env.RUNNER_TEMP || tmpdir()), 'chartsync-git-'));
  return closing({ folder, close: () => rm(folder, { recursive: true, force: true }) });
}

/** The checkout's settings for reaching its remote, with a login unless it has one. */
async function readRemoteSettings(context: GitContext, { workTree }: Checkout): Promise<[string, string][]> {
  const { runtime, options, gitLogin } = context;
  const listing = await gitIn(runtime, workTree)(['config', '--local', '--includes', '--list', '-z']);
  const all = records(listing).map((entry): [string, string] => {
    const [key = '', ...value] = entry.split('\n');
    return [key, value.length > 0 ? value.join('\n') : 'true'];
  });
  const url = all.findLast(([key]) => key === 'remote.origin.url')?.[1];
  if (!url) throw new UserError('the checkout has no origin remote');
  const hasLogin = all.some(([key]) => key.endsWith('.extraheader'));
  return [
    ['remote.origin.url', url.startsWith('.') ? join(workTree, url) : url],
    ...all.filter(([key]) => REACHES_REMOTE.test(key)),
    ...(hasLogin ? [] : (gitLogin ?? githubLogin(runtime, options.githubToken) ?? [])),
  ];
}

/** Throws a `UserError` when the remote may not or cannot be asked. `commit` tells the kind of ids that it uses. */
export async function openOriginCopy(context: GitContext, checkout: Checkout, commit: string): Promise<OriginCopy> {
  const { runtime, repository, options } = context;
  // A run that follows a ref has just fetched it from there.
  if (options.offline && !context.followsRef)
    throw new UserError(`the origin remote is not asked, since ${describeSwitch(options, 'offline')}`);
  const config = await readRemoteSettings(context, checkout);
  const scratch = await openScratch(runtime);
  const run = gitIn(runtime, scratch.folder);
  const git: Git = (args, call) => run(args, { ...call, config, timeoutMs: options.requestTimeout });
  try {
    await run(['init', '--quiet', `--object-format=${commit.length === 64 ? 'sha256' : 'sha1'}`]);
  } catch (thrown) {
    await scratch.close();
    throw thrown;
  }
  // Progress keeps git from counting as silent.
  const flags = ['--progress', '--no-tags', '--no-auto-gc', '--no-recurse-submodules'];
  const locate = (path: string) => join(scratch.folder, relative(checkout.workTree, path));
  const copy = { ...repository, root: locate(repository.root), gitFolder: scratch.folder };
  return {
    ...scratch,
    git,
    fetch: async (...args) => void (await git(['fetch', ...flags, ...args])),
    commits: openCommits(runtime, copy, { call: () => ({}) }),
    locate,
  };
}
