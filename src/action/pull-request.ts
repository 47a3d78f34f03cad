import { readFile } from 'node:fs/promises';
import * as z from 'zod/mini';
import type { Environment } from '../model/runtime.ts';

const PULL_REQUEST = z.object({
  number: z.int(),
  base: z.optional(z.object({ sha: z.string() })),
  head: z.optional(z.object({ sha: z.optional(z.string()) })),
});

export type PullRequest = z.infer<typeof PULL_REQUEST>;

/** Undefined when the workflow runs for any other event. */
export async function readPullRequest({ GITHUB_EVENT_PATH: path }: Environment): Promise<PullRequest | undefined> {
  if (!path) return undefined;
  return PULL_REQUEST.safeParse(JSON.parse(await readFile(path, 'utf8'))?.pull_request).data;
}
