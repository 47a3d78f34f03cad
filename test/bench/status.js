import { tools } from '../support/tools.js';
import { deployedApps } from './deployed.js';
import { CLI, inSeconds, memoryRow, PROBE, timedChartsync, timedNode } from './measure.js';

async function timedStatus(site, amount) {
  const args = ['status', '--format', 'json', '--helm', tools.helm3, ...site.args];
  const { seconds, stdout, stderr } = await timedNode([...PROBE, CLI, ...args]);
  const judged = JSON.parse(stdout).apps.filter(({ state, nextDeploy }) => state === 'behind' && nextDeploy === 'ok');
  if (judged.length !== amount) throw new Error(`status judged ${judged.length} of ${amount} apps`);
  return { seconds, peakBytes: Number(/^peak-bytes (\d+)$/m.exec(stderr)[1]) };
}

export async function status(stack, amount = 5000) {
  const { site, next, growTo } = await deployedApps(stack);
  const { repository } = next();
  await timedChartsync(['apply', '--no-render', '--in-use', 'update', ...site.args], repository, { update: 1 });
  const small = await timedStatus(site, (await growTo(amount / 10)).length);
  const big = await timedStatus(site, (await growTo(amount)).length);
  const plan = await timedChartsync(['plan', ...site.args], repository, { unchanged: 1 });
  const times = big.seconds / small.seconds;
  const apps = `${amount.toLocaleString('en')} deployed apps`;
  const result = `${inSeconds(big.seconds)}, ${times.toFixed(1)} times as long as a tenth of them`;
  return [
    { measure: `Status of ${apps}`, result, goal: '10 times', met: times <= 10 },
    memoryRow(`Status of ${apps}: peak memory`, big, 400),
    { measure: `Plan with nothing to do, which counts ${apps}`, result: inSeconds(plan.seconds) },
  ];
}
