// The Action's commands status and rollout.

import { join } from 'node:path';
import * as core from '@actions/core';
import { rollout } from '../commands/rollout/rollout.ts';
import { status } from '../commands/status/status.ts';
import { writeAtomically } from '../lib/write-files.ts';
import { type AppRow, type AppsReport, emptyAppsReport } from '../model/apps-report.ts';
import { error, UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import { refuseEmpty } from '../options/empty.ts';
import type { Options } from '../options/table.ts';
import { renderAppsMarkdown, renderAppsText } from '../report/apps.ts';
import { redact, renderJson } from '../report/redact.ts';
import { appsExitStatus, describeFailure } from '../report/summary.ts';
import { appChartInput, emptyInputs, readInputs, runtimeWithoutInputs } from './inputs.ts';
import type { APPS_OUTPUTS } from './interface.ts';
import { annotate, MAX_SUMMARY_BYTES, writeSummary } from './publish.ts';
import { hasCredentials, withKubeconfig } from './target.ts';

type AppsCommand = AppsReport['command'];

const print = (report: AppsReport, { secrets }: Runtime) =>
  core.info(renderAppsText(redact(report, secrets), { colour: false }).trimEnd());

async function run(command: AppsCommand, given: Partial<Options>, outer: Runtime, folder: string) {
  const names = appChartInput(outer.env);
  // Both commands read the cluster, so epinio-url does not stand in for an empty kubeconfig.
  refuseEmpty(emptyInputs(outer.env, command, given), {});
  const { runtime, options } = withKubeconfig(runtimeWithoutInputs(outer, given), given, folder);
  if (!(await hasCredentials(runtime, { ...options, epinioUrl: undefined }))) {
    throw new UserError(`${command} has no credentials for the cluster`, 'set kubeconfig');
  }
  if (command === 'status') return status(names, options, runtime);
  if (names.length === 0 && !options.all) {
    throw new UserError('rollout needs AppCharts', 'name them in the input appchart, or set all to true');
  }
  const confirm = async (report: AppsReport) => {
    print(report, runtime);
    return true;
  };
  return rollout({ appCharts: names, options, runtime, confirm });
}

function buildOutputs({ apps }: AppsReport, reportFile: string): Record<keyof typeof APPS_OUTPUTS, string> {
  const names = (test: (row: AppRow) => boolean) => JSON.stringify(apps.filter(test).map(({ app }) => app));
  return {
    behind: names(({ state }) => state === 'behind'),
    breaking: names(({ nextDeploy }) => nextDeploy === 'breaks'),
    unhealthy: names(({ health }) => health === 'unhealthy'),
    deployed: names(({ outcome }) => outcome === 'done'),
    failed: names(({ outcome }) => outcome === 'failed'),
    'report-file': reportFile,
  };
}

/** GitHub shows no more errors than this for a step. The summary and the report have them all. */
const MAX_ANNOTATIONS = 10;

function annotateApps({ apps, problems }: AppsReport): void {
  const failed = apps.filter(({ outcome }) => outcome === 'failed');
  const breaking = apps.filter(({ nextDeploy }) => nextDeploy === 'breaks');
  const ofApps = [...failed, ...breaking]
    .slice(0, MAX_ANNOTATIONS)
    .map(({ app, outcome, reasons }) =>
      error(outcome === 'failed' ? 'failed' : 'next deploy breaks', `${app}: ${reasons.join('\n\n')}`),
    );
  for (const problem of [...problems, ...ofApps]) annotate(problem);
}

/** Resolves to the exit status. `folder` is for later steps. */
export async function runAppsStep(runtime: Runtime, command: AppsCommand, folder: string) {
  let options: Partial<Options> = {};
  let report: AppsReport;
  try {
    ({ options } = readInputs(runtime, command));
    report = await run(command, options, runtime, folder);
  } catch (thrown) {
    report = emptyAppsReport(command, describeFailure(thrown));
  }
  const shown = redact(report, runtime.secrets);
  const reportFile = join(folder, `${command}.json`);
  writeAtomically(reportFile, renderJson(shown));
  for (const [name, value] of Object.entries(buildOutputs(shown, reportFile))) core.setOutput(name, value);
  print(report, runtime);
  annotateApps(shown);
  const exitStatus = appsExitStatus(report, options.detailedExitcode ?? false);
  if (exitStatus === 2) core.error('apps are behind, and detailed-exitcode is on');
  await writeSummary(runtime, renderAppsMarkdown(shown, MAX_SUMMARY_BYTES));
  return exitStatus;
}
