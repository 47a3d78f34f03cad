// The official Kubernetes client describes every field of every built-in type. This puts that in OpenAPI's form.
// The file is large once bundled, so it is loaded only when there is an object to validate.
import * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import type { Data } from '../lib/data.ts';
import { BUILT_IN_KINDS, KINDS_KEY, REFERENCE } from './capabilities.ts';

interface Attribute {
  baseName: string;
  type: string;
  format: string;
}

const ATTRIBUTES = new Map<string, Attribute[]>(
  Object.entries(models).flatMap(([name, model]) =>
    'attributeTypeMap' in model ? [[name, model.attributeTypeMap]] : [],
  ),
);

/** `io.k8s.api.V1.Probe` for `V1Probe`. */
const toSchemaName = (model: string) => `io.k8s.api.${model.replace(/V\d+((alpha|beta)\d+)?/, '$&.')}`;

function toSchema(type: string, format: string): Data {
  const [, item, entry] = /^Array<(.*)>$|^\{ \[key: string\]: (.*); \}$/.exec(type) ?? [];
  if (item) return { type: 'array', items: toSchema(item, format) };
  if (entry) return { type: 'object', additionalProperties: toSchema(entry, format) };
  if (ATTRIBUTES.has(type)) return { $ref: `${REFERENCE}${toSchemaName(type)}` };
  if (type === 'IntOrString') return { format: 'int-or-string' };
  if (type === 'number') return { type: format.startsWith('int') ? 'integer' : 'number', format };
  if (type === 'Date') return { type: 'string' };
  return type === 'any' ? {} : { type, format };
}

/** One document for all groups. */
export function clientDocument(): Data {
  const schemas: Record<string, Data> = {};
  for (const [model, attributes] of ATTRIBUTES) {
    const properties = attributes.map(({ baseName, type, format }) => [baseName, toSchema(type, format)]);
    schemas[toSchemaName(model)] = { type: 'object', properties: Object.fromEntries(properties) };
  }
  for (const [apiVersion, kinds] of BUILT_IN_KINDS) {
    const [version = '', group = ''] = apiVersion.split('/').reverse();
    for (const kind of kinds) {
      const schema = schemas[toSchemaName(`${version.toUpperCase()}${kind}`)];
      if (schema) schema[KINDS_KEY] = [{ group, version, kind }];
    }
  }
  return { components: { schemas } };
}
