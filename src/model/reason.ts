import { withWayOut } from './problem.ts';

/** Why something is planned, refused or unknown. Code decides by `code`, and never by the wording. */
export interface Reason<Code extends string = string> {
  /** Stays the same when the wording changes, such as `version-taken`. */
  code: Code;
  /** What is the case, with no advice in it. */
  fact: string;
  /** What the user can do about it. */
  wayOut?: string;
}

export function reason<Code extends string>(code: Code, fact: string, wayOut?: string): Reason<Code> {
  return wayOut ? { code, fact, wayOut } : { code, fact };
}

export function describeReason({ fact, wayOut }: Pick<Reason, 'fact' | 'wayOut'>): string {
  return withWayOut(fact, wayOut);
}

/** A value, or why there is none. Test `failure` to tell which. */
export type Result<Value, Code extends string = string> =
  { value: Value; failure?: undefined } | { value?: undefined; failure: Reason<Code> };

export function failed<Code extends string>(code: Code, fact: string, wayOut?: string): { failure: Reason<Code> } {
  return { failure: reason(code, fact, wayOut) };
}
