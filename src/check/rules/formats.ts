// The forms that the API server demands of names, labels and ports.
import { mapAt } from '../data.ts';
import type { FieldPath } from '../locate.ts';
import type { Subject } from './finding.ts';

/** Where it is, and what completes "the Deployment's …". */
export type Fault = [path: FieldPath, text: string];
export type Quote = Subject['quote'];

const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;
export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const NOT_TEXT = 'is not a string; pipe it through quote';
export const NOT_A_PORT = 'is not a number from 1 to 65535; do not quote it';

export const isText = (value: unknown) => value === null || value === undefined || typeof value === 'string';
export const isPort = (value: unknown) => Number.isInteger(value) && Number(value) > 0 && Number(value) < 65536;

/** For a map of labels, annotations or data. */
export function* textFaults(map: unknown, path: FieldPath, what: string, quote: Quote): Iterable<Fault> {
  for (const [key, value] of Object.entries(mapAt(map))) {
    if (!isText(value)) yield [[...path, key], `${what} ${quote(key)} ${NOT_TEXT}`];
    else if (what.endsWith('label') && !LABEL_VALUE.test(value ?? '')) {
      yield [
        [...path, key],
        `${what} ${quote(key)} is not a label value; keep to 63 letters, digits, "-", "_" and "."`,
      ];
    }
  }
}
