import { unicodeEscape } from '../lib/escape.ts';
import type { Redacted } from './redact.ts';

/** JSON that is also safe to print in a workflow's log or on a terminal; it parses to the same value. */
export function renderJson<T>(value: Redacted<T>, indent = 2): string {
  return `${JSON.stringify(value, undefined, indent).replace(/#(?=#\[)|[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g, unicodeEscape)}\n`;
}
