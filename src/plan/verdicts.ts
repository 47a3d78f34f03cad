// The safety rules that rest on the review: the contract, broken deploys, and what could not be checked.

import { DIRECTIVES } from '../model/annotations.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import { blamesChange, failure, type Gap, isFailure, isFault } from '../model/finding.ts';
import { type Reason, reason } from '../model/reason.ts';
import { listSome } from '../model/wording.ts';
import type { PlanContext } from './context.ts';
import { groupByFinding } from './impact.ts';
import type { Reviewed } from './proposal.ts';
import { describeBreak, findBrokenBySettings } from './settings.ts';

/** A chart in which the checks found an error is not published. */
export function chartMustWork(_context: PlanContext, { review }: Reviewed): Reason[] {
  const rules = new Set(review.problems.filter(({ severity }) => severity === 'error').map(({ rule }) => rule));
  if (rules.size === 0) return [];
  const fact = `the chart would not work with Epinio (${listSome([...rules])})`;
  return [
    reason(
      'contract',
      fact,
      'fix the errors that are listed for it, or turn off a rule that is wrong about it with chartsync/skip-rules',
    ),
  ];
}

/** Each way in which the change would fail an app's next deploy, or the first one of a new app. */
export function findBrokenDeploys({ live, use, location, review }: Reviewed): Reason[] {
  return [
    // Settings can break apps in a change that renders nothing, so the planner judges them itself.
    ...(live ? findBrokenBySettings(live.spec.settings, location.spec.settings, use) : []),
    ...groupByFinding(review.verdicts, blamesChange)
      .filter(({ finding }) => finding.code !== 'setting-refused')
      .map(({ apps, finding }) => reason('breaks-apps', describeBreak(apps, finding.fact), finding.wayOut)),
    ...review.findings
      .filter(isFault)
      .map(({ fact, wayOut }) => reason('breaks-new-apps', `breaks the first deploy of a new app: ${fact}`, wayOut)),
  ];
}

function isAllowedByAnnotation({ version, breakingVersion }: DeclaredAppChart): boolean {
  return version !== undefined && version.replace(/^v/, '') === breakingVersion?.replace(/^v/, '');
}

/** A change that would fail an app's next deploy is blocked, unless that is allowed. */
export function noBrokenDeploys({ policy }: PlanContext, proposal: Reviewed): Reason[] {
  const { declared, location } = proposal;
  if (policy.allowBreaking || isAllowedByAnnotation(declared)) return [];
  // The annotation has to name the version that is published, which may not be this one.
  const version = location.blockers.some(({ code }) => code === 'version-taken') ? 'NEW_VERSION' : declared.version;
  const allow = version
    ? `accept that with the annotation ${DIRECTIVES.allowBreaking}: ${version}, or pass --allow-breaking`
    : 'pass --allow-breaking';
  return findBrokenDeploys(proposal).map(({ code, fact, wayOut = 'fix the chart' }) =>
    reason(code, fact, `${wayOut}, or ${allow}`),
  );
}

/** Only Epinio's version tells whether apps can follow an AppChart into an OCI registry. */
function findVersionGap({ observed }: PlanContext, { live, use, location }: Reviewed): Gap[] {
  const [wasPulled, isPulled] = [live?.spec, location.spec].map((spec) => spec?.helmRepo.startsWith('oci://'));
  return observed.versionGap && use.inUse && isPulled && !wasPulled ? [observed.versionGap] : [];
}

/** Apps that could not be listed have no verdict, and their settings were not read. */
function findAppsGap({ observed }: PlanContext, { use, changesRendering, changesSettings }: Reviewed): Gap[] {
  return observed.appsGap && use.doubt && (changesRendering || changesSettings) ? [observed.appsGap] : [];
}

function findPinGap({ declared }: Reviewed): Gap[] {
  const fact = 'its chart cannot be downloaded, and so may not be the one that was promoted';
  return declared.pinnedContent?.isUnchecked ? [failure('read-failed', fact)] : [];
}

/** Each failure that kept the change from being checked. */
export function findUnchecked(context: PlanContext, proposal: Reviewed): Reason[] {
  const { review } = proposal;
  const ofApps = groupByFinding(review.verdicts, isFailure);
  const others = [
    ...review.findings,
    ...findVersionGap(context, proposal),
    ...findAppsGap(context, proposal),
    ...findPinGap(proposal),
  ]
    .filter(isFailure)
    .filter(({ fact }) => !ofApps.some(({ finding }) => finding.fact === fact));
  return [...ofApps, ...others.map((finding) => ({ finding, apps: [] }))].map(({ apps, finding }) =>
    reason(
      'unchecked',
      `could not be checked${apps.length > 0 ? ` for ${listSome(apps)}` : ''}: ${finding.fact}`,
      finding.wayOut,
    ),
  );
}

/** A change that could not be checked is not published. `--allow-breaking` does not accept that. */
export function nothingUnchecked(context: PlanContext, proposal: Reviewed): Reason[] {
  if (context.policy.allowUnchecked) return [];
  return findUnchecked(context, proposal).map(({ code, fact, wayOut = 'run it again once that is fixed' }) =>
    reason(code, fact, `${wayOut}, or pass --allow-unchecked`),
  );
}
