import { afterAll, beforeAll, expect, test } from 'vitest';
import { builtInSchema, helmPatch } from '../../src/clients/kube/helm-patch.ts';
import { needs, run, startCluster, startProxy, tempDir, tools, writeTree } from '../support/index.js';

const variables = (...entries) => ({ env: entries.map((entry) => ({ name: entry[0], value: entry.slice(1) })) });
const FROM_FIELD = { env: [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }] };

function deployment(container, pod, spec) {
  const template = {
    metadata: { labels: { a: 'a' } },
    spec: { containers: [{ name: 'main', image: 'a', ...container }], ...pod },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    spec: { selector: { matchLabels: { a: 'a' } }, template, ...spec },
  };
}
const volume = (source) => deployment({}, { volumes: [{ name: 'data', ...source }] });
const service = (...ports) => ({ apiVersion: 'v1', kind: 'Service', spec: { ports } });
const configMap = (data, finalizers) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { finalizers }, data });
const budget = (matchLabels) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  spec: { selector: { matchLabels } },
});
const custom = (spec) => ({ apiVersion: 'application.epinio.io/v1', kind: 'AppChart', spec });

// biome-ignore format: a table
const PATCHED = {
  'variables-change': [deployment(variables('A1', 'B1', 'C1')), deployment(variables('D1', 'C2', 'A1'))],
  'variables-go': [deployment(variables('A1', 'B1')), deployment(variables())],
  'variables-move': [deployment(variables('A1', 'B1')), deployment(variables('B1', 'A1'))],
  'variable-gets-source': [deployment(variables('A1')), deployment(FROM_FIELD)],
  'variable-twice': [deployment(variables('A1')), deployment(variables('A1', 'A2'))],
  'variable-once-again': [deployment(variables('A1', 'A2', 'B1')), deployment(variables('A1', 'B1'))],
  'probe-handler': [deployment({ livenessProbe: { tcpSocket: { port: 1 } } }), deployment({ livenessProbe: { httpGet: { port: 1 } } })],
  recreate: [deployment(), deployment({}, {}, { strategy: { type: 'Recreate' } })],
  'volume-source': [volume({ emptyDir: {} }), volume({ secret: { secretName: 'a' } })],
  'nulls-and-lists': [deployment({ args: ['a'], ...variables('A1') }), deployment({ args: ['b'], env: null }, { volumes: [] })],
  'udp-port': [service({ name: 'a', port: 53 }), service({ name: 'a', port: 53 }, { name: 'b', port: 53, protocol: 'UDP' })],
  'other-port': [service({ port: 80 }), service({ port: 81 })],
  'plain-lists': [configMap({ a: 'a', b: 'b' }, ['example.com/a']), configMap({ a: 'c' }, [])],
  'replaced-selector': [budget({ a: 'a', b: 'b' }), budget({ a: 'c' })],
  'custom-resource': [custom({ description: 'a', values: { a: 'a', b: 'b' } }), custom({ values: { a: 'c' } })],
};

// biome-ignore format: a table
const REFUSED = {
  'variable-twice-apart': [deployment(variables('C1')), deployment(variables('A1', 'B1', 'A2')), 'The order in patch list', 'twice, with another between'],
  'variable-without-name': [deployment(variables('A1')), deployment({ env: [{ value: 'a' }] }), 'does not contain declared merge key', 'has no name'],
  'unknown-field-changes': [deployment({}, {}, { extra: { a: 1 } }), deployment({}, {}, { extra: { a: 2 } }), 'unable to find api field', 'is no field'],
};

const MARKS = {
  labels: { 'app.kubernetes.io/managed-by': 'Helm' },
  annotations: { 'meta.helm.sh/release-name': 'patches', 'meta.helm.sh/release-namespace': 'default' },
};

needs('cluster', 'helm3')('our patches, against those of a real helm upgrade', () => {
  const cases = Object.entries({ ...PATCHED, ...REFUSED });
  const named = (name, object, marks) => ({ ...object, metadata: { ...object.metadata, name, ...marks } });
  const asSent = (value) => JSON.parse(JSON.stringify(value));
  const live = new Map();
  let cluster;
  let proxy;
  let upgrade;

  beforeAll(async () => {
    cluster = await startCluster();
    proxy = await startProxy({ upstream: cluster });
    const helm = (command, side) => {
      const templates = cases.map(([name, sides]) => [
        `templates/${name}.yaml`,
        JSON.stringify(named(name, sides[side])),
      ]);
      const dir = writeTree(tempDir('chart'), {
        'Chart.yaml': 'apiVersion: v2\nname: a\nversion: 1.0.0',
        ...Object.fromEntries(templates),
      });
      return run(tools.helm3, [command, 'patches', dir], {
        env: { KUBECONFIG: cluster.kubeconfig('admin', { server: proxy.url }) },
      });
    };
    expect(await helm('install', 0)).toMatchObject({ status: 0 });
    proxy.intercept = async ({ method, path }, forward) => {
      if (method === 'GET') live.set(path.split('/').at(-1), (await forward()).json);
    };
    upgrade = await helm('upgrade', 1);
  });
  afterAll(() => Promise.all([proxy?.stop(), cluster?.stop()]));

  async function ours(name, [before, after]) {
    const { apiVersion, kind } = after;
    const document = await cluster.api('GET', `/openapi/v3/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}`);
    const update = asSent({ deployed: named(name, before), next: named(name, after, MARKS), live: live.get(name) });
    return helmPatch(update, builtInSchema(document, apiVersion, kind));
  }

  test.for(Object.entries(PATCHED))('%s is the same', async ([name, sides]) => {
    const { headers, body } = proxy.requests.find(
      ({ method, path }) => method === 'PATCH' && path.includes(`/${name}?`),
    );
    const helms = JSON.parse(body);
    expect(await ours(name, sides)).toEqual({ contentType: headers['content-type'], body: helms });
  });

  test.for(Object.entries(REFUSED))('%s fails for both', async ([name, [before, after, helms, cause]]) => {
    expect(upgrade.stderr).toContain(helms);
    await expect(ours(name, [before, after])).rejects.toThrow(cause);
  });
});
