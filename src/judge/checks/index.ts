// The checks of one deploy. A fault needs proof: the API server's refusal, or a rule whose inputs were all read.
// What depends on something that cannot be seen is a risk, and a read that failed is a gap.
import { isFault } from '../../model/finding.ts';
import { checkObjectQuotas } from './admission.ts';
import { type Attempt, BEYOND_LEVEL, type Check, type CheckResult, gather } from './check.ts';
import { tryObjects } from './dry-run.ts';
import { checkNames, checkServed, checkValidity } from './objects.ts';
import { checkPods } from './pods.ts';
import { checkRoutes } from './routes.ts';
import { checkLosses, checkPrivileges, checkUpdates } from './updates.ts';
import { checkVolumeClaims } from './volumes.ts';

const CHECKS: readonly Check[] = [
  checkPrivileges,
  checkLosses,
  checkServed,
  checkUpdates,
  checkValidity,
  checkNames,
  checkPods,
  checkObjectQuotas,
  checkRoutes,
  checkVolumeClaims,
];

/** Everything that would fail one deploy, might fail it, or could not be checked. */
export async function checkDeploy(attempt: Attempt): Promise<CheckResult[]> {
  const tried = await tryObjects(attempt);
  const found = [...tried.found, ...(await gather(CHECKS, (check) => check(attempt, tried.verdicts)))];
  const faults = found.filter(isFault);
  function isRepeat(each: CheckResult): boolean {
    if (!isFault(each)) return false;
    // The server says only that a claim's spec is immutable, where a rule names the field.
    if (each.code === 'immutable-field') return faults.some(({ key }) => key.startsWith(`${each.key}.`));
    // The server and our own sums can both find that a quota is full.
    return each.code === 'quota-exceeded' && each !== faults.find(({ key }) => key === each.key);
  }
  return found.filter((each) => each !== BEYOND_LEVEL && !isRepeat(each));
}
