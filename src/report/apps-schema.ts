import * as z from 'zod/mini';
import { APP_STATES, type AppsReport, HEALTHS, NEXT_DEPLOYS } from '../model/apps-report.ts';
import { EVIDENCE_LEVELS } from '../model/evidence.ts';
import { OUTCOMES, TARGET_KINDS } from '../model/plan.ts';

const texts = z.array(z.string());
const optionalText = z.optional(z.string());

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
