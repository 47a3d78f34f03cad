/** Where something is written. `file` is relative to the repository's root, with forward slashes. */
export interface Place {
  file?: string;
  line?: number;
}

export interface Problem extends Place {
  severity: 'error' | 'warning';
  rule: string;
  /** The fact, then the next step. */
  message: string;
  /** Set when the problem concerns one AppChart and leaves the others free to proceed. */
  chart?: string;
}

export function error(rule: string, message: string, place: Place = {}): Problem {
  return { severity: 'error', rule, ...place, message };
}

export function warning(rule: string, message: string, place: Place = {}): Problem {
  return { severity: 'warning', rule, ...place, message };
}

export function hasErrors(problems: readonly Problem[]): boolean {
  return problems.some((problem) => problem.severity === 'error');
}

export function describePlace({ file, line }: Place): string {
  return [file, line].filter((part) => part !== undefined).join(':');
}

/** A failure that the user can act on. It is printed without a stack; anything else is a bug of ours. */
export class UserError extends Error {}

/** A failure that has places in the repository. */
export class ProblemError extends UserError {
  readonly problems: Problem[];

  constructor(...problems: Problem[]) {
    super(problems.map((problem) => [describePlace(problem), problem.message].filter(Boolean).join(': ')).join('\n'));
    this.problems = problems;
  }
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
