import { type Reason, reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';
import type { Proposal } from '../proposal.ts';

const BESIDE = 'chartsync/in-use: versioned publishes the new version beside it, for chartsync rollout --to';

/** While apps use an AppChart, its chart and location change only as its in-use policy allows. */
export function noChangeBehindApps({ observed }: PlanContext, proposal: Proposal): Reason[] {
  const { declared, live, use, location, changesChart } = proposal;
  const { fixedWhileInUse } = observed.limits;
  if (!use.inUse || !(changesChart || (live && location.push && fixedWhileInUse))) return [];
  const fact = `its chart would change while it is ${use.inUse}`;
  if (declared.inUse === 'versioned') {
    const wayOut = declared.versionOf
      ? 'raise the version'
      : 'the versioned policy needs an exact version in helmChart';
    return [reason('in-use', fact, wayOut)];
  }
  if (fixedWhileInUse) return [reason('in-use', `${fact}, which this target refuses`, `the annotation ${BESIDE}`)];
  if (declared.inUse === 'update') return [];
  return [reason('in-use', fact, `the annotation chartsync/in-use: update changes it in place, and ${BESIDE}`)];
}
