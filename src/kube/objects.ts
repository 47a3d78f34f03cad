import { parseHelmYaml, TypedScalar } from '../chart/helm-yaml.ts';
import { at, type Data, isMap, mapAt, mapValues, textAt } from '../lib/data.ts';
import { sha256 } from '../model/bytes.ts';
import { byText } from '../model/records.ts';
import { unicodeEscape } from '../model/wording.ts';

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
export interface ManifestDocument {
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
export function parseManifest(output: string): ManifestDocument[] {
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
export function toObjects(documents: readonly ManifestDocument[]): KubeObject[] {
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
export function objectKey(object: KubeObject, namespace: string): string {
  const isGlobal = /^Cluster|^(Namespace|PersistentVolume|StorageClass|PriorityClass)$/.test(object.kind);
  const scope = isGlobal ? '' : textAt(object.body, 'metadata', 'namespace') || namespace;
  return [object.group, object.kind, scope, object.name].join('/');
}

export function ofKind(objects: readonly KubeObject[], group: string, kind: string): KubeObject[] {
  return objects.filter((object) => object.kind === kind && object.group === group);
}

function untyped(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof TypedScalar) return typeof value.value === 'bigint' ? Number(value.value) : value.value;
  return Array.isArray(value) ? value.map(untyped) : mapValues(value as Data, untyped);
}

/** YAML as Helm and Kubernetes read it. Throws a `ProblemError`. */
export function readData(bytes: Buffer, file: string): Data {
  return mapAt(untyped(parseHelmYaml(bytes, file).value));
}

/** JSON is YAML, once the characters that YAML refuses or takes for line ends are escaped. */
export function asYaml(value: unknown): string {
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}

// Many apps often render the same large content, such as a ConfigMap's data. One copy serves them all.

const LARGE_LENGTH = 4096;

export type Share = (documents: readonly ManifestDocument[]) => ManifestDocument[];

/** The documents that it gives share their equal large parts, so they must not be changed. */
export function createSharing(): Share {
  const pool = new Map<string, unknown>();

  function share(value: unknown): unknown {
    const json = JSON.stringify(value);
    // A copy, since a part of a parsed text can keep the whole text in memory.
    if (json.length < LARGE_LENGTH) return JSON.parse(json);
    const key = sha256(json);
    if (!pool.has(key)) pool.set(key, isMap(value) ? mapValues(value, share) : JSON.parse(json));
    return pool.get(key);
  }

  return (documents) =>
    documents.map(({ source, body }) => ({ source: JSON.parse(JSON.stringify(source)), body: mapValues(body, share) }));
}

const QUANTITY = /^(?=.)([-+]?\d*\.?\d*)(?:([eE][-+]?\d+)|([numkMGTPE])|([KMGTPE])i)?$/;

/** A quantity such as `1.5Gi` or `100m`, as a number. NaN when it is none. */
export function parseQuantity(quantity: unknown): number {
  const [, digits, exponent = '', decimal, binary] = QUANTITY.exec(String(quantity ?? 0).trim()) ?? [];
  if (binary) return Number(digits) * 1024 ** ' KMGTPE'.indexOf(binary);
  const amount = Number(`${digits}${exponent}`) * 1000 ** ('num kMGTPE'.indexOf(decimal ?? ' ') - 3);
  // Fifteen digits, so that 700m is exactly 0.7.
  return Number(amount.toPrecision(15));
}

export const requestedBytes = (claim: unknown) => parseQuantity(at(claim, 'spec', 'resources', 'requests', 'storage'));

/** Stands for a value that is random, or depends on the time or the revision. */
export const VARIES = '(differs at each deploy)';
