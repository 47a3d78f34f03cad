import { openRemoteCharts } from '../../clients/chart-hosts/downloads.ts';
import type { RemoteCharts } from '../../clients/chart-hosts/remote-charts.ts';
import type { GitCall } from '../../clients/git/git.ts';
import { githubLogin } from '../../clients/git/history.ts';
import { closing } from '../../lib/async.ts';
import type { Plan } from '../../model/plan.ts';
import { describePlace, type Problem, ProblemError, UserError, withWayOut } from '../../model/problem.ts';
import { describeUnknown, type Repository } from '../../model/repository.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Target } from '../../model/target.ts';
import { configure } from '../../options/config.ts';
import type { Options } from '../../options/table.ts';
import { type Commits, openCommits } from '../../repository/commits.ts';
import { locateRepository } from '../../repository/locate.ts';
import { openWorkTree, type WorkTree } from '../../repository/work-tree.ts';
import { type EnvironmentScan, scanEnvironment } from '../../scan/pinned.ts';
import { openTarget } from '../../targets/open.ts';

/** What the command line, the Action or `watch` asks of a command. */
export interface Request {
  path: string;
  /** Flags over the environment. `chartsync.yaml` and the defaults go beneath them. */
  options: Partial<Options>;
  runtime: Runtime;
  /** The repository's root, if it has no `.git`. */
  fallbackRoot?: string;
  /** Git settings that log in to the checkout's remote, for when its history has to be fetched. */
  gitLogin?: GitCall['config'];
  /** The checkout is what a ref names on the remote right now, so it is no old run even after a force-push back. */
  followsRef?: boolean;
  /** Asked before the first write. */
  confirm?(plan: Plan): Promise<boolean>;
  /** Runs while the lock is held, and throws to call the writes off. */
  beforeWriting?(): Promise<void>;
  /** The checkout is a throwaway one, so a pinned commit that it lacks may be fetched into it. */
  fetchesCommits?: boolean;
  /** Where to save the plan, besides `--out`. */
  save?: string;
}

/** One command at work on one repository, with all its options settled. */
export interface Run extends Pick<Request, 'gitLogin' | 'followsRef'> {
  runtime: Runtime;
  repository: Repository;
  options: Options;
  remote: RemoteCharts;
  commits: Commits;
  /** The repository's files, if it is in a git checkout. */
  workTree?: WorkTree;
}

export function openRun(request: Request): Run & AsyncDisposable {
  const { path, runtime, fallbackRoot, gitLogin, followsRef } = request;
  const located = locateRepository(path, runtime.cwd, { root: request.options.root, fallbackRoot });
  const workTree = located.gitFolder ? openWorkTree(runtime, located.gitFolder, located.directory) : undefined;
  const { repository, options } = configure({ ...located, files: workTree ?? located.files }, request.options);
  const unknown = options.env && describeUnknown(repository.environments, options.env);
  if (unknown) throw new UserError(unknown);
  const remote = openRemoteCharts(runtime, options);
  const call = () => ({
    config: gitLogin ?? githubLogin(runtime, options.githubToken),
    timeoutMs: options.requestTimeout,
  });
  const commits = openCommits(runtime, repository, { call, commits: request.fetchesCommits, files: !options.offline });
  const close = () => remote.close();
  return closing({ runtime, repository, options, remote, commits, workTree, gitLogin, followsRef, close });
}

export async function openRunTarget(run: Run): Promise<Target & AsyncDisposable> {
  const { runtime, options } = run;
  const openBase = async () => (await import('../../scan/base.ts')).openBase(run);
  return closing(await openTarget(runtime, options, openBase));
}

/** The scan of the commands that only read what the repository declares. */
export async function readDeclarations(run: Run): Promise<EnvironmentScan> {
  const { runtime, repository, options } = run;
  if (repository.environments && !options.env) {
    const names = [...repository.environments.byName.keys()].join(', ');
    runtime.log.info(
      withWayOut('No overlay or pin is applied', `to see an environment, add --env with one of: ${names}`),
    );
  }
  const found = await runtime.log.phase('Scan', () => scanEnvironment(run));
  for (const note of found.notes) runtime.log.info(`Note: ${note}`);
  return found;
}

/** Throws if there are errors, and else logs the warnings. */
export function stopAtErrors({ runtime }: Run, problems: readonly Problem[]): void {
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new ProblemError(...errors);
  for (const problem of problems) runtime.log.warn(`${describePlace(problem)}: ${problem.message}`);
}
