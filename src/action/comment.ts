import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import type { Request } from '../commands/shared/run.ts';
import { sourcePath } from '../lib/paths.ts';
import type { Plan } from '../model/plan.ts';
import { messageOf } from '../model/problem.ts';
import type { Environment } from '../model/runtime.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { renderMarkdown } from '../report/markdown.ts';
import { redact } from '../report/redact.ts';
import { openTarget } from '../targets/open.ts';
import { hasCredentials } from './credentials.ts';
import { upsertComment } from './github-comments.ts';
import type { PullRequest } from './pull-request.ts';

const MAX_COMMENT_LENGTH = 65_536;

/** An error in the repository ends a run before it has a target, and still has to replace that target's last plan. */
async function subjectOf(plan: Plan, { runtime }: Request, options: Options): Promise<string> {
  if (plan.command === 'check') return 'check';
  if (options.base || !(await hasCredentials(runtime, options))) return 'revision';
  if (plan.target) return `${plan.target.kind} ${plan.target.name}`;
  const target = await openTarget(runtime, options);
  await target.close();
  return `${target.name.kind} ${target.name.name}`;
}

/** An owner from `chartsync.yaml` or the remote follows from the path, and a broken file must not change the marker. */
function markerOf(subject: string, { path, options, runtime: { cwd } }: Request): string {
  const parts = [options.owner ?? '', subject, sourcePath(cwd, resolve(cwd, path))];
  const identity = JSON.stringify(options.env ? [...parts, options.env] : parts);
  return `<!-- chartsync:1:${createHash('sha256').update(identity).digest('hex').slice(0, 16)} -->\n`;
}

function runLink({
  GITHUB_SERVER_URL: server,
  GITHUB_REPOSITORY: repository,
  GITHUB_RUN_ID: run,
}: Environment): string {
  return server && run ? `[the run](${server}/${repository}/actions/runs/${run})` : 'the run';
}

/** Never fails the step: the summary holds the same plan. */
export async function commentOnPullRequest(plan: Plan, request: Request, { number }: PullRequest): Promise<void> {
  const { runtime } = request;
  const options = withDefaults(request.options);
  // A cancelled run has usually made way for a newer one.
  if (!options.comment || !options.githubToken || runtime.stopping.aborted) return;
  try {
    const marker = markerOf(await subjectOf(plan, request, options), request);
    const markdown = renderMarkdown(redact(plan, runtime.secrets), {
      maxLength: MAX_COMMENT_LENGTH - marker.length,
      wholePlan: `in the file that the output \`plan-file\` names; the summary of ${runLink(runtime.env)} has room for more`,
    });
    const comment = { pullRequest: number, marker, body: marker + markdown };
    await upsertComment(runtime, { ...comment, token: options.githubToken, timeoutMs: options.requestTimeout });
  } catch (thrown) {
    runtime.log.warn(`the pull request's comment was not written, so see the job summary: ${messageOf(thrown)}`);
  }
}
