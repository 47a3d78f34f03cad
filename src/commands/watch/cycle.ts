import { sep } from 'node:path';
import type { Plan } from '../../model/plan.ts';
import { type Problem, UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { exitStatus } from '../../report/exit-status.ts';
import { describeFailure } from '../../report/failure.ts';
import { apply } from '../apply.ts';
import { emptyReport, withProblems } from '../shared/report.ts';
import type { Clone } from './clone.ts';

export const RESULTS = ['success', 'failure', 'superseded'] as const;

export interface Cycle {
  plan: Plan;
  /** `superseded`: the ref moved on between the plan and its first write, so nothing was written. */
  result: (typeof RESULTS)[number];
  seconds: number;
}

/** The clone's folder means nothing to the reader of the log. */
function withoutFolder(problem: Problem, { folder }: Clone): Problem {
  return { ...problem, message: problem.message.replaceAll(folder + sep, '').replaceAll(folder, 'the repository') };
}

/**
 * Fetches and applies once, and never throws. With the remote out of reach nothing is applied: the commit that was
 * seen last may be one that another replica has left behind.
 */
export async function runCycle(
  clone: Clone,
  path: string,
  options: Partial<Options>,
  runtime: Runtime,
): Promise<Cycle> {
  const started = performance.now();
  let isSuperseded = false;

  // Asked with the lock held. Whoever applied a newer commit did so before, so the remote has it by now.
  async function beforeWriting(): Promise<void> {
    isSuperseded = await clone.isBehind();
    if (isSuperseded) throw new UserError('a newer commit has arrived');
  }

  let plan = emptyReport('apply');
  try {
    plan = { ...plan, commit: await clone.update() };
    plan = {
      ...plan,
      ...(await apply({
        path: clone.locate(path),
        options,
        runtime,
        gitLogin: clone.login,
        followsRef: true,
        fetchesCommits: true,
        announce: true,
        beforeWriting,
      })),
    };
  } catch (thrown) {
    plan = withProblems(plan, describeFailure(thrown));
  }
  const outcome = exitStatus(plan, false) === 0 ? 'success' : 'failure';
  return {
    plan: { ...plan, problems: plan.problems.map((problem) => withoutFolder(problem, clone)) },
    result: isSuperseded ? 'superseded' : outcome,
    seconds: Math.round(performance.now() - started) / 1000,
  };
}
