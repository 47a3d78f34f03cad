import { createHash } from 'node:crypto';
import { byText } from '../model/records.ts';
import { isMap } from './data.ts';

/** In hexadecimal digits. */
export function sha256(data: Uint8Array | string): string {
  return createHash('sha256').update(data).digest('hex');
}

/** JSON that does not depend on the order of keys, so that equal values have one text in every release. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, part) =>
    isMap(part) ? Object.fromEntries(Object.entries(part).sort(byText(([key]) => key))) : part,
  );
}
