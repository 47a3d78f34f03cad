// An app's health, from its Pods. Epinio's own view mixes old and new Pods, and calls any Pod "running".
import { at, type Data, labelOf, listAt, textAt } from '../lib/data.ts';
import { type Reason, reason } from '../model/reason.ts';

/** All that is kept of a Pod, whose spec holds the app's environment. */
export interface Pod {
  uid: string;
  name: string;
  /** Its Deployment or StatefulSet, and the version of that which it was made from. */
  controller: string;
  generation: string;
  isReady: boolean;
  /** When that last changed. It tells of a lapse between two looks. */
  readySince: string;
  restarts: number;
  /** NaN when it is not known. */
  restartedAt: number;
  /** Such as `CrashLoopBackOff`. */
  waitsFor: string;
  /** It is being deleted, or has ended for good, as after an eviction. */
  isGone: boolean;
  hasFailed: boolean;
}

/** Undefined for the Pod of a Job or a hook, which is meant to end. */
export function readPod(pod: Data): Pod | undefined {
  if (['Never', 'OnFailure'].includes(textAt(pod, 'spec', 'restartPolicy'))) return undefined;
  const [owner] = listAt(pod, 'metadata', 'ownerReferences');
  const ready = listAt(pod, 'status', 'conditions').find((condition) => textAt(condition, 'type') === 'Ready');
  const containers = ['initContainerStatuses', 'containerStatuses'].flatMap((key) => listAt(pod, 'status', key));
  const exits = containers.flatMap((each) => Date.parse(textAt(each, 'lastState', 'terminated', 'finishedAt')) || []);
  const generation = labelOf(pod, 'pod-template-hash') || labelOf(pod, 'controller-revision-hash');
  const isDeleted = at(pod, 'metadata', 'deletionTimestamp') !== undefined;
  const phase = textAt(pod, 'status', 'phase');
  return {
    uid: textAt(pod, 'metadata', 'uid'),
    name: textAt(pod, 'metadata', 'name'),
    controller: `${textAt(owner, 'kind')} ${textAt(owner, 'name').replace(generation, '')}`,
    generation,
    isReady: textAt(ready, 'status') === 'True',
    readySince: textAt(ready, 'lastTransitionTime'),
    restarts: containers.reduce((sum: number, each) => sum + Number(at(each, 'restartCount') ?? 0), 0),
    restartedAt: exits.length > 0 ? Math.max(...exits) : Number.NaN,
    waitsFor: containers.map((each) => textAt(each, 'state', 'waiting', 'reason')).find(Boolean) ?? '',
    isGone: isDeleted || phase === 'Failed' || phase === 'Succeeded',
    hasFailed: !isDeleted && phase === 'Failed',
  };
}

export const living = (pods: readonly Pod[]) => pods.filter(({ isGone }) => !isGone);

const withCause = ({ waitsFor }: Pod) => (waitsFor ? ` (${waitsFor})` : '');

/** Undefined when every Pod is ready, and no controller is still replacing old ones. */
export function whyUnsettled(pods: readonly Pod[]): string | undefined {
  const live = living(pods);
  if (live.length === 0) return 'it has no Pods';
  const unready = live.find(({ isReady }) => !isReady);
  if (unready) return `the Pod ${unready.name} is not ready${withCause(unready)}`;
  const generations = new Map(live.map(({ controller, generation }) => [controller, generation]));
  const isMixed = live.some(({ controller, generation }) => generations.get(controller) !== generation);
  return isMixed ? 'old and new Pods still run side by side' : undefined;
}

/** What went wrong between two looks. A Pod that is deleted, as by an autoscaler or a drain, is no fault. */
export function faultBetween(before: readonly Pod[], now: readonly Pod[]): Reason | undefined {
  const earlier = new Map(living(before).map((pod) => [pod.uid, pod]));
  for (const pod of now) {
    const was = earlier.get(pod.uid);
    if (pod.isGone && !(pod.hasFailed && was)) continue;
    if (pod.restarts > (was?.restarts ?? 0))
      return reason('pod-restarted', `the Pod ${pod.name} restarted${withCause(pod)}`);
    if (was?.isReady && (pod.hasFailed || !pod.isReady || pod.readySince !== was.readySince)) {
      return reason('pod-unready', `the Pod ${pod.name} stopped being ready${withCause(pod)}`);
    }
  }
  return undefined;
}

const RECENT_MS = 3_600_000;

/** For an app that runs the new chart already. A restart long ago is worth a word, and no reason to stop. */
export function troubleOf(pods: readonly Pod[], now: number): { fact: string; isAcute: boolean } | undefined {
  const live = living(pods);
  const unready = live.find(({ isReady }) => !isReady);
  if (unready) return { fact: `the Pod ${unready.name} is not ready${withCause(unready)}`, isAcute: true };
  const restarted = live.filter(({ restarts }) => restarts > 0);
  const recent = restarted.find(({ restartedAt }) => !(now - restartedAt > RECENT_MS));
  const pod = recent ?? restarted[0];
  return pod && { fact: `the Pod ${pod.name} has restarted`, isAcute: pod === recent };
}
