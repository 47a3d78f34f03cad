import type { DeclaredAppChart } from '../../model/appchart.ts';
import { FIRST_WITH_PUSH, isKnownOlder } from '../../model/epinio-version.ts';
import { type Reason, reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';

/** An older Epinio accepts an AppChart that points into an OCI registry, and then fails every deploy. */
export function epinioCanDeploy({ observed }: PlanContext, declared: DeclaredAppChart): Reason | undefined {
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
