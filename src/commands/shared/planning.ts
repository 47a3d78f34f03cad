import { collectPlanInputs, type PlanInputs } from '../../apply/saved-plan.ts';
import type { ReviewContext, Reviews } from '../../judge/review.ts';
import type { Desired } from '../../model/desired.ts';
import { SAMPLES_ONLY } from '../../model/evidence.ts';
import type { Plan } from '../../model/plan.ts';
import { needsRender, type Operation, type ReviewRequest } from '../../model/planner.ts';
import { error, hasErrors, type Problem, ProblemError, UserError, withWayOut } from '../../model/problem.ts';
import type { Installation, Target } from '../../model/target.ts';
import { countBehind } from '../../observe/behind.ts';
import { findEvidenceOrGap } from '../../observe/evidence.ts';
import { asPublished, observeCharts } from '../../observe/observe.ts';
import type { Options } from '../../options/table.ts';
import { decide, decideWithinSaved, requestReviews } from '../../plan/plan.ts';
import { openLookup } from '../../scan/lookup.ts';
import { readOrigin } from '../../scan/origin.ts';
import { checkPinnedContent, scanEnvironment } from '../../scan/pinned.ts';
import { nestedSpecsIn } from '../../scan/spec-documents.ts';
import { findUncommitted, shareDownloads } from '../../scan/uncommitted.ts';
import { chartsClaimedBy, checkSparseCheckout, isAbsent, isUnread } from '../../scan/unscanned.ts';
import { createScopeFilter } from '../../scan/walk.ts';
import { notesOnUncommitted, withNewerWrites } from './guards.ts';
import type { Run } from './run.ts';
import { findWaiverRisks } from './waivers.ts';

export interface ScannedRepository extends Desired {
  warnings: Problem[];
  notes: string[];
}

export interface PlanResult {
  /** What the report shows. */
  shown: Pick<Plan, 'changes' | 'problems' | 'notes' | 'evidence' | 'appsBehind'>;
  /** The changes as they would be on the evidence of the saved plan, if there is one. */
  changesAsSaved: Plan['changes'];
  /** The writes behind the changes. */
  operations: Operation[];
  installation: Installation;
  inputs(): PlanInputs;
}

/** An error in the repository must write nothing, so this then throws all its problems. */
export async function scanRepository(run: Run): Promise<ScannedRepository> {
  const { repository, options } = run;
  const environments = repository.environments?.byName;
  if (environments && !options.env) {
    throw new UserError(
      'chartsync.yaml declares environments',
      `choose one with --env: ${[...environments.keys()].join(', ')}`,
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
      error(
        'owner',
        withWayOut('a prune has to know what is ours, and this folder has no origin remote', 'pass --owner NAME'),
      ),
    );
  }
  if (hasErrors(problems)) throw new ProblemError(...problems);
  const isInScope = createScopeFilter(options.ignore, repository);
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

/** Helm and the rules take long to load, and a plan with nothing to do needs neither. */
async function review(requests: readonly ReviewRequest[], context: ReviewContext): Promise<Reviews> {
  if (requests.length === 0) return { reviews: new Map(), notes: [], lacksHelm: false };
  return (await import('../../judge/review.ts')).reviewAll(requests, context);
}

/** Undefined when the run has no use for any. */
async function chooseEvidence(
  { options }: Run,
  target: Target,
  requests: readonly ReviewRequest[],
  { apps }: Installation,
  isNamed = false,
) {
  const affected = requests.flatMap((request) => request.apps);
  const judges = requests.some(needsRender);
  if (!options.evidence && (options.noRender || !(judges || isNamed))) return undefined;
  return findEvidenceOrGap(target, options.evidence, affected.length > 0 ? affected : apps.slice(0, 1));
}

/** Observes the target, has each change reviewed, and decides. */
export async function makePlan(
  run: Run,
  scanned: Desired,
  target: Target,
  installation: Installation,
  { saved, namesEvidence }: PlanPurpose = {},
): Promise<PlanResult> {
  const { runtime, options } = run;
  const found = await observeCharts(run, target, installation, scanned);
  const desired = await asPublished(scanned, found);
  const observed = await withNewerWrites(run, desired, target, found);

  const requests = requestReviews(desired, observed, options);
  const evidence = await chooseEvidence(run, target, requests, installation, namesEvidence);
  const context = { ...run, target, installation, lookup: desired.lookup, evidence: evidence ?? SAMPLES_ONLY };
  const { reviews, notes, lacksHelm } = await review(requests, context);
  const level = lacksHelm ? undefined : evidence?.level;

  const decideWith = (answers: typeof reviews) => decide(desired, observed, options, answers);
  const { decisions, asSaved = decisions } =
    saved && saved.evidence !== level
      ? decideWithinSaved(saved.changes, reviews, decideWith)
      : { decisions: decideWith(reviews) };
  const decideUnder = (policy: Options) => decide(desired, observed, policy, reviews);
  const risks = findWaiverRisks(options, { desired, installation, requests, decisions, decideUnder });
  const changes = decisions.map(({ change }) => change);
  const operations = decisions.flatMap(({ operation }) => operation ?? []);

  // An apply that writes would outdate the count.
  const countsApps = namesEvidence || operations.length === 0;
  const appsBehind = countsApps ? await countBehind(target, installation, desired, evidence?.level) : undefined;
  // What a stop cut short must not be shown as a plan.
  runtime.stopping.throwIfAborted();
  const inUse = installation.appsUnknown ? [`every AppChart counts as in use: ${installation.appsUnknown}`] : [];
  return {
    shown: {
      evidence: level,
      appsBehind,
      changes,
      problems: [...risks, ...[...reviews.values(), ...decisions].flatMap(({ problems = [] }) => problems)],
      notes: [...notesOnUncommitted(desired, changes), ...installation.notes, ...inUse, ...notes],
    },
    changesAsSaved: asSaved.map(({ change }) => change),
    operations,
    installation,
    inputs: () => collectPlanInputs(desired, asSaved, installation),
  };
}
