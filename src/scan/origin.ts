import { type Commit, readCommit } from '../clients/git/commits.ts';
import { gitIn } from '../clients/git/git.ts';
import { canonicalOwner } from '../model/owner.ts';
import { messageOf, UserError } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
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
  /** There is a `.git`, and git could not read it. */
  gitFailure?: string;
}

function hostAndPathOf(remote: string): string {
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
export function ownerOf(remote: string): string {
  return canonicalOwner(hostAndPathOf(remote));
}

/** Git is optional: without it there is no owner and no commit. */
export async function readOrigin(run: {
  runtime: Runtime;
  repository: Repository;
  workTree?: WorkTree;
}): Promise<Origin> {
  const { runtime, repository, workTree: files } = run;
  const workTree = repository.gitFolder;
  if (!workTree || !files) return {};
  const git = gitIn(runtime, workTree);
  try {
    const failure = files.failure();
    if (failure) throw new UserError(failure);
    const [remote, head] = await Promise.all([
      // Where --root names another folder than the checkout's, the checkout's remote does not speak for it.
      repository.isGit ? git(['config', '--default=', '--get', 'remote.origin.url']).then((url) => url.trim()) : '',
      readCommit(git, 'HEAD'),
    ]);
    const checkout = { workTree, head, notCheckedOut: files.notCheckedOut() };
    return remote ? { owner: ownerOf(remote), formerOwner: hostAndPathOf(remote), checkout } : { checkout };
  } catch (thrown) {
    runtime.signal.throwIfAborted();
    runtime.log.warn(`the owner and the commit are not known: ${messageOf(thrown)}; --owner names the owner`);
    return { gitFailure: messageOf(thrown) };
  }
}
