import { isMap, listAt, mapAt } from '../lib/data.ts';
import { VALUE_KEYS } from './release.ts';

/** The key of a batch's values that holds its releases, by their numbers. */
export const RELEASES = 'chartsyncReleases';

/** Keywords that tie the top-level values to each other, or judge their names. */
const JOINT =
  /^(\$ref|(all|any|one)Of|not|if|depend.*|patternProperties|propertyNames|m..Properties|const|enum|unev.*)$/;

/** Extends a chart's schema to every release of a batch. Empty without a schema; undefined when it cannot be done. */
export function schemaForBatch(bytes: Buffer | undefined): string | undefined {
  if (!bytes) return '';
  let schema: unknown;
  try {
    schema = JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
  if (!isMap(schema) || Object.keys(schema).some((keyword) => JOINT.test(keyword))) return undefined;
  const properties = mapAt(schema, 'properties');
  const required = VALUE_KEYS.filter((key) => listAt(schema, 'required').includes(key));
  const values = {
    properties: Object.fromEntries(
      VALUE_KEYS.filter((key) => key in properties).map((key) => [key, { $ref: `#/properties/${key}` }]),
    ),
    additionalProperties: schema.additionalProperties,
    required: required.length > 0 ? required : undefined,
  };
  return JSON.stringify({
    ...schema,
    properties: { ...properties, [RELEASES]: { additionalProperties: { properties: { values } } } },
  });
}
