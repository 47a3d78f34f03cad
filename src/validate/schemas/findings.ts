// The validator's errors, in words for the author of a template.
import type { ErrorObject } from 'ajv';
import { at, isMap } from '../../lib/data.ts';
import type { FieldPath, KubeObject } from '../../render/manifest.ts';
import { type Fault, type Finding, fault, faultFinding, type Quote } from '../finding.ts';

const TYPES: Record<string, string> = {
  string: 'a string',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  object: 'a map',
  array: 'a list',
};

function typeFault(wanted: string[], value: unknown): Fault {
  const fact = `is not ${wanted.map((type) => TYPES[type]).join(' or ')}`;
  const isNested = typeof value === 'object' || wanted.includes('object') || wanted.includes('array');
  if (isNested) return fault([], fact, 'check its indentation and dashes');
  if (typeof value === 'string') return fault([], fact, 'write it without quotes or units');
  return fault([], fact, wanted.includes('string') ? 'pipe it through quote' : 'give it one');
}

function faultOf({ keyword, params, message }: ErrorObject, value: unknown): Fault {
  switch (keyword) {
    case 'fault':
      return params as Fault;
    case 'type':
      return typeFault([params.type].flat(), value);
    case 'required':
      return fault([], `lacks ${params.missingProperty}`, 'add it, or check its indentation');
    case 'enum':
      return fault(
        [],
        'has a value that is not allowed',
        `use one of ${params.allowedValues.filter(Boolean).join(', ')}`,
      );
    case 'minimum':
      return fault([], `is less than ${params.limit}`, 'raise it', 'amount');
    case 'maximum':
      return fault([], `is more than ${params.limit}`, 'lower it', 'amount');
    case 'maxLength':
      return fault([], `is longer than ${params.limit} characters`, 'shorten it with trunc', 'length');
    case 'additionalProperties':
      return fault(
        [params.additionalProperty],
        'is an unknown field, which the API server drops',
        'check its spelling and indentation',
      );
    default:
      if (/^min/.test(keyword) && params.limit === 1) return fault([], 'is empty', 'give it a value');
      return fault([], message ?? 'does not fit its schema', 'see kubectl explain');
  }
}

function follow(body: unknown, pointer: string): { path: FieldPath; value: unknown } {
  let value = body;
  const path = pointer
    .split('/')
    .slice(1)
    .map((step) => {
      const key = step.replaceAll('~1', '/').replaceAll('~0', '~');
      const isIndex = Array.isArray(value);
      value = Array.isArray(value) ? value[Number(key)] : at(value, key);
      return isIndex ? Number(key) : key;
    });
  return { path, value };
}

/** To the API server, a field that is null is absent. */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isMap(value)) return value;
  const given = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(given.map(([key, inner]) => [key, withoutNulls(inner)]));
}

export function schemaFindings(object: KubeObject, errors: readonly ErrorObject[], quote: Quote): Finding[] {
  return errors.flatMap((error) => {
    const { path, value } = follow(object.body, error.instancePath);
    // Each branch of a choice fails in its own way, and the choice itself has an error too.
    if (value === null || /\/(oneOf|anyOf)\//.test(error.schemaPath)) return [];
    const found = faultOf(error, value);
    const rule = error.keyword === 'additionalProperties' ? 'unknown-field' : 'object-invalid';
    return [faultFinding(rule, object, { ...found, path: [...path, ...found.path] }, quote)];
  });
}
