import { EPINIO_API } from '../../installation.js';
import { metadataOf, removeChart, storeChart, storeFirstChart } from './chart-store.js';
import { jsonOf, notFound, OK, refuse, withoutEmpty } from './replies.js';

const MAX_PUSH_BYTES = 32 * 1024 * 1024;
const LABELS = { 'app.kubernetes.io/managed-by': 'epinio', 'epinio.io/area': 'epinio' };
const TEXTS = {
  description: 'description',
  short_description: 'shortDescription',
  helm_chart: 'helmChart',
  helm_repo: 'helmRepo',
};

/** The fields that a request sets. An empty text sets nothing; an empty map does. */
function specOf(fields) {
  const bounds = Object.values(fields.settings ?? {}).flatMap((s) => [s.type, s.minimum, s.maximum, ...(s.enum ?? [])]);
  const texts = [...Object.keys(TEXTS).map((key) => fields[key]), ...Object.values(fields.values ?? {}), ...bounds];
  if (texts.some((text) => typeof (text ?? '') !== 'string')) throw refuse(400, 'json: cannot unmarshal into a string');
  return {
    ...withoutEmpty(Object.fromEntries(Object.entries(TEXTS).map(([key, field]) => [field, fields[key]]))),
    ...(fields.values && { values: fields.values }),
    ...(fields.settings && { settings: fields.settings }),
  };
}

async function formOf({ body, headers }) {
  if (body.length > MAX_PUSH_BYTES) throw refuse(400, 'the upload is too large');
  const form = await new Response(body, { headers: { 'content-type': headers['content-type'] } })
    .formData()
    .catch(() => {
      throw refuse(400, 'not a multipart form');
    });
  const { name = '', file, description, short_description } = Object.fromEntries(form);
  if (name.length > 253 || !/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/.test(name)) throw refuse(400, 'invalid name');
  const archive = file instanceof Blob && Buffer.from(await file.arrayBuffer());
  const metadata = archive && metadataOf(archive);
  if (!metadata) throw refuse(400, 'not a valid Helm chart');
  if (metadata.type === 'library') throw refuse(400, 'a library chart cannot be deployed');
  return { name, archive, metadata, texts: specOf({ description, short_description }) };
}

/** The handlers for AppCharts, by route, with the release that brought each and the action that it takes. */
export function appChartRoutes(installation, { since, registryIsDown }) {
  const { cluster, appChartsPath, helmRepo } = installation;
  const allApps = async () => (await cluster.api('GET', `${EPINIO_API}/apps`)).items;
  const inUse = async () => new Set((await allApps()).map((app) => app.spec.chartname));
  const isPushed = ({ metadata, spec }) =>
    spec.helmRepo === helmRepo && spec.helmChart?.split(':')[0] === `epinio_appchart_${metadata.name}`;
  const update = (resource, spec) =>
    cluster.api('PUT', `${appChartsPath}/${resource.metadata.name}`, {
      ...resource,
      spec: { ...resource.spec, ...spec },
    });

  async function existing(name) {
    const resource = await installation.appChart(name);
    if (!resource) throw notFound('application chart', name);
    return resource;
  }

  async function assertUnused(name) {
    if ((await inUse()).has(name)) throw refuse(409, `application chart '${name}' is used by applications`);
  }

  async function inRegistry(work, ...args) {
    if (registryIsDown()) throw new Error('the registry cannot be reached');
    await work(installation, ...args);
  }

  function shown({ metadata, spec = {} }, used) {
    return withoutEmpty({
      meta: { name: metadata.name, createdAt: metadata.creationTimestamp },
      ...Object.fromEntries(Object.entries(TEXTS).map(([key, field]) => [key, spec[field]])),
      settings: spec.settings,
      ...(since('1.14.1') && { values: spec.values, bound_apps: used.has(metadata.name) }),
    });
  }

  async function list() {
    const used = await inUse();
    return (await installation.appCharts()).map((resource) => shown(resource, used));
  }

  async function create(request) {
    const fields = jsonOf(request);
    if (await installation.appChart(fields.name)) throw refuse(409, `appchart '${fields.name}' already exists`);
    await installation.createAppChart(fields.name, specOf(fields), { labels: LABELS });
    return OK;
  }

  async function patch(request) {
    const resource = await existing(request.name);
    const spec = specOf(jsonOf(request));
    const moves = ['helmChart', 'helmRepo'].some((field) => spec[field] && spec[field] !== resource.spec[field]);
    if (moves && since('1.14.3')) {
      await assertUnused(request.name);
      if (isPushed(resource)) throw refuse(400, 'the location of a pushed chart cannot be changed');
    }
    await update(resource, spec);
    return OK;
  }

  async function remove({ name }) {
    if (isPushed(await existing(name)) && since('1.14.3')) await inRegistry(removeChart, name);
    await installation.deleteAppChart(name);
    return OK;
  }

  async function push(request) {
    const { name, archive, metadata, texts } = await formOf(request);
    const spec = { ...texts, helmRepo, helmChart: `epinio_appchart_${name}:${metadata.version}` };
    const resource = await installation.appChart(name);
    if (resource) {
      if (!isPushed(resource)) throw refuse(409, `appchart '${name}' already exists`);
      await assertUnused(name);
      await inRegistry(storeChart, name, archive, metadata);
      await update(resource, spec);
    } else {
      await installation.createAppChart(name, spec, { labels: LABELS });
      await inRegistry(storeFirstChart, name, archive, metadata).catch(async (error) => {
        await installation.deleteAppChart(name);
        throw error;
      });
    }
    return { name, helm_chart: spec.helmChart, helm_repo: helmRepo };
  }

  const writing = { action: 'chart_write', release: '1.14.1' };
  return {
    'GET /appcharts': { action: 'chart_read', handle: list },
    'GET /appcharts/:name': {
      action: 'chart_read',
      handle: async ({ name }) => shown(await existing(name), await inUse()),
    },
    'POST /appcharts': { ...writing, handle: create, status: 201 },
    'PATCH /appcharts/:name': { ...writing, handle: patch },
    'DELETE /appcharts/:name': { ...writing, handle: remove },
    'POST /appcharts/push': { ...writing, handle: push, release: '1.14.3' },
  };
}
