// What it costs to judge a change against deployed apps.

import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { ENDLESS_TEMPLATE } from '../support/faults/helm.js';
import { tempDir } from '../support/files.js';
import { helmFor } from '../support/live/helm.js';
import { tools } from '../support/tools.js';
import { deployedApps } from './deployed.js';
import { growthRow, inSeconds, memoryRow, race, timed, timedChartsync, timedJson } from './measure.js';
import { range } from './workload.js';

const planArgs = (site, level, helm = tools.helm3) =>
  ['plan', '--evidence', level, '--in-use', 'update', '--helm', helm].concat(site.args);

/** Fails unless every app was judged, and all of them change alike. */
async function timedPlan(site, repository, apps, level = 'dry-run') {
  const run = await timedChartsync(planArgs(site, level), repository, { update: 1 });
  const [{ impact }] = run.changes;
  const isWhole = impact.groups.length === 1 && impact.groups[0].apps.length === apps.length;
  const gaps = run.problems.filter(({ rule }) => rule === 'not-checked' || rule === 'fails-anyway');
  if (!isWhole || gaps.length > 0) throw new Error(`not every app was judged: ${JSON.stringify([gaps, impact])}`);
  return run;
}

async function timedStatus(site, amount) {
  const run = await timedJson(['status', '--helm', tools.helm3, ...site.args]);
  const judged = run.apps.filter(({ state, nextDeploy }) => state === 'behind' && nextDeploy === 'ok');
  if (judged.length !== amount) throw new Error(`status judged ${judged.length} of ${amount} apps`);
  return run;
}

export async function dryRun(stack) {
  const { site, next, growTo } = await deployedApps(stack);
  const apps = await growTo(100);
  const { chart, repository } = next();
  const helm = helmFor(site.cluster, { GOGC: '100' });
  async function upgradeAsDryRun(app) {
    const { status, stderr } = await helm.upgrade(app, chart, ['--dry-run=server']).done;
    if (status !== 0) throw new Error(stderr);
  }
  const { plan, script } = await race(3, {
    plan: () => timedPlan(site, repository, apps),
    script: () => timed(() => pLimit(2).map(apps, upgradeAsDryRun)),
  });
  const times = script.seconds / plan.seconds;
  const result = `${inSeconds(plan.seconds)}, ${times.toFixed(1)} times as fast (Helm's dry runs ${inSeconds(script.seconds)})`;
  return [{ measure: 'Plan at `dry-run`, 100 deployed apps', result, goal: '6 times', met: times >= 6 }];
}

export async function manyApps(stack) {
  const { site, next, growTo } = await deployedApps(stack);
  await timedChartsync(['apply', '--no-render', '--in-use', 'update', ...site.args], next().repository, { update: 1 });
  const { repository } = next();
  async function runsWith(amount) {
    const apps = await growTo(amount);
    return { 'Plan at `dry-run`': await timedPlan(site, repository, apps), Status: await timedStatus(site, amount) };
  }
  const [small, big] = [await runsWith(500), await runsWith(5000)];
  return Object.keys(big).flatMap((title) => [
    growthRow(`${title}, 5,000 deployed apps`, small[title], big[title]),
    memoryRow(`${title}, 5,000 deployed apps: peak memory`, big[title], 400),
  ]);
}

/** A Helm that counts how often it is started. */
function countingHelm() {
  const dir = tempDir('helm');
  const [program, log] = [join(dir, 'helm'), join(dir, 'starts')];
  writeFileSync(program, `#!/bin/sh\necho >> '${log}'\nexec '${tools.helm3}' "$@"\n`);
  chmodSync(program, 0o755);
  return { program, starts: () => readFileSync(log, 'utf8').length };
}

export async function* heavy(stack) {
  const lines = range(4000).map((index) => `    ${createHash('sha256').update(String(index)).digest('hex')} 1\n`);
  const header =
    'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ include "name" . }}-table\ndata:\n  table: |\n';
  const { site, next, growTo } = await deployedApps(stack, { 'templates/table.yaml': header + lines.join('') });
  const apps = await growTo(400);
  for (const level of ['samples', 'dry-run']) {
    const run = await timedPlan(site, next().repository, apps, level);
    const measure = `Plan at \`${level}\`, 400 apps with a 280 KB ConfigMap`;
    yield { measure, result: inSeconds(run.seconds) };
    yield memoryRow(`${measure}: peak memory`, run, 300);
  }
}

export async function* broken(stack) {
  const { site, next, growTo } = await deployedApps(stack);
  await growTo(400);
  const faults = {
    fails: '{{ .Values.missing.port }}',
    'never ends': ENDLESS_TEMPLATE,
  };
  for (const [fault, template] of Object.entries(faults)) {
    const { program, starts } = countingHelm();
    const { repository } = next({ 'templates/broken.yaml': template });
    const { seconds } = await timedChartsync(planArgs(site, 'dry-run', program), repository, { blocked: 1 });
    yield {
      measure: `Plan for 400 apps, with a template that ${fault}`,
      result: `${inSeconds(seconds)}, ${starts()} Helm processes`,
      goal: '40 processes',
      met: starts() <= 40,
    };
  }
}
