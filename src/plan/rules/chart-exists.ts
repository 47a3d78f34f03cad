import { describeReason, type Reason, reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';
import type { Proposal } from '../proposal.ts';

/** What would be lost if the chart were not there. */
function stakeOf({ observed, isOurs }: PlanContext, { declared, live, use, location }: Proposal): string | undefined {
  if (use.inUse) return `it is ${use.inUse}`;
  if (location.removeTags) return 'its stored chart would be removed';
  if (live) return undefined;
  const family = declared.versionOf ?? declared.name;
  const earlier = observed.appCharts.find(
    (other) => (other.marks?.versionOf ?? other.name) === family && isOurs(other),
  );
  return earlier && `it would supersede ${earlier.name}`;
}

/**
 * Apps are never pointed at a chart that its host says is not there, and a stored chart or an earlier version is never
 * given up for one. A host that is out of reach proves nothing, and gives only a warning.
 */
export function newChartExists(context: PlanContext, proposal: Proposal): Reason[] {
  const missing = context.observed.missingCharts?.get(proposal.declared.name);
  if (!missing || context.willStore(proposal.location.spec)) return [];
  const stake = stakeOf(context, proposal);
  return stake ? [reason('chart-absent', `${stake}, and the new chart is not there: ${describeReason(missing)}`)] : [];
}
