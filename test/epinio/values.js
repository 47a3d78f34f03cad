import { loadAll } from 'js-yaml';
import { test } from 'vitest';
import { unpackChart } from '../../src/chart/archive.ts';
import { sampleCapabilities } from '../../src/render/capabilities.ts';
import {
  configurationsOf,
  envOf,
  plainApp,
  releaseName,
  routesOf,
  typedSettings,
  valuesOf,
} from '../../src/render/release.ts';
import { render } from '../../src/render/render.ts';
import { useHelm } from '../support/check-charts.js';
import { IMAGE } from '../support/epinio.js';
import { request, serverCertificate } from '../support/index.js';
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

export function valuesTests(scene) {
  const helm = useHelm('helm3');
  const byName = (objects) => Object.fromEntries(objects.map((body) => [`${body.kind}/${body.metadata.name}`, body]));

  /** `pairs` holds each release that Epinio stored, with ours. */
  async function expectSame(expect, { helmChart }, pairs) {
    const chart = await unpackChart((await request(helmChart)).body);
    const releases = pairs.map(([, ours]) => ours);
    const rendered = await render({ helm, chart, capabilities: sampleCapabilities(chart) }, releases);
    for (const [stored, ours] of pairs) {
      expect(stored.name).toBe(releaseName(ours.epinio.appName));
      expect(stored.config).toStrictEqual(valuesOf(ours));
      const { objects, failure } = rendered.get(ours);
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
    for (const { secret: name, domains } of certificates) {
      const metadata = { namespace: NAMESPACE, name, labels: { 'epinio.io/routing': 'any' } };
      const stringData = { 'tls.crt': (await serverCertificate(domains)).cert };
      await epinio.cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData });
    }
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
    const app = await epinio.pushApp(appOf('everything', 'everything', { ...given, user }));
    expect((await epinio.restartApp(app)).error).toBeUndefined();

    const [first, second] = await epinio.revisions(app);
    const values = {
      ...OF_SERVER,
      ...configurationsOf(configurations),
      appName: app.name,
      env: envOf(environment),
      replicaCount: 2,
      routes: routesOf(routes, certificates),
    };
    const release = {
      namespace: NAMESPACE,
      chartConfig: spec.values,
      userConfig: typedSettings(spec.settings, settings),
    };
    const { start } = second.config.epinio;
    expect(start).toMatch(/^\d{19}$/);
    await expectSame(expect, spec, [
      [first, { ...release, isUpgrade: false, epinio: { ...values, username: user } }],
      [second, { ...release, isUpgrade: true, epinio: { ...values, username: 'admin', start } }],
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
