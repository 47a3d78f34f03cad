import type { PlanInputs } from '../apply/saved-plan.ts';
import type { Plan } from '../model/plan.ts';
import { makePlan, scanRepository } from './shared/planning.ts';
import { emptyReport, saveReport, wantsSaving, withFailure, withPlan, withScan } from './shared/report.ts';
import { openRun, openRunTarget, type Request } from './shared/run.ts';

/** Shows what would change. A failure that the user can act on comes back as a problem of the plan. */
export async function plan(request: Request): Promise<Plan> {
  const { log } = request.runtime;
  let report = emptyReport('plan');
  let inputs: PlanInputs | undefined;
  try {
    await using run = openRun(request);
    report = { ...report, environment: run.options.env };
    const desired = await log.phase('Scan', () => scanRepository(run));
    report = withScan(report, desired);

    await using target = await openRunTarget(run);
    report = { ...report, target: target.name };
    const planned = await log.phase('Plan', async () =>
      makePlan(run, desired, target, await target.observe(), { namesEvidence: true }),
    );
    report = withPlan(report, desired, planned);

    if (wantsSaving(request)) inputs = planned.inputs();
  } catch (thrown) {
    report = withFailure(report, thrown);
  }
  return saveReport(report, request, inputs);
}
