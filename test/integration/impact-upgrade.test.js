import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { app, assessImpact, side, useHelm } from '../support/check-charts.js';
import { needs, run, startCluster, tempDir, tools, writeTree } from '../support/index.js';
import { helms } from '../support/size.js';

const object = (apiVersion, kind) => (fields) => ({ apiVersion, kind, ...fields });
const withSpec = (apiVersion, kind, usual) => (spec) => ({ apiVersion, kind, spec: { ...usual, ...spec } });
const pod = (image = 'a', more = {}) => ({ containers: [{ name: 'main', image, ...more }] });
const template = (image, spec) => ({ metadata: { labels: { a: 'a', b: 'b' } }, spec: { ...pod(image), ...spec } });
const CONTROLLER = { selector: { matchLabels: { a: 'a' } }, template: template() };
const SELECTOR = { selector: { matchLabels: { a: 'a', b: 'b' } } };
const resources = (requests, limits) => ({ template: template('a', pod('a', { resources: { requests, limits } })) });
const size = (storage) => ({ resources: { requests: { storage } } });
const CLAIM = { accessModes: ['ReadWriteOnce'], ...size('1Gi') };
const claims = (spec, labels) => ({
  volumeClaimTemplates: [{ metadata: { name: 'data', labels }, spec: { ...CLAIM, ...spec } }],
});

const [deployment, daemonSet] = ['Deployment', 'DaemonSet'].map((kind) => withSpec('apps/v1', kind, CONTROLLER));
const statefulSet = withSpec('apps/v1', 'StatefulSet', { ...CONTROLLER, serviceName: 'a', ...claims() });
const service = withSpec('v1', 'Service', { ports: [{ port: 80 }] });
const claim = withSpec('v1', 'PersistentVolumeClaim', CLAIM);
const job = (image, spec) =>
  withSpec('batch/v1', 'Job', { template: template(image, { restartPolicy: 'Never' }) })(spec);
const barePod = withSpec('v1', 'Pod', {});
const [configMap, secret] = ['ConfigMap', 'Secret'].map((kind) => object('v1', kind));
const binding = (name, more) =>
  object('rbac.authorization.k8s.io/v1', 'RoleBinding')({ roleRef: { kind: 'Role', name }, ...more });
const storageClass = (more) => object('storage.k8s.io/v1', 'StorageClass')({ provisioner: 'example.com/a', ...more });
const priorityClass = (value) => object('scheduling.k8s.io/v1', 'PriorityClass')({ value });
const ingressClass = (controller) => withSpec('networking.k8s.io/v1', 'IngressClass', {})({ controller });
const BALANCED = { type: 'LoadBalancer', loadBalancerClass: 'example.com/a' };

// biome-ignore format: a table
const REFUSED = {
  'deployment-selector': [deployment(), deployment(SELECTOR)],
  'deployment-over-limit': [deployment(), deployment(resources({ memory: '1Gi' }, { memory: '1G' }))],
  'daemonset-selector': [daemonSet(), daemonSet(SELECTOR)],
  'statefulset-selector': [statefulSet(), statefulSet(SELECTOR)],
  'statefulset-service': [statefulSet(), statefulSet({ serviceName: 'b' })],
  'statefulset-parallel': [statefulSet(), statefulSet({ podManagementPolicy: 'Parallel' })],
  'statefulset-size': [statefulSet(), statefulSet(claims(size('2Gi')))],
  'statefulset-claim-label': [statefulSet(claims({}, { version: 'a' })), statefulSet(claims({}, { version: 'b' }))],
  'service-to-headless': [service(), service({ clusterIP: 'None' })],
  'service-balancer-class': [service(BALANCED), service({ ...BALANCED, loadBalancerClass: 'example.com/b' })],
  'claim-modes': [claim(), claim({ accessModes: ['ReadWriteMany'] })],
  'claim-class': [claim({ storageClassName: 'a' }), claim({ storageClassName: 'b' })],
  'claim-shrinks': [claim(), claim(size('1G'))],
  'job-image': [job('a'), job('b')],
  'job-completions': [job('a'), job('a', { completions: 2 })],
  'pod-arguments': [barePod(pod()), barePod(pod('a', { args: ['x'] }))],
  'binding-role': [binding('a'), binding('b')],
  'sealed-configmap': [configMap({ immutable: true, data: { a: 'a' } }), configMap({ immutable: true, data: { a: 'b' } })],
  'unsealed-configmap': [configMap({ immutable: true }), configMap({})],
  'sealed-secret': [secret({ immutable: true, stringData: { a: 'a' } }), secret({ immutable: true, stringData: { a: 'b' } })],
  'secret-type': [secret({}), secret({ type: 'example.com/a' })],
  'storage-parameters': [storageClass(), storageClass({ parameters: { a: 'a' } })],
  'priority-value': [priorityClass(1), priorityClass(2)],
  'ingress-controller': [ingressClass('example.com/a'), ingressClass('example.com/b')],
};

