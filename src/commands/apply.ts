import { resolve } from 'node:path';
import { announceChanges, applyChanges, skipRest } from '../apply/apply.ts';
import { assertStillTrue, hasChanged, loadPlan, savedOptions } from '../apply/saved-plan.ts';
import type { Plan } from '../model/plan.ts';
import { UserError } from '../model/problem.ts';
import type { Target } from '../model/target.ts';
import { refuseUncommitted } from './shared/guards.ts';
import {
  makePlan,
  type PlanPurpose,
  type PlanResult,
  type ScannedRepository,
  scanRepository,
} from './shared/planning.ts';
import { emptyReport, saveReport, withFailure, withPlan, withScan } from './shared/report.ts';
import { openRun, openRunTarget, type Request, type Run } from './shared/run.ts';

/** A plan that is ready to be carried out. */
interface ReadyPlan {
  run: Run;
  desired: ScannedRepository;
  target: Target;
  planned: PlanResult;
  purpose: PlanPurpose;
  /** Someone has approved this very plan, so no other may take its place. */
  isReviewed: boolean;
}

/** The lock is taken only when there is something to write, so another apply may have run since the plan was made. */
async function carryOut(report: Plan, ready: ReadyPlan, { beforeWriting }: Request): Promise<Plan> {
  const { run, desired, target, planned, purpose, isReviewed } = ready;
  await target.prepare?.();
  const lock = await target.lock?.();
  let latest = report;
  try {
    const now = lock && (await target.observe());
    const current =
      now && hasChanged(planned.installation, now) ? await makePlan(run, desired, target, now, purpose) : planned;
    latest = withPlan(report, desired, current);
    if (isReviewed && current !== planned && current.inputs().target !== planned.inputs().target) {
      throw new UserError('the target changed after planning', 'plan again');
    }
    refuseUncommitted(run, desired, target, latest);
    await beforeWriting?.();
    const { operations } = current;
    return {
      ...latest,
      changes: await applyChanges(run.runtime, target, { changes: latest.changes, operations }, lock),
    };
  } catch (thrown) {
    return withFailure(latest, thrown);
  } finally {
    await lock?.release();
  }
}

/** Plans, then carries the plan out. A failure that the user can act on comes back as a problem of the plan. */
export async function apply(request: Request): Promise<Plan> {
  const { runtime, options, confirm } = request;
  const { log } = runtime;
  let report = emptyReport(options.dryRun ? 'plan' : 'apply');
  try {
    const savedPlan = options.plan ? loadPlan(resolve(runtime.cwd, options.plan)) : undefined;
    await using run = openRun({ ...request, options: { ...(savedPlan && savedOptions(savedPlan)), ...options } });
    report = { ...report, environment: run.options.env };
    const desired = await log.phase('Scan', () => scanRepository(run));
    report = withScan(report, desired);

    await using target = await openRunTarget(run);
    report = { ...report, target: target.name };
    const purpose = { saved: savedPlan, namesEvidence: options.dryRun };
    const planned = await log.phase('Plan', async () =>
      makePlan(run, desired, target, await target.observe(), purpose),
    );
    report = withPlan(report, desired, planned);

    if (savedPlan) assertStillTrue(savedPlan, { ...report, changes: planned.changesAsSaved }, planned.inputs());
    if (!options.dryRun && planned.operations.length > 0) {
      refuseUncommitted(run, desired, target, report);
      if (!savedPlan && confirm && !(await confirm(report)))
        return saveReport({ ...report, changes: skipRest(report.changes), declined: true }, request);
      const ready = { run, desired, target, planned, purpose, isReviewed: Boolean(savedPlan ?? confirm) };
      report = await log.phase('Apply', () => carryOut(report, ready, request));
    }
    await announceChanges(run.runtime, target, report.changes);
  } catch (thrown) {
    report = withFailure(report, thrown);
  }
  return saveReport(options.dryRun ? report : { ...report, changes: skipRest(report.changes) }, request);
}
