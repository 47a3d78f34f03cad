import { loadAll } from 'js-yaml';
import { test } from 'vitest';
import { unpackChart } from '../../src/chart/archive.ts';
import { buildDeploy } from '../../src/epinio/deploy.ts';
import { plainApp, releaseName, toHelmValues } from '../../src/epinio/release.ts';
import { deployRenderer } from '../../src/judge/render.ts';
import { sampleCapabilities } from '../../src/kube/capabilities.ts';
import { findEvidence } from '../../src/observe/evidence.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { openTarget } from '../../src/targets/open.ts';
import { useHelm } from '../support/check-charts.js';
import { IMAGE } from '../support/epinio.js';
import { request, serverCertificate, testRuntime } from '../support/index.js';
import { appOf, bareChart, declared, NAMESPACE } from './scene.js';

export const SERVER_ENV = { TLS_ISSUER: 'issuer', INGRESS_CLASS_NAME: 'nginx', GATEWAY_CLASS_NAME: 'edge' };
const OF_SERVER = { tlsIssuer: 'issuer', ingress: 'nginx', gateway: 'edge', stageID: '', imageURL: IMAGE };

/** Texts that YAML could take for something else, on their way from Go to Helm. */
const TEXTS = [
  '',
  'yes',
  'null',
  '~',
  '1.10',
  '010',
  '1e3',
  '0x1F',
  '1_000',
  '12:30',
  '2026-01-02',
  ' a ',
  'a\nb\n',
].concat(['\ta\n b', 'a: b # c', '{{ x }}', '"\'\\', 'é😀', '\u0085\u2028', '<<', '=', '*a', 'x '.repeat(60)]);
const numbered = (prefix) => Object.fromEntries(TEXTS.map((text, index) => [`${prefix}${index}`, text]));

const SETTINGS = {
  ...Object.fromEntries(Object.entries(numbered('text')).map(([name, text]) => [name, ['string', text]])),
  on: ['bool', 'T'],
  off: ['bool', '0'],
  'with.dot': ['string', 'a'],
  signed: ['integer', '+007'],
  large: ['integer', '2000000'],
  largest: ['integer', '9223372036854775807'],
  whole: ['number', '2.0'],
  small: ['number', '1e-7'],
  huge: ['number', '1e21'],
  hexadecimal: ['number', '0x1.8p1'],
  grouped: ['number', '1_000.5'],
};
const column = (pick) => Object.fromEntries(Object.entries(SETTINGS).map(([name, row]) => [name, pick(row)]));

const ECHO = `apiVersion: v1
kind: ConfigMap
metadata:
  name: r{{ .Release.Name }}
data:
  values: {{ toJson .Values | quote }}
  release: {{ omit .Release "Revision" | toJson | quote }}
  replicas: {{ typeOf .Values.epinio.replicaCount }}
  {{- range $name, $value := .Values.userConfig }}
  setting.{{ $name }}: {{ printf "%T %v" $value $value | quote }}
  {{- end }}
`;

/** The release that a plan would render for the app's next deploy, from what the cluster shows now. */
async function predict({ installation }, { name, chart }) {
  const target = await openTarget(testRuntime(), withDefaults(installation.options));
  try {
    const { apps, appCharts } = await target.observe();
    const app = apps.find((each) => each.name === name);
    const cluster = await (await findEvidence(target, 'releases', [app])).open();
    const [facts] = await cluster.readApps([app]);
    const { spec } = appCharts.find((each) => each.name === chart);
    return buildDeploy(app, { spec }, facts, cluster.facts.classes).release;
  } finally {
    await target.close();
  }
}

