import type { RuleId } from '../model/rule-ids.ts';
import type { FieldPath, KubeObject } from './objects.ts';

/** Rendered text gets in through a `Quote` only, since it can hold secrets. */
export interface Message {
  fact: string;
  /** What to do about it. */
  advice?: string;
  /** Set when a shorter name, or another number, would be accepted. */
  limit?: 'length' | 'amount';
}

/** Makes rendered text fit for a message. */
export type Quote = (text: string) => string;

export interface Violation extends Message {
  rule: RuleId;
  /** The same for the same fault in another version of the chart, wherever in its file it has moved to. */
  id: string;
  /** From the chart's root. */
  source?: string;
  line?: number;
  /** What it is about, from which its line is found. */
  field?: { object: KubeObject; path: FieldPath };
}

/** About the chart, or one of its files. */
export function chartViolation(rule: RuleId, message: Message, source?: string, line?: number): Violation {
  return { rule, id: [rule, source, message.fact].join('\n'), ...message, source, line };
}

export function violation(rule: RuleId, object: KubeObject, message: Message, path: FieldPath = []): Violation {
  return { ...chartViolation(rule, message, object.source), field: { object, path } };
}

/** What is wrong with one field. `fact` completes "the Deployment's spec.replicas …". */
export interface FieldFault extends Message {
  path: FieldPath;
}

export function badField(path: FieldPath, fact: string, advice: string, limit?: Message['limit']): FieldFault {
  return { path, fact, advice, ...(limit && { limit }) };
}

/** The path is named without its indexes, which differ between apps. */
export function fieldViolation(
  rule: RuleId,
  object: KubeObject,
  { path, ...message }: FieldFault,
  quote: Quote,
): Violation {
  const keys = path.filter((step) => typeof step === 'string').join('.');
  const subject = `the ${quote(object.kind) || 'object'}${keys && `'s ${quote(keys)}`}`;
  return violation(rule, object, { ...message, fact: `${subject} ${message.fact}` }, path);
}
