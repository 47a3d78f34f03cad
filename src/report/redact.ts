// Removes the run's credentials from all that leaves the process. Each renderer takes only what came from here.
import { isMap, mapValues } from '../lib/data.ts';
import type { Secrets } from '../model/runtime.ts';
import { unicodeEscape } from '../model/wording.ts';

declare const REDACTED: unique symbol;
export type Redacted<T> = T & { readonly [REDACTED]: true };

/**
 * Programs match on these fields, which hold our own words or the name of a resource, file or commit. A password that
 * happens to be such a word must not garble them. Every other field is searched, also one that is added later.
 */
const LEFT_AS_THEY_ARE = new Set([
  ...[
    'action',
    'code',
    'command',
    'edit',
    'event',
    'evidence',
    'kind',
    'level',
    'outcome',
    'reasonCodes',
    'result',
    'rule',
    'severity',
    'time',
  ],
  ...['apps', 'chart', 'checked', 'commit', 'environment', 'file', 'name', 'source', 'usedBy'],
  ...['app', 'appChart', 'nextDeploy', 'state'],
]);

function isText(value: unknown): boolean {
  return [value].flat().every((item) => typeof item === 'string');
}

function redactAll(value: unknown, secrets: Secrets): unknown {
  if (typeof value === 'string') return secrets.redact(value);
  if (Array.isArray(value)) return value.map((item) => redactAll(item, secrets));
  if (!isMap(value)) return value;
  return mapValues(value, (item, key) => (LEFT_AS_THEY_ARE.has(key) && isText(item) ? item : redactAll(item, secrets)));
}

/** A copy of plain data with the run's credentials hidden. It comes before rendering, which may escape or cut one. */
export function redact<T>(value: T, secrets: Secrets): Redacted<T> {
  return redactAll(value, secrets) as Redacted<T>;
}

/** A message that is safe to write to a terminal or a workflow's log. */
export function printable(text: string, secrets: Secrets): string {
  return plain(redact(text, secrets));
}

/** Control characters, line separators, and the marks that reorder text on screen. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  if (character === '\r') return '\\r';
  const code = character.charCodeAt(0);
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
}

/** Keeps text from driving a terminal, or from running a GitHub workflow command in either form. */
export function plain(text: string): string {
  return text
    .replace(UNPRINTABLE, escaped)
    .replace(/^([^\S\n]*):(?=:)/gm, '$1:\\')
    .replaceAll('##[', '##\\[');
}

/** As `plain`, for text that must not pass for a line of its own. */
export function plainLine(text: string): string {
  return plain(text.replaceAll('\n', '\\n'));
}

/** JSON that is also safe to print in a workflow's log or on a terminal; it parses to the same value. */
export function renderJson<T>(value: Redacted<T>, indent = 2): string {
  return `${JSON.stringify(value, undefined, indent).replace(/#(?=#\[)|[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g, unicodeEscape)}\n`;
}
