// The safety rules for an AppChart that the repository declares. The lists at the end give their order.
// The rules that need the judge's verdicts are in verdicts.ts, and those for deleting in prune.ts.

import { DIRECTIVES } from '../model/annotations.ts';
import { type DeclaredAppChart, describeDeletion, hasNoSpec, type LiveAppChart } from '../model/appchart.ts';
import { FIRST_WITH_PUSH, isKnownOlder } from '../model/epinio-version.ts';
import { sameLocation, splitChartReference, versionNamedBy } from '../model/location.ts';
import { canonicalOwner } from '../model/ownership.ts';
import { describeReason, type Reason, reason } from '../model/reason.ts';
import { listSome } from '../model/wording.ts';
import type { PlanContext } from './context.ts';
import type { Proposal, Reviewed } from './proposal.ts';
import { noPlaceholder } from './values.ts';
import { chartMustWork, noBrokenDeploys, nothingUnchecked } from './verdicts.ts';

export const NESTED_SPEC_ADVICE = 'write it as a document of its own, or --ignore that file';

/** Why an AppChart is not ours, such as `belongs to example.com/acme/charts`. */
export function describeOwner({ isCopy }: PlanContext, live: LiveAppChart): string {
  const { marks } = live;
  if (!marks) return 'was not made by chartsync';
  if (isCopy(live)) return `is a copy of ${marks.name || 'another AppChart'}, marks included`;
  return marks.owner ? `belongs to ${canonicalOwner(marks.owner)}` : 'was applied with no owner';
}

/** Never change an AppChart that we did not write, unless it is adopted. */
export function onlyOurs(context: PlanContext, { name }: DeclaredAppChart): Reason | undefined {
  const { isOurs, policy, desired } = context;
  const live = context.live(name);
  if (!live) return undefined;
  if (live.untouchable) {
    const { fact, wayOut = 'declare yours under another name' } = live.untouchable;
    return reason('untouchable', `${fact}, so it is never taken over`, wayOut);
  }
  if (isOurs(live) || policy.adopt) return undefined;
  const asOwner =
    live.marks?.owner && !desired.owner
      ? `, or --owner ${canonicalOwner(live.marks.owner)} if this is that repository`
      : '';
  return reason('not-ours', `it exists and ${describeOwner(context, live)}`, `pass --adopt to take it over${asOwner}`);
}

/** What is written to an AppChart that is being deleted is lost with it. */
function notBeingDeleted({ live }: PlanContext, { name }: DeclaredAppChart): Reason | undefined {
  const finalizers = live(name)?.awaitedFinalizers;
  return finalizers && reason('being-deleted', describeDeletion(finalizers), 'apply again once it is gone');
}

/** A part of the repository that this run has not read may say more about the AppChart. */
function wholeSourceScanned(
  { live, policy, observed, desired }: PlanContext,
  declared: DeclaredAppChart,
): Reason | undefined {
  const recorded = live(declared.name)?.marks?.source ?? '';
  if (policy.adopt || recorded === declared.source) return undefined;
  const list = recorded && hasNoSpec(declared) && desired.nestedSpecs?.get(declared.versionOf ?? declared.name);
  if (list)
    return reason('spec-in-list', `${list} has its spec inside a list, where it is not read`, NESTED_SPEC_ADVICE);
  if (observed.unscannedSources.has(recorded)) {
    const fact = `it comes from ${recorded}, which this run does not scan or cannot read`;
    return reason('source-not-scanned', fact, 'scan that too, or pass --adopt to move it here');
  }
  const spec = hasNoSpec(declared) && observed.unscannedClaims.get(declared.source);
  if (!spec) return undefined;
  const fact = `the spec of this chart is ${spec}, which this run does not scan or cannot read`;
  return reason('spec-not-scanned', fact, 'scan that too, or pass --adopt to publish the chart without it');
}

/** An older commit does not undo a newer one. */
function noOlderCommit({ observed }: PlanContext, { declared }: { declared: DeclaredAppChart }): Reason[] {
  const doubt = observed.newerWrites?.get(declared.name);
  return doubt ? [doubt] : [];
}

/** An older Epinio accepts an AppChart that points into an OCI registry, and then fails every deploy. */
function epinioCanDeploy({ observed }: PlanContext, declared: DeclaredAppChart): Reason | undefined {
  const { epinioVersion, chartServers } = observed;
  if (!isKnownOlder(epinioVersion, FIRST_WITH_PUSH)) return undefined;
  if (declared.chart && !chartServers) {
    const fact = `Epinio ${epinioVersion} cannot deploy a pushed chart by itself, and its API cannot store one`;
    return reason('epinio-too-old', fact, 'run chartsync setup, and use a kubeconfig in place of --epinio-url');
  }
  if (!declared.spec.helmRepo.startsWith('oci://')) return undefined;
  return reason(
    'epinio-too-old',
    `Epinio ${epinioVersion} cannot deploy a chart in an OCI registry`,
    `upgrade to ${FIRST_WITH_PUSH}, or point helmChart at a tarball URL`,
  );
}

