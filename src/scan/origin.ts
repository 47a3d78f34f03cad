import { findCommit, gitIn } from '../clients/git/git.ts';
import { messageOf } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import { findNotCheckedOut } from './not-checked-out.ts';

export interface Origin {
  owner?: string;
  commit?: string;
  isNotCheckedOut?(source: string): boolean;
}

/** `host/org/repo`, the same for every way to write one remote, and without its credentials. */
export function ownerOf(remote: string): string {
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

/** Git is optional: without it there is no owner and no commit. */
export async function readOrigin(repository: Repository, runtime: Runtime): Promise<Origin> {
  if (!repository.isGit) return {};
  const git = gitIn(runtime, repository.root);
  try {
    const [remote, commit, isNotCheckedOut] = await Promise.all([
      git(['config', '--default=', '--get', 'remote.origin.url']),
      findCommit(git, 'HEAD'),
      findNotCheckedOut(repository, git),
    ]);
    return { owner: remote.trim() ? ownerOf(remote.trim()) : undefined, commit, isNotCheckedOut };
  } catch (thrown) {
    runtime.signal.throwIfAborted();
    runtime.log.warn(`the owner and the commit are not known: ${messageOf(thrown)}; --owner names the owner`);
    return {};
  }
}
