import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Git } from '../clients/git/git.ts';
import type { Repository } from '../model/repository.ts';

/** An entry of `git ls-files -t --stage` that a sparse checkout skips (`S`), or that is a submodule (mode 160000). */
const MAY_BE_LEFT_OUT = /^(?:S \d+|. (?<submodule>160000)) \w+ \d\t(?<path>.*)$/s;

/** Tells whether a source path is in the commit and not in the work tree. What is declared there is unknown, not gone. */
export async function findNotCheckedOut(repository: Repository, git: Git): Promise<(source: string) => boolean> {
  const listing = await git(['ls-files', '-t', '--stage', '-z']);
  const paths = new Set(
    listing.split('\0').flatMap((entry) => {
      const { path, submodule } = MAY_BE_LEFT_OUT.exec(entry)?.groups ?? {};
      return path && !existsSync(join(repository.root, path, submodule ? '.git' : '')) ? [path] : [];
    }),
  );
  return (source) =>
    posix
      .join(source, 'Chart.yaml')
      .split('/')
      .some((_, index, steps) => paths.has(steps.slice(0, index + 1).join('/')));
}
