import { constants, copyFileSync, existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gitIn } from '../../git/git.ts';
import type { Runtime } from '../../model/runtime.ts';

const SUBMODULE = '160000';
const SYMLINK = '120000';

function entriesOf(listing: string) {
  return [...listing.matchAll(/(\d+) (\w+) \d\t([^\0]+)\0/g)].map(([, mode = '', id = '', path = '']) => ({
    mode,
    id,
    path,
  }));
}

/**
 * Writes the commit's files to `destination`, through an index of its own below `scratch`. `git archive` would obey
 * export-ignore and export-subst. A file that git finds unchanged is copied from the work tree, since line-end
 * conversion and filters need not give the same bytes twice.
 */
export async function extract(
  runtime: Runtime,
  { workTree, commit, destination }: { workTree: string; commit: string; destination: string },
  scratch: string,
): Promise<void> {
  const git = gitIn(runtime, workTree);
  const env = { GIT_INDEX_FILE: join(mkdtempSync(join(scratch, 'index-')), 'index') };
  await git(['read-tree', '--no-recurse-submodules', commit], { env });
  await git(['update-index', '-q', '--ignore-submodules', '--refresh'], { env });
  const [listing, differences] = await Promise.all([
    git(['ls-files', '--stage', '-z'], { env }),
    git(['diff-files', '--name-only', '--ignore-submodules', '-z'], { env }),
  ]);
  const changed = new Set(differences.split('\0'));

  const fromGit: string[] = [];
  mkdirSync(destination, { recursive: true });
  for (const { mode, id, path } of entriesOf(listing)) {
    const [from, to] = [join(workTree, path), join(destination, path)];
    if (mode === SUBMODULE && existsSync(join(from, '.git'))) {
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
