import type { Action, Change } from '../model/plan.ts';
import { describeReason, type Reason } from '../model/reason.ts';
import type { PlanContext } from './context.ts';

/** An entry of the plan, with no details yet. */
export function changeOf(
  context: PlanContext,
  { name, source }: Pick<Change, 'name' | 'source'>,
  action: Action,
  reasons: readonly Reason[],
): Change {
  return {
    name,
    action,
    push: false,
    reasons: reasons.map(describeReason),
    reasonCodes: reasons.map(({ code }) => code),
    usedBy: context.use(name).usedBy,
    source,
    fields: [],
    files: [],
  };
}

/** The answer of the first rule that has one. */
export function firstAnswer<Rule, Answer>(
  rules: readonly Rule[],
  ask: (rule: Rule) => Answer | undefined,
): Answer | undefined {
  for (const rule of rules) {
    const answer = ask(rule);
    if (answer) return answer;
  }
  return undefined;
}
