// Git merges lines, and gives up when two branches add entries at one place. This merges entries.

import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Git, gitIn } from '../../clients/git/git.ts';
import { sourcePath } from '../../lib/paths.ts';
import { updateFile } from '../../lib/write-files.ts';
import { conflictLine } from '../../lib/yaml.ts';
import { error, ProblemError, UserError, withWayOut } from '../../model/problem.ts';
import { LOCK_FILE } from '../../model/repository.ts';
import { type LockEntry, lockPath, lockText, parseLock } from '../../scan/lock.ts';
import { openRun, type Request } from '../shared/run.ts';
import { describeEntry, isSamePin } from './moves.ts';

/** The lock as the common ancestor and the two sides have it. Undefined when git holds no conflict for it. */
async function readSides(git: Git, file: string): Promise<LockEntry[][] | undefined> {
  const listing = await git(['ls-files', '--unmerged', '--', LOCK_FILE]);
  const blobs = new Map([...listing.matchAll(/^\d+ (\w+) (\d)\t/gm)].map(([, id, stage]) => [stage, id]));
  if (blobs.size === 0) return undefined;
  const read = async (id?: string) => (id ? parseLock(await git(['cat-file', 'blob', id]), file) : []);
  return Promise.all(['1', '2', '3'].map((stage) => read(blobs.get(stage))));
}

/** Takes each entry from the side that added, changed or deleted it. */
function mergeEntries(sides: LockEntry[][], file: string): LockEntry[] {
  const keyOf = ({ name, environment }: LockEntry) => `${name} in ${environment}`;
  const indexed = sides.map((entries) => new Map(entries.map((entry) => [keyOf(entry), entry])));
  const contested: string[] = [];
  const merged = [...new Set(sides.flat().map(keyOf))].flatMap((key) => {
    const [base, ours, theirs] = indexed.map((side) => side.get(key));
    if (isSamePin(ours, base)) return theirs ?? [];
    if (isSamePin(theirs, base) || isSamePin(ours, theirs)) return ours ?? [];
    const choices = [ours, theirs].map((entry) => (entry ? describeEntry(entry) : 'deleted')).join(' or ');
    contested.push(
      withWayOut(`both sides changed ${key}, so only you can choose: ${choices}`, 'resolve this file by hand'),
    );
    return [];
  });
  if (contested.length > 0) throw new ProblemError(...contested.map((message) => error('lock', message, { file })));
  return merged;
}

/** Ends a conflict in the lock with what both sides recorded. It promotes nothing anew, and gives the lines to print. */
export async function resolveLock(request: Request, names: readonly string[]): Promise<string[]> {
  await using run = openRun(request);
  const { runtime, repository, options } = run;
  if (names.length > 0 || options.to || options.from || options.ref || options.overlayOnly || options.remove) {
    throw new UserError(
      '--resolve keeps what both sides promoted, and takes no names, and no option that chooses what to promote',
    );
  }
  const path = lockPath(repository);
  const file = sourcePath(repository.root, path);
  if (!existsSync(path)) throw new UserError(`there is no ${file}`, 'name the folder of chartsync.yaml with --path');
  // A conflict that was resolved by hand stays so.
  if (!conflictLine(readFileSync(path, 'utf8'))) return [`Nothing to resolve: ${file} has no conflict markers.`];
  const sides = await readSides(gitIn(runtime, dirname(path)), file);
  if (!sides) {
    const fact = `${file} was added to git with its conflict markers, so git no longer has the two sides`;
    throw new UserError(fact, `run "git checkout --merge ${file}" or redo the merge, then try again`);
  }
  const text = lockText(mergeEntries(sides, file));
  if (options.dryRun) return [`Dry run: ${file} would get the changes of both sides.`];
  await updateFile(path, () => text);
  return [`Wrote ${file}, with the changes of both sides.`, 'Next: git add the file, and finish the merge.'];
}
