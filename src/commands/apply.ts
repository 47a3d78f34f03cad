import { resolve } from 'node:path';
import { applyChanges, skipRest } from '../apply/apply.ts';
import { hasMoved, type PlanInputs } from '../apply/plan-inputs.ts';
import { assertStillTrue, loadPlan, type SavedPlan, savedOptions, savePlan } from '../apply/saved-plan.ts';
import type { Plan } from '../model/plan.ts';
import { problemsOf, UserError } from '../model/problem.ts';
import type { Installation, Target } from '../model/target.ts';
import { openTarget } from '../targets/open.ts';
import { makePlan, type Planned, readDesired } from './shared/planning.ts';
import { type Request, redacted, reporting, withRun } from './shared/run.ts';

interface Session {
  target: Target;
  planned: Planned;
  replan(installation: Installation): Promise<Planned>;
}

/** Scans, observes and plans into `report`, and hands over while the target is open. */
function planInto(report: Plan, request: Request, proceed: (session: Session) => Promise<void>): Promise<void> {
  const { log } = request.runtime;
  return withRun(request, async (run) => {
    const desired = await log.phase('Scan', () => readDesired(run));
    Object.assign(report, { owner: desired.owner, commit: desired.commit, problems: [...desired.warnings] });
    const target = await openTarget(run.runtime, run.options, run.repository);
    report.target = target.name;
    const replan = async (installation: Installation) => {
      const planned = await makePlan(run, desired, target, installation);
      Object.assign(report, {
        changes: planned.changes,
        problems: [...desired.warnings, ...planned.problems],
        notes: planned.notes,
      });
      return planned;
    };
    try {
      await proceed({ target, replan, planned: await log.phase('Plan', async () => replan(await target.observe())) });
    } finally {
      await target.close();
    }
  });
}

/** The lock is taken only when there is something to write, so the plan is older than it and has to be looked at again. */
async function carryOut(report: Plan, request: Request, session: Session, isReviewed: boolean): Promise<void> {
  const { target, replan } = session;
  let { planned } = session;
  await target.prepare?.();
  const lock = await target.lock?.();
  try {
    const now = lock && (await target.observe());
    if (now && hasMoved(planned.installation, now)) {
      const reviewed = planned.basis();
      planned = await replan(now);
      if (isReviewed && planned.basis().target !== reviewed.target)
        throw new UserError('the target changed after planning; plan again');
    }
    await request.beforeWriting?.();
    report.changes = await applyChanges(request.runtime, target, planned, lock);
  } finally {
    await lock?.release();
  }
  for (const { name, action, outcome, reasons } of request.announce ? report.changes : []) {
    if (outcome === 'done') await target.announce?.(name, action, reasons.join('; '));
  }
}

function saved(report: Plan, request: Request, basis?: PlanInputs): Plan {
  try {
    for (const path of [request.options.out, request.save]) {
      if (path) savePlan(resolve(request.runtime.cwd, path), report, basis, request.options);
    }
    return report;
  } catch (thrown) {
    return { ...report, problems: [...report.problems, ...problemsOf(thrown, 'saved-plan')] };
  }
}

/** Failures that the user can act on come back as the plan's problems, here and in `apply`. */
export async function plan(request: Request): Promise<Plan> {
  let basis: PlanInputs | undefined;
  const report = await reporting('plan', request.runtime, (draft) =>
    planInto(draft, request, async ({ planned }) => {
      if (request.options.out || request.save) basis = planned.basis();
    }),
  );
  return saved(report, request, basis);
}

export async function apply(request: Request): Promise<Plan> {
  const { runtime, options, confirm } = request;
  const report = await reporting(options.dryRun ? 'plan' : 'apply', runtime, async (draft) => {
    const reviewed: SavedPlan | undefined = options.plan ? loadPlan(resolve(runtime.cwd, options.plan)) : undefined;
    await planInto(
      draft,
      { ...request, options: { ...(reviewed && savedOptions(reviewed)), ...options } },
      async (session) => {
        if (reviewed) assertStillTrue(reviewed, draft, session.planned.basis());
        if (options.dryRun || session.planned.operations.length === 0) return;
        if (!reviewed && confirm && !(await confirm(redacted(draft, runtime))))
          throw new UserError('the plan was not confirmed');
        await runtime.log.phase('Apply', () => carryOut(draft, request, session, Boolean(reviewed ?? confirm)));
      },
    );
  });
  return saved(options.dryRun ? report : { ...report, changes: skipRest(report.changes) }, request);
}
