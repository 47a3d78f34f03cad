import { dump, load } from 'js-yaml';
import { tempDir, writeTree } from '../../support/files.js';
import { newApp } from '../../support/live/apps.js';
import { CHARTS } from './charts.js';

/** Versions of Epinio. The older always reuses a release's values, and takes a chart only as a tarball's URL. */
export const [REUSING, CURRENT] = ['v1.14.1', 'v1.14.3'];

const same = (files) => files;

/** Each has labels, and objects that exist before any app does. */
export const NAMESPACES = {
  plain: {},
  restricted: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  policed: { labels: { policies: 'on' } },
  owned: { labels: { owners: 'needed' } },
  baseline: { labels: { 'pod-security.kubernetes.io/enforce': 'baseline' } },
  limited: {
    objects: `
{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, max: {memory: 1Gi}, defaultRequest: {cpu: 50m, memory: 64Mi}}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {requests.cpu: "4", requests.storage: 50Gi, services.nodeports: "0"}}}`,
  },
};

const SHOP = { name: 'shop', env: { LOG_LEVEL: 'debug', API_TOKEN: 'app-environment' }, configurations: ['database'] };

/** A chart at a version: its `appChart` and `spec`, a `dir` for Helm, and its `files` in a repository. */
export function version(id, files, number) {
  const { 'appchart.yaml': specText, ...rest } = files;
  const { spec, metadata } = load(specText);
  const chart = { ...rest, 'Chart.yaml': rest['Chart.yaml'].replace(/^version: .*/m, `version: ${number}`) };
  const appChart = {
    apiVersion: 'application.epinio.io/v1',
    kind: 'AppChart',
    metadata: { ...metadata, name: id },
    spec,
  };
  const inRepository = Object.entries({ ...chart, 'appchart.yaml': dump(appChart) }).map(([path, text]) => [
    `charts/${id}/${path}`,
    text,
  ]);
  return { appChart, spec, dir: writeTree(tempDir('chart'), chart), files: Object.fromEntries(inRepository) };
}

/**
 * Works out the charts and apps of a case. `id` names its namespace and its AppChart. A case has:
 * - `chart`: one of the good charts, or files. `deployed`: an edit that gives the chart which the apps run.
 * - `live`: a further edit that the AppChart points at, but that no app has deployed.
 * - `change`: the edit to judge, or `'revert'` for going back to the deployed version.
 * - `apps`: what differs from the usual app, for each app. `newApp`: likewise, or `'elsewhere'` for another namespace.
 * - `namespace`: one of NAMESPACES. `objects`: YAML for it. `epinio`: the server's version.
 * - `risk`: what the plan must name as a risk, wherever it does not block.
 */
export function sceneOf(each, id) {
  const { chart = 'web', deployed = same, live, change, apps = [{}], namespace = 'plain', epinio = CURRENT } = each;
  const first = deployed(CHARTS[chart] ?? chart);
  const second = live?.(first) ?? first;
  const versions = { deployed: version(id, first, '1.0.0'), live: live && version(id, second, '1.1.0') };
  const newcomer = each.newApp === 'elsewhere' ? { namespace: `${id}-new` } : each.newApp;
  return {
    ...each,
    id,
    epinio,
    labels: NAMESPACES[namespace].labels,
    objects: [NAMESPACES[namespace].objects, each.objects].filter(Boolean).join('\n---\n'),
    apps: apps.map((app) => newApp({ namespace: id, chart: id, ...SHOP, ...app })),
    newApp: newApp({ namespace: id, chart: id, name: 'newcomer', ...newcomer }),
    ...versions,
    next: change === 'revert' ? versions.deployed : version(id, change(second), '1.2.0'),
  };
}
