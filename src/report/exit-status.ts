import { type Plan, writes } from '../model/plan.ts';
import { hasErrors } from '../model/problem.ts';

export function exitStatus({ changes, problems }: Plan, detailed: boolean): 0 | 1 | 2 {
  const fellShort = changes.some(({ action, outcome }) => action === 'blocked' || (outcome && outcome !== 'done'));
  if (fellShort || hasErrors(problems)) return 1;
  return detailed && changes.some((change) => writes(change) && !change.outcome) ? 2 : 0;
}
