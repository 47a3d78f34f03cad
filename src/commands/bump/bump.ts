import { join } from 'node:path';
import { replaceFiles } from '../../lib/write-files.ts';
import { sortProblems, UserError } from '../../model/problem.ts';
import { byText } from '../../model/records.ts';
import { findBase } from '../../scan/base.ts';
import { type Survey, survey } from '../../scan/survey.ts';
import { stopAtErrors } from '../shared/reading.ts';
import { openRun, type Request, type Run } from '../shared/run.ts';
import { editsFor, type VersionEdit } from './edits.ts';
import { findStale } from './stale.ts';
import { raised } from './version.ts';

async function raiseStale(run: Run, base: Survey): Promise<VersionEdit[]> {
  const { repository, options, remote } = run;
  const { stale, problems } = await findStale(survey(repository, options, remote), base);
  stopAtErrors(run, sortProblems(problems));
  if (stale.length === 0) return [];
  const versions = new Map(
    stale.map(({ directory, metadata }) => [join(repository.root, directory), raised(metadata.version, options.level)]),
  );
  const { edits, contents, hasDependents, warnings } = editsFor(repository, versions);
  stopAtErrors(run, warnings);
  replaceFiles(contents);
  // A dependency's new version is new content for the charts that hold it.
  return hasDependents ? [...edits, ...(await raiseStale(run, base))] : edits;
}

/** Raises the version of each chart whose content differs from `--base`, and whose version does not. */
export async function bump(request: Request): Promise<VersionEdit[]> {
  await using run = openRun(request);
  const { options, remote } = run;
  if (!options.base)
    throw new UserError('bump needs the revision that is published; add --base, as in --base origin/main');
  // All of it, since a chart may have moved into the scanned folder.
  const edits = await raiseStale(run, survey((await findBase(run)).repository, { ignore: [] }, remote));
  return edits.sort(byText(({ file }) => file));
}
