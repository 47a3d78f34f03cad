import { Ajv, type ErrorObject, type SchemaValidateFunction, type ValidateFunction } from 'ajv';
import { type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import { createMemo } from '../../lib/memo.ts';
import type { Fault } from '../finding.ts';
import { typeFaults } from '../rules/types.ts';
import { type FormatName, formatFault } from './formats.ts';
import { jsonSchemaOf } from './json-schema.ts';
import { KINDS_KEY } from './source.ts';

/** Gives no errors for a kind that the document lacks. Fills in the defaults of a custom resource. */
export type Validate = (apiVersion: string, kind: string, body: unknown) => ErrorObject[];

type Check = (...parameters: Parameters<SchemaValidateFunction>) => Partial<ErrorObject>[];

function addKeyword(ajv: Ajv, keyword: string, type: 'string' | 'object' | undefined, check: Check): void {
  const validate: SchemaValidateFunction = (...parameters) => {
    validate.errors = check(...parameters);
    return validate.errors.length === 0;
  };
  ajv.addKeyword({ keyword, type, validate });
}

const errorOf = (fault: Fault) => ({ keyword: 'fault', params: fault });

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

  function errorsOf(name: string, ...parameters: Parameters<ValidateFunction>): ErrorObject[] {
    const validate = compiled([name], () => ajv.compile(jsonSchemaOf(name, mapAt(schemas, name))));
    return validate(...parameters) ? [] : (validate.errors ?? []);
  }

  addKeyword(ajv, 'schemaName', undefined, (name: string, value, _, context) => errorsOf(name, value, context));
  addKeyword(ajv, 'builtInType', 'object', (type: string, value) => [...typeFaults(type, value)].map(errorOf));
  addKeyword(ajv, 'textFormat', 'string', (format: FormatName, text) => {
    const fault = formatFault(format, text);
    return fault ? [errorOf(fault)] : [];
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
    return name ? errorsOf(name, body) : [];
  };
}
