import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { epinioValues, libraryUser, renderChart, webChart } from '../support/example-charts.js';
import { needs, ROOT, startCluster, tools } from '../support/index.js';
import { helms } from '../support/size.js';

const NAMESPACE = '123';
const hashed = (prefix, text) => `r${prefix}-${createHash('sha1').update(text).digest('hex')}`;
const SHOP = hashed('shop', 'shop');
const route = (domain, path, secret) => ({
  id: `${domain}${path}`.replace(/\/$/, '').replaceAll('/', '.'),
  domain,
  path,
  secret,
});
const AWKWARD = [
  '',
  'true',
  '0123',
  '1e3',
  '~',
  'a: b # c',
  ' "q" \'s\' \\ ',
  'one\r\n\ttwo\n',
  '{{ .x }}',
  'é 日本 🙂',
  '\u001b[0m',
  '---',
];

needs(
  'cluster',
  'helm3',
  'helm4',
)('the example application chart', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startCluster();
    await cluster.createNamespace(NAMESPACE);
  });
  afterAll(() => cluster?.stop());

  describe.each(helms('helm3'))('on %s', (helm) => {
    /** Renders, and has the API server accept all but the Certificates, which need cert-manager. */
    async function deploy(values, chart = webChart()) {
      const objects = await renderChart(tools[helm], chart, values, NAMESPACE);
      const all = (wanted) => objects.filter(({ kind }) => kind === wanted);
      await cluster.apply(objects.filter(({ kind }) => kind !== 'Certificate'));
      const [deployment] = all('Deployment');
      const pod = deployment.spec.template;
      const [container] = pod.spec.containers;
      return { objects, all, deployment, pod, container };
    }

    test("has Epinio's labels and annotations, the standard names and the soft spread", async () => {
      const { objects, all, deployment, pod, container } = await deploy(
        epinioValues({ start: '1700000000123456789', stageID: '1234e5', username: 'ann+ci@example.com', gateway: 'x' }),
      );
      expect(objects.map(({ metadata }) => metadata.name)).toEqual([SHOP, SHOP]);
      expect(deployment.spec.selector).toEqual({ matchLabels: { 'app.kubernetes.io/name': 'shop' } });
      expect(pod.metadata).toEqual({
        labels: {
          'app.kubernetes.io/component': 'application',
          'app.kubernetes.io/created-by': 'ann_ci_example.com',
          'app.kubernetes.io/managed-by': 'epinio',
          'app.kubernetes.io/name': 'shop',
          'app.kubernetes.io/part-of': NAMESPACE,
          'epinio.io/app-container': container.name,
          'epinio.io/stage-id': '1234e5',
          'helm.sh/chart': expect.stringMatching(/^web-\d+\.\d+\.\d+$/),
        },
        annotations: {
          'app.kubernetes.io/name': 'shop',
          'epinio.io/created-by': 'ann+ci@example.com',
          'epinio.io/start': '1700000000123456789',
        },
      });
      expect(pod.metadata.labels).toMatchObject(all('Service')[0].spec.selector);
      expect(pod.spec.serviceAccountName).toBe(NAMESPACE);
      expect(container.image).toBe('registry.example.com/apps/shop:1');
      expect(pod.spec.topologySpreadConstraints).toMatchObject([
        {
          topologyKey: 'kubernetes.io/hostname',
          whenUnsatisfiable: 'ScheduleAnyway',
          labelSelector: deployment.spec.selector,
        },
      ]);
    });

    test('takes zero replicas, null lists, and no stage or issuer', async () => {
      const nulls = { env: null, routes: null, configurations: null, configpaths: null };
      const { objects, deployment, pod, container } = await deploy(
        epinioValues({ ...nulls, replicaCount: 0, stageID: '', tlsIssuer: '' }),
      );
      expect(objects).toHaveLength(2);
      expect(deployment.spec.replicas).toBe(0);
      expect(container.env).toEqual([{ name: 'PORT', value: '8080' }]);
      expect(pod.spec.volumes).toBeUndefined();
      expect(pod.metadata.annotations).not.toHaveProperty(['epinio.io/start']);
    });

    test("passes the environment as it is, and the app's PORT wins", async () => {
      const env = [...AWKWARD.map((value, index) => ({ name: `V${index}`, value })), { name: 'PORT', value: '3000' }];
      expect((await deploy(epinioValues({ env }))).container.env).toEqual(env);
    });

    test('mounts each configuration at each of its paths, or by name when there are none', async () => {
      const configurations = [`db.${'x'.repeat(80)}`, '123'];
      const [long] = configurations;
      const configpaths = [
        { name: long, path: 'db' },
        { name: long, path: 'db-2' },
        { name: '123', path: '123' },
      ];
      const mounted = ({ pod, container }) =>
        container.volumeMounts.map(({ name, mountPath, readOnly }) => [
          mountPath,
          readOnly && pod.spec.volumes.find((volume) => volume.name === name).secret.secretName,
        ]);
      expect(mounted(await deploy(epinioValues({ configurations, configpaths })))).toEqual(
        configpaths.map(({ name, path }) => [`/configurations/${path}`, name]),
      );
      expect(mounted(await deploy(epinioValues({ configurations })))).toEqual(
        configurations.map((name) => [`/configurations/${name}`, name]),
      );
    });

    test('gives each route an Ingress, and a Certificate unless it has a secret', async () => {
      const routes = [
        route('a.example.com', '/'),
        route('*.example.com', '/Ü_x/(v1)', 'wildcard'),
        route('a.example.com', '/b.c'),
        route('a.example.com', '/b/c'),
      ];
      const { all } = await deploy(epinioValues({ routes, ingress: 'nginx' }));
      const secrets = all('Certificate').map(({ spec }) => spec.secretName);
      expect(new Set(all('Ingress').map(({ metadata }) => metadata.name)).size).toBe(4);
      expect(new Set(secrets).size).toBe(3);
      expect(secrets[0]).toBe(hashed('shop-aexamplecom-tls', 'shop-a.example.com-tls'));
      for (const { spec } of all('Certificate')) {
        expect(spec).toMatchObject({
          dnsNames: ['a.example.com'],
          issuerRef: { kind: 'ClusterIssuer', name: 'epinio-ca' },
        });
      }
      const backend = { service: { name: SHOP, port: { number: all('Service')[0].spec.ports[0].port } } };
      expect(all('Ingress')).toMatchObject(
        routes.map(({ domain, path, secret }) => ({
          metadata: { labels: { 'app.kubernetes.io/name': 'shop', 'app.kubernetes.io/part-of': NAMESPACE } },
          spec: {
            ingressClassName: 'nginx',
            tls: [{ hosts: [domain], secretName: secret ?? secrets.shift() }],
            rules: [{ host: domain, http: { paths: [{ path, backend }] } }],
          },
        })),
      );
    });

    test('asks for no Certificate without an issuer, and sets no class without one', async () => {
      const { all } = await deploy(epinioValues({ routes: [route('b.example.com', '/')], tlsIssuer: '' }));
      expect(all('Certificate')).toEqual([]);
      expect(all('Ingress')[0].spec).toEqual({ tls: [{ hosts: ['b.example.com'] }], rules: expect.any(Array) });
    });

    test.each([
      [`1.${'a'.repeat(61)}`, `${'x'.repeat(62)}@example.com`, 'x'.repeat(62)],
      ['true', '@日本', ''],
    ])('takes the app %s of the user %s', async (appName, username, label) => {
      const { pod } = await deploy(epinioValues({ appName, username, routes: [route('c.example.com', '/')] }));
      expect(pod.metadata.labels).toMatchObject({
        'app.kubernetes.io/name': appName,
        'app.kubernetes.io/created-by': label,
      });
      expect(pod.metadata.annotations['epinio.io/created-by']).toBe(username);
    });

    test("follows the app's settings", async () => {
      const userConfig = { appListeningPort: 3000, healthPath: '/up', memoryMiB: 128 };
      const { all, container } = await deploy(
        epinioValues({}, { userConfig, chartConfig: { defaultMemoryMiB: '512' } }),
      );
      expect(all('Service')[0].spec.ports).toMatchObject([{ port: 8080, targetPort: 3000 }]);
      expect(container).toMatchObject({
        ports: [{ name: 'http', containerPort: 3000 }],
        env: [{ name: 'PORT', value: '3000' }],
        readinessProbe: { httpGet: { path: '/up', port: 'http' } },
        resources: { requests: { memory: '128Mi' }, limits: { memory: '128Mi' } },
      });
    });

    test('passes on the Pod and container fields under app', async () => {
      const probe = { tcpSocket: { port: 'http' } };
      const fields = { securityContext: { runAsUser: 1000670000 }, startupProbe: probe, livenessProbe: probe };
      const app = { ...fields, port: 9000, podSecurityContext: { runAsNonRoot: true } };
      const { pod, container } = await deploy(epinioValues({}, { app }));
      expect(container).toMatchObject({ ...fields, ports: [{ containerPort: 9000 }] });
      expect(pod.spec.securityContext).toEqual({ runAsNonRoot: true });
    });

    test("follows the AppChart's values", async () => {
      const { values } = load(readFileSync(join(ROOT, 'examples/charts/web/appchart-spread.yaml'), 'utf8')).spec;
      const chartConfig = { ...values, spreadZone: 'ScheduleAnyway', spreadMaxSkew: '2' };
      const { pod, container } = await deploy(epinioValues({}, { chartConfig, app: { spread: { maxSkew: 5 } } }));
      expect(container.resources.limits.memory).toBe('512Mi');
      expect(pod.spec.topologySpreadConstraints).toMatchObject([
        { whenUnsatisfiable: 'DoNotSchedule', maxSkew: 2, minDomains: 2, nodeTaintsPolicy: 'Honor' },
        { whenUnsatisfiable: 'ScheduleAnyway', topologyKey: 'topology.kubernetes.io/zone' },
      ]);
    });

    test.each([{ spreadEnabled: 'false' }, { spreadHostname: '' }])('does not spread with %j', async (chartConfig) => {
      expect((await deploy(epinioValues({}, { chartConfig }))).pod.spec.topologySpreadConstraints).toBeUndefined();
    });

    test.each([
      [{ chartConfig: { spreadMinDomains: 'two' } }, /spread.minDomains must be an integer .* not "two"/],
      [{ chartConfig: { spreadHostName: 'DoNotSchedule' } }, /a field of spread must be one of .* not "hostName"/],
      [{ chartConfig: { defaultMemoryMiB: '1Gi' } }, /schema[\s\S]*defaultMemoryMiB/],
      [{ global: { scheduling: { spread: { maxSkew: 0 } } } }, /schema[\s\S]*maxSkew/],
      [{ epinio: { appName: 'a'.repeat(64) } }, /appName is longer than 63 characters/],
    ])('refuses %j', async (values, message) => {
      await expect(renderChart(tools[helm], webChart(), values)).rejects.toThrow(message);
    });

    test('the few lines in the manual are a whole chart', async () => {
      const manual = readFileSync(join(ROOT, 'docs/reference/app-common.md'), 'utf8');
      const [template] = /# charts\/shop\/templates\/app.yaml\n[^`]+/.exec(manual);
      const { objects, pod } = await deploy(
        epinioValues({ routes: [route('d.example.com', '/')] }),
        libraryUser(template),
      );
      expect(objects.map(({ kind }) => kind).sort()).toEqual(['Certificate', 'Deployment', 'Ingress', 'Service']);
      expect(pod.metadata.labels['helm.sh/chart']).toBe('user-1.0.0_build.5');
    });
  });
});
