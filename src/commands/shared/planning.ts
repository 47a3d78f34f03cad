import { type PlanInputs, planInputsOf } from '../../apply/plan-inputs.ts';
import type { Desired } from '../../model/desired.ts';
import type { Operation } from '../../model/operation.ts';
import type { Plan } from '../../model/plan.ts';
import { error, hasErrors, type Problem, ProblemError } from '../../model/problem.ts';
import type { Installation, Target } from '../../model/target.ts';
import { observeCharts } from '../../observe/observe.ts';
import { decide } from '../../plan/plan.ts';
import { coverage } from '../../scan/ignore.ts';
import { readOrigin } from '../../scan/origin.ts';
import { chartsClaimedBy, isUnread } from '../../scan/recorded-sources.ts';
import { scan } from '../../scan/scan.ts';
import type { Run } from './run.ts';

export interface Scanned extends Desired {
  warnings: Problem[];
}

export interface Planned {
  /** What the report shows. */
  findings: Pick<Plan, 'changes' | 'problems' | 'notes'>;
  /** The writes behind the changes. */
  operations: Operation[];
  installation: Installation;
  inputs(): PlanInputs;
}

/** An error in the repository must write nothing, so this then throws all its problems. */
export async function scanRepository({ runtime, repository, options, remote }: Run): Promise<Scanned> {
  const [origin, { appCharts, problems, visited }] = await Promise.all([
    readOrigin(repository, runtime),
    scan(repository, options, remote),
  ]);
  const owner = options.owner || origin.owner;
  if (options.prune && !owner) {
    problems.push(
      error('owner', '--prune has to know what is ours, and this folder has no origin remote; pass --owner NAME'),
    );
  }
  if (hasErrors(problems)) throw new ProblemError(...problems);
  const isInScope = coverage(options.ignore, repository);
  const { head, notCheckedOut } = origin.checkout ?? {};
  const isNotCheckedOut = (source: string) => notCheckedOut?.holds(source) ?? false;
  return {
    appCharts,
    owner,
    formerOwner: options.owner || origin.formerOwner,
    commit: head?.id,
    commitTime: head?.time,
    covers: (source) => isInScope(source) && !isNotCheckedOut(source),
    isUnread: (source) => isNotCheckedOut(source) || isUnread(repository, visited, source),
    chartsClaimedBy: (source) => chartsClaimedBy(repository, source),
    warnings: problems,
  };
}

/** Observes and plans. What the planner cannot know by itself is reviewed, and it then plans again with the answers. */
export async function makePlan(
  run: Run,
  desired: Desired,
  target: Target,
  installation: Installation,
): Promise<Planned> {
  const { runtime, options } = run;
  const observed = await observeCharts(runtime, target, installation, desired);
  const inquiries = decide(desired, observed, options).flatMap(({ inquiry }) => inquiry ?? []);
  const { reviews, notes } =
    inquiries.length > 0
      ? await (await import('../../review/review.ts')).reviewAll(inquiries, { ...run, target, installation })
      : { reviews: undefined, notes: [] };
  // What a stop cut short must not be shown as a plan.
  runtime.stopping.throwIfAborted();
  const decisions = decide(desired, observed, options, reviews);
  const { appsUnknown } = installation;
  return {
    findings: {
      changes: decisions.map(({ change }) => change),
      problems: [...(reviews?.values() ?? [])].flatMap(({ problems }) => problems),
      notes: [
        ...installation.notes,
        ...(appsUnknown ? [`every AppChart counts as in use: ${appsUnknown}`] : []),
        ...notes,
      ],
    },
    operations: decisions.flatMap(({ operation }) => operation ?? []),
    installation,
    inputs: () => planInputsOf(desired, decisions, installation),
  };
}
