import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { tempDir, writeTree } from './files.js';
import { output } from './process.js';
import { ROOT } from './tools.js';

const CHARTS = join(ROOT, 'examples/charts');

function withLibrary(chart) {
  cpSync(join(CHARTS, 'app-common'), join(chart, 'charts/app-common'), { recursive: true });
  return chart;
}

/** A copy of the example application chart, with the library vendored. */
export function webChart() {
  const chart = join(tempDir('chart'), 'web');
  cpSync(join(CHARTS, 'web'), chart, { recursive: true });
  return withLibrary(chart);
}

/** A chart of one template that uses the library, and has no defaults. */
export function libraryUser(template) {
  const files = {
    'Chart.yaml': 'apiVersion: v2\nname: user\nversion: 1.0.0+build.5\n',
    'templates/all.yaml': template,
  };
  return withLibrary(writeTree(tempDir('chart'), files));
}

/** Gives the rendered objects, or throws with Helm's message. */
export async function renderChart(helm, chart, values, namespace = 'default') {
  const args = ['template', 'release', chart, '--namespace', namespace, '--values', '-'];
  return loadAll(await output(helm, args, { input: JSON.stringify(values) })).filter(Boolean);
}

/** What Epinio passes for an app with nothing set, with `epinio` laid over it. */
export function epinioValues(epinio = {}, rest = {}) {
  const empty = { configurations: [], configpaths: [], env: [], routes: [] };
  const app = { appName: 'shop', imageURL: 'registry.example.com/apps/shop:1', replicaCount: 1, stageID: 'c0ffee' };
  return { epinio: { ...empty, ...app, tlsIssuer: 'epinio-ca', username: 'admin', ...epinio }, ...rest };
}
