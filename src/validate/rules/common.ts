import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import { type Fault, fault } from '../finding.ts';
import { type FormatName, formatFault } from '../schemas/formats.ts';

/** Judges a value of one built-in type. Paths are from that value. */
export type TypeRule = (value: Data) => Iterable<Fault>;

export function isSet(value: unknown, ...path: string[]): boolean {
  return (at(value, ...path) ?? '') !== '';
}

export function exactlyOne(...keys: string[]): TypeRule {
  return (value) =>
    keys.filter((key) => isSet(value, key)).length === 1
      ? []
      : [fault([], `needs exactly one of ${keys.join(', ')}`, 'give it just one')];
}

export function notBoth(one: string, other: string): TypeRule {
  return (value) =>
    isSet(value, one) && isSet(value, other) ? [fault([], `has both ${one} and ${other}`, 'remove one')] : [];
}

/** The items of the list at `key` that have the same `field` as an earlier one. `beside` gives what may tell them apart. */
export function* repeats(value: Data, key: string, field: string, beside = (_: unknown) => ''): Iterable<Fault> {
  const seen = new Set<string>();
  for (const [index, item] of listAt(value, key).entries()) {
    const identity = `${textAt(item, field)}\n${beside(item)}`;
    if (isSet(item, field) && seen.has(identity))
      yield fault([key, index, field], 'is used twice', 'make each distinct');
    seen.add(identity);
  }
}

export function* keyFaults(
  value: Data,
  field: string,
  format: FormatName,
  normal = (key: string) => key,
): Iterable<Fault> {
  for (const key of Object.keys(mapAt(value, field))) {
    const found = formatFault(format, normal(key));
    if (found) yield { ...found, path: [field, key] };
  }
}

export function bytesOf(map: Data, encoding: BufferEncoding = 'utf8'): number {
  return Object.keys(map).reduce((sum, key) => sum + Buffer.byteLength(textAt(map, key), encoding), 0);
}
