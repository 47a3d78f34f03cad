// JSON Schemas for editors, from the schemas that the code reads with. Draft 7 is the one that all editors know.
import { toJSONSchema } from 'zod/mini';

const DRAFT = { target: 'draft-7', io: 'input' };

/** An editor types an unquoted scalar, which chartsync takes as text. */
const SCALAR = ['string', 'number', 'boolean', 'null'];

function text(title, { $schema = 'http://json-schema.org/draft-07/schema#', ...schema }) {
  return `${JSON.stringify({ $schema, title, ...schema }, undefined, 2)}\n`;
}

export function appChartSchema({ specSchema, editorHints }) {
  function override({ zodSchema, jsonSchema }) {
    const { scalar, ...hints } = editorHints.get(zodSchema) ?? {};
    Object.assign(jsonSchema, hints, scalar && { type: SCALAR });
    // A collection that was left empty is null to an editor.
    if (zodSchema._zod.def.type === 'optional' && ['object', 'array'].includes(jsonSchema.type)) {
      jsonSchema.type = [jsonSchema.type, 'null'];
    }
  }
  return text('An AppChart spec for chartsync', toJSONSchema(specSchema, { ...DRAFT, override }));
}

function optionSchema({ type, choices, default: fallback }) {
  switch (type) {
    case 'boolean':
      return { enum: [true, false, 'true', 'false', 'yes', 'no', 'on', 'off', null] };
    case 'count':
      return { type: ['integer', 'string', 'null'], minimum: 0, pattern: '^\\d*$', default: Number(fallback) };
    case 'list':
      return { type: ['array', ...SCALAR], items: { type: SCALAR } };
    case 'string':
      return { ...(choices ? { enum: [...choices, null] } : { type: SCALAR }), default: fallback };
    default:
      throw new Error(`there is no schema for an option of the type ${type}`);
  }
}

export function configSchema({ OPTION_LIST }, { ENVIRONMENT_NAME }) {
  const options = OPTION_LIST.filter(({ policy }) => policy);
  const properties = options.map((option) => [option.name, { description: option.help, ...optionSchema(option) }]);
  const mapOf = (entries) => ({
    type: ['object', 'null'],
    properties: Object.fromEntries(entries),
    additionalProperties: false,
  });
  const pinned = { description: 'Take only what was promoted.', ...optionSchema({ type: 'boolean' }) };
  const shared = options.map(({ name }) => [name, { $ref: `#/properties/${name}` }]);
  const environments = {
    description: "By environment, the options that go over this file's own.",
    type: ['object', 'null'],
    propertyNames: { pattern: ENVIRONMENT_NAME.source },
    additionalProperties: mapOf([['pinned', pinned], ...shared]),
  };
  return text('chartsync.yaml', mapOf([...properties, ['environments', environments]]));
}

export function lockJsonSchema({ lockSchema }) {
  return text('chartsync.lock', toJSONSchema(lockSchema, DRAFT));
}

/** Fields may be added within a format version, so unknown ones are allowed. */
export function planJsonSchema({ planSchema }) {
  return text('A plan of chartsync', toJSONSchema(planSchema, DRAFT));
}

export function appsJsonSchema({ appsReportSchema }) {
  return text('The report of chartsync status or rollout', toJSONSchema(appsReportSchema, DRAFT));
}
