// Would the API server take these objects? The contract asks for sample apps, and the impact for real ones.
import { memoized } from '../chart/cache.ts';
import { type Data, textAt } from '../lib/data.ts';
import { createMemo } from '../lib/memo.ts';
import type { KubeObject } from '../render/manifest.ts';
import { type Finding, finding, type Quote } from './finding.ts';
import { checkObjects } from './rules/objects.ts';
import { checkSpread } from './rules/spread.ts';
import { BUILT_IN } from './schemas/built-in.ts';
import type { Validate } from './schemas/compile.ts';
import { schemaFindings, withoutNulls } from './schemas/findings.ts';
import type { SchemaSource } from './schemas/source.ts';

export interface Validator {
  /** Takes the objects of one release. `SEVERITIES` tells which findings are errors. */
  check(objects: readonly KubeObject[], context: { namespace: string; quote: Quote }): Promise<Finding[]>;
}

const REMOVED = /^(extensions|apps|batch|policy|autoscaling|(networking|rbac\.authorization)\.k8s\.io)\/v[12]beta[12]$/;

const compiled = memoized(async (document: Data) => (await import('./schemas/compile.ts')).compile(document));

function apiFinding(object: KubeObject, source: SchemaSource, quote: Quote): Finding | undefined {
  const apiVersion = textAt(object.body, 'apiVersion');
  const isServed = source.serves?.(apiVersion, object.kind);
  if (isServed) return undefined;
  const api = `${quote(object.kind)} in ${quote(apiVersion)}`;
  if (isServed === false) {
    const fact = source === BUILT_IN ? `Kubernetes has no ${api}` : `the cluster does not serve ${api}`;
    const advice = 'correct the apiVersion, or install what provides it';
    return finding('api-unserved', object, { fact, advice }, ['apiVersion']);
  }
  const message = { fact: `Kubernetes no longer serves ${api}`, advice: 'use the stable version' };
  return REMOVED.test(apiVersion) ? finding('api-version', object, message, ['apiVersion']) : undefined;
}

/** Where the source has no schemas for an API, the built-in ones are used. */
export function createValidator(source: SchemaSource = BUILT_IN): Validator {
  const once = createMemo<Promise<Validate | undefined>>();
  const validatorFor = (apiVersion: string) =>
    once([apiVersion], async () => {
      const document = (await source.schemasOf(apiVersion)) ?? (await BUILT_IN.schemasOf(apiVersion));
      return document && compiled(document);
    });

  async function checkOne(object: KubeObject, quote: Quote): Promise<Finding[]> {
    const apiVersion = textAt(object.body, 'apiVersion');
    if (!apiVersion || !object.kind) return [];
    const unserved = apiFinding(object, source, quote);
    if (unserved) return [unserved];
    const validate = await validatorFor(apiVersion);
    return schemaFindings(object, validate?.(apiVersion, object.kind, withoutNulls(object.body)) ?? [], quote);
  }

  return {
    async check(objects, { namespace, quote }) {
      const bySchema = await Promise.all(objects.map((object) => checkOne(object, quote)));
      return [...bySchema.flat(), ...checkObjects(objects, namespace, quote), ...checkSpread(objects)];
    },
  };
}
