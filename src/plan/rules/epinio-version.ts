import type { DeclaredAppChart } from '../../model/appchart.ts';
import { FIRST_WITH_PUSH, isKnownOlder } from '../../model/epinio-version.ts';
import { type Reason, reason } from '../../model/reason.ts';
import type { PlanContext } from '../context.ts';

/** An older Epinio accepts an AppChart that points into an OCI registry, and then fails every deploy. */
export function epinioCanDeploy({ observed }: PlanContext, declared: DeclaredAppChart): Reason | undefined {
  if (!isKnownOlder(observed.epinioVersion, FIRST_WITH_PUSH)) return undefined;
  if (!declared.chart && !declared.spec.helmRepo.startsWith('oci://')) return undefined;
  const kind = declared.chart ? 'a pushed chart' : 'a chart in an OCI registry';
  return reason(
    'epinio-too-old',
    `Epinio ${observed.epinioVersion} cannot deploy ${kind}`,
    `upgrade to ${FIRST_WITH_PUSH}, or point helmChart at a tarball URL`,
  );
}
