import { parseVersion } from '../lib/version-range.ts';
import { sameLocation, splitChartReference } from '../model/location.ts';
import { type Reason, reason } from '../model/reason.ts';
import type { PlanContext } from './context.ts';
import type { Proposal } from './proposal.ts';

/**
 * Epinio reads a Helm repository's index at the first deploy from it, and keeps it until its server restarts.
 * No API tells what it holds, so this cannot block.
 */
export function staleIndex({ observed }: PlanContext, { live, location }: Proposal): Reason[] {
  const { helmRepo, helmChart } = location.spec;
  const isHelmRepository = helmRepo !== '' && !helmRepo.startsWith('oci://');
  if (!isHelmRepository || (live && sameLocation(live.spec, location.spec))) return [];
  const known = observed.appCharts.filter(({ spec }) => spec.helmRepo === helmRepo);
  if (known.length === 0) return [];

  const { chart, version } = splitChartReference(helmChart);
  const isExact = /^v?\d+\.\d+\.\d/.test(version) && parseVersion(version) !== undefined;
  const effect = isExact
    ? `if ${chart} ${version} was published after that, every deploy of it fails`
    : `it does not see versions of ${chart} that were published after that`;
  const fact = `Epinio reads a Helm repository's index only once: ${effect}`;
  return [reason('index-cached', fact, 'restart the Deployment epinio-server after the apply')];
}
