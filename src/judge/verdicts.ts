// Tells what the change is to blame for, once all apps have been tried.
import type { App } from '../model/appchart.ts';
import type { Fault } from '../model/finding.ts';
import { type Reason, reason } from '../model/reason.ts';
import { groupBy } from '../model/records.ts';
import type { Verdict } from '../model/verdict.ts';
import { type QuotaShare, quotaFault } from './checks/check.ts';
import type { AppResult } from './chunk.ts';
import type { Outcome } from './examine.ts';

function distinct<Code extends string>(reasons: readonly Reason<Code>[]): Reason<Code>[] {
  return [...new Map(reasons.map(({ code, fact, wayOut }) => [fact, reason(code, fact, wayOut)])).values()];
}

function happensAnyway({ key, code }: Fault, without: Outcome | undefined): boolean {
  if (!without) return false;
  // A deploy that does not even render cannot fail worse, but it does keep the app's Pods and data.
  const isLoss = code === 'data-lost' || code === 'controller-replaced';
  return without.faults.some((fault) => fault.key === key || (!without.isRendered && !isLoss));
}

export function verdictsOf(
  appResults: readonly AppResult[],
  isNew: (app: App) => boolean,
  notes: readonly string[],
): Verdict[] {
  const existing = appResults.filter(({ app }) => !isNew(app));
  const claims = existing.flatMap(({ withChange }) => withChange.claims);
  const claimants = groupBy(claims, ({ key }) => key);
  const claimedAnyway = new Set(existing.flatMap(({ without }) => without?.claims.map(({ key }) => key) ?? []));
  const overQuota = sharedQuotas(existing.flatMap(({ withChange }) => withChange.quotaShares));
  const overQuotaAnyway = sharedQuotas(existing.flatMap(({ without }) => without?.quotaShares ?? []));

  return appResults.map(({ app, facts, state, version, releaseStatus, withChange, without }) => {
    const rivals = ({ key }: { key: string }) => (claimants.get(key)?.length ?? 0) - (isNew(app) ? 0 : 1);
    const wanted = withChange.claims.filter((claim) => rivals(claim) > 0);
    // A chart may be meant for one app in each namespace, so there a name does not stop the new app that we made up.
    const contested = wanted.filter(({ isClusterWide }) => isClusterWide || !isNew(app));
    const wasClaimed = ({ key }: { key: string }) =>
      isNew(app) ? claimedAnyway.has(key) : (without?.claims.some((claim) => claim.key === key) ?? false);
    const hasOwnShortage = withChange.faults.some(({ code }) => code === 'quota-exceeded');
    const shortages = hasOwnShortage || isNew(app) ? [] : overQuota(withChange.quotaShares);
    const shortAnyway = new Set(overQuotaAnyway(without?.quotaShares ?? []).map(({ quotaKey }) => quotaKey));
    const oldShortages: Fault[] = shortages.filter(({ quotaKey }) => shortAnyway.has(quotaKey));
    const isOld = (fault: Fault) =>
      happensAnyway(fault, without) ||
      oldShortages.includes(fault) ||
      contested.some((claim) => claim.fault === fault && wasClaimed(claim));
    const faults = [...withChange.faults, ...contested.map(({ fault }) => fault), ...shortages];
    const crowded = wanted.filter((claim) => !contested.includes(claim) && !wasClaimed(claim));
    return {
      app,
      evidence: facts.level,
      state,
      deployed: version,
      releaseStatus,
      nextDeploy: faults.length > 0 ? 'breaks' : withChange.gaps.length > 0 ? 'unknown' : 'ok',
      breaks: distinct(faults.filter((fault) => !isOld(fault))),
      breaksAnyway: distinct(faults.filter(isOld)),
      ...(crowded.length > 0 && { crowded: crowded.map(({ fault }) => fault.fact) }),
      notChecked: [...new Map(withChange.gaps.map((gap) => [gap.fact, gap])).values()],
      diff: withChange.diff,
      notes: [...new Set([...withChange.notes, ...notes])],
      risks: [...new Set([...(withChange.risks ?? []), ...notes])],
    };
  });
}

// A quota can have room for each new object alone, and not for all that the apps of its namespace get.

export interface Shortage extends Fault {
  /** The same for the same entry of the same quota. */
  quotaKey: string;
}

const keyOf = ({ namespace, quota, entry }: QuotaShare) => `${namespace}/${quota}/${entry}`;

/** Takes the shares of all apps. Gives a function that finds what one app runs into if it deploys last. */
export function sharedQuotas(all: readonly QuotaShare[]): (own: readonly QuotaShare[]) => Shortage[] {
  const totals = new Map(
    [...groupBy(all, keyOf)].map(([key, shares]) => [
      key,
      shares.reduce((sum, { lasting }) => sum + Math.max(0, lasting), 0),
    ]),
  );
  const isExceeded = (share: QuotaShare) =>
    share.lasting > 0 && (totals.get(keyOf(share)) ?? 0) - share.lasting + share.peak > share.room;
  return (own) =>
    own.filter(isExceeded).map((share) => {
      const { quota, entry } = share;
      const fact = `what the apps of its namespace get exceeds ${entry} of the ResourceQuota ${quota}, taken together`;
      return { ...quotaFault(share, fact), quotaKey: keyOf(share) };
    });
}
