import pLimit from 'p-limit';
import { rollout } from '../../src/commands/rollout/rollout.ts';
import { status } from '../../src/commands/status/status.ts';
import { exampleIdentity } from '../support/deployed-apps.js';
import { applicationChart } from '../support/epinio.js';
import { startChartsync, tools } from '../support/index.js';
import { specText, syncedRepo } from '../support/repository.js';
import { testRuntime } from '../support/runtime.js';

export const NAMESPACES = ['team-a', 'team-b', 'team-c'];
export const SECRET = 'correcthorse-4f9a';
export const ROLES = { rollout: ['app_update_chart'] };

/** Many users' charts have defaults for settings, and Epinio mixes them into each release's own values. */
const DEFAULTS = 'userConfig:\n  account: null\n  storage: 1Gi\n';

export const idOf = ({ namespace, name }) => `${namespace}/${name}`;
export const runs = (chart) => (pod) => pod.metadata.labels?.['helm.sh/chart'] === chart;

/** `size` running apps of the AppChart `web`, and ways to run chartsync on them with the least rights. */
export async function startFleet(epinio, size) {
  const { cluster, installation } = epinio;
  await Promise.all(NAMESPACES.map(epinio.createNamespace));
  await epinio.addUser('roller', { roles: ['rollout'], namespaces: NAMESPACES });
  await exampleIdentity(installation, 'plan');
  const kubeconfig = cluster.kubeconfig(await exampleIdentity(installation, 'rollout'));
  const repo = await syncedRepo({}, installation.options);

  /** Applies a version of the chart `web`. */
  async function publish(version, { files, inUse = 'update' } = {}) {
    const helmChart = await epinio.charts.publish(
      applicationChart('web', version, { 'values.yaml': DEFAULTS, ...files }),
    );
    const location =
      inUse === 'versioned' ? { helmRepo: epinio.charts.url, helmChart: `web:${version}` } : { helmChart };
    const spec = { ...location, settings: { size: { type: 'integer' } } };
    repo.write({ 'appchart.yaml': specText('web', spec, { annotations: { 'chartsync/in-use': inUse } }) });
    const { changes, problems } = await repo.apply();
    if (!changes.some(({ outcome }) => outcome === 'done')) throw new Error(JSON.stringify([changes, problems]));
  }

  await publish('1.0.0');
  const apps = Array.from({ length: size }, (_, index) => ({
    namespace: NAMESPACES[index % NAMESPACES.length],
    name: `app${String(index).padStart(2, '0')}`,
    chart: 'web',
    image: `images.example.com/app${index}:7`,
    instances: index === 1 ? 2 : 1,
    routes: index === 0 ? ['shop.example.com/api'] : [],
    settings: { size: String(index) },
    environment: { PASSWORD: `${SECRET}-${index}` },
  })).sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  await pLimit(5).map(apps, epinio.pushApp);
  // As after a failed build. A restart would now change the image's tag.
  const [first] = apps;
  await cluster.api('PATCH', `/apis/application.epinio.io/v1/namespaces/${first.namespace}/apps/${first.name}`, {
    spec: { stageid: 'failedbuild' },
  });

  const options = { ...installation.options, kubeconfig, helm: tools.helm3 };
  return {
    apps,
    repo,
    publish,
    kubeconfig,
    status: (more) => status([], { ...options, ...more }, testRuntime()),
    rollout: (more, { appCharts = ['web'], runtime = testRuntime(), confirm } = {}) =>
      rollout({
        appCharts,
        runtime,
        confirm,
        options: { ...options, ...epinio.optionsAs('roller'), soak: 0, ...more },
      }),
    start: (...args) =>
      startChartsync(['rollout', 'web', '--kubeconfig', kubeconfig, ...epinio.args, '--soak', '0', ...args], {
        env: epinio.envAs('roller'),
        helm: tools.helm3,
      }),
    /** Pauses or resumes an app's Deployment, as `kubectl rollout` does. */
    async setPaused(app, paused) {
      const { name } = await epinio.release(app);
      await cluster.api('PATCH', `/apis/apps/v1/namespaces/${app.namespace}/deployments/${name}`, { spec: { paused } });
    },
    versions: () => Promise.all(apps.map(async (app) => (await epinio.release(app)).chart.metadata.version)),
    revisions: () => Promise.all(apps.map(async (app) => (await epinio.release(app)).version)),
    /** What a rollout must leave as it is, as each app's Deployment and release have it. */
    async identities() {
      return Promise.all(
        apps.map(async (app) => {
          const { name, config } = await epinio.release(app);
          const { metadata, spec } = await cluster.api(
            'GET',
            `/apis/apps/v1/namespaces/${app.namespace}/deployments/${name}`,
          );
          const [{ image, env }] = spec.template.spec.containers;
          return { uid: metadata.uid, image, env, replicas: spec.replicas, settings: config.userConfig };
        }),
      );
    },
  };
}
