import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { type Git, type GitCall, gitIn } from '../clients/git/git.ts';
import { githubLogin } from '../clients/git/github-login.ts';
import { closing } from '../lib/closing.ts';
import { UserError } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';
import type { Commits } from '../repository/commits.ts';
import type { Checkout, Origin } from './origin.ts';

/** What it takes to ask git about one repository. */
export interface GitSetting {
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
  folder: string;
  git: Git;
  fetch(...args: string[]): Promise<void>;
}

/** The settings of a checkout that say how its remote is reached. */
const REACHES_REMOTE = /^(http|credential|url|protocol|ssh)\.|^core\.sshcommand$/;

export async function openScratch({ env }: Runtime) {
  const folder = await mkdtemp(join(await realpath(env.RUNNER_TEMP || tmpdir()), 'chartsync-git-'));
  return closing({ folder, close: () => rm(folder, { recursive: true, force: true }) });
}

async function settingsOf({ runtime }: GitSetting, { workTree }: Checkout): Promise<[string, string][]> {
  const listing = await gitIn(runtime, workTree)(['config', '--local', '--includes', '--list', '-z']);
  return listing.split('\0').map((entry) => {
    const [key = '', ...value] = entry.split('\n');
    return [key, value.length > 0 ? value.join('\n') : 'true'];
  });
}

/** The settings to add to the checkout's own. */
export async function loginFor(setting: GitSetting, checkout: Checkout): Promise<[string, string][]> {
  const { runtime, options, gitLogin } = setting;
  if ((await settingsOf(setting, checkout)).some(([key]) => key.endsWith('.extraheader'))) return [];
  return gitLogin ?? githubLogin(runtime, options.githubToken) ?? [];
}

async function remoteSettings(setting: GitSetting, checkout: Checkout): Promise<[string, string][]> {
  const all = await settingsOf(setting, checkout);
  const url = all.findLast(([key]) => key === 'remote.origin.url')?.[1];
  if (!url) throw new UserError('the checkout has no origin remote');
  return [
    ['remote.origin.url', url.startsWith('.') ? join(checkout.workTree, url) : url],
    ...all.filter(([key]) => REACHES_REMOTE.test(key)),
    ...(await loginFor(setting, checkout)),
  ];
}

/** Throws a `UserError` when the remote may not or cannot be asked. `commit` tells the kind of ids that it uses. */
export async function openOriginCopy(setting: GitSetting, checkout: Checkout, commit: string): Promise<OriginCopy> {
  const { runtime, options } = setting;
  // A run that follows a ref has just fetched it from there.
  if (options.offline && !setting.followsRef) throw new UserError('--offline keeps the origin remote from being asked');
  const config = await remoteSettings(setting, checkout);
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
  return { ...scratch, git, fetch: async (...args) => void (await git(['fetch', ...flags, ...args])) };
}
