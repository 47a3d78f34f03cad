// Reads YAML values into the types of Helm's own structures, and collects what does not fit.

import type { YamlPath } from '../lib/yaml.ts';
import { error, type Place, type Problem } from '../model/problem.ts';
import { isMapping, parseHelmYaml, TypedScalar } from './helm-yaml.ts';

/** Finding a line reads the text up to it, and a longer list helps nobody. */
export const MAX_FINDINGS = 100;

/** Text that YAML changed because it was not quoted. */
interface UnquotedScalar {
  path: YamlPath;
  scalar: TypedScalar;
}

interface FieldFindings {
  mismatch(path: YamlPath, expected: string): void;
  altered: UnquotedScalar[];
}

/** Gives undefined for a value that does not fit. */
type Field<Value> = (value: unknown, path: YamlPath, findings: FieldFindings) => Value | undefined;

type FieldValues<Shape> = { [Key in keyof Shape]?: Shape[Key] extends Field<infer Value> ? Value : never };

export const exactText: Field<string> = (value, path, findings) => {
  if (value === null || typeof value === 'string') return value ?? '';
  if (!(value instanceof TypedScalar)) return void findings.mismatch(path, 'text');
  if (String(value) !== value.written) findings.altered.push({ path, scalar: value });
  return String(value);
};

/** Helm turns every kind of space into a plain one, and drops what is not printable. */
export const text: Field<string> = (value, path, findings) =>
  exactText(value, path, findings)
    ?.replace(/\p{White_Space}/gu, ' ')
    .replace(/[\p{Cc}\p{Cf}\p{Co}\p{Cs}]/gu, '');

export const flag: Field<boolean> = (value, path, findings) =>
  value instanceof TypedScalar && typeof value.value === 'boolean'
    ? value.value
    : void findings.mismatch(path, 'true or false, without quotes');

function sortedEntries(map: Record<string, unknown>): [string, unknown][] {
  return Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
}

export function anything(value: unknown): unknown {
  if (value instanceof TypedScalar) return typeof value.value === 'bigint' ? Number(value.value) : value.value;
  if (Array.isArray(value)) return value.map(anything);
  return isMapping(value)
    ? Object.fromEntries(sortedEntries(value).map(([key, item]) => [key, anything(item)]))
    : value;
}

export function listOf<Value>(field: Field<Value>): Field<Value[]> {
  return (value, path, findings) => {
    if (!Array.isArray(value)) return void findings.mismatch(path, 'a list');
    const items = value.map((item, index) => field(item, [...path, index], findings));
    return items.every((item) => item !== undefined) ? items : undefined;
  };
}

export const textMap: Field<Record<string, string>> = (value, path, findings) =>
  isMapping(value)
    ? Object.fromEntries(
        sortedEntries(value).map(([key, item]) => [key, exactText(item, [...path, key], findings) ?? '']),
      )
    : void findings.mismatch(path, 'a map');

function isEmpty(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** Keys match in any letter case. The result has the shape's order, and neither unknown nor empty fields. */
export function record<Shape extends Record<string, Field<unknown>>>(shape: Shape): Field<FieldValues<Shape>> {
  const fields = Object.entries(shape).map(([name, field]) => ({ name, field, lowerCase: name.toLowerCase() }));
  return (value, path, findings) => {
    if (!isMapping(value)) return void findings.mismatch(path, 'a map with a name, as in "- name: example"');
    const keys = Object.keys(value).sort();
    const written = new Map(keys.map((key) => [key.toLowerCase(), key]));
    const result: Record<string, unknown> = {};
    for (const { name, field, lowerCase } of fields) {
      const key = written.get(lowerCase);
      const read = key === undefined || value[key] === null ? undefined : field(value[key], [...path, key], findings);
      if (!isEmpty(read)) result[name] = read;
    }
    return result as FieldValues<Shape>;
  };
}

export function describePath(path: YamlPath): string {
  return path
    .map((step, index) => (typeof step === 'number' ? `[${step}]` : `${index ? '.' : ''}${String(step)}`))
    .join('');
}

export interface Fields<Value> {
  value: Value | undefined;
  problems: Problem[];
  altered: UnquotedScalar[];
  /** Whether a problem has been reported for this field already. */
  isFaulty(path: YamlPath): boolean;
  placeOf(path: YamlPath): Place;
}

export function readFields<Value>(bytes: Buffer, file: string, field: Field<Value>): Fields<Value> {
  const document = parseHelmYaml(bytes, file);
  const placeOf = (path: YamlPath) => ({ file, line: document.lineOf(path) });
  const problems: Problem[] = [];
  const altered: UnquotedScalar[] = [];
  const faulty = new Set<string>();
  function mismatch(path: YamlPath, expected: string): void {
    faulty.add(describePath(path).toLowerCase());
    if (problems.length < MAX_FINDINGS)
      problems.push(error('chart-yaml', `${describePath(path)} must be ${expected}`, placeOf(path)));
  }
  const value = field(document.value ?? {}, [], { mismatch, altered });
  return { value, problems, altered, placeOf, isFaulty: (path) => faulty.has(describePath(path).toLowerCase()) };
}
