import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkChart } from '../../src/judge/contract/contract.ts';
import { app, assessImpact, chartOf, GOOD, side, specOf, useHelm } from '../support/check-charts.js';
import { serve } from '../support/http.js';
import { needs, tempDir, writeTree } from '../support/index.js';
import { helms } from '../support/size.js';

const SCHEMA = 'values.schema.json';
const DECLARED = { name: 'good', spec: specOf(), skippedRules: [] };
const SUBCHART = { 'charts/db/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0' };

needs('helm3', 'helm4')('a schema that refers to something else', () => {
  const requests = [];
  let server;
  beforeAll(async () => {
    server = await serve((request, response) => {
      requests.push(request.url);
      response.end('{}');
    });
  });
  afterAll(() => server?.stop());

  describe.each(helms('helm4'))('on %s', (name) => {
    const helm = useHelm(name);
    const rulesFor = async (files) =>
      (await checkChart(helm, DECLARED, chartOf({ ...GOOD, ...files }))).map(({ rule }) => rule);

    test.each([
      '{"$ref": "URL"}',
      '{"\\u0024ref": "URL"}',
      '{"$id": "URL/", "$ref": "other.json"}',
      '{"$dynamicRef": "URL"}',
      '{"properties": {"a": {"$id": "urn:a", "$schema": "URL"}}}',
    ])('%s is not followed', async (schema) => {
      expect(await rulesFor({ [SCHEMA]: schema.replace('URL', server.url) })).toEqual(['schema-external']);
      expect(requests).toEqual([]);
    });

    test('a file is not read', async () => {
      const file = join(writeTree(tempDir('schema'), { 'a.json': '{"const": "marker"}' }), 'a.json');
      expect(await rulesFor({ [SCHEMA]: `{"$ref": "${pathToFileURL(file)}"}` })).toEqual(['schema-external']);
    });

    test("a subchart's is not followed for the impact either, and a note says so", async () => {
      const one = side({ ...GOOD, ...SUBCHART, [`charts/db/${SCHEMA}`]: `{"$ref": "${server.url}"}` });
      const { groups } = await assessImpact(helm, { before: one, after: one, apps: [app('shop')], showValues: false });
      expect(groups).toMatchObject([{ breaking: [], notes: [expect.stringContaining(`charts/db/${SCHEMA}`)] }]);
      expect(requests).toEqual([]);
    });

    test('one that is no JSON is still an error', async () => {
      expect(await rulesFor({ [SCHEMA]: `{"$ref": "${server.url}"} x` })).toEqual(['render']);
      expect(requests).toEqual([]);
    });

    test('one that refers to its draft and to itself is still enforced', async () => {
      const schema = { $schema: 'https://json-schema.org/draft-07/schema#', $ref: '#/definitions/a' };
      const definitions = { a: { required: ['absent'] } };
      expect(await rulesFor({ [SCHEMA]: JSON.stringify({ ...schema, definitions }) })).toEqual(['render']);
    });
  });
});
