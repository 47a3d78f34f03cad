import { readFile } from 'node:fs/promises';
import * as z from 'zod/mini';
import type { Plan } from '../model/plan.ts';
import { warning, withWayOut } from '../model/problem.ts';
import type { ProcessEnv } from '../model/runtime.ts';

const PULL_REQUEST = z.object({
  number: z.int(),
  base: z.optional(z.object({ sha: z.string() })),
  head: z.optional(z.object({ sha: z.optional(z.string()) })),
});

export type PullRequest = z.infer<typeof PULL_REQUEST>;

/** Undefined when the workflow runs for any other event. */
export async function readPullRequest({ GITHUB_EVENT_PATH: path }: ProcessEnv): Promise<PullRequest | undefined> {
  if (!path) return undefined;
  return PULL_REQUEST.safeParse(JSON.parse(await readFile(path, 'utf8'))?.pull_request).data;
}

const WRONG_FILES = withWayOut(
  "under pull_request_target the checkout is the default branch, so this is not the pull request's plan",
  'run on pull_request',
);

/** Says which files a reviewer is looking at. GitHub's test merge is a commit that they never see. */
export function forReviewers(plan: Plan, { head }: PullRequest, env: ProcessEnv): Plan {
  if (!plan.commit || plan.commit !== env.GITHUB_SHA) return plan;
  if (env.GITHUB_EVENT_NAME === 'pull_request_target') {
    return { ...plan, problems: [...plan.problems, warning('checkout', WRONG_FILES)] };
  }
  return env.GITHUB_REF?.startsWith('refs/pull/') ? { ...plan, commit: head?.sha } : plan;
}
