// Many deployed apps. Helm installs one, and the others are copies of its release and its objects.
import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { loadAll } from 'js-yaml';
import pLimit from 'p-limit';
import { tempDir, writeTree } from '../support/files.js';
import { configureServer, createAppNamespace, newApp, releaseName, storeApp } from '../support/live/apps.js';
import { helmFor } from '../support/live/helm.js';
import { CHARTS } from '../verdicts/harness/charts.js';
import { version } from '../verdicts/harness/scene.js';
import { timedChartsync } from './measure.js';
import { range } from './workload.js';

const APPS_IN_A_NAMESPACE = 50;

const sha1 = (text) => createHash('sha1').update(text).digest('hex');

function appAt(index) {
  const namespace = `team-${String(Math.floor(index / APPS_IN_A_NAMESPACE)).padStart(3, '0')}`;
  const name = `app-${String(index).padStart(4, '0')}`;
  return newApp({ namespace, name, chart: 'web', env: { LOG_LEVEL: 'info', TOKEN: sha1(`token of ${name}`) } });
}

/** All that the chart and Helm derive from an app. */
const wordsOf = (app) => [
  releaseName(app),
  app.env.TOKEN,
  `-${sha1(app.name).slice(0, 8)}`,
  `-${sha1(app.routes[0]).slice(0, 6)}`,
  app.name,
  app.namespace,
];

function asDeployedBy(app, object) {
  const { metadata } = object;
  const labels = { ...metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' };
  const annotations = {
    'meta.helm.sh/release-name': releaseName(app),
    'meta.helm.sh/release-namespace': app.namespace,
  };
  return { ...object, metadata: { ...metadata, labels, annotations } };
}

/** Installs `original` with Helm, and gives a function that makes another app look as if Helm had installed it. */
async function installOriginal(cluster, original, chart) {
  await storeApp(cluster, original);
  const { status, stderr } = await helmFor(cluster).install(original, chart).done;
  if (status !== 0) throw new Error(stderr);
  const secrets = await cluster.api('GET', `/api/v1/namespaces/${original.namespace}/secrets?labelSelector=owner=helm`);
  const [{ metadata, type, data }] = secrets.items;
  const stored = gunzipSync(Buffer.from(atob(data.release), 'base64')).toString();
  const words = wordsOf(original);

  return async (app) => {
    const own = wordsOf(app);
    const renamed = (text) => text.replace(new RegExp(words.join('|'), 'g'), (word) => own[words.indexOf(word)]);
    const release = renamed(stored);
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      type,
      metadata: JSON.parse(renamed(JSON.stringify({ name: metadata.name, labels: metadata.labels }))),
      data: { release: btoa(gzipSync(release).toString('base64')) },
    };
    const objects = loadAll(JSON.parse(release).manifest).map((object) => asDeployedBy(app, object));
    await storeApp(cluster, app);
    await cluster.apply([secret, ...objects], { namespace: app.namespace });
  };
}

/**
 * An installation whose AppChart `web` gives each app a Deployment, a Service, an Ingress, a ConfigMap and `moreFiles`.
 * `growTo(amount)` deploys apps and gives them all. `next(files)` gives a new version, with another memory limit.
 */
export async function deployedApps(stack, moreFiles = {}) {
  const site = await stack.newInstallation();
  const { 'templates/certificate.yaml': _, ...base } = CHARTS.web;
  let minor = 0;

  function next(files = {}) {
    const values = base['values.yaml'].replace('256Mi', `${256 + minor}Mi`);
    const chart = version('web', { ...base, ...moreFiles, 'values.yaml': values, ...files }, `1.${minor++}.0`);
    return { chart, repository: writeTree(tempDir('repo'), chart.files) };
  }

  const first = next();
  const apps = [appAt(0)];
  await configureServer(site);
  await timedChartsync(['apply', '--no-render', ...site.args], first.repository, { create: 1 });
  await createAppNamespace(site.cluster, apps[0].namespace);
  const deployCopy = await installOriginal(site.cluster, apps[0], first.chart);

  async function growTo(amount) {
    const added = range(amount).slice(apps.length).map(appAt);
    for (const name of new Set(added.map(({ namespace }) => namespace))) await createAppNamespace(site.cluster, name);
    await pLimit(8).map(added, deployCopy);
    apps.push(...added);
    return apps;
  }

  return { site, next, growTo };
}
