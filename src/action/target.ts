// Which target a step has: the one that its credentials reach or, for a pull request without any, the base commit.
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { findCommit, type Git, gitIn } from '../clients/git/git.ts';
import { fetchCommit, githubLogin, isCommitId } from '../clients/git/history.ts';
import type { Request } from '../commands/shared/run.ts';
import { homeFolder } from '../lib/paths.ts';
import { messageOf, UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import { type EmptyValue, notOverruled, refuseEmpty } from '../options/empty.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { locateRepository } from '../repository/locate.ts';
import { baseUrl, readSettings } from '../targets/epinio/credentials.ts';
import type { PullRequest } from './pull-request.ts';

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

const KUBECONFIG_KEY = /\b(clusters|contexts|users|apiVersion)["']?\s*:/;

/** Windows PowerShell saves a command's output as UTF-16. */
function decodeSaved(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
}

/**
 * The input `kubeconfig` is a path, or a kubeconfig's content, plain or base64. Content stays in memory, since a step that
 * is killed cannot remove a file. Its relative paths lead into `folder`, and not into a checkout that a pull request fills.
 */
export function withKubeconfig(runtime: Runtime, options: Partial<Options>, folder: string) {
  const given = options.kubeconfig;
  if (!given) return { runtime, options };
  // No shell has seen the input.
  const named = given.replace(/^~(?=\/)/, () => homeFolder(runtime.env) ?? '~');
  if (existsSync(resolve(runtime.cwd, named))) return { runtime, options: { ...options, kubeconfig: named } };
  const decoded = decodeSaved(Buffer.from(given, 'base64'));
  const content = [given, decoded].find((text) => KUBECONFIG_KEY.test(text));
  if (content === undefined) {
    // It may be a damaged secret, so it is not quoted.
    throw new UserError(
      'the input kubeconfig is neither a file that exists nor a kubeconfig, plain or base64',
      "store the file's whole content in the secret",
    );
  }
  // The runner masks each line of a value, so masking the YAML would hide `{` and `name: epinio` everywhere.
  // The credentials in it are masked as it is read.
  if (content === decoded) runtime.secrets.add(given.replace(/\s/g, ''));
  const path = resolve(folder, 'kubeconfig');
  return {
    runtime: { ...runtime, kubeconfigInput: { path, text: content } },
    options: { ...options, kubeconfig: path },
  };
}

/** A step that writes a missing secret to a file leaves it blank. */
function holdsText(path: string): boolean {
  try {
    return readFileSync(path, 'utf8').trim() !== '';
  } catch {
    // A file that is there and unreadable is for the target to report.
    return existsSync(path);
  }
}

async function isLoggedIn(runtime: Runtime, epinioUrl: string): Promise<boolean> {
  const settings = await readSettings(runtime);
  return settings !== undefined && baseUrl(settings.api) === baseUrl(epinioUrl);
}

/** Whether the run can reach a target. The secrets that a fork's pull request lacks arrive as empty inputs. */
export async function hasCredentials(runtime: Runtime, options: Partial<Options>): Promise<boolean> {
  const { env, cwd } = runtime;
  if (options.targetDir) return true;
  if (options.epinioUrl)
    return Boolean(options.epinioToken || options.epinioPassword) || isLoggedIn(runtime, options.epinioUrl);
  if (runtime.kubeconfigInput) return true;
  const named = options.kubeconfig ? [options.kubeconfig] : env.KUBECONFIG?.split(delimiter).filter(Boolean);
  if (named?.length) return named.some((path) => holdsText(resolve(cwd, path)));
  const home = homeFolder(env);
  if (home && holdsText(join(home, '.kube', 'config'))) return true;
  return !options.context && Boolean(env.KUBERNETES_SERVICE_HOST) && existsSync(POD_TOKEN);
}

/** The event's base can be older than the one that GitHub merged into, and others' changes would show as ours. */
async function findBaseCommit(git: Git, { base, head }: PullRequest): Promise<string> {
  const checkedOut = await git(['cat-file', 'commit', 'HEAD']).catch((thrown) => {
    throw new UserError(`there are no credentials, and no git checkout to compare with its base: ${messageOf(thrown)}`);
  });
  const [, first, second] = /^tree \w+\nparent (\w+)\nparent (\w+)\n/.exec(checkedOut) ?? [];
  const commit = second && second === head?.sha ? first : base?.sha;
  if (!commit) throw new UserError("there are no credentials, and the event does not name the pull request's base");
  return commit;
}

/** Fetches a commit that the checkout lacks, when it is named by its id. No ref changes. */
async function fetchIfMissing(runtime: Runtime, git: Git, commit: string, options: Options): Promise<void> {
  if (!isCommitId(commit) || (await findCommit(git, commit))) return;
  await runtime.log.phase('Fetching the base commit', async () => {
    const call = { config: githubLogin(runtime, options.githubToken), timeoutMs: options.requestTimeout };
    await fetchCommit(git, commit, call).catch((thrown) => {
      throw new UserError(`cannot fetch the base ${commit}: ${messageOf(thrown)}`, 'check out with fetch-depth: 0');
    });
  });
}

const ADVICE =
  'set kubeconfig, or epinio-url with a token or password (a secret that is misnamed, or withheld from this run, arrives empty)';

/** Completes the options that choose the target. A pull request's plan falls back on its base; nothing else does. */
export async function chooseTarget(
  command: 'plan' | 'apply',
  given: Request,
  { pullRequest, folder, empty }: { pullRequest?: PullRequest; folder: string; empty: EmptyValue[] },
): Promise<Request> {
  const request = { ...given, ...withKubeconfig(given.runtime, given.options, folder) };
  const { runtime, path } = request;
  const options: Partial<Options> = { ...request.options };
  // The runner's own cluster is no substitute for one whose secret did not arrive.
  const isWithheld =
    !options.kubeconfig && notOverruled(empty, options).some(({ key }) => key === 'kubeconfig' || key === 'epinioUrl');
  const canConnect = !options.base && (await hasCredentials(runtime, options));
  const fallsBack = command === 'plan' && pullRequest && isWithheld;
  if (canConnect && !fallsBack) {
    refuseEmpty(empty, options);
    return { ...request, options };
  }

  const git = () => {
    const { gitFolder, directory } = locateRepository(path, runtime.cwd);
    return gitIn(runtime, gitFolder ?? directory);
  };
  if (!options.base) {
    if (command === 'apply' || !pullRequest) throw new UserError(`${command} has no credentials`, ADVICE);
    runtime.log.info('There are no credentials, so this pull request is compared with its base commit.');
    options.base = await findBaseCommit(git(), pullRequest);
    options.epinioUrl = undefined;
  }
  await fetchIfMissing(runtime, git(), options.base, withDefaults(options));
  return { ...request, options };
}
