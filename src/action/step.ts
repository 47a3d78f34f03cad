import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { apply } from '../commands/apply.ts';
import { check } from '../commands/check.ts';
import { plan } from '../commands/plan.ts';
import { emptyReport, withProblems } from '../commands/shared/report.ts';
import type { Request } from '../commands/shared/run.ts';
import type { Plan } from '../model/plan.ts';
import { pick } from '../model/records.ts';
import type { Runtime } from '../model/runtime.ts';
import { exitStatus } from '../report/exit-status.ts';
import { describeFailure } from '../report/failure.ts';
import { chooseTarget } from './choose-target.ts';
import { commentOnPullRequest } from './comment.ts';
import { emptyInputs, maskCredentials, readCommand, readInputs } from './inputs.ts';
import type { ActionCommand } from './interface.ts';
import { actionLog } from './log.ts';
import { publish } from './publish.ts';
import { forReviewers, type PullRequest, readPullRequest } from './pull-request.ts';

const COMMANDS: Record<ActionCommand, (request: Request) => Promise<Plan>> = { plan, apply, check };

function requestOf(runtime: Runtime, command: ActionCommand, save: string): Request {
  const { path, options } = readInputs(runtime, command);
  // Helm, git and a kubeconfig's plugin inherit this, and the inputs hold credentials.
  const env = pick(runtime.env, (name) => !name.startsWith('INPUT_'));
  const log = actionLog(runtime.secrets, options.verbose ?? false);
  return {
    path,
    options,
    save,
    runtime: { ...runtime, env, log },
    fallbackRoot: env.GITHUB_WORKSPACE,
    fetchesCommits: true,
  };
}

/** Runs the command that the inputs name, and reports it in all of GitHub's ways. Resolves to the exit status. */
export async function runStep(runtime: Runtime): Promise<number> {
  maskCredentials(runtime);
  const folder = await mkdtemp(join(runtime.env.RUNNER_TEMP || tmpdir(), 'chartsync-'));
  const planFile = join(folder, 'plan.json');
  // Not beside the plan, which later steps upload.
  const privateFolder = await mkdtemp(`${folder}-`);
  let command: ActionCommand = 'plan';
  let request: Request | undefined;
  let pullRequest: PullRequest | undefined;
  let report: Plan;
  try {
    command = readCommand(runtime.env);
    request = requestOf(runtime, command, planFile);
    pullRequest = await readPullRequest(runtime.env);
    const empty = emptyInputs(runtime.env, command, request.options);
    if (command !== 'check') request = await chooseTarget(command, request, { pullRequest, privateFolder, empty });
    report = await COMMANDS[command](request);
    if (pullRequest) report = forReviewers(report, pullRequest, runtime.env);
  } catch (thrown) {
    // A run has outputs even when it ends in a bug of ours.
    report = withProblems(emptyReport(command), describeFailure(thrown));
  }
  const status = exitStatus(report, request?.options.detailedExitcode ?? false);
  try {
    await publish(runtime, report, { planFile, request, status });
    if (request && pullRequest) await commentOnPullRequest(report, request, pullRequest);
  } finally {
    await rm(privateFolder, { recursive: true, force: true });
  }
  return status;
}
