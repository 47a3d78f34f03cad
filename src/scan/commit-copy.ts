import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { gitIn } from '../clients/git/git.ts';
import { isInside } from '../lib/paths.ts';
import type { Repository } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import { extract } from './extract-commit.ts';

/** The files of one commit, in a temporary folder. */
export interface CommitCopy {
  /** Stands for the repository's root. */
  root: string;
  close(): Promise<void>;
}

/** Throws when git cannot answer, or the folder is in no checkout. */
export async function workTreeOf(runtime: Runtime, { directory }: Repository): Promise<string> {
  const wayUp = await gitIn(runtime, directory)(['rev-parse', '--show-cdup']);
  return resolve(directory, wayUp.trim());
}

export async function copyCommit(
  runtime: Runtime,
  repository: Repository,
  commit: string,
  write = extract,
): Promise<CommitCopy> {
  const workTree = await workTreeOf(runtime, repository);
  const scratch = await mkdtemp(join(await realpath(runtime.env.RUNNER_TEMP || tmpdir()), 'chartsync-base-'));
  const close = () => rm(scratch, { recursive: true, force: true });
  // --root may lie above the checkout, or inside it.
  const top = isInside(workTree, repository.root) ? workTree : repository.root;
  const copyOf = (path: string) => join(scratch, 'files', relative(top, path));
  try {
    await write(runtime, { workTree, commit, destination: copyOf(workTree) }, scratch);
    return { root: copyOf(repository.root), close };
  } catch (thrown) {
    await close();
    throw thrown;
  }
}
