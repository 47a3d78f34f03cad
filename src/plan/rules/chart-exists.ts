import { type Reason, reason, sentenceOf } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';
import type { Proposal } from '../proposal.ts';

/**
 * Apps are never pointed at a chart that its host says is not there, and a stored chart is never given up for one.
 * A host that is out of reach proves nothing, and gives only a warning.
 */
export function newChartExists(context: PlanContext, { declared, use, location }: Proposal): Reason[] {
  const missing = context.observed.missingCharts?.get(declared.name);
  if (!missing || !(use.inUse || location.removeTags) || context.willStore(location.spec)) return [];
  const stake = use.inUse ? `it is ${use.inUse}` : 'its stored chart would be removed';
  return [reason('chart-absent', `${stake}, and the new chart is not there: ${sentenceOf(missing)}`)];
}
