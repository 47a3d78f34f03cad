import { resolve } from 'node:path';
import { packChart } from '../chart/archive.ts';
import { writeAtomically } from '../lib/write-files.ts';
import { type Problem, ProblemError, UserError } from '../model/problem.ts';
import { holdsChart } from '../repository/files.ts';
import { survey } from '../scan/survey.ts';
import { openRun, type Request } from './shared/run.ts';

/** Writes the archive that `apply` would push for the chart at the request's path. */
export async function packageChart(request: Request): Promise<{ file: string; digest: string; warnings: Problem[] }> {
  await using run = openRun(request);
  const { runtime, repository, options, remote } = run;
  if (!holdsChart(repository.directory))
    throw new UserError(`there is no Chart.yaml in ${request.path}`, "give a chart's folder");
  const { chart, problems } = await survey(repository, options, remote).reader.read(repository.directory);
  if (!chart) throw new ProblemError(...problems);
  const file = options.output ?? `${chart.metadata.name}-${chart.metadata.version}.tgz`;
  const archive = await packChart(await chart.load());
  writeAtomically(resolve(runtime.cwd, file), archive);
  return { file, digest: chart.digest, warnings: problems };
}
