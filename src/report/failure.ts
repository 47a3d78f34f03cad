import { describePlace, error, type Problem, problemsOf } from '../model/problem.ts';

export const BUG_RULE = 'bug';

/** For the outermost catch: unlike `problemsOf`, it also describes a bug of ours, with its stack. */
export function describeFailure(thrown: unknown): Problem[] {
  try {
    return problemsOf(thrown, 'run');
  } catch {
    const details = thrown instanceof Error ? thrown.stack : String(thrown);
    return [error(BUG_RULE, `this is a bug in chartsync\nplease report it, with these lines:\n${details}`)];
  }
}

export function describeProblem(problem: Problem): string {
  return [describePlace(problem), problem.severity, problem.message].filter(Boolean).join(': ');
}

/** Shows that the later lines of a message belong to it, so that they cannot pass for entries of the plan. */
export function indentLaterLines(message: string): string {
  return message.replaceAll('\n', '\n  | ');
}

/** The rule to show beside a problem. A failure of the run itself has none that a user could look up. */
export function ruleToShow({ rule }: Problem): string | undefined {
  return rule === 'run' ? undefined : rule;
}
