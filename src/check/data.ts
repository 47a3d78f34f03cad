// Reading rendered data, which can have any shape.
import { parseHelmYaml, TypedScalar } from '../helm/helm-yaml.ts';
import { isMap } from '../yaml/parse.ts';

export type Data = Record<string, unknown>;

export function mapValues(map: Data, change: (value: unknown, key: string) => unknown): Data {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
}

function untyped(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof TypedScalar) return typeof value.value === 'bigint' ? Number(value.value) : value.value;
  return Array.isArray(value) ? value.map(untyped) : mapValues(value as Data, untyped);
}

/** YAML as Helm and Kubernetes read it. Throws a `ProblemError`. */
export function readData(bytes: Buffer, file: string): Data {
  return mapAt(untyped(parseHelmYaml(bytes, file).value));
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

export function scalarsOf(value: unknown): string[] {
  if (value === null || value === undefined) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(scalarsOf) : [String(value)];
}

export function mentions(value: unknown, text: string): boolean {
  return scalarsOf(value).some((scalar) => scalar.includes(text));
}
