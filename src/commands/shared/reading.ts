// For the commands that only read what the repository declares.
import { describePlace, type Problem, ProblemError } from '../../model/problem.ts';
import { type EnvironmentScan, scanEnvironment } from '../../scan/pinned.ts';
import type { Run } from './run.ts';

export async function readDeclarations(run: Run): Promise<EnvironmentScan> {
  const { runtime, repository, options } = run;
  if (repository.environments && !options.env) {
    const names = [...repository.environments.byName.keys()].join(', ');
    runtime.log.info(`No overlay or pin is applied; to see an environment, add --env with one of: ${names}`);
  }
  const found = await runtime.log.phase('Scan', () => scanEnvironment(run));
  for (const note of found.notes) runtime.log.info(`Note: ${note}`);
  return found;
}

/** Throws if there are errors, and else logs the warnings. */
export function stopAtErrors({ runtime }: Run, problems: readonly Problem[]): void {
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new ProblemError(...errors);
  for (const problem of problems) runtime.log.warn(`${describePlace(problem)}: ${problem.message}`);
}
