// Would the API server take these objects? `check` asks for sample apps, and a plan for real ones.

import type { ErrorObject } from 'ajv';
import { at, type Data, isMap, textAt } from '../lib/data.ts';
import { createMemo, memoized } from '../lib/memo.ts';
import type { ClusterEvidence } from '../model/evidence.ts';
import { BUILT_IN_KINDS } from './capabilities.ts';
import { checkObjects, checkSpread } from './object-rules.ts';
import type { FieldPath, KubeObject } from './objects.ts';
import type { Validate } from './schemas.ts';
import { badField, type FieldFault, fieldViolation, type Quote, type Violation, violation } from './violation.ts';

/** Where schemas come from: a cluster, or the set that is built in. */
interface SchemaSource {
  /** The OpenAPI v3 document that a cluster has at `/openapi/v3/apis/GROUP/VERSION`. Undefined when there is none. */
  schemasOf(apiVersion: string): Promise<Data | undefined>;
  /** Undefined when that is not known. */
  serves?(apiVersion: string, kind: string): boolean | undefined;
}

export interface Validator {
  /** Takes the objects of one release. `SEVERITIES` tells which violations are errors. */
  check(objects: readonly KubeObject[], context: { namespace: string; quote: Quote }): Promise<Violation[]>;
}

const REMOVED = /^(extensions|apps|batch|policy|autoscaling|(networking|rbac\.authorization)\.k8s\.io)\/v[12]beta[12]$/;

const compiled = memoized(async (document: Data) => (await import('./schemas.ts')).compile(document));

function apiViolation(object: KubeObject, source: SchemaSource, quote: Quote): Violation | undefined {
  const apiVersion = textAt(object.body, 'apiVersion');
  const isServed = source.serves?.(apiVersion, object.kind);
  if (isServed) return undefined;
  const api = `${quote(object.kind)} in ${quote(apiVersion)}`;
  if (isServed === false) {
    const fact = source === BUILT_IN ? `Kubernetes has no ${api}` : `the cluster does not serve ${api}`;
    const advice = 'correct the apiVersion, or install what provides it';
    return violation('api-unserved', object, { fact, advice }, ['apiVersion']);
  }
  const message = { fact: `Kubernetes no longer serves ${api}`, advice: 'use the stable version' };
  return REMOVED.test(apiVersion) ? violation('api-version', object, message, ['apiVersion']) : undefined;
}

/** Where the source has no schemas for an API, the built-in ones are used. */
export function createValidator(source: SchemaSource = BUILT_IN): Validator {
  const once = createMemo<Promise<Validate | undefined>>();
  const validatorFor = (apiVersion: string) =>
    once([apiVersion], async () => {
      const document = (await source.schemasOf(apiVersion)) ?? (await BUILT_IN.schemasOf(apiVersion));
      return document && compiled(document);
    });

  async function checkOne(object: KubeObject, quote: Quote): Promise<Violation[]> {
    const apiVersion = textAt(object.body, 'apiVersion');
    if (!apiVersion || !object.kind) return [];
    const unserved = apiViolation(object, source, quote);
    if (unserved) return [unserved];
    const validate = await validatorFor(apiVersion);
    return schemaViolations(object, validate?.(apiVersion, object.kind, withoutNulls(object.body)) ?? [], quote);
  }

  return {
    async check(objects, { namespace, quote }) {
      const bySchema = await Promise.all(objects.map((object) => checkOne(object, quote)));
      return [...bySchema.flat(), ...checkObjects(objects, namespace, quote), ...checkSpread(objects)];
    },
  };
}

let document: Promise<Data> | undefined;

/** The schemas of Kubernetes' own kinds, with no cluster to ask. */
const BUILT_IN: SchemaSource = {
  async schemasOf(apiVersion) {
    if (!BUILT_IN_KINDS.has(apiVersion)) return undefined;
    document ??= import('./client-models.ts').then(({ clientDocument }) => clientDocument());
    return document;
  },
  // A kind in the wrong group, or in none. Any other kind may be newer than this list, or a custom resource.
  serves(apiVersion, kind) {
    if (BUILT_IN_KINDS.get(apiVersion)?.includes(kind)) return true;
    const isKnown = [...BUILT_IN_KINDS.values()].some((kinds) => kinds.includes(kind));
    const isKubernetes = BUILT_IN_KINDS.has(apiVersion) || /^[^.]*$/.test(apiVersion);
    return isKnown && isKubernetes && !/(alpha|beta)\d+$/.test(apiVersion) ? false : undefined;
  },
};

