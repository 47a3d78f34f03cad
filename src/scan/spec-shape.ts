import type * as z from 'zod/mini';
import { isMap } from '../lib/data.ts';
import type { YamlPath } from '../lib/yaml/lines.ts';
import { suggest } from '../model/wording.ts';
import { type SpecDocument, specSchema } from './spec-schema.ts';

/** Reports a problem at a path in one spec. */
export type Report = (path: YamlPath, rule: string, message: string, severity?: 'warning') => void;

const COLLECTIONS = ['spec', 'metadata.labels', 'metadata.annotations', 'spec.values', 'spec.settings'];

/** Scalars are read as typed, so a collection that was left empty arrives as text. */
function withoutEmptyCollections(value: unknown, path: string[] = []): unknown {
  if (!isMap(value)) return value;
  const isCollection = (steps: string[]) =>
    COLLECTIONS.includes(steps.join('.')) || (steps[1] === 'settings' && steps[3] === 'enum');
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key, item]) => !(isCollection([...path, key]) && ['', '~', 'null'].includes(item as string)))
      .map(([key, item]) => [key, withoutEmptyCollections(item, [...path, key])]),
  );
}

function knownFields(schema: z.core.$ZodType, path: YamlPath): string[] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const [step, ...rest] = path;
  if (def.type === 'optional') return knownFields(def.innerType, path);
  if (def.type === 'record') return knownFields(def.valueType, rest);
  if (def.type !== 'object') return [];
  const inner = step === undefined ? undefined : def.shape[String(step)];
  return inner ? knownFields(inner, rest) : Object.keys(def.shape);
}

function describeWrongType(field: string, expected: string, input: unknown): string {
  if (input === undefined) return `${field} is missing`;
  if (expected !== 'string') return `${field} must be ${expected === 'array' ? 'a list' : 'a map'}`;
  const found = Array.isArray(input) ? 'a list' : 'a map';
  return `${field} is ${found}, but the AppChart holds only text there; quote it, or give each part a key of its own`;
}

/** Undefined when the document lacks the shape of a spec; each fault has then been reported. */
export function readShape(value: unknown, report: Report): SpecDocument | undefined {
  const document = withoutEmptyCollections(value);
  const result = specSchema.safeParse(document, { reportInput: true });
  // zod's copy would drop a key named __proto__.
  if (result.success) return document as SpecDocument;
  for (const issue of result.error.issues) {
    const field = issue.path.join('.');
    if (issue.code === 'unrecognized_keys') {
      for (const key of issue.keys) {
        const path = [...issue.path, key];
        report(
          path,
          'unknown-field',
          `${path.join('.')} is not a field of an AppChart; ${suggest(key, knownFields(specSchema, issue.path))}`,
        );
      }
    } else if (issue.code === 'invalid_type') {
      report(issue.path, 'field-type', describeWrongType(field, issue.expected, issue.input));
    } else if (issue.code === 'invalid_value') {
      report(issue.path, 'spec-kind', `${field} must be ${issue.values.join(' or ')}, spelt exactly so`);
    } else {
      report(issue.path, 'field-type', `${field} is not valid`);
    }
  }
  return undefined;
}
