import { existsSync } from 'node:fs';
import { appendFile } from 'node:fs/promises';
import * as core from '@actions/core';
import { savePlan } from '../apply/saved-plan.ts';
import type { Request } from '../commands/shared/run.ts';
import type { Plan } from '../model/plan.ts';
import { messageOf } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import { renderMarkdown } from '../report/markdown.ts';
import { redact } from '../report/redact.ts';
import { renderText } from '../report/text.ts';
import { annotate } from './annotations.ts';
import { outputsOf } from './outputs.ts';

/** Past this, the runner drops the whole summary. */
export const MAX_SUMMARY_BYTES = 1024 * 1024;

/** Everything that needs no token. The outputs come first, since a cancelled job has seconds left. */
export async function publish(
  runtime: Runtime,
  plan: Plan,
  { planFile, request, status }: { planFile: string; request: Request | undefined; status: number },
): Promise<void> {
  const shown = redact(plan, runtime.secrets);
  if (!existsSync(planFile)) savePlan(planFile, plan, { given: request?.options ?? {}, secrets: runtime.secrets });
  for (const [name, value] of Object.entries(outputsOf(shown, planFile))) core.setOutput(name, value);

  core.info(renderText(shown, { colour: false }).trimEnd());
  annotate(shown, request);
  if (status === 2) core.error('changes are pending, and detailed-exitcode is on');

  const wholePlan = 'in the file that the output `plan-file` names';
  await writeSummary(runtime, renderMarkdown(shown, { maxLength: MAX_SUMMARY_BYTES, wholePlan }));
}

export async function writeSummary({ env, log }: Runtime, markdown: string): Promise<void> {
  if (!env.GITHUB_STEP_SUMMARY) return;
  await appendFile(env.GITHUB_STEP_SUMMARY, markdown).catch((thrown) =>
    log.warn(`the job summary was not written: ${messageOf(thrown)}`),
  );
}
