import { type Data, textAt } from '../lib/data.ts';
import { byText } from '../model/records.ts';
import { readData } from './read-data.ts';

export interface KubeObject {
  /** Empty for the core group. */
  group: string;
  kind: string;
  name: string;
  /** Helm creates a hook anew at each deploy. */
  isHook: boolean;
  /** The template that produced it, from the chart's root. */
  source: string;
  body: Data;
}

/** Keys and list indexes, from an object's root. */
export type FieldPath = readonly (string | number)[];

/** One document of a template's output. */
export interface Parsed {
  source: string;
  body: Data;
}

export function kubeObject(body: Data, source: string): KubeObject {
  return {
    group: textAt(body, 'apiVersion').split('/').slice(0, -1).join('/'),
    kind: textAt(body, 'kind'),
    name: textAt(body, 'metadata', 'name'),
    isHook: textAt(body, 'metadata', 'annotations', 'helm.sh/hook') !== '',
    source,
    body,
  };
}

/** Reads what `helm template` prints. Throws a `ProblemError` that names a template. */
export function documentsOf(output: string): Parsed[] {
  return output
    .split(/^---\n# Source: [^/\n]*\//m)
    .slice(1)
    .map((part) => {
      const source = part.slice(0, part.indexOf('\n'));
      // Helm 3, which Epinio uses, trims each document. Helm 4 does not.
      return { source, body: readData(Buffer.from(`${part.slice(source.length + 1).trimEnd()}\n`), source) };
    });
}

function itemsOf(body: Data): Data[] {
  return /List$/.test(textAt(body, 'kind')) && Array.isArray(body.items) ? body.items : [body];
}

/** What a deploy creates, by template and then by kind. */
export function objectsOf(documents: readonly Parsed[]): KubeObject[] {
  return documents
    .flatMap(({ source, body }) =>
      itemsOf(body)
        .filter((item) => Object.keys(item ?? {}).length > 0)
        .map((item) => kubeObject(item, source)),
    )
    .filter(({ body }) => !/^test(-success)?$/.test(textAt(body, 'metadata', 'annotations', 'helm.sh/hook')))
    .sort(byText(({ source, kind, isHook }) => `${source}\0${kind}\0${isHook}`));
}

/** Objects with one key are one object to the cluster. */
export function keyOf(object: KubeObject, namespace: string): string {
  const isGlobal = /^Cluster|^(Namespace|PersistentVolume|StorageClass|PriorityClass)$/.test(object.kind);
  const scope = isGlobal ? '' : textAt(object.body, 'metadata', 'namespace') || namespace;
  return [object.group, object.kind, scope, object.name].join('/');
}

export function ofKind(objects: readonly KubeObject[], group: string, kind: string): KubeObject[] {
  return objects.filter((object) => object.kind === kind && object.group === group);
}
