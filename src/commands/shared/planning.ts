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

/** A plan's findings, with the writes behind them. */
export interface Planned extends Pick<Plan, 'changes' | 'problems' | 'notes'> {
  operations: Operation[];
  installation: Installation;
  basis(): PlanInputs;
}

/** Throws all the repository's problems if one is an error: rule 9. */
export async function readDesired({
  runtime,
  repository,
  options,
  remote,
}: Run): Promise<Desired & { warnings: Problem[] }> {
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
  const { commit, isNotCheckedOut = () => false } = origin;
  return {
    appCharts,
    owner,
    commit,
    covers: (source) => isInScope(source) && !isNotCheckedOut(source),
    isUnread: (source) => isNotCheckedOut(source) || isUnread(repository, visited, source),
    chartsClaimedBy: (source) => chartsClaimedBy(repository, source),
    warnings: problems,
  };
}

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
    changes: decisions.map(({ change }) => change),
    operations: decisions.flatMap(({ operation }) => operation ?? []),
    problems: [...(reviews?.values() ?? [])].flatMap(({ problems }) => problems),
    notes: [
      ...installation.notes,
      ...(appsUnknown ? [`every AppChart counts as in use: ${appsUnknown}`] : []),
      ...notes,
    ],
    installation,
    basis: () => planInputsOf(desired, decisions, installation),
  };
}
