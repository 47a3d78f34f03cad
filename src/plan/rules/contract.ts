import { type Reason, reason } from '../../model/reason.ts';
import { some } from '../../model/wording.ts';
import type { PlanContext } from '../context.ts';
import type { Proposal } from '../proposal.ts';

/** A chart in which the checks found an error is not published. */
export function chartMustWork(_context: PlanContext, { review }: Proposal): Reason[] {
  const rules = new Set(review?.problems.filter(({ severity }) => severity === 'error').map(({ rule }) => rule));
  if (rules.size === 0) return [];
  const fact = `the chart would not work with Epinio (${some([...rules])})`;
  return [
    reason(
      'contract',
      fact,
      'fix the errors that are listed for it, or turn off a rule that is wrong about it with chartsync/skip-rules',
    ),
  ];
}
