import { type DeclaredAppChart, hasNoSpec, type LiveAppChart } from '../model/appchart.ts';
import { FIRST_WITH_PUSH, isKnownOlder } from '../model/epinio-version.ts';
import { isPushed, repositoryOf, splitChartReference } from '../model/location.ts';
import type { PlanContext, Use } from './context.ts';

export function describeOwner({ marks }: LiveAppChart): string {
  if (!marks) return 'was not made by chartsync';
  return marks.owner ? `belongs to ${marks.owner}` : 'was applied with no owner';
}

/** Rule 6. */
export function ownershipBlocker({ isOurs, policy, desired }: PlanContext, live: LiveAppChart): string | undefined {
  if (live.untouchable) return `it ${live.untouchable}, so it is never taken over; declare yours under another name`;
  if (isOurs(live) || policy.adopt) return undefined;
  const asOwner =
    live.marks?.owner && !desired.owner ? `, or --owner ${live.marks.owner} if this is that repository` : '';
  return `it exists and ${describeOwner(live)}; pass --adopt to take it over${asOwner}`;
}

/** Rule 8, for a part of the repository that this run has not read, and that says more about this AppChart. */
export function unscannedBlocker(
  { live, policy, observed }: PlanContext,
  declared: DeclaredAppChart,
): string | undefined {
  const recorded = live(declared.name)?.marks?.source ?? '';
  if (policy.adopt || recorded === declared.source) return undefined;
  if (observed.unscannedSources.has(recorded)) {
    return `it comes from ${recorded}, which this run does not scan or cannot read; scan that too, or pass --adopt to move it here`;
  }
  const spec = hasNoSpec(declared) && observed.unscannedClaims.get(declared.source);
  return spec
    ? `the spec of this chart is ${spec}, which this run does not scan or cannot read; scan that too, or pass --adopt to publish the chart without it`
    : undefined;
}

export function versionBlocker({ observed }: PlanContext, declared: DeclaredAppChart): string | undefined {
  if (!isKnownOlder(observed.epinioVersion, FIRST_WITH_PUSH)) return undefined;
  if (!declared.chart && !declared.spec.helmRepo.startsWith('oci://')) return undefined;
  const kind = declared.chart ? 'a pushed chart' : 'a chart in an OCI registry';
  return `Epinio ${observed.epinioVersion} cannot deploy ${kind}; upgrade to ${FIRST_WITH_PUSH}, or point helmChart at a tarball URL`;
}

/** Rule 4, for a change of the chart or its location. */
export function inUseBlocker(
  { observed }: PlanContext,
  declared: DeclaredAppChart,
  { inUse }: Use,
): string | undefined {
  if (!inUse) return undefined;
  const fact = `its chart would change while it is ${inUse}`;
  const beside = 'chartsync/in-use: versioned publishes the new version beside it';
  if (declared.inUse === 'versioned') {
    return `${fact}; ${declared.versionOf ? 'raise the version' : 'the versioned policy needs an exact version in helmChart'}`;
  }
  if (observed.limits.fixedWhileInUse) return `${fact}, which this target refuses; the annotation ${beside}`;
  if (declared.inUse === 'update') return undefined;
  return `${fact}; the annotation chartsync/in-use: update changes it in place, and ${beside}`;
}

/** Whether the live AppChart has tags in the registry that are its own to remove; a text when that is unknown. */
export function ownsTags({ observed: { registry } }: PlanContext, live: LiveAppChart): boolean | string {
  const looksPushed = splitChartReference(live.spec.helmChart).chart === repositoryOf(live.name);
  if (!looksPushed && !live.marks?.cleanup) return false;
  if ('unknown' in registry) return `its chart has to leave the registry, but ${registry.unknown}`;
  return Boolean(live.marks?.cleanup) || isPushed(registry.url, live.name, live.spec);
}
