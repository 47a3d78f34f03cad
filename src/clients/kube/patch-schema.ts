// What a strategic merge patch has to know of a field, read from the cluster's OpenAPI documents.
import { at, type Data, isMap, listAt, mapAt, textAt } from '../../lib/data.ts';

export interface PatchSchema {
  /** Such as `merge`, `retainKeys` and `replace`. */
  strategies: string[];
  mergeKey: string;
  /** The schema of an entry of this map, or of this list's items. Undefined for a field that the type does not have. */
  field(name: string): PatchSchema | undefined;
}

const OPAQUE: PatchSchema = { strategies: [], mergeKey: '', field: () => OPAQUE };

function patchSchema(node: unknown, schemas: Data): PatchSchema {
  function resolved(schema: unknown): unknown {
    const reference = textAt(schema, '$ref') || textAt(listAt(schema, 'allOf')[0], '$ref');
    if (reference) return at(schemas, reference.slice(reference.lastIndexOf('/') + 1));
    return at(schema, 'items') ? resolved(at(schema, 'items')) : schema;
  }
  return {
    strategies: textAt(node, 'x-kubernetes-patch-strategy').split(','),
    mergeKey: textAt(node, 'x-kubernetes-patch-merge-key'),
    field(name) {
      const type = resolved(node);
      if (!isMap(at(type, 'properties'))) return OPAQUE;
      const property = at(type, 'properties', name);
      return property === undefined ? undefined : patchSchema(property, schemas);
    },
  };
}

/** Helm patches strategically only the kinds whose Go types it has. Undefined for any other. */
export function builtInSchema(document: Data | undefined, apiVersion: string, kind: string): PatchSchema | undefined {
  const schemas = mapAt(document, 'components', 'schemas');
  const version = apiVersion.slice(apiVersion.indexOf('/') + 1);
  const name = Object.keys(schemas).find(
    (each) => /^io\.k8s\.(api|apiextensions-apiserver)\./.test(each) && each.endsWith(`.${version}.${kind}`),
  );
  return name ? patchSchema(schemas[name], schemas) : undefined;
}
