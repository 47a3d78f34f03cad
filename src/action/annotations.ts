import { realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as core from '@actions/core';
import type { Request } from '../commands/shared/run.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import type { Change, Plan } from '../model/plan.ts';
import { error, type Problem, warning } from '../model/problem.ts';
import { isYamlName } from '../model/spec-file.ts';
import { plain } from '../report/plain.ts';
import { locateRepository } from '../repository/locate.ts';

function problemsOfChange({ name, action, reasons, outcome, detail, source }: Change): Problem[] {
  const place = { file: source && (isYamlName(source) ? source : posix.join(source, 'Chart.yaml')) };
  if (action === 'blocked') return [error('blocked', `${name} is blocked: ${reasons.join('; ')}`, place)];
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

export function annotate(plan: Plan, request: Request | undefined): void {
  const inWorkspace = request && workspacePaths(request);
  for (const { severity, rule, message, file, line } of [...plan.problems, ...plan.changes.flatMap(problemsOfChange)]) {
    const path = file && inWorkspace?.(file);
    const place = path ? { file: plain(path), startLine: line } : {};
    const report = severity === 'error' ? core.error : core.warning;
    report(plain(message), { title: plain(`chartsync: ${rule}`), ...place });
  }
}
