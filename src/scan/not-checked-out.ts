import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Git } from '../clients/git/git.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import type { Repository } from '../model/repository.ts';

/** An entry of `git ls-files -t --stage` that a sparse checkout skips (`S`), or that is a submodule (mode 160000). */
const MAY_BE_LEFT_OUT = /^(?:. (?<submodule>160000)|S \d+) \w+ \d\t(?<path>.*)$/s;

/** What the commit has and the work tree lacks, by its path from the root. What is declared there is unknown, not gone. */
export interface NotCheckedOut {
  files: string[];
  submodules: string[];
  holds(source: string): boolean;
}

export async function findNotCheckedOut({ root }: Repository, workTree: string, git: Git): Promise<NotCheckedOut> {
  const files: string[] = [];
  const submodules: string[] = [];
  for (const entry of (await git(['ls-files', '-t', '--stage', '-z'])).split('\0')) {
    const { path, submodule } = MAY_BE_LEFT_OUT.exec(entry)?.groups ?? {};
    if (!path || existsSync(join(workTree, path, submodule ? '.git' : ''))) continue;
    if (isInside(root, join(workTree, path)))
      (submodule ? submodules : files).push(sourcePath(root, join(workTree, path)));
  }
  const paths = new Set([...files, ...submodules]);
  const holds = (source: string) =>
    posix
      .join(source, 'Chart.yaml')
      .split('/')
      .some((_, index, steps) => paths.has(steps.slice(0, index + 1).join('/')));
  return { files, submodules, holds };
}
