import type { KubeObject } from '../../kube/objects.ts';
import { checkByRules } from './by-rules.ts';
import { type Attempt, type Fault, type Findings, noFindings } from './check.ts';
import { tryObjects } from './dry-run.ts';
import { checkIngresses } from './ingresses.ts';
import { losses } from './losses.ts';
import { neverReady } from './never-ready.ts';
import { tryPod } from './new-pod.ts';
import { referencesOf } from './pod-references.ts';
import { checkPodWaits } from './pod-waits.ts';
import { objectShares } from './quota.ts';
import { missingReferences } from './references.ts';
import { type Rollout, rolloutsOf } from './rollout-shape.ts';
import { checkScheduling } from './scheduling.ts';
import { checkServed } from './served.ts';
import type { SharedReads } from './shared-reads.ts';
import { checkWaits } from './waits.ts';

export interface CheckOptions {
  reads?: SharedReads;
  /** Whether `attempt.old` is what really is deployed, so that the API server's answers mean something. */
  isReal: boolean;
  hasOwnCrds: boolean;
}

/** Everything that would fail one deploy. The API server's word on an object replaces the rules for it. */
export async function checkDeploy(attempt: Attempt, { reads, isReal, hasOwnCrds }: CheckOptions): Promise<Findings> {
  const { evidence, level } = attempt;
  const found = noFindings();
  found.faults.push(...losses(attempt));
  checkServed(attempt, hasOwnCrds, found);
  const server = evidence && reads && isReal && level === 'dry-run' ? { evidence, reads } : undefined;
  const verdicts = server && (await tryObjects(attempt, server.evidence, server.reads, found));
  const needsRules = (object: KubeObject) => (verdicts?.get(object) ?? 'unreadable') === 'unreadable';
  found.faults.push(...(await checkByRules(attempt, needsRules)));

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
    if (rollout.isAwaited) found.faults.push(...faults);
    else found.notes.push(...faults.map(({ fact }) => `Helm does not wait for it, but ${fact}`));
  }
  if (server) found.quotaShares.push(...(await objectShares(attempt, server.reads)));
  await checkIngresses(attempt, reads, found);
  await checkWaits(attempt, reads, found);
  return found;
}
