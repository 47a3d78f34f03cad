import type { AppRow, AppsReport } from '../model/apps-report.ts';
import { type Plan, writes } from '../model/plan.ts';
import { hasErrors } from '../model/problem.ts';

export function exitStatus({ changes, problems }: Plan, detailed: boolean): 0 | 1 | 2 {
  const fellShort = changes.some(({ action, outcome }) => action === 'blocked' || (outcome && outcome !== 'done'));
  if (fellShort || hasErrors(problems)) return 1;
  return detailed && changes.some((change) => writes(change) && !change.outcome) ? 2 : 0;
}

export function appsExitStatus({ command, apps, problems }: AppsReport, detailed: boolean): 0 | 1 | 2 {
  const fellShort = ({ nextDeploy, outcome, reasonCodes }: AppRow) =>
    nextDeploy === 'breaks' || outcome === 'failed' || reasonCodes.includes('unchecked');
  const helmFailed = command === 'status' && apps.some(({ reasonCodes }) => reasonCodes.includes('helm-failed'));
  if (hasErrors(problems) || apps.some(fellShort) || helmFailed) return 1;
  return detailed && apps.some(({ state }) => state === 'behind') ? 2 : 0;
}
