// What a step shows on GitHub: its log, outputs, annotations and job summary.

import { existsSync, realpathSync } from 'node:fs';
import { appendFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import * as core from '@actions/core';
import { savePlan } from '../apply/saved-plan.ts';
import type { Request } from '../commands/shared/run.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import { MIB } from '../model/bytes.ts';
import { type Action, type Change, isWrite, type Plan } from '../model/plan.ts';
import { error, messageOf, type Problem, warning } from '../model/problem.ts';
import { isYamlName } from '../model/repository.ts';
import type { Log, Runtime, Secrets } from '../model/runtime.ts';
import { renderMarkdown } from '../report/markdown.ts';
import { plain, printable, redact } from '../report/redact.ts';
import { renderText } from '../report/text.ts';
import { locateRepository } from '../repository/locate.ts';
import type { PLAN_OUTPUTS } from './interface.ts';

/** Each phase is a group of the job's log. */
export function actionLog(secrets: Secrets, verbose: boolean): Log {
  const safe = (text: string) => printable(text, secrets);
  let depth = 0;
  return {
    debug(message) {
      if (verbose) core.info(safe(message));
      else if (core.isDebug()) core.debug(safe(message));
    },
    info: (message) => core.info(safe(message)),
    warn: (message) => core.warning(safe(message)),
    progress(task, done, total) {
      const tenthOf = (amount: number) => Math.floor((amount * 10) / total);
      if (tenthOf(done) > tenthOf(done - 1)) core.info(safe(`${task} ${done}/${total}`));
    },
    async phase(title, work) {
      // Groups do not nest.
      if (depth++ === 0) core.startGroup(safe(title));
      else core.info(safe(title));
      try {
        return await work();
      } finally {
        if (--depth === 0) core.endGroup();
      }
    },
  };
}

/** After an apply, only what was done counts as created, updated or deleted. */
function buildOutputs(plan: Plan, planFile: string): Record<keyof typeof PLAN_OUTPUTS, string> {
  const names = (changes: Change[]) => JSON.stringify(changes.map(({ name }) => name));
  const isUnfinished = (change: Change) => plan.command === 'apply' && isWrite(change) && change.outcome !== 'done';
  const effective = plan.changes.filter((change) => !isUnfinished(change));
  const having = (...actions: Action[]) => names(effective.filter(({ action }) => actions.includes(action)));
  return {
    'has-changes': String(effective.some(isWrite)),
    created: having('create'),
    updated: having('update', 'replace'),
    deleted: having('delete'),
    blocked: having('blocked'),
    unfinished: names(plan.changes.filter(isUnfinished)),
    'plan-file': planFile,
  };
}

function problemsOfChange({ name, action, reasons, outcome, detail, source }: Change): Problem[] {
  const place = { file: source && (isYamlName(source) ? source : posix.join(source, 'Chart.yaml')) };
  if (action === 'blocked') return [error('blocked', `${name} is blocked: ${reasons.join('\n\n')}`, place)];
  if (outcome === 'failed') return [error('failed', `${name} failed: ${detail}`, place)];
  return outcome && detail ? [warning(outcome, `${name}: ${detail}`, place)] : [];
}

/** From the repository's root to the workspace, which may hold the checkout in a subfolder. */
function workspacePaths({ path, options, fallbackRoot, runtime }: Request): (file: string) => string | undefined {
  try {
    const workspace = realpathSync.native(fallbackRoot ?? runtime.cwd);
    const { root } = locateRepository(path, runtime.cwd, { root: options.root, fallbackRoot });
    return (file) => (isInside(workspace, join(root, file)) ? sourcePath(workspace, join(root, file)) : undefined);
  } catch {
    // The plan reports a path that does not exist, and names no file.
    return () => undefined;
  }
}

/** `path` is the problem's file, from the workspace. */
export function annotate({ severity, rule, message, line }: Problem, path?: string): void {
  const place = path ? { file: plain(path), startLine: line } : {};
  const report = severity === 'error' ? core.error : core.warning;
  report(plain(message), { title: plain(`chartsync: ${rule}`), ...place });
}

function annotatePlan(plan: Plan, request: Request | undefined): void {
  const inWorkspace = request && workspacePaths(request);
  for (const problem of [...plan.problems, ...plan.changes.flatMap(problemsOfChange)]) {
    annotate(problem, problem.file && inWorkspace?.(problem.file));
  }
}

/** Past this, the runner drops the whole summary. */
export const MAX_SUMMARY_BYTES = MIB;

/** Everything that needs no token. The outputs come first, since a cancelled job has seconds left. */
export async function publish(
  runtime: Runtime,
  plan: Plan,
  { planFile, request, status }: { planFile: string; request: Request | undefined; status: number },
): Promise<void> {
  const shown = redact(plan, runtime.secrets);
  if (!existsSync(planFile)) savePlan(planFile, plan, { given: request?.options ?? {}, secrets: runtime.secrets });
  for (const [name, value] of Object.entries(buildOutputs(shown, planFile))) core.setOutput(name, value);

  core.info(renderText(shown, { colour: false }).trimEnd());
  annotatePlan(shown, request);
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
