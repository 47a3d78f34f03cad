import { sameLocation, splitChartReference, versionNamedBy } from '../../model/location.ts';
import { type Reason, reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';
import type { Proposal } from '../proposal.ts';

/** Where the dates show that an app may have made Epinio read the index before the version was in it. */
export function indexIsFresh({ observed, policy, use }: PlanContext, { declared, location }: Proposal): Reason[] {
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

/** The same, as a remark on a change that goes ahead. */
export function staleIndex({ observed }: PlanContext, { live, location }: Proposal): Reason[] {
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
