import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { needs, output, ROOT, startCluster, tools } from '../support/index.js';

const FILES = ['examples/rbac/apply.yaml', 'examples/runner/runner.yaml'].map((file) => join(ROOT, file));
const objects = FILES.flatMap((file) => loadAll(readFileSync(file, 'utf8')));
const find = (wanted) => objects.find(({ kind }) => kind === wanted);
const pod = find('Deployment').spec.template;
const [container] = pod.spec.containers;

test("the runner's parts refer to each other", () => {
  expect(find('ServiceAccount').metadata).toMatchObject({
    name: pod.spec.serviceAccountName,
    namespace: find('Deployment').metadata.namespace,
  });
  const [port] = container.ports;
  expect(container.args.slice(-2)).toEqual(['--listen', `:${port.containerPort}`]);
  expect(container.livenessProbe.httpGet).toEqual({ path: '/healthz', port: port.name });
  expect(container.readinessProbe.httpGet).toEqual({ path: '/readyz', port: port.name });
  expect(find('Service').spec).toMatchObject({ selector: pod.metadata.labels, ports: [{ targetPort: port.name }] });
  const home = container.env.find(({ name }) => name === 'HOME').value;
  expect(container.volumeMounts.map(({ mountPath }) => mountPath)).toEqual(['/tmp', home]);
});

needs('cluster', 'kubectl')("the runner's manifests, under the restricted Pod Security level", () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startCluster();
    const labels = {
      'pod-security.kubernetes.io/enforce': 'restricted',
      'pod-security.kubernetes.io/warn': 'restricted',
    };
    await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'epinio', labels } });
  });
  afterAll(() => cluster?.stop());

  test('pass strict validation with no warning', async () => {
    const args = ['apply', '--validate=strict', '--warnings-as-errors', ...FILES.flatMap((file) => ['-f', file])];
    const printed = await output(tools.kubectl, args, { env: { KUBECONFIG: cluster.kubeconfig() } });
    expect(printed.match(/ created$/gm)).toHaveLength(objects.length);
  });

  // The level is enforced on Pods, not on Deployments.
  test('give a Pod that is admitted, unlike one without its security context', async () => {
    const create = (name, spec) =>
      cluster.tryApi('POST', '/api/v1/namespaces/epinio/pods?fieldValidation=Strict', { metadata: { name }, spec });
    expect(await create('runner', pod.spec)).toMatchObject({ status: 201 });
    expect(await create('lax', { ...pod.spec, securityContext: {} })).toMatchObject({
      status: 403,
      body: { message: expect.stringContaining('violates PodSecurity "restricted') },
    });
  });
});
