import { type Action, type Change, type Plan, writes } from '../model/plan.ts';
import type { PLAN_OUTPUTS } from './interface.ts';

/** After an apply, only what was done counts as created, updated or deleted. */
export function outputsOf(plan: Plan, planFile: string): Record<keyof typeof PLAN_OUTPUTS, string> {
  const names = (changes: Change[]) => JSON.stringify(changes.map(({ name }) => name));
  const isUnfinished = (change: Change) => plan.command === 'apply' && writes(change) && change.outcome !== 'done';
  const effective = plan.changes.filter((change) => !isUnfinished(change));
  const having = (...actions: Action[]) => names(effective.filter(({ action }) => actions.includes(action)));
  return {
    'has-changes': String(effective.some(writes)),
    created: having('create'),
    updated: having('update', 'replace'),
    deleted: having('delete'),
    blocked: having('blocked'),
    unfinished: names(plan.changes.filter(isUnfinished)),
    'plan-file': planFile,
  };
}
