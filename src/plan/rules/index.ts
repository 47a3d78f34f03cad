import type { DeclaredAppChart } from '../../model/appchart.ts';
import type { Reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';
import type { Reviewed } from '../proposal.ts';
import { noPlaceholder } from '../values.ts';
import { newChartExists } from './chart-exists.ts';
import { epinioCanDeploy } from './epinio-version.ts';
import { noChangeBehindApps } from './in-use.ts';
import { noOlderCommit, notBeingDeleted, wholeSourceScanned } from './ownership.ts';
import { overlayWasPromoted } from './pinned.ts';
import { indexIsFresh } from './repository-index.ts';
import { chartMustWork, noBrokenDeploys, nothingUnchecked } from './verdicts.ts';

/** Says why nothing at all can be planned for an AppChart. */
type Precondition = (context: PlanContext, declared: DeclaredAppChart) => Reason | undefined;

/** Says why a write must not be made. */
type SafetyRule = (context: PlanContext, proposal: Reviewed) => Reason[];

/** The first one that fails blocks the AppChart. */
export const PRECONDITIONS: readonly Precondition[] = [notBeingDeleted, wholeSourceScanned, epinioCanDeploy];

/** All of them are asked, so that one plan shows every obstacle. */
export const SAFETY_RULES: readonly SafetyRule[] = [
  noOlderCommit,
  (_context, { location }) => location.blockers,
  overlayWasPromoted,
  noPlaceholder,
  noChangeBehindApps,
  newChartExists,
  indexIsFresh,
  chartMustWork,
  noBrokenDeploys,
  nothingUnchecked,
];
