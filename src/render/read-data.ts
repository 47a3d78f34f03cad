import { parseHelmYaml, TypedScalar } from '../chart/helm-yaml.ts';
import { type Data, mapAt, mapValues } from '../lib/data.ts';
import { unicodeEscape } from '../lib/escape.ts';

function untyped(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof TypedScalar) return typeof value.value === 'bigint' ? Number(value.value) : value.value;
  return Array.isArray(value) ? value.map(untyped) : mapValues(value as Data, untyped);
}

/** YAML as Helm and Kubernetes read it. Throws a `ProblemError`. */
export function readData(bytes: Buffer, file: string): Data {
  return mapAt(untyped(parseHelmYaml(bytes, file).value));
}

/** JSON is YAML, once the characters that YAML refuses or takes for line ends are escaped. */
export function asYaml(value: unknown): string {
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}
