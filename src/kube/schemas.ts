import { Ajv, type ErrorObject, type SchemaValidateFunction, type ValidateFunction } from 'ajv';
import { at, type Data, isMap, listAt, mapAt, mapValues, textAt } from '../lib/data.ts';
import { createMemo } from '../lib/memo.ts';
import { pick } from '../model/records.ts';
import { KINDS_KEY, REFERENCE } from './capabilities.ts';
import { CONSTRAINTS, QUANTITY } from './constraints.ts';
import { type FormatName, formatFault } from './formats.ts';
import { typeFaults } from './type-rules.ts';
import type { FieldFault } from './violation.ts';

/** Gives no errors for a kind that the document lacks. Fills in the defaults of a custom resource. */
export type Validate = (apiVersion: string, kind: string, body: unknown) => ErrorObject[];

type KeywordCheck = (...parameters: Parameters<SchemaValidateFunction>) => Partial<ErrorObject>[];

function addKeyword(ajv: Ajv, keyword: string, type: 'string' | 'object' | undefined, check: KeywordCheck): void {
  const validate: SchemaValidateFunction = (...parameters) => {
    validate.errors = check(...parameters);
    return validate.errors.length === 0;
  };
  ajv.addKeyword({ keyword, type, validate });
}

const toAjvError = (fault: FieldFault) => ({ keyword: 'fault', params: fault });

/** A document describes hundreds of types, so each is compiled when an object first has it. */
export function compile(document: Data): Validate {
  const schemas = mapAt(document, 'components', 'schemas');
  const ajv = new Ajv({
    allErrors: true,
    strict: false,
    useDefaults: true,
    unicodeRegExp: false,
    meta: false,
    validateSchema: false,
    logger: false,
    // Optimising the generated code takes longer than a run uses it.
    code: { optimize: false },
  });
  const compiled = createMemo<ValidateFunction>();

  function findErrors(name: string, ...parameters: Parameters<ValidateFunction>): ErrorObject[] {
    const validate = compiled([name], () => ajv.compile(toJsonSchema(name, mapAt(schemas, name))));
    return validate(...parameters) ? [] : (validate.errors ?? []);
  }

  addKeyword(ajv, 'schemaName', undefined, (name: string, value, _, context) => findErrors(name, value, context));
  addKeyword(ajv, 'builtInType', 'object', (type: string, value) => [...typeFaults(type, value)].map(toAjvError));
  addKeyword(ajv, 'textFormat', 'string', (format: FormatName, text) => {
    const fault = formatFault(format, text);
    return fault ? [toAjvError(fault)] : [];
  });

  const names = new Map(
    Object.keys(schemas).flatMap((name) =>
      listAt(schemas, name, KINDS_KEY).map((kind) => [
        ['group', 'version', 'kind']
          .map((key) => textAt(kind, key))
          .filter(Boolean)
          .join('/'),
        name,
      ]),
    ),
  );
  return (apiVersion, kind, body) => {
    const name = names.get(`${apiVersion}/${kind}`);
    return name ? findErrors(name, body) : [];
  };
}

// From Kubernetes' dialect of OpenAPI to a JSON Schema that refuses what the API server refuses.

const PLAIN = /^(type|enum|required|default|multipleOf|minimum|maximum|(min|max)(Length|Items|Properties))$/;
const INT32 = { minimum: -(2 ** 31), maximum: 2 ** 31 - 1 };

/** Patterns are written for Go. One that JavaScript would read differently is left to the API server. */
function convertPattern(schema: Data): Data {
  const pattern = textAt(schema, 'pattern');
  if (!pattern || /\(\?[^:]|\[:|\\[pPAzQ]/.test(pattern)) return {};
  try {
    return { pattern: new RegExp(pattern).source };
  } catch {
    return {};
  }
}

/** `isBranch`: inside `oneOf` and the like, which name only some of an object's fields. */
function converted(schema: Data, isBranch = false): Data {
  const reference = textAt(schema, '$ref') || textAt(listAt(schema, 'allOf')[0], '$ref');
  if (reference) return { schemaName: reference.slice(REFERENCE.length) };
  if (schema.format === 'int-or-string' || schema['x-kubernetes-int-or-string']) {
    return { type: ['integer', 'string'], ...convertPattern(schema) };
  }
  const result = {
    ...(schema.format === 'int32' && INT32),
    ...pick(schema, (key) => PLAIN.test(key)),
    ...convertPattern(schema),
  };
  const parts: Data = {};
  for (const key of ['items', 'additionalProperties', 'not']) {
    if (isMap(schema[key])) parts[key] = converted(schema[key], isBranch || key === 'not');
  }
  for (const key of ['allOf', 'anyOf', 'oneOf']) {
    if (schema[key]) parts[key] = listAt(schema, key).map((branch) => converted(mapAt(branch), true));
  }
  if (isMap(schema.properties)) {
    parts.properties = mapValues(schema.properties, (property) => converted(mapAt(property), isBranch));
    parts.required = listAt(schema, 'required').filter((key) => !at(schema, 'properties', String(key), 'nullable'));
    const isOpen =
      isBranch || schema['x-kubernetes-preserve-unknown-fields'] || schema['x-kubernetes-embedded-resource'];
    if (!isOpen && !schema.additionalProperties) parts.additionalProperties = false;
  }
  return { ...result, ...parts };
}

/** A cluster's own list of choices wins over ours, since it may be newer. An empty text leaves the choice to the server. */
function constrained({ default: _, ...field }: Data, { isRequired, ...constraint }: Data): Data {
  const choices = field.enum ?? constraint.enum;
  return {
    ...field,
    // A quantity is constrained by its own schema, where it has one.
    ...(!textAt(field, 'schemaName').endsWith('.Quantity') && constraint),
    ...(Array.isArray(choices) && { enum: [...new Set([...choices, ''])] }),
    ...(isMap(field.items) && { items: constrained(field.items, mapAt(constraint, 'items')) }),
    ...(isRequired === true && { minLength: 1 }),
  };
}

/** `Probe` for `io.k8s.api.core.v1.Probe`. Undefined for a custom resource. */
function builtInType(schemaName: string): string | undefined {
  return /^io\.k8s\.api(?:machinery)?\..*\.(\w+)$/.exec(schemaName)?.[1];
}

/** Another schema is referred to by `schemaName`, and `builtInType` names the type whose rules apply. */
function toJsonSchema(name: string, original: Data): Data {
  const type = builtInType(name);
  if (type === 'Quantity') return QUANTITY;
  // The server ignores a status that comes with an object.
  const properties = 'status' in mapAt(original, 'properties') && { ...mapAt(original, 'properties'), status: {} };
  const schema = converted(properties ? { ...original, properties } : original);
  if (!type || !isMap(schema.properties)) return schema;
  const constraints = mapAt(CONSTRAINTS, type);
  return {
    ...schema,
    properties: mapValues(schema.properties, (field, key) => constrained(mapAt(field), mapAt(constraints, key))),
    required: Object.keys(constraints).filter((key) => at(constraints, key, 'isRequired')),
    builtInType: type,
  };
}
