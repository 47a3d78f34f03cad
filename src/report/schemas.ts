// The JSON of a plan, and of status and rollout. scripts/generate.js writes schemas/ from these.

import * as z from 'zod/mini';
import { APP_STATES, type AppsReport, HEALTHS, NEXT_DEPLOYS } from '../model/apps-report.ts';
import { EVIDENCE_LEVELS } from '../model/evidence.ts';
import { ACTIONS, OUTCOMES, type Plan, TARGET_KINDS } from '../model/plan.ts';

const texts = z.array(z.string());
const optionalText = z.optional(z.string());
const edit = z.enum(['added', 'changed', 'removed']);

const change = z.object({
  name: z.string(),
  action: z.enum(ACTIONS),
  push: z.boolean(),
  reasons: texts,
  reasonCodes: z.optional(texts),
  usedBy: texts,
  source: optionalText,
  fields: z.array(
    z.object({ field: z.string(), edit, from: optionalText, to: optionalText, secret: z.optional(z.boolean()) }),
  ),
  files: z.array(z.object({ path: z.string(), edit, diff: optionalText, note: optionalText })),
  impact: z.optional(
    z.object({
      groups: z.array(
        z.object({ apps: texts, diff: z.string(), breaking: texts, notes: texts, risks: z.optional(texts) }),
      ),
      pending: z.optional(z.array(z.object({ apps: texts, diff: z.string(), risks: texts }))),
      notCompared: optionalText,
    }),
  ),
  outcome: z.optional(z.enum(OUTCOMES)),
  detail: optionalText,
});

const problem = z.object({
  severity: z.enum(['error', 'warning']),
  rule: z.string(),
  message: z.string(),
  file: optionalText,
  line: z.optional(z.int()),
  chart: optionalText,
  id: optionalText,
});

/** What a saved plan adds to the printed one. */
const seal = z.object({
  /** The policy options that were given to `plan`, by their flags' names. */
  options: z.record(z.string(), z.union([z.string(), texts])),
  salt: z.string(),
  repository: z.string(),
  target: z.string(),
});

export type Seal = z.infer<typeof seal>;

export const planSchema = z.object({
  formatVersion: z.literal(1),
  command: z.enum(['plan', 'apply', 'check']),
  target: z.optional(z.object({ kind: z.enum(TARGET_KINDS), name: z.string() })),
  environment: optionalText,
  owner: optionalText,
  commit: optionalText,
  evidence: z.optional(z.enum(EVIDENCE_LEVELS)),
  appsBehind: z.optional(z.object({ count: z.int(), isExact: z.boolean() })),
  changes: z.array(change),
  problems: z.array(problem),
  notes: texts,
  checked: z.optional(texts),
  rendered: z.optional(texts),
  declined: z.optional(z.boolean()),
  seal: z.optional(seal),
  checksum: optionalText,
}) satisfies z.ZodMiniType<Plan>;

export const appsReportSchema = z.object({
  formatVersion: z.literal(1),
  command: z.enum(['status', 'rollout']),
  target: z.optional(z.object({ kind: z.enum(TARGET_KINDS), name: z.string() })),
  evidence: z.optional(z.enum(EVIDENCE_LEVELS)),
  appCharts: z.array(z.object({ name: z.string(), chart: optionalText, version: optionalText })),
  apps: z.array(
    z.object({
      app: z.string(),
      appChart: z.string(),
      deployed: optionalText,
      deployedChart: optionalText,
      target: optionalText,
      state: z.enum(APP_STATES),
      nextDeploy: z.enum(NEXT_DEPLOYS),
      health: z.optional(z.enum(HEALTHS)),
      reasons: texts,
      reasonCodes: texts,
      wave: z.optional(z.int().check(z.minimum(1))),
      outcome: z.optional(z.enum(OUTCOMES)),
    }),
  ),
  problems: z.array(z.object({ severity: z.enum(['error', 'warning']), rule: z.string(), message: z.string() })),
  notes: texts,
  wayBack: optionalText,
}) satisfies z.ZodMiniType<AppsReport>;
