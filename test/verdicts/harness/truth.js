import { createAppNamespace, storeApp } from '../../support/live/apps.js';
import { helmFor } from '../../support/live/helm.js';
import { waitFor } from '../../support/process.js';
import { whatWorks } from './damage.js';
import { observer } from './observe.js';
import { REUSING } from './scene.js';

/** Half of Helm's work is to fetch schemas, only to find that this server validates objects itself. */
const NO_SCHEMAS = '--disable-openapi-validation';
const WAIT = ['--wait', '--timeout', '10m', NO_SCHEMAS];

/** Deploys scenes with the real Helm, as Epinio does, and says what happened. */
export function realDeploys(cluster) {
  const helm = helmFor(cluster);
  const { failureOf, pods, stop } = observer(cluster);

  /** Epinio checks the settings, lints, and then runs Helm. Gives why that failed, or undefined. */
  async function deploy(verb, app, chart, flags) {
    let linting;
    try {
      linting = helm.lint(app, chart);
    } catch (refusal) {
      return refusal.message;
    }
    const { status, stdout } = await linting.done;
    if (status !== 0) return `lint: ${/\[ERROR\].*/s.exec(stdout)?.[0] ?? stdout}`;
    return failureOf(app.namespace, helm[verb](app, chart, [...WAIT, ...flags]));
  }

  async function upgradeAll({ apps, epinio }, chart) {
    // From 1.14.2 on, Epinio reuses a release's values only while the chart and its values stay the same.
    const flags = epinio === REUSING ? ['--reuse-values'] : [];
    for (const app of apps) {
      const failure = await deploy('upgrade', app, chart, flags);
      if (failure) return `upgrade of ${app.name}: ${failure}`;
    }
    return undefined;
  }

  /** Makes the scene's namespace, and installs its apps with the chart that they are to run. Gives why one failed. */
  async function prepare({ id, labels, objects, apps, deployed }) {
    await createAppNamespace(cluster, id, labels);
    await cluster.apply(objects, { namespace: id });
    const quotas = async () => (await cluster.api('GET', `/api/v1/namespaces/${id}/resourcequotas`)).items;
    await waitFor(async () => (await quotas()).every(({ status }) => status.used), 'the quota controller');
    for (const app of apps) {
      await storeApp(cluster, app);
      const failure = await failureOf(id, helm.install(app, deployed, [NO_SCHEMAS]));
      if (failure) return failure;
    }
    return undefined;
  }

  /** `{ truth: 'breaking' | 'damaging' | 'safe', why }` for deploying `chart`. It uses the scene up. */
  async function outcome(scene, chart = scene.next) {
    const { id, newApp } = scene;
    const before = await whatWorks(cluster, pods(id), scene);
    const failure = await upgradeAll(scene, chart);
    if (failure) return { truth: 'breaking', why: failure };
    const after = await whatWorks(cluster, (await cluster.api('GET', `/api/v1/namespaces/${id}/pods`)).items, scene);
    if (newApp.namespace !== id) await createAppNamespace(cluster, newApp.namespace);
    await storeApp(cluster, newApp);
    const newFailure = await deploy('install', newApp, chart, []);
    if (newFailure) return { truth: 'breaking', why: `install of a new app: ${newFailure}` };
    const lost = [...before].filter((fact) => !after.has(fact));
    return lost.length > 0 ? { truth: 'damaging', why: `no longer true: ${lost.join('; ')}` } : { truth: 'safe' };
  }

  return { prepare, outcome, stop };
}
