// Removes the run's credentials from all that leaves the process. Each renderer takes only what came from here.
import { isMap, mapValues } from '../lib/data.ts';
import type { Secrets } from '../model/runtime.ts';
import { plain } from './plain.ts';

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