// The validator's errors, in words for the author of a template.

const TYPES: Record<string, string> = {
  string: 'a string',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  object: 'a map',
  array: 'a list',
};

function typeFault(wanted: string[], value: unknown): FieldFault {
  const fact = `is not ${wanted.map((type) => TYPES[type]).join(' or ')}`;
  const isNested = typeof value === 'object' || wanted.includes('object') || wanted.includes('array');
  if (isNested) return badField([], fact, 'check its indentation and dashes');
  if (typeof value === 'string') return badField([], fact, 'write it without quotes or units');
  return badField([], fact, wanted.includes('string') ? 'pipe it through quote' : 'give it one');
}

function describeSchemaError({ keyword, params, message }: ErrorObject, value: unknown): FieldFault {
  switch (keyword) {
    case 'fault':
      return params as FieldFault;
    case 'type':
      return typeFault([params.type].flat(), value);
    case 'required':
      return badField([], `lacks ${params.missingProperty}`, 'add it, or check its indentation');
    case 'enum':
      return badField(
        [],
        'has a value that is not allowed',
        `use one of ${params.allowedValues.filter(Boolean).join(', ')}`,
      );
    case 'minimum':
      return badField([], `is less than ${params.limit}`, 'raise it', 'amount');
    case 'maximum':
      return badField([], `is more than ${params.limit}`, 'lower it', 'amount');
    case 'maxLength':
      return badField([], `is longer than ${params.limit} characters`, 'shorten it with trunc', 'length');
    case 'additionalProperties':
      return badField(
        [params.additionalProperty],
        'is an unknown field, which the API server drops',
        'check its spelling and indentation',
      );
    default:
      if (/^min/.test(keyword) && params.limit === 1) return badField([], 'is empty', 'give it a value');
      return badField([], message ?? 'does not fit its schema', 'see kubectl explain');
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
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isMap(value)) return value;
  const given = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(given.map(([key, inner]) => [key, withoutNulls(inner)]));
}

function schemaViolations(object: KubeObject, errors: readonly ErrorObject[], quote: Quote): Violation[] {
  return errors.flatMap((error) => {
    const { path, value } = follow(object.body, error.instancePath);
    // Each branch of a choice fails in its own way, and the choice itself has an error too.
    if (value === null || /\/(oneOf|anyOf)\//.test(error.schemaPath)) return [];
    const found = describeSchemaError(error, value);
    const rule = error.keyword === 'additionalProperties' ? 'unknown-field' : 'object-invalid';
    return [fieldViolation(rule, object, { ...found, path: [...path, ...found.path] }, quote)];
  });
}

const OFFLINE = createValidator();

const ofCluster = memoized(({ cluster, facts }: ClusterEvidence) => {
  const isServed = (apiVersion: string, kind?: string) =>
    facts.kinds.some((each) => each.apiVersion === apiVersion && (kind ?? each.kind) === each.kind);
  const groupOf = (apiVersion: string) => apiVersion.replace(/\/?[^/]*$/, '');
  const builtInGroups = new Set([...BUILT_IN_KINDS.keys()].map(groupOf));
  return createValidator({
    async schemasOf(apiVersion) {
      const read = isServed(apiVersion) ? await cluster.schemasOf(apiVersion) : undefined;
      // The check of an app's objects reports the gap.
      return read?.gap ? undefined : read?.value;
    },
    // A missing CRD matters only to an app that turns its object on, which is judged for each app.
    serves: (apiVersion, kind) =>
      isServed(apiVersion, kind) || (builtInGroups.has(groupOf(apiVersion)) ? false : undefined),
  });
});

/** With the cluster's own schemas where there is one. Compiling them is slow, so a run has one validator. */
export function validatorFor(evidence: ClusterEvidence | undefined): Validator {
  return evidence ? ofCluster(evidence) : OFFLINE;
}
