import { constants, copyFileSync, existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findCommit, gitIn } from '../clients/git/git.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';

export const SUBMODULE = '160000';
export const SYMLINK = '120000';

export interface Extraction {
  workTree: string;
  commit: string;
  destination: string;
}

export interface IndexEntry {
  mode: string;
  id: string;
  path: string;
}

export function entriesOf(listing: string): IndexEntry[] {
  return [...listing.matchAll(/(\d+) (\w+) \d\t([^\0]+)\0/g)].map(([, mode = '', id = '', path = '']) => ({
    mode,
    id,
    path,
  }));
}

/** What a sparse checkout leaves out is not in the scan of the work tree, so it must not be in that of the base. */
function leftOut(workTree: string, taggedListing: string): Set<string> {
  const skipped = taggedListing.split('\0').flatMap((entry) => (entry.startsWith('S ') ? entry.slice(2) : []));
  return new Set(skipped.filter((path) => !existsSync(join(workTree, path))));
}

/**
 * Writes the commit's files to `destination`, through an index of its own below `scratch`. `git archive` would obey
 * export-ignore and export-subst. A file that git finds unchanged is copied from the work tree, since line-end
 * conversion and filters need not give the same bytes twice.
 */
export async function extract(
  runtime: Runtime,
  { workTree, commit, destination }: Extraction,
  scratch: string,
): Promise<void> {
  const git = gitIn(runtime, workTree);
  const env = { GIT_INDEX_FILE: join(mkdtempSync(join(scratch, 'index-')), 'index') };
  await git(['read-tree', '--no-recurse-submodules', commit], { env });
  await git(['update-index', '-q', '--ignore-submodules', '--refresh'], { env });
  const [listing, differences, tagged] = await Promise.all([
    git(['ls-files', '--stage', '-z'], { env }),
    git(['diff-files', '--name-only', '--ignore-submodules', '-z'], { env }),
    git(['ls-files', '-t', '-z']),
  ]);
  const sparse = leftOut(workTree, tagged);
  const changed = new Set(differences.split('\0'));

  const fromGit: string[] = [];
  mkdirSync(destination, { recursive: true });
  for (const { mode, id, path } of entriesOf(listing).filter((entry) => !sparse.has(entry.path))) {
    const [from, to] = [join(workTree, path), join(destination, path)];
    if (mode === SUBMODULE && existsSync(join(from, '.git'))) {
      if (!(await findCommit(gitIn(runtime, from), id))) {
        throw new UserError(`--base: the submodule ${path} lacks the base's commit ${id}; fetch its history first`);
      }
      await extract(runtime, { workTree: from, commit: id, destination: to }, scratch);
    } else if (mode === SUBMODULE || mode === SYMLINK || changed.has(path)) {
      fromGit.push(path);
    } else if (existsSync(from)) {
      mkdirSync(dirname(to), { recursive: true });
      copyFileSync(from, to, constants.COPYFILE_FICLONE);
    }
  }
  // Links come last, so that nothing above is written through one.
  if (fromGit.length === 0) return;
  await git(['checkout-index', '--stdin', '-z', `--prefix=${destination}/`], { env, input: `${fromGit.join('\0')}\0` });
}