/**
 * An entry from format 1 of the lock does not record its overlay, so the work tree's is used. That must not change the
 * environment. A write goes ahead only if it brings another pin, with the overlay that the pin's commit has.
 */
function overlayWasPromoted(context: PlanContext, { declared, live, fields }: Proposal): Reason[] {
  const { name, versionOf = name, chart, pinnedAt, unpinnedOverlay } = declared;
  if (!unpinnedOverlay) return [];
  // Turning the policy `versioned` on or off gives the AppChart another name.
  const otherName = () =>
    context.observed.appCharts.find(
      (other) => (other.marks?.versionOf ?? other.name) === versionOf && other.marks?.commit === pinnedAt,
    );
  const before = live ?? otherName();
  // The lock has the digest of a pushed chart, so its location cannot change without a promotion.
  const changed = live
    ? fields.map(({ field }) => field).filter((field) => !chart || !/^helm/.test(field))
    : ['the name'];
  if (!before || !context.isOurs(before) || changed.length === 0) return [];
  if (before.marks?.commit !== pinnedAt && unpinnedOverlay.isAsCommitted()) return [];
  const { environment } = context.desired;
  return [
    reason(
      'overlay-not-promoted',
      `its entry in chartsync.lock is from before pins covered overlays, and ${listSome(changed)} would change without a promotion`,
      `undo the edit, or run chartsync promote ${versionOf} --to ${environment} --overlay-only`,
    ),
  ];
}

/** While apps use an AppChart, its chart and location change only as its in-use policy allows. */
function noChangeBehindApps({ observed }: PlanContext, proposal: Proposal): Reason[] {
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
  const versioned = 'versioned to publish the new version beside it, for chartsync rollout --to';
  const where = `in chartsync.yaml, or as the spec's annotation ${DIRECTIVES.inUse}`;
  if (fixedWhileInUse)
    return [reason('in-use', `${fact}, which this target refuses`, `set in-use: ${versioned} (${where})`)];
  if (declared.inUse === 'update') return [];
  return [reason('in-use', fact, `set in-use: update to change it in place, or ${versioned} (${where})`)];
}

/** Why it would do harm to point the AppChart at a chart that is missing. Undefined when it would do none. */
function describeWhatDependsOnIt(
  { observed, isOurs }: PlanContext,
  { declared, live, use, location }: Proposal,
): string | undefined {
  if (use.inUse) return `it is ${use.inUse}`;
  if (location.removeTags) return 'its stored chart would be removed';
  if (live) return undefined;
  const family = declared.versionOf ?? declared.name;
  const earlier = observed.appCharts.find(
    (other) => (other.marks?.versionOf ?? other.name) === family && isOurs(other),
  );
  return earlier && `it would supersede ${earlier.name}`;
}

/**
 * Apps are never pointed at a chart that its host says is not there, and a stored chart or an earlier version is never
 * given up for one. A host that is out of reach proves nothing, and gives only a warning.
 */
function newChartExists(context: PlanContext, proposal: Proposal): Reason[] {
  const missing = context.observed.missingCharts?.get(proposal.declared.name);
  if (!missing || context.willStore(proposal.location.spec)) return [];
  const stake = describeWhatDependsOnIt(context, proposal);
  return stake ? [reason('chart-absent', `${stake}, and the new chart is not there: ${describeReason(missing)}`)] : [];
}

/** Epinio reads a Helm repository's index once, so it cannot deploy a version that was published after that. */
function indexIsFresh({ observed, policy, use }: PlanContext, { declared, location }: Proposal): Reason[] {
  const { helmRepo, helmChart } = location.spec;
  if (policy.allowUnchecked || !observed.newerThanEpinio?.has(declared.name)) return [];
  const users = observed.appCharts.filter(({ name, spec }) => spec.helmRepo === helmRepo && use(name).inUse);
  // With a range, Epinio goes on deploying the newest version that it knows.
  if (users.length === 0 || !versionNamedBy(location.spec)) return [];
  const fact = `${helmChart} was published after Epinio started, and Epinio keeps a Helm repository's index from its first deploy`;
  const wayOut =
    "restart the Deployment epinio-server, or use the tarball's URL as helmChart, or pass --allow-unchecked";
  return [reason('index-cached', fact, wayOut)];
}

/** Warns of that cached index on a change that goes ahead, since the dates are not always known. */
export function explainStaleIndex({ observed }: PlanContext, { live, location }: Proposal): Reason[] {
  const { helmRepo, helmChart } = location.spec;
  const isHelmRepository = helmRepo !== '' && !helmRepo.startsWith('oci://');
  if (!isHelmRepository || (live && sameLocation(live.spec, location.spec))) return [];
  const known = observed.appCharts.filter(({ spec }) => spec.helmRepo === helmRepo);
  if (known.length === 0) return [];

  const { chart, version } = splitChartReference(helmChart);
  const effect = versionNamedBy(location.spec)
    ? `if ${chart} ${version} was published after that, every deploy of it fails`
    : `it does not see versions of ${chart} that were published after that`;
  const fact = `Epinio reads a Helm repository's index only once: ${effect}`;
  return [reason('index-cached', fact, 'restart the Deployment epinio-server after the apply')];
}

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
