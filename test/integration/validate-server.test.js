// The validator against the real API server: every field of some valid objects is spoilt in many ways.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { loadAll } from 'js-yaml';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { kubeObject } from '../../src/kube/objects.ts';
import { createValidator } from '../../src/kube/validator.ts';
import { SEVERITIES } from '../../src/model/rule-ids.ts';
import { needs, ROOT, startCluster } from '../support/index.js';
import { SEED, sized } from '../support/size.js';

const VALID = loadAll(readFileSync(join(ROOT, 'test/fixtures/valid-objects.yaml'), 'utf8'));

function spoilt(value) {
  if (Array.isArray(value)) return [[], value[0], [...value, value[0]]];
  if (typeof value === 'object') return [{}, [value]];
  if (typeof value === 'boolean') return [!value, `${value}`];
  if (typeof value === 'number') return [`${value}`, 0, -1, 1.5, value + 1, 100_000];
  return ['', 7, 'Not so!', value.toLowerCase(), value.toUpperCase(), `${value}${'x'.repeat(63)}`];
}

/** Each variant of `value` with one part removed, null or spoilt. */
function* variants(value, path) {
  for (const [key, inner] of typeof value === 'object' ? Object.entries(value) : []) {
    if (!path.includes('.') && (key === 'apiVersion' || key === 'kind')) continue;
    const set = (other) => (Array.isArray(value) ? value.with(key, other) : { ...value, [key]: other });
    const others = [...(Array.isArray(value) ? [] : [undefined, null]), ...spoilt(inner)];
    for (const other of others.filter((each) => each !== inner)) {
      yield { title: `${path}.${key} = ${JSON.stringify(other)?.slice(0, 20)}`, body: set(other) };
    }
    for (const { title, body } of variants(inner, `${path}.${key}`)) yield { title, body: set(body) };
  }
}

/** The API server accepts these, but the chart cannot mean them. */
const STRICTER = /^spread-selector|names no port of its container|is not an image/;

const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'shops.example.com' },
  spec: { group: 'example.com', scope: 'Namespaced', names: { kind: 'Shop', plural: 'shops' } },
};
const SHOP_SCHEMA = {
  type: 'object',
  required: ['size', 'tier'],
  properties: {
    size: { type: 'integer', minimum: 1, maximum: 9 },
    tier: { type: 'string', enum: ['gold', 'plain'], default: 'plain' },
    host: { type: 'string', pattern: '^[a-z]+$', maxLength: 20 },
    word: { type: 'string', pattern: '(?i)^[[:alpha:]]*' },
    port: { 'x-kubernetes-int-or-string': true },
    more: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true, properties: { a: { type: 'string' } } },
    from: {
      type: 'object',
      properties: { a: { type: 'string' }, b: { type: 'string' } },
      oneOf: [{ required: ['a'] }, { required: ['b'] }],
    },
  },
};
const SHOP = {
  apiVersion: 'example.com/v1',
  kind: 'Shop',
  metadata: { name: 'shop' },
  spec: { size: 9, tier: 'gold', host: 'a', word: 'A', port: 80, more: { b: 1 }, from: { a: 'a' } },
};

needs('kubeApiserver')('the validator and the API server', () => {
  let cluster;
  let validators;
  beforeAll(async () => {
    cluster = await startCluster();
    const schemasOf = (apiVersion) => cluster.api('GET', `/openapi/v3${baseOf(apiVersion)}`);
    validators = { offline: createValidator(), cluster: createValidator({ schemasOf }) };
  });
  afterAll(() => cluster?.stop());

  const baseOf = (apiVersion) => (apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`);

  async function isRefused(body) {
    const plural = body.kind.toLowerCase().replace(/y$/, 'ie').replace(/s$/, 'se');
    const path = `${baseOf(body.apiVersion)}/namespaces/default/${plural}s?dryRun=All`;
    const { status } = await cluster.tryApi('POST', path, body);
    expect([201, 400, 403, 422, 500]).toContain(status);
    const pod = body.spec?.template ?? body.spec?.jobTemplate?.spec?.template;
    if (status !== 201 || !pod) return status !== 201;
    return isRefused({ ...pod, apiVersion: 'v1', kind: 'Pod', metadata: { ...pod.metadata, name: 'pod' } });
  }

  async function findingsOf(validator, body) {
    const object = kubeObject(JSON.parse(JSON.stringify(body)), 'templates/a.yaml');
    return validator.check([object], { namespace: 'default', quote: (text) => text });
  }

  async function compare(cases, names) {
    const tally = Object.fromEntries(names.map((name) => [name, { caught: 0, missed: [], falseAlarms: [] }]));
    for (const { title, body } of cases) {
      const refused = await isRefused(body);
      for (const name of names) {
        const errors = (await findingsOf(validators[name], body)).filter(({ rule }) => SEVERITIES[rule] === 'error');
        const alarm = errors.map(({ rule, fact }) => `${rule}: ${fact}`).find((text) => !STRICTER.test(text));
        if (refused && errors.length > 0) tally[name].caught++;
        else if (refused) tally[name].missed.push(title);
        else if (alarm) tally[name].falseAlarms.push(`${title}: ${alarm}`);
      }
    }
    return tally;
  }

  test('valid objects have no finding', async () => {
    for (const body of VALID) {
      expect(await isRefused(body), body.kind).toBe(false);
      for (const validator of Object.values(validators)) expect(await findingsOf(validator, body)).toEqual([]);
    }
  });

  test('nothing that the server takes is an error, and nine in ten of its refusals are', async () => {
    const all = VALID.flatMap((body) => [...variants(body, body.kind)]);
    const size = sized(200, all.length);
    const [cases] = fc.sample(fc.shuffledSubarray(all, { minLength: size, maxLength: size }), {
      seed: SEED,
      numRuns: 1,
    });
    const tally = await compare(cases, ['offline', 'cluster']);
    for (const { caught, missed, falseAlarms } of Object.values(tally)) {
      expect(falseAlarms).toEqual([]);
      expect(caught / (caught + missed.length), missed.join('\n')).toBeGreaterThan(0.9);
    }
  }, 600_000);

  test("a custom resource is held to the cluster's schema", async () => {
    const schema = { openAPIV3Schema: { type: 'object', properties: { spec: SHOP_SCHEMA } } };
    await cluster.apply({
      ...CRD,
      spec: { ...CRD.spec, versions: [{ name: 'v1', served: true, storage: true, schema }] },
    });
    await expect.poll(() => cluster.api('GET', '/openapi/v3/apis/example.com/v1'), { timeout: 30_000 }).toBeDefined();
    expect(await findingsOf(validators.cluster, SHOP)).toEqual([]);
    expect(await findingsOf(validators.cluster, { ...SHOP, sepc: {} })).toMatchObject([{ rule: 'unknown-field' }]);
    const cases = [...variants(SHOP.spec, 'Shop.spec')].map(({ title, body }) => ({
      title,
      body: { ...SHOP, spec: body },
    }));
    expect((await compare(cases, ['cluster'])).cluster).toMatchObject({ missed: [], falseAlarms: [] });
  });
});
