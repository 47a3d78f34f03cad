// An app's health, from its Pods. Epinio's own view mixes old and new Pods, and calls any Pod "running".
import { at, type Data, listAt, readLabel, textAt } from '../lib/data.ts';
import { type Reason, reason } from '../model/reason.ts';

/** All that is kept of a Pod, whose spec holds the app's environment. */
export interface Pod {
  uid: string;
  name: string;
  /** Such as `Deployment shop`. */
  controller: string;
  /** The hash of the Pod template that it was made from. */
  generation: string;
  isReady: boolean;
  /** When that last changed. It shows a lapse between two polls. */
  readySince: string;
  restarts: number;
  /** NaN when it is not known. */
  restartedAt: number;
  /** Why it is not ready, or why it restarted, such as `CrashLoopBackOff, after OOMKilled`. */
  cause: string;
  /** It is being deleted, or has ended for good, as after an eviction. */
  isGone: boolean;
  hasFailed: boolean;
}

/** All that is kept of a Deployment, a StatefulSet or a DaemonSet. */
interface Controller {
  /** As `Pod.controller`. */
  id: string;
  /** Why it leaves old Pods running when its template changes. */
  hold?: Reason;
  hasOldPods: boolean;
  /** Its status is older than its spec. */
  isStale: boolean;
}

/** What runs of one app. */
export interface AppPods {
  pods: Pod[];
  /** Those of the Pods' controllers that could be read. */
  controllers: Controller[];
}

const findCondition = (pod: Data, type: string) =>
  listAt(pod, 'status', 'conditions').find((condition) => textAt(condition, 'type') === type);

/** A container's own message can quote its command or environment, so only Kubernetes' short reasons are used. */
function describeCause(pod: Data, containers: readonly unknown[]): string {
  const scheduled = findCondition(pod, 'PodScheduled');
  if (textAt(scheduled, 'status') === 'False') {
    const message = textAt(scheduled, 'message')
      .replace(/"[^"]*"/g, '"…"')
      .replace(/\.?( preemption:.*|$)/s, '');
    return [textAt(scheduled, 'reason'), message].filter(Boolean).join(': ');
  }
  const describeExit = (container: unknown) => {
    const exit = at(container, 'state', 'terminated') ?? at(container, 'lastState', 'terminated');
    if (!at(exit, 'exitCode')) return '';
    return textAt(exit, 'reason') === 'OOMKilled' ? 'OOMKilled' : `exit code ${textAt(exit, 'exitCode')}`;
  };
  const waiting = containers.find((each) => textAt(each, 'state', 'waiting', 'reason'));
  const isUnready = containers.some((each) => at(each, 'state', 'running') && at(each, 'ready') === false);
  const exit = [waiting, ...containers].map(describeExit).find(Boolean);
  const now = textAt(waiting, 'state', 'waiting', 'reason') || (isUnready ? 'its readiness probe has not passed' : '');
  return textAt(pod, 'status', 'reason') || [now, exit].filter(Boolean).join(', after ');
}

/** `lastState` goes when the kubelet removes the dead container, as it soon does with an init container. */
const readLastRestart = (container: unknown) =>
  Date.parse(
    textAt(container, 'lastState', 'terminated', 'finishedAt') ||
      textAt(container, 'state', 'running', 'startedAt') ||
      textAt(container, 'state', 'terminated', 'startedAt'),
  );

/** Undefined for the Pod of a Job or a hook, which is meant to end. */
export function readPod(pod: Data): Pod | undefined {
  if (['Never', 'OnFailure'].includes(textAt(pod, 'spec', 'restartPolicy'))) return undefined;
  const [owner] = listAt(pod, 'metadata', 'ownerReferences');
  const ready = findCondition(pod, 'Ready');
  const containers = ['initContainerStatuses', 'containerStatuses'].flatMap((key) => listAt(pod, 'status', key));
  const restartTimes = containers
    .filter((each) => at(each, 'restartCount'))
    .flatMap((each) => readLastRestart(each) || []);
  const hash = readLabel(pod, 'pod-template-hash');
  const isDeleted = at(pod, 'metadata', 'deletionTimestamp') !== undefined;
  const phase = textAt(pod, 'status', 'phase');
  return {
    uid: textAt(pod, 'metadata', 'uid'),
    name: textAt(pod, 'metadata', 'name'),
    controller: hash
      ? `Deployment ${textAt(owner, 'name').replace(`-${hash}`, '')}`
      : `${textAt(owner, 'kind')} ${textAt(owner, 'name')}`,
    generation: hash || readLabel(pod, 'controller-revision-hash'),
    isReady: textAt(ready, 'status') === 'True',
    readySince: textAt(ready, 'lastTransitionTime'),
    restarts: containers.reduce((sum: number, each) => sum + Number(at(each, 'restartCount') ?? 0), 0),
    restartedAt: restartTimes.length > 0 ? Math.max(...restartTimes) : Number.NaN,
    cause: describeCause(pod, containers),
    isGone: isDeleted || phase === 'Failed' || phase === 'Succeeded',
    hasFailed: !isDeleted && phase === 'Failed',
  };
}

