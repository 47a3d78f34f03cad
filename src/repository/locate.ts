import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { ancestors, isInside, sourcePath } from '../lib/paths.ts';
import { UserError } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import { DISK, holdsChart } from './files.ts';

function realFolder(cwd: string, path: string): string {
  const absolute = resolve(cwd, path);
  if (!existsSync(absolute))
    throw new UserError(`${path} does not exist`, 'give the folder that holds charts and specs');
  if (!statSync(absolute).isDirectory()) throw new UserError(`${path} is a file`, 'give the folder that holds it');
  return realpathSync.native(absolute);
}

/**
 * Finds the repository as a plain folder, without asking git. `root` is `--root`. `fallbackRoot` serves when
 * there is no `.git` and it holds the path.
 */
export function locateRepository(
  path: string,
  cwd: string,
  given: { root?: string; fallbackRoot?: string } = {},
): Repository {
  const directory = realFolder(cwd, path);
  const ifAbove = (folder: string | undefined) =>
    [folder ?? []]
      .flat()
      .map((each) => realFolder(cwd, each))
      .find((each) => isInside(each, directory));
  if (given.root && !ifAbove(given.root)) throw new UserError(`${path} is not inside --root ${given.root}`);
  const gitRoot = ancestors(directory).find((folder) => existsSync(join(folder, '.git')));
  const known = ifAbove(given.root) ?? gitRoot ?? ifAbove(given.fallbackRoot);
  // With nothing to go by, reach no further than a lone chart's libraries need.
  const boundary = known ?? (holdsChart(directory) ? dirname(directory) : directory);
  const root = known ?? ifAbove(cwd) ?? boundary;
  return {
    root,
    boundary,
    directory,
    scope: sourcePath(root, directory),
    name: basename(root),
    isGit: root === gitRoot,
    isRootGuessed: known === undefined,
    gitFolder: gitRoot,
    files: DISK,
  };
}
