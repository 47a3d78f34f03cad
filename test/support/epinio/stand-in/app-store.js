// Where Epinio keeps an app: its App, and one Secret for each area.
import { EPINIO_API } from '../../installation.js';
import { AREAS, secretNameOf } from '../names.js';
import { notFound } from './replies.js';

const mapValues = (map, change) => Object.fromEntries(Object.entries(map ?? {}).map(([k, v]) => [k, change(v)]));
export const dataOf = (secret) => mapValues(secret?.data, (text) => Buffer.from(text, 'base64').toString());
export const asKeys = (names) => Object.fromEntries((names ?? []).map((name) => [name, '']));

const appsPath = (namespace) => `${EPINIO_API}/namespaces/${namespace}/apps`;
const secretsPath = (namespace) => `/api/v1/namespaces/${namespace}/secrets`;
const labelsOf = ({ namespace, name }) => ({ 'app.kubernetes.io/name': name, 'app.kubernetes.io/part-of': namespace });

export function appStore({ cluster, namespace: epinioNamespace }) {
  async function find(path) {
    const { status, body } = await cluster.tryApi('GET', path);
    if (status !== 200 && status !== 404) throw new Error(body.message);
    return status === 200 ? body : undefined;
  }

  async function select(path, labels) {
    const selector = Object.entries(labels).map(([key, value]) => (value ? `${key}=${value}` : key));
    return (await cluster.api('GET', `${path}?labelSelector=${selector}`)).items;
  }

  function saveArea({ apiVersion, kind, metadata }, area, data) {
    const { namespace, name, uid } = metadata;
    const labels = {
      ...labelsOf(metadata),
      'app.kubernetes.io/managed-by': 'epinio',
      'app.kubernetes.io/component': 'application',
      'epinio.io/area': area,
    };
    const ownerReferences = [{ apiVersion, kind, name, uid }];
    return cluster.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace, name: secretNameOf(name, area), labels, ownerReferences },
      data: mapValues(data, (text) => Buffer.from(text).toString('base64')),
    });
  }

  /** Reading an app makes the Secrets that it lacks. */
  async function loadArea(app, area) {
    const { namespace, name } = app.metadata;
    const secret = await find(`${secretsPath(namespace)}/${secretNameOf(name, area)}`);
    if (!secret) await saveArea(app, area, {});
    return [area, dataOf(secret)];
  }

  async function resourceOf({ namespace, name }) {
    const app = await find(`${appsPath(namespace)}/${name}`);
    if (!app) throw notFound('application', name);
    return app;
  }

  return {
    find,
    select,
    saveArea,
    exists: async ({ namespace, name }) => Boolean(await find(`${appsPath(namespace)}/${name}`)),
    all: async () => (await cluster.api('GET', `${EPINIO_API}/apps`)).items,
    create: ({ namespace, name }, spec, username) =>
      cluster.api('POST', appsPath(namespace), {
        apiVersion: 'application.epinio.io/v1',
        kind: 'App',
        metadata: { name, annotations: { 'epinio.io/created-by': username } },
        spec: { origin: {}, ...spec },
      }),
    /** Replaces each of these fields whole. */
    setFields: ({ namespace, name }, fields) =>
      cluster.api(
        'PATCH',
        `${appsPath(namespace)}/${name}`,
        Object.entries(fields).map(([field, value]) => ({ op: 'add', path: `/spec/${field}`, value })),
        { 'content-type': 'application/json-patch+json' },
      ),
    async configuration(namespace, name) {
      const secret = await find(`${secretsPath(namespace)}/${name}`);
      if (secret?.metadata.labels?.['epinio.io/configuration'] !== 'true') throw notFound('configuration', name);
      return secret;
    },
    /** The App with all that Epinio reads beside it. */
    async load(ref) {
      const resource = await resourceOf(ref);
      const labels = labelsOf(ref);
      const [pods, jobs, ...areas] = await Promise.all([
        select(`/api/v1/namespaces/${ref.namespace}/pods`, { ...labels, 'app.kubernetes.io/component': 'application' }),
        select(`/apis/batch/v1/namespaces/${epinioNamespace}/jobs`, labels),
        ...Object.keys(AREAS).map((area) => loadArea(resource, area)),
      ]);
      return { ...stateOf(resource, Object.fromEntries(areas)), pods, staging: stagingOf(jobs.at(-1)) };
    },
  };
}

function stagingOf(job) {
  const has = (wanted) => job.status.conditions?.some(({ type, status }) => type === wanted && status === 'True');
  if (!job) return '';
  if (has('Failed')) return 'failed';
  return has('Complete') ? 'done' : 'active';
}

/** `areas` holds the data of the app's Secrets. */
export function stateOf(resource, { environment, scaling, configuration, service }) {
  const { namespace, name } = resource.metadata;
  return {
    namespace,
    name,
    resource,
    spec: resource.spec,
    environment,
    instances: Number(scaling?.desired || 1),
    configurations: Object.keys(configuration ?? {}).sort(),
    services: Object.keys(service ?? {}).sort(),
  };
}
