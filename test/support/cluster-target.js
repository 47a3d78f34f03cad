import { onTestFinished } from 'vitest';
import { chartDigest } from '../../src/chart/digest.ts';
import { completeSpec } from '../../src/model/appchart.ts';
import { pushedLocation } from '../../src/model/location.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { openClusterTarget } from '../../src/targets/cluster/index.ts';
import { startForwardProxy } from './forward-proxy.js';
import { testRuntime } from './runtime.js';

export const MARKS = { owner: 'git.example.com/acme/charts', source: 'charts/web' };

/** A cluster target that is closed when the test ends. */
export async function openTarget(options, runtime = testRuntime()) {
  const target = await openClusterTarget(runtime, withDefaults(options));
  onTestFinished(() => target.close());
  return target;
}

export async function observe(options, runtime) {
  return (await openTarget(options, runtime)).observe();
}

/** Stops `server` when the test ends. */
export function forThisTest(server) {
  onTestFinished(() => server.stop());
  return server;
}

export function externalPut(name, spec = {}, live = undefined) {
  const { labels = {}, annotations = {} } = live ?? {};
  const whole = completeSpec({ helmChart: 'https://charts.example.com/web-1.0.0.tgz', ...spec });
  return { appChart: { name, spec: whole, labels, annotations }, marks: MARKS, live };
}

/** Version 1.0.0 of a chart with these further `files`, as a new AppChart. */
export function pushedPut(helmRepo, name, files = {}) {
  const chart = {
    metadata: { apiVersion: 'v2', name, version: '1.0.0' },
    files: new Map([
      ['Chart.yaml', Buffer.from(`apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`)],
      ...Object.entries(files),
    ]),
  };
  const put = externalPut(name, pushedLocation(helmRepo, name, '1.0.0'));
  return { ...put, chart, marks: { ...MARKS, digest: chartDigest(chart) }, stored: { state: 'absent' } };
}

/** An HTTP proxy that leads every CONNECT to `cluster`, whatever host it names. `asked()` gives those hosts. */
export async function startClusterProxy(cluster) {
  const { url, requests } = forThisTest(await startForwardProxy({ port: new URL(cluster.url).port }));
  return { url, asked: () => requests.map(({ target }) => target) };
}
