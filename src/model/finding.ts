// What is found out about an app's next deploy. A finding stays this one object from the check to the report.

import { UserError } from './problem.ts';
import { type Reason, reason } from './reason.ts';

export type BreakCode =
  | 'appchart-absent'
  | 'chart-absent'
  | 'chart-server-absent'
  | 'chart-server-down'
  | 'setting-refused'
  | 'render-fails'
  | 'object-invalid'
  | 'object-refused'
  | 'api-not-served'
  | 'immutable-field'
  | 'name-taken'
  | 'node-port-taken'
  | 'pod-refused'
  | 'pod-unschedulable'
  | 'never-ready'
  | 'quota-exceeded'
  | 'reference-missing'
  | 'controller-replaced'
  | 'route-lost'
  | 'data-lost';

/** Proof that the deploy fails or loses data: an error from Helm or the API server, or a rule whose inputs were all read. */
export interface Fault extends Reason<BreakCode> {
  kind: 'fault';
  /** Names the cause, so it is the same only for the same cause with another version of the chart. It is never printed. */
  key: string;
  /** The same app has the same fault without the change. */
  happensAnyway?: boolean;
}

/** A `risk` depends on something that cannot be seen, or deserves a reviewer's eye. A `note` is cosmetic. Neither blocks. */
export interface Remark {
  kind: 'risk' | 'note';
  fact: string;
}

/**
 * Something that could not be checked. A `limit` is one that someone chose, such as the identity's rights, and the plan
 * goes ahead. A `failure`, such as a time-out or a 5xx, blocks a change to an AppChart in use.
 */
export interface Gap extends Reason {
  kind: 'limit' | 'failure';
}

export type Finding = Fault | Remark | Gap;

/** What a read gives. `value` does not compile until `gap` has been tested, so it cannot be given a default. */
export type Read<Value> = { value: Value; gap?: undefined } | { gap: Gap };

/** `cause` tells this fault from every other one of its code, such as by the object, the field and the rule. */
export function fault(code: BreakCode, cause: string, fact: string, wayOut?: string): Fault {
  return { kind: 'fault', key: `${code} ${cause}`, ...reason(code, fact, wayOut) };
}

export const risk = (fact: string): Remark => ({ kind: 'risk', fact });

export const note = (fact: string): Remark => ({ kind: 'note', fact });

export function limit(code: string, fact: string, wayOut?: string): Gap {
  return { kind: 'limit', ...reason(code, fact, wayOut) };
}

export function failure(code: string, fact: string, wayOut?: string): Gap {
  return { kind: 'failure', ...reason(code, fact, wayOut) };
}

export const isFault = (found: { kind: string }): found is Fault => found.kind === 'fault';

export const isGap = (found: { kind: string }): found is Gap => found.kind === 'limit' || found.kind === 'failure';

export const isFailure = (found: { kind: string }): found is Gap => found.kind === 'failure';

export const blamesChange = (found: { kind: string }): found is Fault => isFault(found) && !found.happensAnyway;

/** Turns a failure that is no bug of ours into a gap. */
export async function tryRead<Value>(read: () => Promise<Value>): Promise<Read<Value>> {
  try {
    return { value: await read() };
  } catch (thrown) {
    if (thrown instanceof UserError) return { gap: failure('read-failed', thrown.message) };
    throw thrown;
  }
}
