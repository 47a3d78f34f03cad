import { gitIn } from '../clients/git/git.ts';
import type { Request } from '../commands/shared/run.ts';
import { UserError } from '../model/problem.ts';
import { type EmptyValue, notOverruled, refuseEmpty } from '../options/empty.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { locateRepository } from '../repository/locate.ts';
import { baseCommitOf, fetchIfMissing } from './base-commit.ts';
import { hasCredentials, withKubeconfig } from './credentials.ts';
import type { PullRequest } from './pull-request.ts';

const ADVICE =
  'set kubeconfig, or epinio-url with a token or password; a secret that is misnamed, or withheld from this run, arrives empty';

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
    if (command === 'apply' || !pullRequest) throw new UserError(`${command} has no credentials; ${ADVICE}`);
    runtime.log.info('There are no credentials, so this pull request is compared with its base commit.');
    options.base = await baseCommitOf(git(), pullRequest);
    options.epinioUrl = undefined;
  }
  await fetchIfMissing(runtime, git(), options.base, withDefaults(options));
  return { ...request, options };
}
