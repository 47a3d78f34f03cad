import { simpleGit } from 'simple-git';
import { messageOf } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Repository } from './repository.ts';

export interface Origin {
  owner?: string;
  commit?: string;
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
  // A job container often runs as another user than the checkout's. Neither command runs anything from its config.
  const git = simpleGit({
    baseDir: repository.root,
    config: ['safe.directory=*'],
    trimmed: true,
    abort: runtime.signal,
    errors: (failure, result) => (result.exitCode === 1 ? undefined : failure),
    completion: { onClose: true, onExit: false },
  });
  try {
    const [remote, commit] = await Promise.all([
      git.raw('config', '--get', 'remote.origin.url'),
      git.raw('rev-parse', '--verify', '--quiet', 'HEAD'),
    ]);
    return { owner: remote ? ownerOf(remote) : undefined, commit: commit || undefined };
  } catch (thrown) {
    const [cause] = messageOf(thrown).split('\n');
    runtime.log.warn(`git could not tell the owner and the commit (${cause}); --owner names the owner`);
    return {};
  }
}
