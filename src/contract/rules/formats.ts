// The forms that the API server demands of names, labels, ports and quantities.
import { mapAt } from '../../lib/data.ts';
import type { FieldPath } from '../locate.ts';
import type { Message, Subject } from './finding.ts';

/** Where it is, and what completes "the Deployment's …". */
export type Fault = [path: FieldPath, message: Message];
export type Quote = Subject['quote'];

const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;
export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const notText = (what: string): Message => ({
  fact: `${what} is not a string`,
  advice: 'pipe it through quote',
});
export const notAPort = (what: string): Message => ({
  fact: `${what} is not a number from 1 to 65535`,
  advice: 'do not quote it',
});

export const isText = (value: unknown) => value === null || value === undefined || typeof value === 'string';
export const isPort = (value: unknown) => Number.isInteger(value) && Number(value) > 0 && Number(value) < 65536;

const QUANTITY = /^(?=.)([-+]?\d*\.?\d*(?:[eE][-+]?\d+)?)(?:([numkMGTPE])|([KMGTPE])i)?$/;

/** A quantity such as `1.5Gi` or `100m`, as a number. NaN when it is none. */
export function amountOf(quantity: unknown): number {
  const [, digits, decimal, binary] = QUANTITY.exec(String(quantity ?? 0).trim()) ?? [];
  if (binary) return Number(digits) * 1024 ** ' KMGTPE'.indexOf(binary);
  // Fifteen digits, so that 700m is exactly 0.7.
  return Number((Number(digits) * 1000 ** ('num kMGTPE'.indexOf(decimal ?? ' ') - 3)).toPrecision(15));
}

/** For a map of labels, annotations or data. */
export function* textFaults(map: unknown, path: FieldPath, what: string, quote: Quote): Iterable<Fault> {
  for (const [key, value] of Object.entries(mapAt(map))) {
    if (!isText(value)) yield [[...path, key], notText(`${what} ${quote(key)}`)];
    else if (what.endsWith('label') && !LABEL_VALUE.test(value ?? '')) {
      yield [
        [...path, key],
        { fact: `${what} ${quote(key)} is not a label value`, advice: 'keep to 63 letters, digits, "-", "_" and "."' },
      ];
    }
  }
}
