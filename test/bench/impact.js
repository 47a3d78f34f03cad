import { cpSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { epinioValues } from '../support/example-charts.js';
import { tempDir, writeTree } from '../support/files.js';
import { output } from '../support/process.js';
import { ROOT, tools } from '../support/tools.js';
import { inSeconds, race, timed, timedChartsync } from './measure.js';
import { chartName, createApps, range } from './workload.js';

const [CHARTS, APPS, SETS] = [10, 200, 20];
const EXAMPLES = join(ROOT, 'examples/charts');

/** Copies of the example chart, each with its library vendored so that Helm can render the folder. */
function repositoryAt(version, port) {
  const dir = tempDir('repo');
  const example = (file) => readFileSync(join(EXAMPLES, 'web', file), 'utf8');
  for (const name of range(CHARTS).map(chartName)) {
    cpSync(join(EXAMPLES, 'web'), join(dir, name), { recursive: true });
    cpSync(join(EXAMPLES, 'app-common'), join(dir, name, 'charts/app-common'), { recursive: true });
    writeTree(join(dir, name), {
      'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\ndependencies:\n  - {name: app-common, version: 1.x}\n`,
      'values.yaml': example('values.yaml').replace('port: 8080', `port: ${port}`),
      'appchart.yaml': example('appchart.yaml').replace('name: web', `name: ${name}`),
      'appchart-spread.yaml': null,
    });
  }
  return dir;
}

function renderEachTwice(apps, repositories) {
  const env = { HOME: tempDir('home') };
  const renders = apps.flatMap((app) => repositories.map((dir) => ({ ...app, chart: join(dir, app.chartname) })));
  return pLimit(availableParallelism()).map(renders, ({ name, chart, routes: [domain], settings }) => {
    const epinio = { appName: name, routes: [{ id: domain, domain, path: '/' }] };
    const input = JSON.stringify(epinioValues(epinio, { userConfig: { memoryMiB: Number(settings.memoryMiB) } }));
    return output(tools.helm4, ['template', name, chart, '--values', '-'], { env, input });
  });
}

export async function impact(stack) {
  const site = await stack.newInstallation();
  const [before, after] = [repositoryAt('1.0.0', 8080), repositoryAt('1.1.0', 8081)];
  await timedChartsync(['apply', '--no-render', ...site.args], before, { create: CHARTS });
  // Every app of a chart has other settings, which is the hardest way to share 20 sets out.
  const settingsOf = (index) => ({ memoryMiB: String(128 + (Math.floor(index / CHARTS) % SETS)) });
  const apps = await createApps(site, APPS, CHARTS, settingsOf);
  const args = ['plan', '--in-use', 'update', '--helm', tools.helm4, ...site.args];
  const { chartsync, each } = await race(3, {
    chartsync: () => timedChartsync(args, after, { update: CHARTS }),
    each: () => timed(() => renderEachTwice(apps, [before, after])),
  });
  const compared = chartsync.changes.flatMap((change) => change.impact.groups.filter(({ diff }) => diff));
  if (compared.flatMap((group) => group.apps).length !== APPS) throw new Error('the plan did not compare every app');
  const times = each.seconds / chartsync.seconds;
  return [
    {
      measure: `Plan with the effect on ${APPS} apps of ${CHARTS} changed charts`,
      result: `${inSeconds(chartsync.seconds)}, ${times.toFixed(1)} times as fast (each app rendered twice ${inSeconds(each.seconds)})`,
      goal: '3 times',
      met: times >= 3,
    },
  ];
}
