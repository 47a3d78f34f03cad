// Many apps often render the same large content, such as a ConfigMap's data. One copy serves them all.
import { createHash } from 'node:crypto';
import { isMap, mapValues } from '../lib/data.ts';
import type { Parsed } from './manifest.ts';

const LARGE_LENGTH = 4096;

export type Share = (documents: readonly Parsed[]) => Parsed[];

/** The documents that it gives share their equal large parts, so they must not be changed. */
export function createSharing(): Share {
  const pool = new Map<string, unknown>();

  function share(value: unknown): unknown {
    const json = JSON.stringify(value);
    // A copy, since a part of a parsed text can keep the whole text in memory.
    if (json.length < LARGE_LENGTH) return JSON.parse(json);
    const key = createHash('sha256').update(json).digest('base64');
    if (!pool.has(key)) pool.set(key, isMap(value) ? mapValues(value, share) : JSON.parse(json));
    return pool.get(key);
  }

  return (documents) =>
    documents.map(({ source, body }) => ({ source: JSON.parse(JSON.stringify(source)), body: mapValues(body, share) }));
}