function findHold(kind: string, spec: unknown): Reason | undefined {
  if (at(spec, 'paused')) return reason('old-pods', `its ${kind} is paused`, 'resume it with kubectl rollout resume');
  if (textAt(spec, 'updateStrategy', 'type') === 'OnDelete') {
    return reason('old-pods', `its ${kind} has the update strategy OnDelete`, 'delete the Pods to have them replaced');
  }
  const hasPartition = at(spec, 'updateStrategy', 'rollingUpdate', 'partition');
  return hasPartition ? reason('old-pods', `its ${kind} has a partition`, 'lower the partition to 0') : undefined;
}

export function readController(kind: string, object: Data): Controller {
  const amount = (...path: string[]) => Number(at(object, ...path) ?? 0);
  const [all, updated] =
    kind === 'DaemonSet' ? ['currentNumberScheduled', 'updatedNumberScheduled'] : ['replicas', 'updatedReplicas'];
  return {
    id: `${kind} ${textAt(object, 'metadata', 'name')}`,
    hold: findHold(kind, object.spec),
    hasOldPods: amount('status', updated) < amount('status', all),
    isStale: amount('status', 'observedGeneration') < amount('metadata', 'generation'),
  };
}

export const activePods = (pods: readonly Pod[]) => pods.filter(({ isGone }) => !isGone);

const describe = ({ name, cause }: Pod, fact: string) => `the Pod ${name} ${fact}${cause ? ` (${cause})` : ''}`;

export function whyUnready(pods: readonly Pod[], verb: 'is' | 'was' = 'is'): string | undefined {
  const unready = activePods(pods).find(({ isReady }) => !isReady);
  return unready && describe(unready, `${verb} not ready`);
}

/** Undefined when every Pod is ready, and no controller is still replacing old ones. */
export function whyNotStable({ pods, controllers }: AppPods): string | undefined {
  if (activePods(pods).length === 0) return 'it has no Pods';
  const replaced = activePods(pods).filter((pod) => !controllers.some(({ id, hold }) => hold && id === pod.controller));
  const generations = new Map(replaced.map(({ controller, generation }) => [controller, generation]));
  const isMixed = replaced.some(({ controller, generation }) => generations.get(controller) !== generation);
  const isReplacing = controllers.some(({ hold, hasOldPods, isStale }) => isStale || (hasOldPods && !hold));
  if (isMixed) return whyUnready(pods) ?? 'old and new Pods still run side by side';
  return whyUnready(pods) ?? (isReplacing ? 'its old Pods have not been replaced yet' : undefined);
}

/** Those that were made from a template that none of `before` has. */
export function newPods(before: readonly Pod[], now: readonly Pod[]): Pod[] {
  const old = new Set(activePods(before).map(({ generation, uid }) => generation || uid));
  return activePods(now).filter(({ generation, uid }) => !old.has(generation || uid));
}

export function whyOldPods({ controllers }: AppPods): Reason | undefined {
  const hold = controllers.find((each) => each.hold && each.hasOldPods)?.hold;
  return hold && { ...hold, fact: `it still runs its old Pods, since ${hold.fact}` };
}

/** What went wrong between two polls. A Pod that is deleted, as by an autoscaler or a drain, is no fault. */
export function faultBetween(before: readonly Pod[], now: readonly Pod[]): Reason | undefined {
  const earlier = new Map(activePods(before).map((pod) => [pod.uid, pod]));
  for (const pod of now) {
    const was = earlier.get(pod.uid);
    if (pod.isGone && !(pod.hasFailed && was)) continue;
    if (pod.restarts > (was?.restarts ?? 0)) return reason('pod-restarted', describe(pod, 'restarted'));
    if (was?.isReady && (pod.hasFailed || !pod.isReady || pod.readySince !== was.readySince)) {
      return reason('pod-unready', describe(pod, 'stopped being ready'));
    }
  }
  return undefined;
}

const RECENT_MS = 3_600_000;

/** A Pod that is not ready, or that restarted in the last hour, makes its app unhealthy. An older restart does not. */
export function findPodProblem(pods: readonly Pod[], now: number): { fact: string; isUnhealthy: boolean } | undefined {
  const unready = whyUnready(pods);
  if (unready) return { fact: unready, isUnhealthy: true };
  const restarted = activePods(pods).filter(({ restarts }) => restarts > 0);
  const recent = restarted.find(({ restartedAt }) => !(now - restartedAt > RECENT_MS));
  const pod = recent ?? restarted[0];
  return pod && { fact: describe(pod, 'has restarted'), isUnhealthy: pod === recent };
}
