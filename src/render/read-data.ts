import { parseHelmYaml, TypedScalar } from '../chart/helm-yaml.ts';
import { type Data, mapAt, mapValues } from '../lib/data.ts';

function untyped(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof TypedScalar) return typeof value.value === 'bigint' ? Number(value.value) : value.value;
  return Array.isArray(value) ? value.map(untyped) : mapValues(value as Data, untyped);
}

/** YAML as Helm and Kubernetes read it. Throws a `ProblemError`. */
export function readData(bytes: Buffer, file: string): Data {
  return mapAt(untyped(parseHelmYaml(bytes, file).value));
}
