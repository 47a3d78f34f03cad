import * as z from 'zod/mini';

export const LOCK_FORMAT = 1;

const pin = z.strictObject({
  /** The chart's version. An external chart may have none. */
  version: z.optional(z.string()),
  commit: z.string().check(z.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/)),
  /** The content digest of a pushed chart. */
  digest: z.optional(z.string().check(z.regex(/^v\d+:sha256:[0-9a-f]{64}$/))),
  /** The spec's file at that commit, or the folder of a chart that has no spec. */
  source: z.string(),
});

export type Pin = z.infer<typeof pin>;

/** A map whose last entry was deleted by hand is null. */
export const lockSchema = z.strictObject({
  formatVersion: z.literal(LOCK_FORMAT),
  appCharts: z.nullish(z.record(z.string(), z.nullable(z.record(z.string(), pin)))),
});
