// Tells what the change does to each app, and what it is to blame for.

import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../kube/objects.ts';
import { foldVersionLabels, type Pair, pairUp } from '../kube/pairs.ts';
import { findWorkloads } from '../kube/workload.ts';
import type { App, AppChartSpec } from '../model/appchart.ts';
import { blamesChange, type Fault, type Finding, fault, isFault, limit, note, type Remark } from '../model/finding.ts';
import { groupBy, pick } from '../model/records.ts';
import { acceptedValues, describeRefusals } from '../model/setting.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Redactor } from '../report/hide-values.ts';
import { diffObjects } from '../report/object-diff.ts';
import { type CheckResult, type Claim, isDemand, type QuotaShare, quotaFault } from './checks/check.ts';
import type { DeployResult } from './deploy.ts';

/** What is kept of an app once its objects are gone. */
export interface AppFindings extends Omit<Verdict, 'findings'> {
  withChange: CheckResult[];
  /** Empty where it was not needed, or cannot be known. */
  without: CheckResult[];
}

const isClaim = (found: CheckResult): found is Claim => found.kind === 'claim';
const isShare = (found: CheckResult): found is QuotaShare => found.kind === 'quota';

/** A fault happens anyway only when the same app has it, for the same cause, without the change. */
export function blame(withChange: readonly CheckResult[], without: readonly CheckResult[]): CheckResult[] {
  const known = new Set(without.filter(isFault).map(({ key }) => key));
  return withChange.map((found) =>
    isFault(found) && known.has(found.key) ? { ...found, happensAnyway: true } : found,
  );
}

/** Two faults can read alike, as when a name is hidden. One that happens anyway must not stand for a new one. */
export function distinct(findings: readonly Finding[]): Finding[] {
  return [...new Map(findings.map((each) => [`${blamesChange(each)} ${each.fact}`, each])).values()];
}

/** Epinio checks an app's settings before it calls Helm. `before` declares them without the change. */
export function settingFaults({ settings }: App, after: AppChartSpec, before?: AppChartSpec): Fault[] {
  const accepted = before ? acceptedValues(before.settings, settings) : settings;
  const faultsFor = (values: App['settings'], happensAnyway: boolean) =>
    describeRefusals(after.settings, values).map((fact) => ({
      ...fault('setting-refused', fact, fact, "change the app's settings"),
      happensAnyway,
    }));
  return [
    ...faultsFor(accepted, false),
    ...faultsFor(
      pick(settings, (name) => !Object.hasOwn(accepted, name)),
      true,
    ),
  ];
}

const podTemplateOf = (object?: KubeObject) => object && findWorkloads([object])[0]?.pod;

export function replacesPods(pairs: readonly Pair[]): boolean {
  return pairs.some(
    ({ before, after }) => after && !after.isHook && !isDeepStrictEqual(podTemplateOf(before), podTemplateOf(after)),
  );
}

/**
 * The diff of an app's objects, and a note on the labels that it leaves out. An app that is behind has `without`, what the
 * current chart would give it. The way there is then pending, and only the rest is the change's.
 */
export function describeEffect(
  withChange: DeployResult,
  without: DeployResult | undefined,
  namespace: string,
  redactor: Redactor,
) {
  const { pairs, objects } = withChange;
  if (!pairs || !objects) return { found: withChange.found };
  const compare = (some: readonly Pair[]) => {
    const folded = foldVersionLabels(some);
    return { diff: diffObjects(folded.pairs, redactor), notes: folded.notes.map(note) };
  };
  const whole = compare(pairs);
  // A rollback takes back what the app never got.
  if (!without?.objects || !without.pairs || whole.diff === '')
    return { diff: whole.diff, found: [...withChange.found, ...whole.notes] };

  const own = compare(pairUp(without.objects, objects, namespace));
  const oldRisks = new Set(without.found.flatMap((found) => (found.kind === 'risk' ? found.fact : [])));
  const isPending = (found: CheckResult): found is Remark => found.kind === 'risk' && oldRisks.has(found.fact);
  const pending = { diff: compare(without.pairs).diff, risks: withChange.found.filter(isPending) };
  if (pending.diff === '') return { diff: own.diff, found: [...withChange.found, ...own.notes] };
  return { diff: own.diff, pending, found: [...withChange.found.filter((found) => !isPending(found)), ...own.notes] };
}

const quotaKey = ({ namespace, quota, entry }: QuotaShare) => `${namespace}/${quota}/${entry}`;

/** A quota can have room for each app alone, and not for all. The result tells what one app runs into if it deploys last. */
function shareQuotas(all: readonly CheckResult[]): (own: readonly CheckResult[]) => Fault[] {
  const totals = new Map<string, number>();
  for (const share of all.filter(isShare))
    totals.set(quotaKey(share), (totals.get(quotaKey(share)) ?? 0) + Math.max(0, share.lasting));
  const isExceeded = (share: QuotaShare) =>
    share.lasting > 0 && (totals.get(quotaKey(share)) ?? 0) - share.lasting + share.peak > share.room;
  return (own) =>
    own
      .filter(isShare)
      .filter(isExceeded)
      .map((share) => {
        const fact = `what the apps of its namespace get exceeds ${share.entry} of the ResourceQuota ${share.quota}, taken together`;
        return quotaFault(share, fact);
      });
}

/** Settles the names and the quotas that apps compete for, which takes all of them. */
export function settleConflicts(all: readonly AppFindings[], isNew: (app: App) => boolean): Verdict[] {
  const existing = all.filter(({ app }) => !isNew(app));
  const [withChange, without] = [existing.flatMap((each) => each.withChange), existing.flatMap((each) => each.without)];
  const claimants = groupBy(withChange.filter(isClaim), ({ key }) => key);
  const claimedAnyway = new Set(without.filter(isClaim).map(({ key }) => key));
  const [shortages, shortagesAnyway] = [shareQuotas(withChange), shareQuotas(without)];

  function competeAsExisting(tried: AppFindings): CheckResult[] {
    const contested = tried.withChange.filter(isClaim).filter(({ key }) => (claimants.get(key)?.length ?? 0) > 1);
    const claimedBefore = new Set(tried.without.filter(isClaim).map(({ key }) => key));
    const isShort = tried.withChange.some((found) => isFault(found) && found.code === 'quota-exceeded');
    return [
      ...contested.map((claim) => ({ ...claim.fault, happensAnyway: claimedBefore.has(claim.key) })),
      ...(isShort ? [] : blame(shortages(tried.withChange), shortagesAnyway(tried.without))),
    ];
  }

  function competeAsNew({ app, withChange: found }: AppFindings): CheckResult[] {
    // That a neighbour takes the name is certain only where the cluster shows what it has deployed.
    const hasNeighbours = existing.some((other) => other.deployed && other.app.namespace === app.namespace);
    return found
      .filter(isClaim)
      .filter(({ key }) => claimants.has(key) && !claimedAnyway.has(key))
      .map((claim) => (claim.isClusterWide || hasNeighbours ? claim.fault : limit('name-contested', claim.fault.fact)));
  }

  return all.map((tried) => {
    const { withChange: found, without: _, ...verdict } = tried;
    const findings = [...found, ...(isNew(tried.app) ? competeAsNew : competeAsExisting)(tried)].filter(
      (each): each is Finding => !isDemand(each),
    );
    return { ...verdict, findings: distinct(findings) };
  });
}
