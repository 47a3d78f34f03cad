import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { apply } from '../commands/apply.ts';
import { check } from '../commands/check.ts';
import { plan } from '../commands/plan.ts';
import { emptyReport, withProblems } from '../commands/shared/report.ts';
import type { Request } from '../commands/shared/run.ts';
import type { Plan } from '../model/plan.ts';
import type { Runtime } from '../model/runtime.ts';
import { describeFailure, exitStatus } from '../report/summary.ts';
import { runAppsStep } from './apps-step.ts';
import { commentOnPullRequest } from './comment.ts';
import { emptyInputs, maskCredentials, readCommand, readInputs, runtimeWithoutInputs } from './inputs.ts';
import { publish } from './publish.ts';
import { forReviewers, type PullRequest, readPullRequest } from './pull-request.ts';
import { chooseTarget } from './target.ts';

const COMMANDS: Record<Plan['command'], (request: Request) => Promise<Plan>> = { plan, apply, check };

function readRequest(runtime: Runtime, command: Plan['command'], save: string): Request {
  const { path, options } = readInputs(runtime, command);
  return {
    path,
    options,
    save,
    runtime: runtimeWithoutInputs(runtime, options),
    fallbackRoot: runtime.env.GITHUB_WORKSPACE,
    fetchesCommits: true,
  };
}

/** Runs the command that the inputs name, and reports it in all of GitHub's ways. Resolves to the exit status. */
export async function runStep(runtime: Runtime): Promise<number> {
  maskCredentials(runtime);
  const folder = await mkdtemp(join(runtime.env.RUNNER_TEMP || tmpdir(), 'chartsync-'));
  const planFile = join(folder, 'plan.json');
  let command: Plan['command'] = 'plan';
  let request: Request | undefined;
  let pullRequest: PullRequest | undefined;
  let report: Plan;
  try {
    const given = readCommand(runtime.env);
    if (given === 'status' || given === 'rollout') return runAppsStep(runtime, given, folder);
    command = given;
    request = readRequest(runtime, command, planFile);
    pullRequest = await readPullRequest(runtime.env);
    const empty = emptyInputs(runtime.env, command, request.options);
    if (command !== 'check') request = await chooseTarget(command, request, { pullRequest, folder, empty });
    report = await COMMANDS[command](request);
    if (pullRequest) report = forReviewers(report, pullRequest, runtime.env);
  } catch (thrown) {
    // A run has outputs even when it ends in a bug of ours.
    report = withProblems(emptyReport(command), describeFailure(thrown));
  }
  const status = exitStatus(report, request?.options.detailedExitcode ?? false);
  await publish(runtime, report, { planFile, request, status });
  if (request && pullRequest) await commentOnPullRequest(report, request, pullRequest);
  return status;
}
