import { describePlace, error, type Problem, problemsOf } from '../model/problem.ts';

export const BUG_RULE = 'bug';

/** For the outermost catch: unlike `problemsOf`, it also describes a bug of ours, with its stack. */
export function describeFailure(thrown: unknown): Problem[] {
  try {
    return problemsOf(thrown, 'run');
  } catch {
    const details = thrown instanceof Error ? thrown.stack : String(thrown);
    return [error(BUG_RULE, `this is a bug in chartsync; please report it\n${details}`)];
  }
}

export function describeProblem(problem: Problem): string {
  return [describePlace(problem), problem.severity, problem.message].filter(Boolean).join(': ');
}

/** The rule to show beside a problem. A failure of the run itself has none that a user could look up. */
export function ruleToShow({ rule }: Problem): string | undefined {
  return rule === 'run' ? undefined : rule;
}
