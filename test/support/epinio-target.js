import { onTestFinished } from 'vitest';
import { chartDigest } from '../../src/chart/digest.ts';
import { completeSpec } from '../../src/model/appchart.ts';
import { pushedLocation } from '../../src/model/location.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { openEpinioTarget } from '../../src/targets/epinio/index.ts';
import { startEpinioApi } from './epinio-api.js';
import { testRuntime } from './runtime.js';

export const MARKS = { owner: 'git.example.com/acme/charts', source: 'charts/web', commit: 'c0ffee' };
export const TARBALL = { helmChart: 'https://charts.example.com/web-1.0.0.tgz' };
export const IN_REPOSITORY = { helmChart: 'web:1.0.0', helmRepo: 'https://charts.example.com' };

export function chartOf(version, files = {}) {
  const all = { 'Chart.yaml': `apiVersion: v2\nname: web\nversion: ${version}\n`, ...files };
  return {
    metadata: { apiVersion: 'v2', name: 'web', version },
    files: new Map(Object.entries(all).map(([path, content]) => [path, Buffer.from(content)])),
  };
}

/** The API target, closed when the test ends. */
export async function openTarget(options, runtime = testRuntime()) {
  const target = await openEpinioTarget(runtime, withDefaults(options));
  onTestFinished(() => target.close());
  return target;
}

/** A new installation behind the stand-in, and the API target on it, with short ways to drive the AppChart `web`. */
export async function epinioScene(stack, { user = 'admin', ...serverOptions } = {}) {
  const installation = await stack.newInstallation();
  const epinio = await startEpinioApi(installation, serverOptions);
  onTestFinished(() => epinio.stop());
  const runtime = testRuntime();
  const target = await openTarget(epinio.optionsAs(user), runtime);
  const live = async () => (await target.observe()).appCharts.find(({ name }) => name === 'web');

  /** Looks, as a plan does, and gives the function that carries the write out. */
  async function planPut(spec, chart) {
    const { registry, appCharts } = await target.observe();
    const location = chart && pushedLocation(registry.url, 'web', chart.metadata.version);
    const appChart = { name: 'web', spec: completeSpec({ ...spec, ...location }), labels: {}, annotations: {} };
    const marks = { ...MARKS, digest: chart && chartDigest(chart) };
    epinio.clear();
    return () => target.put({ appChart, marks, chart, live: appCharts.find(({ name }) => name === 'web') });
  }

  return {
    installation,
    epinio,
    runtime,
    target,
    live,
    planPut,
    put: async (spec, chart) => (await planPut(spec, chart))(),
    /** Since the last plan. */
    writes: () =>
      epinio.writes().map(({ method, path }) => `${method} ${path.replace('/api/v1/appcharts', '')}`.trim()),
  };
}
