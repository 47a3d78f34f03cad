import { replaceFiles } from '../../lib/write-files.ts';
import { hasErrors, type Problem, sortProblems, UserError } from '../../model/problem.ts';
import { byText } from '../../model/records.ts';
import { findBase } from '../../scan/base.ts';
import { survey } from '../../scan/survey.ts';
import { walk } from '../../scan/walk.ts';
import { openRun, type Request, stopAtErrors } from '../shared/run.ts';
import { metadataIn, openEdits, type VersionEdit } from './edits.ts';
import { openVersions } from './versions.ts';

/** Raises the version of each chart that this branch changed, unless it already has one of its own. */
export async function bump(request: Request): Promise<VersionEdit[]> {
  await using run = openRun(request);
  const { repository, options, remote } = run;
  if (!options.base)
    throw new UserError('bump needs the revision that is published', 'add --base, as in --base origin/main');
  const base = await findBase(run);
  const findNewVersions = openVersions(run, base);
  const { edited, contents, edits, setVersion, followDependencies } = openEdits(repository);

  // A chart cannot be loaded while it asks for the old version of a library that was raised by hand.
  const { chartFolders } = walk({ ...repository, directory: repository.boundary }, []);
  function raisedByHand(folder: string): string | undefined {
    const [before, now] = [base.repository, repository].map(({ files }) => metadataIn(folder, files)?.version);
    return before && before !== now ? now : undefined;
  }
  for (const folder of chartFolders) followDependencies(folder, raisedByHand);

  // A dependency's new version is new content for the charts that hold it, so those are looked at again.
  const problems: Problem[] = [];
  for (let hasDependents = true; hasDependents && !hasErrors(problems); ) {
    const versions = await findNewVersions(survey(edited, options, remote), problems);
    for (const [folder, version] of versions) setVersion(folder, version);
    hasDependents =
      chartFolders.filter((folder) => followDependencies(folder, (used) => versions.get(used))).length > 0;
  }
  stopAtErrors(run, sortProblems(problems));
  replaceFiles(contents);
  return edits.sort(byText(({ file }) => file));
}
