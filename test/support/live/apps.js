// Apps as Epinio's server stores and deploys them. Nothing here comes from src/, which these are the measure of.
import { createHash } from 'node:crypto';
import { EPINIO_API } from '../installation.js';

/** What the installation's server is configured with. */
export const SERVER = { tlsIssuer: 'epinio-ca', ingress: 'traefik' };

function hashedName(text, length) {
  const safe = text.replace(/^\d+/, '').replace(/^-+|-+$/g, '');
  const hash = createHash('sha1').update(text).digest('hex');
  return [safe.slice(0, length - 41), hash].filter(Boolean).join('-');
}

export const releaseName = (app) => hashedName(app.name, 53);

/** Fills in what `fields` leaves out. They hold at least `namespace`, `name` and `chart`, the AppChart's name. */
export function newApp(fields) {
  const { namespace, name } = fields;
  const defaults = { instances: 1, env: {}, configurations: [], settings: {}, stageID: '' };
  return {
    ...defaults,
    image: 'images.example.com/apps/app:1',
    routes: [`${name}.${namespace}.example.com`],
    ...fields,
  };
}

export async function createAppNamespace(cluster, name, labels) {
  await cluster.createNamespace(name, { 'app.kubernetes.io/component': 'epinio-namespace', ...labels });
  await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: name, name } });
}

/** Tells the server's Deployment what `SERVER` says. */
export function configureServer({ cluster, namespace }) {
  const env = [
    { name: 'TLS_ISSUER', value: SERVER.tlsIssuer },
    { name: 'INGRESS_CLASS_NAME', value: SERVER.ingress },
  ];
  const patch = { spec: { template: { spec: { containers: [{ name: 'epinio-server', env }] } } } };
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments/epinio-server`;
  return cluster.api('PATCH', path, patch, { 'content-type': 'application/strategic-merge-patch+json' });
}

/** Writes the App, the Secrets that hold the rest of it, and its configurations. */
export async function storeApp(cluster, app) {
  const { namespace, name, routes, settings } = app;
  const spec = { origin: { container: app.image }, chartname: app.chart, imageurl: app.image, routes, settings };
  const type = { apiVersion: 'application.epinio.io/v1', kind: 'App' };
  const { metadata } = await cluster.api('POST', `${EPINIO_API}/namespaces/${namespace}/apps`, {
    ...type,
    metadata: { name },
    spec: { ...spec, stageid: app.stageID },
  });
  const part = (suffix, area, stringData) => {
    const labels = {
      'app.kubernetes.io/name': name,
      'app.kubernetes.io/part-of': namespace,
      'app.kubernetes.io/component': 'application',
      'app.kubernetes.io/managed-by': 'epinio',
      'epinio.io/area': area,
    };
    const ownerReferences = [{ ...type, name, uid: metadata.uid }];
    return { metadata: { name: hashedName(`${name}-${suffix}`, 63), labels, ownerReferences }, stringData };
  };
  const parts = [
    part('env', 'environment', app.env),
    part('scale', 'scaling', { desired: String(app.instances) }),
    part('config', 'configuration', Object.fromEntries(app.configurations.map((each) => [each, '']))),
  ];
  await Promise.all(parts.map((secret) => cluster.api('POST', `/api/v1/namespaces/${namespace}/secrets`, secret)));
  const labels = { 'epinio.io/configuration': 'true', 'epinio.io/configuration-type': 'custom' };
  await cluster.apply(
    app.configurations.map((each) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace, name: each, labels },
      stringData: { password: 'configuration-content' },
    })),
  );
}

function typedSetting(name, text, declared) {
  if (!declared) throw new Error(`Setting '${name}' unknown`);
  const { type, minimum = -Infinity, maximum = Infinity, enum: choices = [] } = declared;
  const isNumber = (type === 'integer' ? /^[+-]?\d+$/ : /^[+-]?[\d.]+$/).test(text);
  if (type === 'string' && (choices.length === 0 || choices.includes(text))) return text;
  if (type === 'bool' && ['true', 'false'].includes(text)) return text === 'true';
  if (['integer', 'number'].includes(type) && isNumber && +text >= +minimum && +text <= +maximum) return +text;
  throw new Error(`setting "${name}": refused "${text}"`);
}

function routeValues(route) {
  const [domain, ...path] = route.split('/');
  return { id: route.replaceAll('/', '.'), domain, path: `/${path.join('/')}` };
}

/** What Epinio passes to Helm for an AppChart's `spec`. Throws where Epinio refuses a setting. `start` marks a restart. */
export function deployValues(app, spec, start) {
  const configurations = app.configurations.toSorted();
  const names = Object.keys(app.env).sort();
  const settings = Object.entries(app.settings).map(([name, text]) => [
    name,
    typedSetting(name, text, spec.settings?.[name]),
  ]);
  return {
    epinio: {
      ...SERVER,
      appName: app.name,
      configurations,
      configpaths: configurations.map((name) => ({ name, path: name })),
      env: names.map((name) => ({ name, value: app.env[name], origin: '' })),
      imageURL: app.image,
      replicaCount: app.instances,
      routes: app.routes.map(routeValues),
      stageID: app.stageID,
      start,
      username: 'developer',
    },
    chartConfig: Object.keys(spec.values ?? {}).length > 0 ? spec.values : undefined,
    userConfig: settings.length > 0 ? Object.fromEntries(settings) : undefined,
  };
}