// biome-ignore format: a table
const ACCEPTED = {
  'deployment-template': [deployment(), deployment({ replicas: 2, template: template('b') })],
  'deployment-empty-expressions': [deployment(), deployment({ selector: { ...CONTROLLER.selector, matchExpressions: [] } })],
  'deployment-at-limit': [deployment(), deployment(resources({ cpu: '700m', memory: '1Gi', 'ephemeral-storage': '1e3' }, { cpu: 0.7, memory: '1024Mi', 'ephemeral-storage': '1k' }))],
  'deployment-strategy': [deployment(), deployment({ strategy: { type: 'Recreate' } })],
  'statefulset-template': [statefulSet(), statefulSet({ template: template('b'), minReadySeconds: 5, revisionHistoryLimit: 3 })],
  'statefulset-defaults': [statefulSet(), statefulSet({ podManagementPolicy: 'OrderedReady', ...claims({ volumeMode: 'Filesystem', ...size('1024Mi') }) })],
  'service-type': [service(), service({ type: 'NodePort', ports: [{ port: 81 }] })],
  'service-forgets-ip': [service({ clusterIP: 'None' }), service()],
  'service-family': [service(), service({ ipFamilies: ['IPv4'] })],
  'service-external': [service(), service({ type: 'ExternalName', externalName: 'example.com' })],
  'claim-defaults': [claim(), claim({ volumeMode: 'Filesystem', ...size('1024Mi') })],
  'job-limits': [job('a'), job('a', { backoffLimit: 1, activeDeadlineSeconds: 60 })],
  'pod-image': [barePod(pod('a')), barePod(pod('b'))],
  'binding-subjects': [binding('a'), binding('a', { subjects: [{ kind: 'ServiceAccount', name: 'a' }] })],
  'configmap-data': [configMap({ data: { a: 'a' } }), configMap({ immutable: true, data: { a: 'b' } })],
  'secret-same-data': [secret({ immutable: true, stringData: { a: 'a' } }), secret({ type: 'Opaque', immutable: true, data: { a: 'YQ==' } })],
};

const CHART = 'apiVersion: v2\nname: good\nversion: 1.0.0\n';

/** One chart holds all cases, each in a template and an object of its name. */
function filesOf(cases, index, prefix) {
  const templates = Object.entries(cases).map(([name, sides]) => [
    `templates/${name}.yaml`,
    JSON.stringify({ ...sides[index], metadata: { name: `${prefix}-${name}` } }, null, 1),
  ]);
  return { 'Chart.yaml': CHART, ...Object.fromEntries(templates) };
}

needs(
  'cluster',
  'helm3',
  'helm4',
)('the verdicts, against helm upgrade on the real API server', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startCluster();
  });
  afterAll(() => cluster?.stop());

  describe.each(helms('helm3'))('on %s', (name) => {
    const helm = useHelm(name);
    // Epinio patches as Helm 3 does.
    const flags = name === 'helm4' ? ['--server-side=false'] : [];

    function deploy(command, release, files, ...more) {
      const args = [command, release, writeTree(tempDir('chart'), files), ...flags, ...more];
      return run(tools[name], args, { env: { KUBECONFIG: cluster.kubeconfig() } });
    }

    async function upgrade(release, before, after, ...more) {
      expect(await deploy('install', release, before)).toMatchObject({ status: 0 });
      const change = { before: side(before), after: side(after), apps: [app('shop')], showValues: false };
      const { groups } = await assessImpact(helm, change);
      return { ...groups[0], ...(await deploy('upgrade', release, after, ...more)) };
    }

    test('each change that is called breaking is refused', async () => {
      const sides = [0, 1].map((index) => filesOf(REFUSED, index, name));
      const { breaking, status, stderr } = await upgrade(`${name}-refused`, ...sides);
      const cases = Object.keys(REFUSED);
      expect(status).toBe(1);
      expect(cases.filter((each) => stderr.includes(`"${name}-${each}" is invalid`))).toEqual(cases);
      expect(breaking.map((cause) => /templates\/(.*)\.yaml/.exec(cause)[1]).sort()).toEqual(cases.toSorted());
    });

    test('each change that is called safe goes through', async () => {
      const sides = [0, 1].map((index) => filesOf(ACCEPTED, index, name));
      const { breaking, diff, status, stderr } = await upgrade(`${name}-accepted`, ...sides);
      expect(status, stderr).toBe(0);
      expect(breaking).toEqual([]);
      expect(diff.match(/^@@/gm)).toHaveLength(Object.keys(ACCEPTED).length);
    });

    test('a default that only the new values.yaml has fails with reused values, as the plan says', async () => {
      const metrics = { 'values.yaml': 'metrics: { port: 1 }', 'templates/a.yaml': '# {{ .Values.metrics.port }}' };
      const before = { 'Chart.yaml': CHART, 'values.yaml': 'a: 1' };
      const { breaking, stderr } = await upgrade(`${name}-reused`, before, { ...before, ...metrics }, '--reuse-values');
      for (const text of [breaking[0], stderr]) expect(text).toContain('nil pointer evaluating interface {}.port');
    });
  });
});
