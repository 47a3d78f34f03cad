import type { KubeObject } from '../../kube/objects.ts';
import type { Fault } from '../../model/finding.ts';
import { risk } from '../../model/finding.ts';
import { checkByRules } from './by-rules.ts';
import type { Attempt, Check, Found } from './check.ts';
import { newClaims } from './claims.ts';
import { tryObjects } from './dry-run.ts';
import { checkIngresses } from './ingresses.ts';
import { losses } from './losses.ts';
import { neverReady } from './never-ready.ts';
import { tryPod } from './new-pod.ts';
import { referencesOf } from './pod-references.ts';
import { checkPodWaits } from './pod-waits.ts';
import { objectShares } from './quota.ts';
import { missingReferences } from './references.ts';
import { reviewerRisks } from './risks.ts';
import { type Rollout, rolloutsOf } from './rollout-shape.ts';
import { checkScheduling } from './scheduling.ts';
import { checkServed } from './served.ts';
import { checkWaits } from './waits.ts';

/** The objects, and then their Pods. The API server's word on an object replaces the rules for it. */
async function checkObjectsAndPods(attempt: Attempt): Promise<Found[]> {
  const { evidence, level, reads, isReal } = attempt;
  const found: Found[] = [];
  const server = evidence && reads && isReal && level === 'dry-run' ? { evidence, reads } : undefined;
  const verdicts = server && (await tryObjects(attempt, server.evidence, server.reads, found));
  const needsRules = (object: KubeObject) => (verdicts?.get(object) ?? 'unreadable') === 'unreadable';
  found.push(...(await checkByRules(attempt, needsRules)));

  async function podFaults(rollout: Rollout): Promise<Fault[]> {
    const { workload, old } = rollout;
    // Where the deployed objects are only assumed, so is that the old Pods found what they need, and that
    // Epinio made the namespace's service account.
    const account = { kind: 'ServiceAccount', name: attempt.release.namespace, keys: [] };
    const met = new Set(
      (isReal ? [] : [account, ...(old ? referencesOf(old) : [])]).map((each) => JSON.stringify(each)),
    );
    const references = referencesOf(workload);
    const isMet = (each: object) => met.has(JSON.stringify(each));
    const missing = await Promise.all([
      missingReferences(references.filter(isMet), workload.object, attempt, undefined, found),
      missingReferences(
        references.filter((each) => !isMet(each)),
        workload.object,
        attempt,
        reads,
        found,
      ),
    ]).then((lists) => lists.flat());
    if (missing.length > 0 || (verdicts?.get(workload.object) ?? 'accepted') !== 'accepted') return missing;
    const stuck = neverReady(rollout, attempt);
    if (stuck.length > 0) return stuck;
    const asks = server && workload.object.kind !== 'Pod';
    const refused = asks ? await tryPod(rollout, attempt, server.evidence.cluster, server.reads, found) : [];
    if (refused.length > 0) return refused;
    const waiting = await checkPodWaits(rollout, attempt, evidence && reads, found);
    return waiting.length > 0 || !reads || !evidence ? waiting : checkScheduling(rollout, attempt, reads, found);
  }

  for (const rollout of rolloutsOf(attempt)) {
    const faults = await podFaults(rollout);
    if (rollout.isAwaited) found.push(...faults);
    else found.push(...faults.map(({ fact }) => risk(`Helm does not wait for it, but ${fact}`)));
  }
  if (server) found.push(...(await objectShares(attempt, server.reads)));
  return found;
}

const CHECKS: readonly Check[] = [
  reviewerRisks,
  losses,
  checkServed,
  checkObjectsAndPods,
  checkIngresses,
  checkWaits,
  newClaims,
];

/** Everything that would fail one deploy, might fail it, or could not be checked. */
export async function checkDeploy(attempt: Attempt): Promise<Found[]> {
  return (await Promise.all(CHECKS.map((check) => check(attempt)))).flat();
}
