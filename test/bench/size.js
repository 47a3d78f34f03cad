import { randomBytes } from 'node:crypto';
import { tempDir, writeTree } from '../support/files.js';
import { growthRow, inSeconds, memoryRow, race, timedChartsync } from './measure.js';
import { chartName, createApps, range, smallCharts } from './workload.js';

const MIB = 2 ** 20;

async function publishAndPlan(stack, charts) {
  const site = await stack.newInstallation();
  const dir = writeTree(tempDir('repo'), smallCharts(charts));
  await createApps(site, charts * 5, charts);
  const publish = await timedChartsync(['apply', '--no-render', ...site.args], dir, { create: charts });
  const { plan } = await race(5, {
    plan: () => timedChartsync(['plan', '--no-render', ...site.args], dir, { unchanged: charts }),
  });
  return { plan, publish };
}

export async function scale(stack) {
  const [small, big] = [await publishAndPlan(stack, 100), await publishAndPlan(stack, 1000)];
  return Object.entries({ plan: 'Plan', publish: 'First publish' }).flatMap(([kind, title]) => {
    const measure = `${title}, 1,000 charts and 5,000 apps`;
    return [growthRow(measure, small[kind], big[kind]), memoryRow(`${measure}: peak memory`, big[kind], 300)];
  });
}

export async function large(stack) {
  const site = await stack.newInstallation();
  const dir = writeTree(tempDir('repo'), smallCharts(40));
  // Random bytes do not compress, and Helm takes files of 5 MiB at most.
  for (const index of range(40)) {
    for (const part of range(5)) writeTree(dir, { [`charts/${chartName(index)}/files/${part}`]: randomBytes(4 * MIB) });
  }
  const publish = await timedChartsync(['apply', '--no-render', ...site.args], dir, { create: 40 });
  const measure = 'First publish, 40 charts of 20 MiB';
  return [{ measure, result: inSeconds(publish.seconds) }, memoryRow(`${measure}: peak memory`, publish, 500)];
}
