import { gitRepo } from '../support/git.js';
import { request } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { start, waitFor } from '../support/process.js';
import { CLI, inMegabytes, PROBE } from './measure.js';
import { smallCharts } from './workload.js';

const CYCLES = 1000;
const COMMIT_EVERY = 20;
/** The first cycles load code. */
const WARM_AT = 200;
/** V8 goes on compiling for thousands of cycles, and what it adds to the heap would hide a small leak. */
const NO_COMPILING = ['--max-opt=0', '--no-lazy-feedback-allocation'];

export async function watch(stack) {
  const site = await stack.newInstallation();
  const repo = await gitRepo(smallCharts(5));
  const address = `127.0.0.1:${await freePort()}`;
  const args = ['watch', repo.dir, '--interval', '1ms', '--listen', address, '--no-render', ...site.args];
  const runner = start(process.execPath, ['--expose-gc', ...NO_COMPILING, ...PROBE, CLI, ...args]);

  async function metric(name) {
    const { text = '' } = await request(`http://${address}/metrics`).catch(() => ({}));
    return Number(
      text
        .split('\n')
        .find((line) => line.startsWith(`chartsync_${name} `))
        ?.split(' ')[1],
    );
  }

  async function memory() {
    const heaps = () => [...runner.stderr.matchAll(/^heap-bytes (\d+)\n/gm)];
    const earlier = heaps().length;
    runner.child.kill('SIGUSR2');
    const [, heap] = await waitFor(() => heaps()[earlier], 'the size of the heap');
    return { heap: Number(heap), resident: await metric('resident_memory_bytes') };
  }

  try {
    let warm;
    for (let cycle = COMMIT_EVERY; cycle <= CYCLES; cycle += COMMIT_EVERY) {
      await repo.commit({ 'charts/chart-0/Chart.yaml': `apiVersion: v2\nname: chart-0\nversion: 1.0.${cycle}\n` });
      await waitFor(async () => (await metric('cycles_total{result="success"}')) >= cycle, `cycle ${cycle}`);
      if (cycle === WARM_AT) warm = await memory();
    }
    const last = await memory();
    const both = (kind) => `${inMegabytes(warm[kind])}, then ${inMegabytes(last[kind])}`;
    return [
      {
        measure: `\`watch\` after ${WARM_AT} and after 1,000 cycles`,
        result: `live heap ${both('heap')}; resident ${both('resident')}`,
        goal: 'heap within 5%',
        met: last.heap <= warm.heap * 1.05,
      },
    ];
  } finally {
    await runner.stop();
  }
}
