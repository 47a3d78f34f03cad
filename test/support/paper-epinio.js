// Apps that exist only as stored objects, and an Epinio that deploys by writing Helm's records. A deploy takes no
// time unless a test holds it, which makes this cheap enough for hundreds of cases. test/epinio has real deploys.
import { gzipSync } from 'node:zlib';
import { rollout } from '../../src/commands/rollout/rollout.ts';
import { status } from '../../src/commands/status/status.ts';
import { applicationChart } from './epinio/app-chart.js';
import { EPINIO_API } from './installation.js';
import { createAppNamespace, deployValues, newApp, releaseName, storeApp } from './live/apps.js';
import { startProxy } from './proxy.js';
import { testRuntime } from './runtime.js';

export const LOGIN = { epinioUser: 'roller', epinioPassword: 'password-of-roller' };
const SPEC = { settings: { size: { type: 'integer' } } };

/**
 * An installation with one AppChart at 1.1.0, whose `apps` run 1.0.0. `charts` is a `startChartHost`.
 * An app's `values` are those of the AppChart that its releases keep. `objects(app)` gives those of its
 * releases. `version` is Epinio's.
 */
export async function paperScene(stack, charts, apps, { files, version = 'v1.14.3', keepApps } = {}) {
  const site = await stack.newInstallation({ version, keepApps });
  const { cluster } = site;
  const [namespace, appChart] = [`${site.namespace}-apps`, `web-of-${site.namespace}`];
  const helmChart = await charts.publish(applicationChart('web', '1.1.0', files));
  await site.createAppChart(appChart, { ...SPEC, helmChart });
  await createAppNamespace(cluster, namespace);
  const byName = new Map(
    apps.map((app) => [app.name, newApp({ namespace, chart: appChart, revision: 1, version: '1.0.0', ...app })]),
  );
  const pods = `/api/v1/namespaces/${namespace}/pods`;

  function record(app, state) {
    const [name, { revision, version }] = [releaseName(app), app];
    const chart = { metadata: { name: 'web', version } };
    const release = {
      name,
      version: revision,
      info: { status: state },
      chart,
      config: deployValues(app, { ...SPEC, values: app.values }),
      manifest: (app.objects?.(app) ?? [])
        .map((object) => `---\n# Source: web/templates/a.yaml\n${JSON.stringify(object)}\n`)
        .join(''),
    };
    const labels = { owner: 'helm', name, status: state, version: String(revision) };
    const metadata = { namespace, name: `sh.helm.release.v1.${name}.v${revision}`, labels };
    const data = { release: btoa(gzipSync(JSON.stringify(release)).toString('base64')) };
    return cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata, data });
  }

  const setReady = (name, isReady, container) =>
    cluster.api('PATCH', `${pods}/${name}/status`, {
      status: {
        conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }],
        containerStatuses: container && [{ name: 'app', ready: isReady, restartCount: 0, ...container }],
      },
    });

  async function install(app) {
    const { name, image } = app;
    const labels = {
      'app.kubernetes.io/name': name,
      'app.kubernetes.io/part-of': namespace,
      'app.kubernetes.io/component': 'application',
    };
    const spec = { serviceAccountName: namespace, containers: [{ name: 'app', image }] };
    await Promise.all([
      storeApp(cluster, app),
      record(app, 'deployed'),
      cluster.api('POST', pods, { metadata: { name, labels }, spec }),
    ]);
    await setReady(name, true);
  }
  await Promise.all([...byName.values()].map(install));

  const underWay = new Map();
  const versions = { [appChart]: '1.1.0' };
  async function deploy(app) {
    if (underWay.has(app.name)) scene.overlaps.push(app.name);
    scene.deploys.push(app.name);
    const before = app.version;
    const work = (async () => {
      await scene.hold?.(app.name, 'before Helm');
      Object.assign(app, { revision: app.revision + 1, version: versions[app.chart] });
      await record(app, 'pending-upgrade');
      await scene.hold?.(app.name, 'in Helm');
      await record(app, 'deployed');
      await record({ ...app, revision: app.revision - 1, version: before }, 'superseded');
    })();
    underWay.set(app.name, work);
    await work;
    underWay.delete(app.name);
  }

  async function update(app, { appchart, restart }) {
    const moveTo = (chart) =>
      app.chart !== chart && scene.patchApp(app.name, { chartname: Object.assign(app, { chart }).chart });
    const before = app.chart;
    await moveTo(appchart);
    if (restart !== false) await deploy(app);
    if (restart === false || !scene.errorAfterHelm) return { body: { status: 'ok' } };
    await moveTo(before);
    return { status: 500, body: { errors: [{ title: scene.errorAfterHelm }] } };
  }

  async function answer({ method, path, body: sent }) {
    const name = path.split('/').at(-1);
    if (method === 'PATCH') return update(byName.get(name), JSON.parse(sent));
    if (path === '/api/v1/info') return { body: { version } };
    const isChart = path.includes('/appcharts/');
    const where = isChart ? site.appChartsPath : `${EPINIO_API}/namespaces/${namespace}/apps`;
    const { status: code, body } = await cluster.tryApi('GET', `${where}/${name}`);
    if (code !== 200) return { status: 404, body: { errors: [{ title: 'does not exist' }] } };
    const meta = { name, createdAt: body.metadata.creationTimestamp };
    return { body: isChart ? { meta, helm_chart: body.spec.helmChart } : { meta, status: 'running' } };
  }

  const server = await startProxy({ intercept: answer });
  const options = { ...site.options, noRender: true };
  const scene = {
    site,
    namespace,
    appChart,
    server,
    /** The names of the apps that were deployed, and of those that got a deploy while another was running. */
    deploys: [],
    overlaps: [],
    /** May be set to `async (name, phase) => {}`, which a deploy waits for 'before Helm' and 'in Helm'. */
    hold: undefined,
    /** May be set to what Epinio answers when Helm has succeeded. */
    errorAfterHelm: undefined,
    /** Makes or changes an AppChart so that it points at that version of the chart, and gives its name. */
    async publish(name, chartVersion, chart = 'web') {
      const spec = { ...SPEC, helmChart: await charts.publish(applicationChart(chart, chartVersion)) };
      await (versions[name] ? site.patchAppChart(name, { spec }) : site.createAppChart(name, spec));
      versions[name] = chartVersion;
      return name;
    },
    idle: () => Promise.all(underWay.values()),
    /** Takes a name, whether its Pod is ready, and optionally the status of its container. */
    setReady,
    deletePod: (name) => cluster.api('DELETE', `${pods}/${name}`),
    moveApp: (name, appchart) => update(byName.get(name), { appchart, restart: false }),
    setRelease: (name, state) => record(byName.get(name), state),
    patchApp: (name, spec) => cluster.api('PATCH', `${EPINIO_API}/namespaces/${namespace}/apps/${name}`, { spec }),
    leasePath: `/apis/coordination.k8s.io/v1/namespaces/${site.namespace}/leases/chartsync-rollout`,
    status: (more) => status([appChart], { ...options, ...more }, testRuntime()),
    rollout: (more, request) =>
      rollout({
        appCharts: [appChart],
        runtime: testRuntime(),
        ...request,
        options: { ...options, ...LOGIN, epinioUrl: server.url, soak: 0, ...more },
      }),
    async stop() {
      await server.stop();
      await cluster.api('DELETE', `${EPINIO_API}/namespaces/${namespace}/apps`);
    },
  };
  return scene;
}
