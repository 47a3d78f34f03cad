// An installation whose apps Helm has really installed, on a cluster that runs no Pods.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { identityManifests } from '../../src/commands/setup/identities.ts';
import { keepChartServer } from './chart-server.js';
import { edited, GOOD, SERVICE } from './check-charts.js';
import { tempDir, writeTree } from './files.js';
import { configureServer, createAppNamespace, newApp, storeApp } from './live/apps.js';
import { helmFor } from './live/helm.js';
import { specText, syncedRepo } from './repository.js';
import { ROOT, tools } from './tools.js';

const SPEC = { settings: { port: { type: 'integer' } } };

/** As in Epinio's standard chart, the Service tells the chart's version. */
export const LABELLED = edited(GOOD, {
  [SERVICE]: ['spec:', '  labels: { helm.sh/chart: "{{ .Chart.Name }}-{{ .Chart.Version }}" }\nspec:'],
});

/**
 * Applies a file of examples/rbac for the installation, and gives a kubeconfig's user. `edit` may change its objects.
 * As `setup` would, it adds the chart server, and binds the rights of `dry-run`.
 */
export async function exampleIdentity(installation, name, edit = () => {}) {
  const { cluster, namespace } = installation;
  await keepChartServer(installation);
  const text = readFileSync(join(ROOT, `examples/rbac/${name}.yaml`), 'utf8');
  const objects = loadAll(text.replace(/(?<=namespace: )epinio\b/g, namespace));
  if (name === 'dry-run') objects.push(identityManifests(name, { namespace }).guarded.binding);
  objects.forEach(edit);
  await cluster.apply(objects);
  return { token: await cluster.serviceAccountToken(namespace, `chartsync-${name}`) };
}

/** Publishes `files` as the AppChart `good`, and installs `apps` with it. `change` edits the repository from there. */
export async function deployApps(site, apps, { files = LABELLED, spec = SPEC } = {}) {
  const { cluster } = site;
  await configureServer(site);
  const inRepository = (chart, values) => ({
    ...Object.fromEntries(Object.entries(chart).map(([path, text]) => [`charts/good/${path}`, text])),
    'charts/good/appchart.yaml': specText('good', { ...spec, values: values ?? spec.values }),
  });
  const options = { ...site.options, inUse: 'update', helm: tools.helm3 };
  await (await syncedRepo(inRepository(files), options)).apply();

  const dir = writeTree(tempDir('chart'), files);
  const all = apps.map((app) => newApp({ chart: 'good', ...app }));
  for (const namespace of new Set(all.map((app) => app.namespace))) await createAppNamespace(cluster, namespace);
  const installs = all.map(async (app) => {
    await storeApp(cluster, app);
    const { status, stderr } = await helmFor(cluster).install(app, { dir, spec }).done;
    if (status !== 0) throw new Error(stderr);
  });
  await Promise.all(installs);

  return {
    /** Deploys every app with the edited chart, as Epinio does while the version stays the same. */
    async redeploy(edits) {
      const chart = { dir: writeTree(tempDir('chart'), edited(files, edits)), spec };
      for (const app of all) {
        const { status, stderr } = await helmFor(cluster).upgrade(app, chart, ['--reuse-values']).done;
        if (status !== 0) throw new Error(stderr);
      }
    },
    /** A repository with the chart at another version. Its plans render. */
    change: (edits = {}, { version = '1.1.0', values } = {}) =>
      syncedRepo(
        inRepository(edited(files, { 'Chart.yaml': files['Chart.yaml'].replace('1.0.0', version) }, edits), values),
        {
          ...options,
          noRender: false,
        },
      ),
  };
}
