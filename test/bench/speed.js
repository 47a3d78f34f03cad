import { join } from 'node:path';
import { gitRepo } from '../support/git.js';
import { CLI, inSeconds, race, timed, timedChartsync, timedNode } from './measure.js';
import { scriptFor } from './script.js';
import { chartName, range, smallCharts } from './workload.js';

const CHARTS = 100;
const ROUNDS = 5;

function floorFor({ registry: { url, ca, username, password }, repository }, names) {
  const settings = JSON.stringify({
    url,
    ca,
    auth: `${username}:${password}`,
    charts: names.map((name) => ({ name, repository: repository(name) })),
  });
  return (command) => timedNode([join(import.meta.dirname, 'floor.js'), command, settings]);
}

const asFast = ({ seconds }, script) => `${inSeconds(seconds)}, ${(script.seconds / seconds).toFixed(1)} times as fast`;

function row(measure, { chartsync, script, floor }, goal) {
  const beside = `the script ${inSeconds(script.seconds)}, the floor ${inSeconds(floor.seconds)}`;
  const result = `${asFast(chartsync, script)} (${beside})`;
  return { measure, result, goal: `${goal} times`, met: script.seconds / chartsync.seconds >= goal };
}

export async function speed(stack) {
  const { dir } = await gitRepo(smallCharts(CHARTS));
  const names = range(CHARTS).map(chartName);
  const rounds = [];
  for (const _ of range(ROUNDS)) {
    const ours = await stack.newInstallation();
    rounds.push({
      chartsync: (command, expected) => timedChartsync([command, '--no-render', ...ours.args], dir, expected),
      script: scriptFor(await stack.newInstallation(), dir, names),
      floor: floorFor(await stack.newInstallation(), names),
    });
  }
  const publish = await race(ROUNDS, {
    chartsync: (round) => rounds[round].chartsync('apply', { create: CHARTS }),
    script: (round) => timed(rounds[round].script.publish),
    floor: (round) => rounds[round].floor('publish'),
  });
  const plan = await race(ROUNDS, {
    chartsync: (round) => rounds[round].chartsync('plan', { unchanged: CHARTS }),
    script: (round) => timed(rounds[round].script.plan),
    floor: (round) => rounds[round].floor('plan'),
  });
  return [
    row(`Plan with nothing to do, ${CHARTS} charts`, plan, 5),
    row(`First publish, ${CHARTS} charts`, publish, 2),
  ];
}

export async function startUp() {
  const { empty, ...flags } = await race(21, {
    empty: () => timedNode(['--eval', '']),
    '--help': () => timedNode([CLI, '--help']),
    '--version': () => timedNode([CLI, '--version']),
  });
  return Object.entries(flags).map(([flag, { seconds }]) => {
    const more = Math.round((seconds - empty.seconds) * 1000);
    return {
      measure: `\`${flag}\`, over an empty Node process`,
      result: `${more} ms`,
      goal: '100 ms',
      met: more <= 100,
    };
  });
}