export function valuesTests(scene) {
  const helm = useHelm('helm3');
  const byName = (objects) => Object.fromEntries(objects.map((body) => [`${body.kind}/${body.metadata.name}`, body]));

  /** `pairs` holds each release that Epinio stored, with ours. */
  async function expectSame(expect, { helmChart }, pairs) {
    const chart = await unpackChart((await request(helmChart)).body);
    const deploys = pairs.map(([, release]) => ({ chart, release }));
    const renderer = deployRenderer(helm, sampleCapabilities(chart));
    await renderer.render(deploys);
    for (const [index, [stored, ours]] of pairs.entries()) {
      expect(stored.name).toBe(releaseName(ours.epinio.appName));
      expect(stored.config).toStrictEqual(toHelmValues(ours));
      const { objects, failure } = renderer.getResult(deploys[index]);
      expect(failure).toBeUndefined();
      expect(byName(loadAll(stored.manifest).filter(Boolean))).toEqual(byName(objects.map(({ body }) => body)));
    }
  }

  test('an app with everything gets the values and objects that we render', async ({ expect }) => {
    const { epinio } = scene;
    const web = await declared(epinio, 'everything');
    const fields = { values: { ...numbered('value'), no: 'key', 1: 'key' }, settings: column(([type]) => ({ type })) };
    const spec = await web.tarball('1.0.0', { 'templates/echo.yaml': ECHO }, fields);
    await web.apply(spec);

    const configurations = [{ name: 'plain' }, { name: 'x-b', origin: 'db' }, { name: 'x-a', origin: 'db' }];
    for (const { name, origin } of configurations) {
      await epinio.createConfiguration({ namespace: NAMESPACE, name, service: origin });
    }
    const certificates = [
      { secret: 'wide', domains: ['*.shop.example.com'] },
      { secret: 'narrow', domains: ['*.eu.shop.example.com', 'a.shop.example.com'] },
    ];
    const certify = async ({ secret: name, domains }) => {
      const metadata = { namespace: NAMESPACE, name, labels: { 'epinio.io/routing': 'any' } };
      const stringData = { 'tls.crt': (await serverCertificate(domains)).cert };
      await epinio.cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData });
    };
    await certify(certificates[0]);
    const routes = ['one.example.com', 'two.example.com/', 'two.example.com/a/b/', 'a.shop.example.com/x'].concat([
      'b.shop.example.com',
      'b.eu.shop.example.com',
      'deep.b.shop.example.com',
    ]);
    const environment = { ...numbered('V'), lower: 'a', _first: 'b' };
    const user = 'ada+ops@example.com';
    await epinio.addUser(user, { roles: ['admin'] });
    const settings = column(([, text]) => text);
    const given = {
      instances: 2,
      routes,
      environment,
      settings,
      configurations: configurations.map(({ name }) => name),
    };
    const app = appOf('everything', 'everything', { ...given, user });
    await epinio.createApp(app);
    const install = await predict(epinio, app);
    expect((await epinio.deployApp(app)).error).toBeUndefined();

    // All of this waits for the next deploy.
    await certify(certificates[1]);
    const change = { instances: 1, environment: { LATER: 'c' }, configurations: ['x-b'], restart: false };
    await epinio.updateApp(app, { ...change, routes: [...routes, 'https://new.shop.example.com'] });
    const upgrade = await predict(epinio, app);
    expect((await epinio.restartApp(app, { user })).error).toBeUndefined();

    const [first, second] = await epinio.revisions(app);
    const { start } = second.config.epinio;
    expect(start).toMatch(/^\d{19}$/);
    expect(first.config.epinio.configpaths.map(({ path }) => path)).toEqual(['plain', 'db', 'db-2']);
    const secrets = second.config.epinio.routes.map(({ secret }) => secret ?? '-');
    expect(secrets.join(' ')).toBe('- - - narrow wide narrow wide wide');
    // No plan can know these of an app that was never deployed.
    const { start: _, ...known } = { ...install.epinio, imageURL: IMAGE, stageID: '', username: user };
    await expectSame(expect, spec, [
      [first, { ...install, isUpgrade: false, epinio: known }],
      [second, { ...upgrade, epinio: { ...upgrade.epinio, start } }],
    ]);
  });

  test('apps with nothing but a long or odd name get the least values, under the release name that we expect', async ({
    expect,
  }) => {
    const { epinio } = scene;
    const spec = { helmChart: await epinio.charts.publish(bareChart('names')) };
    await (await declared(epinio, 'names')).apply(spec);
    const pairs = ['404', '9-lives.v2', `eleven-char-${'x'.repeat(51)}`].map(async (name) => {
      const app = await epinio.pushApp(appOf(name, 'names'));
      const values = { ...plainApp(name), ...OF_SERVER, username: 'admin' };
      const ours = { namespace: NAMESPACE, isUpgrade: false, epinio: values, chartConfig: {}, userConfig: {} };
      return [await epinio.release(app), ours];
    });
    await expectSame(expect, spec, await Promise.all(pairs));
  });
}
