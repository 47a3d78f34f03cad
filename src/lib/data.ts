// Reading parsed JSON or YAML, which can have any shape. An absent field reads as an empty one.
import { byText, type Data } from '../model/records.ts';

export type { Data };

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function mapValues(map: Data, change: (value: unknown, key: string) => unknown): Data {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}

export function at(value: unknown, ...path: string[]): unknown {
  let found = value;
  for (const key of path) found = isMap(found) && Object.hasOwn(found, key) ? found[key] : undefined;
  return found ?? undefined;
}

export function mapAt(value: unknown, ...path: string[]): Data {
  const found = at(value, ...path);
  return isMap(found) ? found : {};
}

export function listAt(value: unknown, ...path: string[]): unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

export function textAt(value: unknown, ...path: string[]): string {
  const found = at(value, ...path);
  return typeof found === 'object' ? '' : String(found ?? '');
}

/** Of a Kubernetes object or a Pod template. */
export function readLabel(object: unknown, key: string): string {
  return textAt(object, 'metadata', 'labels', key);
}

export function listScalars(value: unknown): string[] {
  if (value === null || value === undefined) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(listScalars) : [String(value)];
}

export function mentions(value: unknown, text: string): boolean {
  return listScalars(value).some((scalar) => scalar.includes(text));
}

/** Undefined for anything but JSON. The parser's message is dropped, since it quotes the text. */
export function parseJson(source: string | Uint8Array): unknown {
  try {
    return JSON.parse(typeof source === 'string' ? source : new TextDecoder().decode(source));
  } catch {
    return undefined;
  }
}

/** Undefined for anything but a JSON object. */
export function parseObject(source: string | Uint8Array): Data | undefined {
  const value = parseJson(source);
  return isMap(value) ? value : undefined;
}

/** JSON that does not depend on the order of keys, so that equal values have one text in every release. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, part) =>
    isMap(part) ? Object.fromEntries(Object.entries(part).sort(byText(([key]) => key))) : part,
  );
}
