import { randomBytes } from 'node:crypto';
import { listening, startChartServer } from '../support/chart-server.js';
import { gitRepo } from '../support/git.js';
import { request } from '../support/http.js';
import { start } from '../support/process.js';
import { tools } from '../support/tools.js';
import { CLI, memoryRow, PROBE, timedChartsync } from './measure.js';
import { smallCharts } from './workload.js';

const CHARTS = 20;
const CLIENTS = 50;
const FETCHES_EACH = 40;
/** Helm keeps a release, with its chart, in a Secret of at most 1 MiB. */
const LARGE_BYTES = 700_000;

async function peakUnderLoad(server, paths) {
  async function client(_, index) {
    for (let fetch = 0; fetch < FETCHES_EACH; fetch++) {
      const { status, text } = await request(`${server.url}${paths[(index + fetch) % paths.length]}`);
      if (status !== 200) throw new Error(`the chart server answered ${status}: ${text}`);
    }
  }
  await Promise.all(Array.from({ length: CLIENTS }, client));
  server.child.kill('SIGTERM');
  return { peakBytes: Number(/^peak-bytes (\d+)$/m.exec((await server.done).stderr)[1]) };
}

export async function serve(stack) {
  const site = await stack.newInstallation({ version: 'v1.14.2' });
  const pod = await startChartServer(site, { node: tools.node24, env: { NODE_OPTIONS: PROBE.join(' ') } });
  const large = [0, 1, 2, 3, 4].map((index) => [`charts/chart-${index}/files/large`, randomBytes(LARGE_BYTES)]);
  const repo = await gitRepo({ ...smallCharts(CHARTS), ...Object.fromEntries(large) });
  await timedChartsync(['apply', '--no-render', ...site.args], repo.dir, { create: CHARTS });
  const paths = (await site.appCharts()).map(({ spec }) => new URL(spec.helmChart).pathname);
  const load = `${CLIENTS} clients fetch ${CLIENTS * FETCHES_EACH} charts`;
  const rows = [memoryRow(`The chart server's Pod on Node 24, while ${load}`, await peakUnderLoad(pod, paths), 100)];

  const own = await listening(
    start(process.execPath, [...PROBE, CLI, 'serve', '--listen', '127.0.0.1:0', ...site.args]),
  );
  return [...rows, memoryRow(`\`chartsync serve\`, while ${load}`, await peakUnderLoad(own, paths), 100)];
}
