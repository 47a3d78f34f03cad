import { type Data, readData, textAt } from '../data.ts';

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

export interface Document {
  source: string;
  text: string;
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

/** Splits what `helm template` prints. */
export function documentsOf(output: string): Document[] {
  return output
    .split(/^---\n# Source: [^/\n]*\//m)
    .slice(1)
    .map((part) => ({ source: part.slice(0, part.indexOf('\n')), text: part.slice(part.indexOf('\n') + 1) }));
}

function itemsOf(body: Data): Data[] {
  return /List$/.test(textAt(body, 'kind')) && Array.isArray(body.items) ? body.items : [body];
}

/** What a deploy creates, in the order of the templates. Throws a `ProblemError` that names a template. */
export function objectsOf(documents: readonly Document[]): KubeObject[] {
  // Helm 3, which Epinio uses, trims each document. Helm 4 does not.
  return documents
    .flatMap(({ source, text }) =>
      itemsOf(readData(Buffer.from(`${text.trimEnd()}\n`), source))
        .filter((body) => Object.keys(body ?? {}).length > 0)
        .map((body) => kubeObject(body, source)),
    )
    .filter(({ body }) => !/^test(-success)?$/.test(textAt(body, 'metadata', 'annotations', 'helm.sh/hook')))
    .sort((a, b) => Number(a.source > b.source) - Number(a.source < b.source));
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
