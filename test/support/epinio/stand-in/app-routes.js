import { randomUUID } from 'node:crypto';
import { seesNamespace } from './access.js';
import { appStore, asKeys, dataOf, stateOf } from './app-store.js';
import { configurationView, fullView, statusOf } from './app-view.js';
import { jsonOf, notFound, OK, refuse, withoutEmpty } from './replies.js';
import { settingIssues } from './settings.js';
import { valuesFor } from './values.js';

/** The value of a variable in the environment of every App that has no Secrets. No output may hold it. */
export const APP_SECRET = 'app-environment-secret-51c7';

const APP = '/namespaces/:namespace/applications/:name';
const withoutScheme = (routes) => routes.map((route) => route.replace(/^[a-z]+:\/\//, ''));
const isEmpty = (map) => Object.keys(map ?? {}).length === 0;

/** The handlers for apps, by route, with the action that each takes. */
export function appRoutes(installation, { since, helm, serverEnv, listsBareApps, operations }) {
  const store = appStore(installation);
  const keyOf = ({ namespace, name }) => `${namespace}/${name}`;

  /** With `operations`, it answers 202 at once and keeps the outcome for the route `state`. */
  async function inForegroundOrBackground(request, work) {
    if (!operations()) return work().then(() => OK);
    const operation = { id: randomUUID(), kind: 'update', phase: 'deploying' };
    operations().set(keyOf(request), operation);
    work().then(
      () => Object.assign(operation, { phase: 'succeeded' }),
      ({ message }) => Object.assign(operation, { phase: 'failed', error: message }),
    );
    return { ...operation, phase: 'pending' };
  }

  async function appChartOf(name) {
    const appChart = await installation.appChart(name);
    if (!appChart) throw notFound('application chart', name);
    return appChart;
  }

  async function assertSettings(settings, chart) {
    const issues = settingIssues(settings, (await appChartOf(chart)).spec.settings);
    if (issues.length > 0) throw refuse(400, ...issues);
  }

  async function redeploy(request, start) {
    const app = await store.load(request);
    if (!app.spec.imageurl) throw new Error('cannot deploy app without imageURL');
    const appChart = await installation.appChart(app.spec.chartname);
    if (!appChart) throw new Error(`unable to deploy, chart ${app.spec.chartname} not found`);
    const values = await valuesFor(store, app, appChart, { username: request.user.name, start, serverEnv });
    await helm().deploy(app, appChart, values);
  }

  /** Epinio leaves out an app that lacks one of its Secrets, as when it is half deleted. `bound_apps` counts it. */
  async function list({ user }) {
    const secrets = await store.select('/api/v1/secrets', { 'app.kubernetes.io/managed-by': 'epinio' });
    return (await store.all()).flatMap((resource) => {
      const { namespace, name, deletionTimestamp } = resource.metadata;
      const own = secrets.filter(
        ({ metadata }) => metadata.namespace === namespace && metadata.labels['app.kubernetes.io/name'] === name,
      );
      const areas = Object.fromEntries(own.map((secret) => [secret.metadata.labels['epinio.io/area'], dataOf(secret)]));
      const isListed = listsBareApps ? !deletionTimestamp : areas.environment && areas.scaling && areas.configuration;
      if (!isListed || !seesNamespace(user, namespace)) return [];
      return configurationView(stateOf(resource, { environment: { DATABASE_PASSWORD: APP_SECRET }, ...areas }));
    });
  }

  async function show(request) {
    const app = await store.load(request);
    const secrets = [];
    for (const name of app.configurations) {
      const data = dataOf(await store.find(`/api/v1/namespaces/${app.namespace}/secrets/${name}`));
      secrets.push(...Object.entries(data).map(([key, value]) => [`${name}/${key}`, value]));
    }
    return fullView(app, Object.fromEntries(secrets));
  }

  /** Settings are not checked here. */
  async function create(request) {
    const { name, configuration } = jsonOf(request);
    const { appchart = 'standard', instances = 1, routes = [], settings, environment, configurations } = configuration;
    const { namespace } = request;
    if (await store.exists({ namespace, name })) throw refuse(409, `application '${name}' already exists`);
    for (const each of configurations ?? []) await store.configuration(namespace, each);
    await appChartOf(appchart);
    const spec = withoutEmpty({ chartname: appchart, routes: withoutScheme(routes), settings });
    const app = await store.create({ namespace, name }, spec, request.user.name);
    await store.saveArea(app, 'scaling', { desired: String(instances) });
    await store.saveArea(app, 'configuration', asKeys(configurations));
    await store.saveArea(app, 'environment', environment);
    return OK;
  }

  async function deploy(request) {
    const { image, origin } = jsonOf(request);
    const { spec } = await store.load(request);
    await store.setFields(request, { imageurl: image });
    await redeploy(request);
    await store.setFields(request, { origin: { container: origin.container } });
    return withoutEmpty({ routes: spec.routes });
  }

  async function restart(request) {
    const { spec, instances } = await store.load(request);
    if (instances === 0) throw refuse(400, 'No restart possible for an application with no instances');
    const { imageurl = '', stageid = '' } = spec;
    if (!imageurl.includes(stageid)) await store.setFields(request, { imageurl: imageurl.replace(/[^:]*$/, stageid) });
    await redeploy(request, `${Date.now()}000000`);
    return OK;
  }

  async function save(app, { instances, environment, replace_env, configurations, routes, settings }) {
    if (instances !== undefined) await store.saveArea(app.resource, 'scaling', { desired: String(instances) });
    if (!isEmpty(environment)) {
      await store.saveArea(app.resource, 'environment', { ...(!replace_env && app.environment), ...environment });
    }
    if (configurations) {
      for (const each of configurations) await store.configuration(app.namespace, each);
      await store.saveArea(app.resource, 'configuration', asKeys(configurations));
    }
    if (routes) await store.setFields(app, { routes: withoutScheme(routes) });
    if (!isEmpty(settings)) await store.setFields(app, { settings });
  }

  async function update(request) {
    const change = jsonOf(request);
    const { appchart, settings, instances } = change;
    const app = await store.load(request);
    if (operations()?.get(keyOf(app))?.phase === 'deploying') throw refuse(409, 'another operation is in progress');
    const { chartname } = app.spec;
    const saysSomething = instances !== undefined || change.configurations || change.routes || appchart;
    if (!saysSomething && isEmpty(change.environment) && isEmpty(settings)) return OK;

    const [moves, hasPods] = [Boolean(appchart) && appchart !== chartname, app.pods.length > 0];
    if (moves && hasPods && !since('1.14.2')) throw refuse(400, 'unable to change app chart of active application');
    if (moves && since('1.14.2')) await assertSettings(isEmpty(settings) ? app.spec.settings : settings, appchart);
    else if (hasPods && !isEmpty(settings)) await assertSettings(settings, chartname);
    if (moves) {
      // 1.14.1 wraps the 404 in a 500.
      await appChartOf(appchart).catch(({ message }) => Promise.reject(new Error(message)));
      await store.setFields(app, { chartname: appchart });
    }
    await save(app, change);

    const rescales = instances !== undefined && instances !== app.instances;
    const isDue = hasPods ? moves || (statusOf(app) === 'running' && app.spec.imageurl) : instances > 0;
    if (change.restart === false || !(rescales || isDue)) return OK;
    return inForegroundOrBackground(request, () =>
      redeploy(request).catch(async (error) => {
        if (moves && since('1.14.2')) await store.setFields(app, { chartname });
        throw error;
      }),
    );
  }

  async function validate(request) {
    const { spec } = await store.load(request);
    await assertSettings(spec.settings, spec.chartname);
    return OK;
  }

  return {
    'GET /applications': { action: 'app_read', handle: list },
    'POST /namespaces/:namespace/applications': { action: 'app_create', handle: create, status: 201 },
    [`GET ${APP}`]: { action: 'app_read', handle: show },
    [`PATCH ${APP}`]: { action: 'app_update', handle: update, status: ({ phase }) => (phase ? 202 : 200) },
    [`GET ${APP}/state`]: { action: 'app_read', handle: (app) => ({ operation: operations()?.get(keyOf(app)) }) },
    [`POST ${APP}/deploy`]: { action: 'app_deploy', handle: deploy },
    [`POST ${APP}/restart`]: { action: 'app_restart', handle: restart },
    [`GET ${APP}/validate-cv`]: { action: 'app_read', handle: validate },
  };
}
