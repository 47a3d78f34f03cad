import { type PlanInputs, planInputsOf } from '../../apply/plan-inputs.ts';
import type { Desired } from '../../model/desired.ts';
import { SAMPLES_ONLY } from '../../model/evidence.ts';
import type { Operation } from '../../model/operation.ts';
import type { Plan } from '../../model/plan.ts';
import { error, hasErrors, type Problem, ProblemError, UserError } from '../../model/problem.ts';
import type { Review } from '../../model/review.ts';
import type { Installation, Target } from '../../model/target.ts';
import { asPublished } from '../../observe/as-published.ts';
import { countBehind } from '../../observe/behind.ts';
import { findEvidence } from '../../observe/evidence.ts';
import { observeCharts } from '../../observe/observe.ts';
import { decideWithinSaved } from '../../plan/as-saved.ts';
import { decide } from '../../plan/plan.ts';
import { openLookup } from '../../scan/lookup.ts';
import { readOrigin } from '../../scan/origin.ts';
import { checkPinnedContent, scanEnvironment } from '../../scan/pinned.ts';
import { nestedSpecsIn } from '../../scan/spec-documents.ts';
import { findUncommitted, shareDownloads } from '../../scan/uncommitted.ts';
import { chartsClaimedBy, checkSparseCheckout, isAbsent, isUnread } from '../../scan/unscanned.ts';
import { coverage } from '../../scan/walk.ts';
import { notesOnUncommitted, withNewerWrites } from './guards.ts';
import type { Run } from './run.ts';

export interface Scanned extends Desired {
  warnings: Problem[];
  notes: string[];
}

export interface Planned {
  /** What the report shows. */
  findings: Pick<Plan, 'changes' | 'problems' | 'notes' | 'evidence' | 'appsBehind'>;
  /** The changes as they would be on the evidence of the saved plan, if there is one. */
  changesAsSaved: Plan['changes'];
  /** The writes behind the changes. */
  operations: Operation[];
  installation: Installation;
  inputs(): PlanInputs;
}

/** An error in the repository must write nothing, so this then throws all its problems. */
export async function scanRepository(run: Run): Promise<Scanned> {
  const { repository, options } = run;
  const environments = repository.environments?.byName;
  if (environments && !options.env) {
    throw new UserError(
      `chartsync.yaml declares environments; choose one with --env: ${[...environments.keys()].join(', ')}`,
    );
  }
  const downloads = shareDownloads(run.remote);
  const [origin, { appCharts, problems, visited, leftOut, notes }] = await Promise.all([
    readOrigin(run),
    scanEnvironment({ ...run, remote: downloads.first }),
  ]);
  problems.push(...checkSparseCheckout({ ...run, origin }));
  problems.push(...(await checkPinnedContent(run, appCharts)));
  const owner = options.owner || origin.owner;
  if (options.prune && !owner) {
    problems.push(
      error('owner', '--prune has to know what is ours, and this folder has no origin remote; pass --owner NAME'),
    );
  }
  if (hasErrors(problems)) throw new ProblemError(...problems);
  const isInScope = coverage(options.ignore, repository);
  const { head } = origin.checkout ?? {};
  const isNotCheckedOut = (source: string) => isAbsent(repository, origin.checkout, source);
  return {
    appCharts,
    owner,
    formerOwner: options.owner || origin.formerOwner,
    commit: head?.id,
    commitTime: head?.time,
    // A comparison with a commit is a preview of the work tree, and is never applied.
    uncommitted: options.base
      ? undefined
      : await findUncommitted({ ...run, remote: downloads.again }, origin, appCharts),
    nestedSpecs: nestedSpecsIn(problems),
    environment: options.env,
    environmentOwners: [...(environments?.values() ?? [])].map((each) => each.owner ?? origin.owner ?? ''),
    leftOut,
    notes,
    lookup: openLookup({ ...run, origin }),
    covers: (source) => isInScope(source) && !isNotCheckedOut(source),
    isUnread: (source) => isNotCheckedOut(source) || isUnread(repository, visited, source),
    chartsClaimedBy: (source) => chartsClaimedBy(repository, source),
    warnings: problems,
  };
}

export interface PlanPurpose {
  /** The plan that is being applied. */
  saved?: Plan;
  /** Name the level of evidence even when there is nothing to judge. That costs a few access reviews. */
  namesEvidence?: boolean;
}

/** Observes and plans. What the planner cannot know by itself is reviewed, and it then plans again with the answers. */
export async function makePlan(
  run: Run,
  scanned: Desired,
  target: Target,
  installation: Installation,
  { saved, namesEvidence }: PlanPurpose = {},
): Promise<Planned> {
  const { runtime, options } = run;
  const found = await observeCharts(run, target, installation, scanned);
  const desired = await asPublished(scanned, found);
  const observed = await withNewerWrites(run, desired, target, found);
  const inquiries = decide(desired, observed, options).flatMap(({ inquiry }) => inquiry ?? []);
  const judges = inquiries.some(({ checkContract, apps }) => checkContract || apps.length > 0);
  const affected = inquiries.flatMap(({ apps }) => apps);
  const evidence =
    options.evidence || (!options.noRender && (judges || namesEvidence))
      ? await findEvidence(target, options.evidence, affected.length > 0 ? affected : installation.apps.slice(0, 1))
      : undefined;
  const context = { ...run, target, installation, evidence: evidence ?? SAMPLES_ONLY };
  const { reviews, notes } =
    inquiries.length > 0
      ? await (await import('../../judge/review.ts')).reviewAll(inquiries, context)
      : { reviews: undefined, notes: [] };
  const decideWith = (answers?: ReadonlyMap<string, Review>) => decide(desired, observed, options, answers);
  const { decisions, asSaved = decisions } =
    saved && reviews && saved.evidence !== evidence?.level
      ? decideWithinSaved(saved.changes, reviews, decideWith)
      : { decisions: decideWith(reviews) };
  // An apply that writes would outdate the count.
  const countsApps = namesEvidence || decisions.every(({ operation }) => !operation);
  const appsBehind = countsApps ? await countBehind(target, installation, desired, evidence?.level) : undefined;
  // What a stop cut short must not be shown as a plan.
  runtime.stopping.throwIfAborted();
  const { appsUnknown } = installation;
  return {
    findings: {
      evidence: evidence?.level,
      appsBehind,
      changes: decisions.map(({ change }) => change),
      problems: [...(reviews?.values() ?? []), ...decisions].flatMap(({ problems = [] }) => problems),
      notes: [
        ...notesOnUncommitted(
          desired,
          decisions.map(({ change }) => change),
        ),
        ...installation.notes,
        ...(appsUnknown ? [`every AppChart counts as in use: ${appsUnknown}`] : []),
        ...notes,
      ],
    },
    changesAsSaved: asSaved.map(({ change }) => change),
    operations: decisions.flatMap(({ operation }) => operation ?? []),
    installation,
    inputs: () => planInputsOf(desired, asSaved, installation),
  };
}
