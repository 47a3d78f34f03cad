// A report is built stage by stage, so that a failure is reported beside all that was known by then.
import { resolve } from 'node:path';
import { type PlanInputs, savePlan } from '../../apply/saved-plan.ts';
import type { Plan } from '../../model/plan.ts';
import { type Problem, problemsOf, sortProblems } from '../../model/problem.ts';
import type { PlanResult, ScannedRepository } from './planning.ts';
import type { Request } from './run.ts';

export function emptyReport(command: Plan['command']): Plan {
  return { formatVersion: 1, command, changes: [], problems: [], notes: [] };
}

export function withProblems(report: Plan, problems: readonly Problem[]): Plan {
  return { ...report, problems: sortProblems([...report.problems, ...problems]) };
}

/** Throws again what is a bug of ours. */
export function withFailure(report: Plan, thrown: unknown): Plan {
  return withProblems(report, problemsOf(thrown, 'run'));
}

export function withScan(report: Plan, { owner, commit, warnings }: ScannedRepository): Plan {
  return withProblems({ ...report, owner, commit }, warnings);
}

/** Replaces what an earlier plan of the same run found. */
export function withPlan(report: Plan, { warnings, notes }: ScannedRepository, { shown }: PlanResult): Plan {
  return {
    ...report,
    ...shown,
    problems: sortProblems([...warnings, ...shown.problems]),
    notes: [...notes, ...shown.notes],
  };
}

export function wantsSaving({ options, save }: Request): boolean {
  return Boolean(options.out || save);
}

/** Writes the files that the request asks for. Without `inputs` they can be read, and not applied. */
export function saveReport(report: Plan, { options, save, runtime }: Request, inputs?: PlanInputs): Plan {
  try {
    for (const path of [options.out, save]) {
      if (path) savePlan(resolve(runtime.cwd, path), report, { inputs, given: options, secrets: runtime.secrets });
    }
    return report;
  } catch (thrown) {
    return withProblems(report, problemsOf(thrown, 'saved-plan'));
  }
}
