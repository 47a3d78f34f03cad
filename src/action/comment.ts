// The plan as a comment on the pull request, which later runs edit.

import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { openConnection } from '../clients/http/connection.ts';
import { describeResponse } from '../clients/http/errors.ts';
import type { HttpRequest, HttpResponse } from '../clients/http/request.ts';
import type { Request } from '../commands/shared/run.ts';
import { parseJson } from '../lib/data.ts';
import { sourcePath } from '../lib/paths.ts';
import { MIB, sha256 } from '../model/bytes.ts';
import { findRunUrl } from '../model/history.ts';
import type { Plan } from '../model/plan.ts';
import { messageOf, UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import { withDefaults } from '../options/parse.ts';
import type { Options } from '../options/table.ts';
import { renderMarkdown } from '../report/markdown.ts';
import { redact } from '../report/redact.ts';
import { openTarget } from '../targets/open.ts';
import type { PullRequest } from './pull-request.ts';
import { hasCredentials } from './target.ts';

const PAGE_SIZE = 100;
const MAX_PAGES = 100;
/** A page of comments that are all as long as they may be. */
const MAX_PAGE_BYTES = 64 * MIB;
const JOB_TOKEN_LOGIN = 'github-actions[bot]';

const USER = z.object({ login: z.string() });
const COMMENTS = z.array(z.object({ id: z.int(), body: z.nullish(z.string()), user: z.nullish(USER) }));
const VIEWER = z.object({ data: z.object({ viewer: USER }) });

type GitHubCall = (method: HttpRequest['method'], url: string, body?: object) => Promise<HttpResponse>;

interface CommentRequest {
  token: string;
  timeoutMs: number;
  pullRequest: number;
  /** The start of the body, by which the next run finds it. */
  marker: string;
  body: string;
}

function assertSuccess(response: HttpResponse): void {
  if (response.status >= 200 && response.status < 300) return;
  const next = [403, 404].includes(response.status)
    ? "the job needs the permission pull-requests: write, which a fork's pull request never gets"
    : undefined;
  throw new UserError(describeResponse(response), next);
}

function read<Shape>(schema: z.ZodMiniType<Shape>, response: HttpResponse): Shape {
  assertSuccess(response);
  const { data } = schema.safeParse(parseJson(response.body));
  if (data === undefined) throw new UserError(`${response.url.origin} does not answer as GitHub's API does`);
  return data;
}

/** A user's token can ask REST who it is. An app's cannot, and the job's token is one of those. */
async function ownLogin(call: GitHubCall, { env }: Runtime, api: string): Promise<string> {
  const user = await call('GET', `${api}/user`);
  if (![401, 403, 404].includes(user.status)) return read(USER, user).login;
  const graphql = env.GITHUB_GRAPHQL_URL;
  if (!graphql || new URL(graphql).origin !== new URL(api).origin) return JOB_TOKEN_LOGIN;
  const viewer = await call('POST', graphql, { query: '{ viewer { login } }' });
  const login = VIEWER.safeParse(parseJson(viewer.body)).data?.data.viewer.login;
  return login ? login.replace(/(\[bot\])?$/, '[bot]') : JOB_TOKEN_LOGIN;
}

/** Anyone can write the marker, so the author counts too. */
async function findOwn(call: GitHubCall, url: string, marker: string, whoAmI: () => Promise<string>) {
  let login: string | undefined;
  for (let page = 1; page <= MAX_PAGES; page++) {
    const response = await call('GET', `${url}?per_page=${PAGE_SIZE}&page=${page}`);
    const comments = read(COMMENTS, response);
    for (const { id, user } of comments.filter(({ body }) => body?.startsWith(marker))) {
      login ??= await whoAmI();
      if (user?.login === login) return id;
    }
    if (comments.length < PAGE_SIZE && !response.headers.link?.includes('rel="next"')) return undefined;
  }
  throw new UserError(`the pull request has more than ${MAX_PAGES * PAGE_SIZE} comments`);
}

/** Updates our comment with that marker, or creates it. */
async function upsertComment(runtime: Runtime, request: CommentRequest): Promise<void> {
  const { GITHUB_API_URL, GITHUB_REPOSITORY } = runtime.env;
  if (!GITHUB_API_URL || !GITHUB_REPOSITORY) throw new UserError('GITHUB_API_URL or GITHUB_REPOSITORY is not set');
  const api = GITHUB_API_URL.replace(/\/$/, '');
  const issues = `${api}/repos/${GITHUB_REPOSITORY}/issues`;
  const comments = `${issues}/${request.pullRequest}/comments`;
  const connection = openConnection(runtime, { timeoutMs: request.timeoutMs });
  const call: GitHubCall = (method, url, body) =>
    connection.send({
      method,
      url: new URL(url),
      headers: {
        accept: 'application/vnd.github+json',
        authorization: `Bearer ${request.token}`,
        'user-agent': 'chartsync',
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify(body),
      maxBytes: MAX_PAGE_BYTES,
      repeatable: method !== 'POST',
    });
  try {
    const id = await findOwn(call, comments, request.marker, () => ownLogin(call, runtime, api));
    const content = { body: request.body };
    const updated = id === undefined ? undefined : await call('PATCH', `${issues}/comments/${id}`, content);
    // Someone may have deleted it since the listing.
    assertSuccess(updated && updated.status !== 404 ? updated : await call('POST', comments, content));
  } finally {
    await connection.close();
  }
}

const MAX_COMMENT_LENGTH = 65_536;

/** An error in the repository ends a run before it has a target, and still has to replace that target's last plan. */
async function nameTarget(plan: Plan, { runtime }: Request, options: Options): Promise<string> {
  if (plan.command === 'check') return 'check';
  if (options.base || !(await hasCredentials(runtime, options))) return 'revision';
  if (plan.target) return `${plan.target.kind} ${plan.target.name}`;
  const target = await openTarget(runtime, options);
  await target.close();
  return `${target.name.kind} ${target.name.name}`;
}

/** An owner from `chartsync.yaml` or the remote follows from the path, and a broken file must not change the marker. */
function commentMarker(subject: string, { path, options, runtime: { cwd } }: Request): string {
  const parts = [options.owner ?? '', subject, sourcePath(cwd, resolve(cwd, path))];
  const identity = JSON.stringify(options.env ? [...parts, options.env] : parts);
  return `<!-- chartsync:1:${sha256(identity).slice(0, 16)} -->\n`;
}

/** Never fails the step: the summary holds the same plan. */
export async function commentOnPullRequest(plan: Plan, request: Request, { number }: PullRequest): Promise<void> {
  const { runtime } = request;
  const options = withDefaults(request.options);
  // A cancelled run has usually made way for a newer one.
  if (!options.comment || !options.githubToken || runtime.stopping.aborted) return;
  const runUrl = findRunUrl(runtime.env);
  const run = runUrl ? `[the run](${runUrl})` : 'the run';
  try {
    const marker = commentMarker(await nameTarget(plan, request, options), request);
    const markdown = renderMarkdown(redact(plan, runtime.secrets), {
      maxLength: MAX_COMMENT_LENGTH - marker.length,
      wholePlan: `in the file that the output \`plan-file\` names; the summary of ${run} has room for more`,
    });
    const comment = { pullRequest: number, marker, body: marker + markdown };
    await upsertComment(runtime, { ...comment, token: options.githubToken, timeoutMs: options.requestTimeout });
  } catch (thrown) {
    runtime.log.warn(`the pull request's comment was not written, so see the job summary: ${messageOf(thrown)}`);
  }
}
