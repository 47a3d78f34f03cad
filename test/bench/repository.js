// What a plan costs for pins, and for the files of a repository that are no charts.
import { gitRepo } from '../support/git.js';
import { CLI, inSeconds, race, timedChartsync, timedNode } from './measure.js';
import { chartName, range, smallCharts } from './workload.js';

const CHARTS = 100;
const COMMITS = 30;
const OTHER_FILES = 20_000;

/** Source code in folders of a hundred files, of which one is YAML. */
const otherFiles = () =>
  Object.fromEntries(
    range(OTHER_FILES).map((index) => [
      `src/part-${Math.floor(index / 100)}/file-${index}.${index % 100 === 0 ? 'yaml' : 'go'}`,
      `line: ${index}\n`.repeat(50),
    ]),
  );

function ratioRow(measure, slow, fast, beside, goal) {
  const times = slow.seconds / fast.seconds;
  const result = `${inSeconds(slow.seconds)}, ${times.toFixed(1)} times as long as ${beside}`;
  return { measure, result, goal: `${goal} times`, met: times <= goal };
}

export async function pins(stack) {
  const repo = await gitRepo({
    'chartsync.yaml': 'environments: {staging: {}, production: {pinned: true}}\n',
    ...smallCharts(CHARTS),
    ...otherFiles(),
  });
  const overlay = (name) =>
    `apiVersion: application.epinio.io/v1\nkind: AppChart\nmetadata:\n  name: ${name}\n  annotations:\n    chartsync/overlay: staging, production\n`;
  for (const round of range(COMMITS)) {
    const names = range(CHARTS)
      .filter((index) => index % COMMITS === round)
      .map(chartName);
    await repo.commit(Object.fromEntries(names.map((name) => [`charts/${name}/overlay.yaml`, overlay(name)])));
    await timedNode([CLI, 'promote', ...names, '--to', 'production'], { cwd: repo.dir });
  }
  await repo.commit();
  const plans = {};
  for (const env of ['staging', 'production']) {
    const args = ['--no-render', '--env', env, ...(await stack.newInstallation()).args];
    await timedChartsync(['apply', ...args], repo.dir, { create: CHARTS });
    plans[env] = () => timedChartsync(['plan', ...args], repo.dir, { unchanged: CHARTS });
  }
  const { staging, production } = await race(5, plans);
  return [
    ratioRow('Plan, 100 charts pinned at 30 commits, beside 20,000 other files', production, staging, 'unpinned', 2),
  ];
}

export async function base() {
  const repos = {
    alone: await gitRepo(smallCharts(CHARTS)),
    beside: await gitRepo({ ...smallCharts(CHARTS), ...otherFiles() }),
  };
  const inEach = (run) => race(5, { alone: () => run(repos.alone), beside: () => run(repos.beside) });
  const bump = await inEach(async ({ dir, git, write }) => {
    await git('checkout', '--', 'charts');
    write({ [`charts/${chartName(0)}/values.yaml`]: 'port: 1\n' });
    return timedNode([CLI, 'bump', '--base', 'HEAD'], { cwd: dir });
  });
  const plan = await inEach(({ dir }) =>
    timedChartsync(['plan', '--base', 'HEAD', '--no-render'], dir, { update: 1, unchanged: CHARTS - 1 }),
  );
  return Object.entries({ bump, 'plan --base': plan }).map(([command, { alone, beside }]) =>
    ratioRow(`\`${command}\`, 100 charts beside 20,000 other files`, beside, alone, 'without them', 1.5),
  );
}
