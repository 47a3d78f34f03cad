import { byText } from './records.ts';

/** Where something is written. `file` is relative to the repository's root, with forward slashes. */
export interface Place {
  file?: string;
  line?: number;
}

export interface Problem extends Place {
  severity: 'error' | 'warning';
  rule: string;
  /** The fact, and on the next line the way out. */
  message: string;
  /** Set when the problem concerns one AppChart and leaves the others free to proceed. */
  chart?: string;
  /** From the contract: the same for the same fault in another version of the chart, even if its line has moved. */
  id?: string;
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

/**
 * A message as people read it: the fact on one line, and what they can do about it on the next. So a message that
 * quotes another puts it last.
 */
export function withWayOut(fact: string, wayOut?: string): string {
  return wayOut ? `${fact}\n${wayOut}` : fact;
}

/** For quoting a message in one that has a way out of its own. */
export function withoutWayOut(message: string): string {
  return message.replace(/\n.*/s, '');
}

/** Adds a remark, such as the environment, in brackets at the end of the problem's fact. */
export function withRemark(problem: Problem, remark: string): Problem {
  return { ...problem, message: problem.message.replace(/$/m, () => ` (${remark})`) };
}

/** A failure that the user can act on. It is printed without a stack; anything else is a bug of ours. */
export class UserError extends Error {
  constructor(fact: string, wayOut?: string) {
    super(withWayOut(fact, wayOut));
  }
}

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

/** A refusal by the operating system, such as a missing right or a full disk. Its message names the path. */
export function isSystemError(thrown: unknown): thrown is NodeJS.ErrnoException {
  return thrown instanceof Error && 'syscall' in thrown;
}

/** Turns a failure that is not a bug of ours into problems, and throws any other again. */
export function problemsOf(thrown: unknown, rule: string, place: Place = {}): Problem[] {
  if (thrown instanceof ProblemError) return thrown.problems;
  if (thrown instanceof UserError || isSystemError(thrown)) return [error(rule, thrown.message, place)];
  throw thrown;
}

/** By place, and each once, though several charts may have met it in a library that they share. */
export function sortProblems(problems: readonly Problem[]): Problem[] {
  const keyOf = ({ file = '', line = 0, rule, message, chart = '' }: Problem) =>
    [file, String(line).padStart(9, '0'), rule, message, chart].join('\0');
  return [...new Map(problems.map((problem) => [keyOf(problem), problem])).values()].sort(byText(keyOf));
}
