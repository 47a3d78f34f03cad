import { existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { devNull } from 'node:os';
import { join, posix } from 'node:path';
import { findCommit, type GitCall, gitIn } from '../clients/git/git.ts';
import { ancestors } from '../lib/paths.ts';
import type { Runtime } from '../model/runtime.ts';
import { isYamlName } from '../model/spec-file.ts';
import { type Extraction, entriesOf, type IndexEntry, SUBMODULE, SYMLINK } from './extract-commit.ts';

/** Switches off what a machine or a clone adds to the commit's own `.gitattributes`. */
const AS_COMMITTED: [string, string][] = [
  ['core.autocrlf', 'false'],
  ['core.eol', 'lf'],
  ['core.symlinks', 'true'],
  ['core.attributesFile', devNull],
  ['core.sparseCheckout', 'false'],
  ['index.sparse', 'false'],
];

/** Charts and YAML files are all that a scan reads, unless a link among them leads elsewhere. */
function neededOf(entries: IndexEntry[]): IndexEntry[] {
  const charts = new Set(
    entries.filter(({ path }) => posix.basename(path) === 'Chart.yaml').map(({ path }) => posix.dirname(path)),
  );
  const isRead = ({ path }: IndexEntry) => isYamlName(path) || ancestors(path).some((folder) => charts.has(folder));
  if (entries.some((entry) => entry.mode === SYMLINK && isRead(entry))) return entries;
  return entries.filter((entry) => isRead(entry) || entry.mode === SYMLINK || entry.mode === SUBMODULE);
}

/** Writes a commit's charts and specs with the same bytes on any machine, whatever its work tree holds. */
export async function checkOutExactly(
  runtime: Runtime,
  { workTree, commit, destination }: Extraction,
  scratch: string,
  { login = [], isWhole = false }: { login?: GitCall['config']; isWhole?: boolean },
): Promise<void> {
  const git = gitIn(runtime, workTree);
  const env = { GIT_INDEX_FILE: join(mkdtempSync(join(scratch, 'index-')), 'index') };
  // A partial clone fetches the files that it lacks as they are read.
  const call = { env, config: [...login, ...AS_COMMITTED] };
  await git(['read-tree', '--no-recurse-submodules', commit], call);
  const entries = entriesOf(await git(['ls-files', '--stage', '-z'], call));
  mkdirSync(destination, { recursive: true });
  const paths: string[] = [];
  for (const { mode, id, path } of isWhole ? entries : neededOf(entries)) {
    const folder = join(workTree, path);
    // A submodule that is not at hand stays empty. A chart that needs it then does not match its digest.
    if (mode !== SUBMODULE) paths.push(`${path}\0`);
    else if (existsSync(join(folder, '.git')) && (await findCommit(gitIn(runtime, folder), id))) {
      const inner = { workTree: folder, commit: id, destination: join(destination, path) };
      await checkOutExactly(runtime, inner, scratch, { isWhole: true });
    }
  }
  if (paths.length === 0) return;
  // Git would fall back on the `.gitattributes` of today's work tree, so it gets the copy as its work tree.
  await git(['checkout-index', '--stdin', '-z'], {
    ...call,
    env: { ...env, GIT_DIR: (await git(['rev-parse', '--absolute-git-dir'])).trimEnd(), GIT_WORK_TREE: destination },
    input: paths.join(''),
  });
}
