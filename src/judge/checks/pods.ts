// Do the new Pods become ready? Helm waits for that, and a dry run reaches no kubelet.

import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, objectKey } from '../../kube/objects.ts';
import {
  findUnknownProbePorts,
  findWorkloads,
  listClaims,
  modelRollout,
  type Workload,
  type WorkloadRollout,
} from '../../kube/workload.ts';
import { at, listAt, mapAt, textAt } from '../../lib/data.ts';
import { type Finding, fault, isFault, risk } from '../../model/finding.ts';
import { checkAdmission } from './admission.ts';
import {
  type Attempt,
  type CheckResult,
  findPhase,
  gather,
  identify,
  isVolumeClaim,
  type ServerVerdicts,
} from './check.ts';
import { checkPodReferences } from './references.ts';
import { checkScheduling } from './scheduling.ts';

/** Epinio waits at least this long. An installation can multiply it. */
const LEAST_WAIT_SECONDS = 180;
const PATH_PART = '[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*';
const IMAGE = new RegExp(
  `^(?:(?:[\\w.-]+|\\[[\\da-fA-F:]+\\])(?::\\d+)?/)?${PATH_PART}(?:/${PATH_PART})*(?::\\w[\\w.-]{0,127})?(?:@[\\w+.-]+:[\\da-fA-F]{32,})?$`,
);
const AWAITED = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController'];

/** Whether the deploy fails if its Pods do not start. Helm waits for a Job only as a hook, and for no CronJob. */
const isAwaited = ({ kind, isHook }: KubeObject) =>
  kind === 'Pod' || (isHook ? kind === 'Job' : AWAITED.includes(kind));

/** Of the built-in controllers that start Pods in this deploy. Others complete their templates in ways of their own. */
export function rolloutsIn({ objects, old, release }: Attempt): WorkloadRollout[] {
  const deployed = findWorkloads(old.filter(({ isHook }) => !isHook));
  const identity = ({ object }: Workload) => objectKey(object, release.namespace);
  const findOld = (workload: Workload) => deployed.find((each) => identity(each) === identity(workload));
  return findWorkloads(objects)
    .filter(({ object }) => ['', 'apps', 'batch'].includes(object.group) && findPhase(object, release))
    .map((workload) => modelRollout(workload, findOld(workload)))
    .filter(({ needed }) => needed > 0);
}

const listProbes = (container: unknown) => [at(container, 'readinessProbe'), at(container, 'startupProbe')];

/** Each completes "the Pods of the Deployment (…) never become ready: …", and has its way out. */
function* findStartFailures({ pod, containers }: Workload): Iterable<[string, string]> {
  for (const container of containers) {
    const image = textAt(container, 'image');
    if (image && !IMAGE.test(image)) yield ['the name of an image is not valid', 'check its tag and its spelling'];
    const user = { ...mapAt(pod, 'spec', 'securityContext'), ...mapAt(container, 'securityContext') };
    if (user.runAsNonRoot === true && user.runAsUser === 0) {
      yield ['runAsNonRoot forbids runAsUser 0', 'use another user, or remove runAsNonRoot'];
    }
    if (findUnknownProbePorts(container).length > 0) {
      yield ['a probe names no port of its container', 'name the port, or use its number'];
    }
  }
}

function secondsToFirstProbe(workload: Workload | undefined): number {
  const delays = (workload?.containers ?? [])
    .flatMap(listProbes)
    .map((probe) => Number(at(probe, 'initialDelaySeconds')) || 0);
  return Math.max(0, ...delays);
}

/** The claims of the chart that the workload mounts, and that only one Pod can have. */
function listSinglePodClaims(workload: Workload | undefined, objects: readonly KubeObject[]): string[] {
  return objects
    .filter((object) => isVolumeClaim(object) && listClaims(workload?.pod.spec).includes(object.name))
    .filter(({ body }) => listAt(body, 'spec', 'accessModes').includes('ReadWriteOncePod'))
    .map(({ name }) => name);
}

/** What the deployed Pods have too is left out, since this cluster evidently copes with it. */
function* checkReadiness(rollout: WorkloadRollout, attempt: Attempt): Iterable<Finding> {
  const { workload, old } = rollout;
  const name = () => attempt.redactor.name(workload.object);
  const neverReady = (cause: string, wayOut: string) => {
    const fact = `the Pods of the ${name()} never become ready: ${cause}`;
    return fault('never-ready', `${identify(workload.object, attempt)} ${cause}`, fact, wayOut);
  };
  const known = new Map(old && findStartFailures(old));
  for (const [cause, wayOut] of new Map(findStartFailures(workload))) {
    if (!known.has(cause)) yield neverReady(cause, wayOut);
  }
  for (const claim of listSinglePodClaims(workload, attempt.objects)) {
    const isHeld = listSinglePodClaims(old, attempt.objects).includes(claim);
    if (rollout.needed + (isHeld ? rollout.oldPodsBeside(1) : 0) > 1) {
      yield neverReady('several need a claim that is ReadWriteOncePod', 'use another access mode, or Recreate');
    } else if (!isHeld && !attempt.isReal) {
      yield risk(
        `the ${name()} mounts a claim that is ReadWriteOncePod, which fails for an app with several instances`,
      );
    }
  }

  const [delay, wait] = [secondsToFirstProbe(workload), attempt.evidence?.facts.deploySeconds];
  if (delay > secondsToFirstProbe(old) && delay >= (wait ?? LEAST_WAIT_SECONDS)) {
    yield wait
      ? neverReady(`the first probe comes after the ${wait} seconds that Epinio waits`, 'lower initialDelaySeconds')
      : risk(`the first probe of the ${name()} comes after the three minutes that Epinio waits by default`);
  }

  // Nothing shows whether the cluster has a controller for a gate, or a scheduler of that name.
  const isNew = (field: string) => !isDeepStrictEqual(at(workload.pod, 'spec', field), at(old?.pod, 'spec', field));
  for (const gates of ['schedulingGates', 'readinessGates']) {
    if (listAt(workload.pod, 'spec', gates).length === 0 || !isNew(gates)) continue;
    yield risk(`the deploy fails unless a controller in the cluster opens the ${gates} of the Pods of the ${name()}`);
  }
  const scheduler = textAt(workload.pod, 'spec', 'schedulerName');
  if (scheduler && scheduler !== 'default-scheduler' && isNew('schedulerName')) {
    yield risk(
      `the deploy fails unless the cluster runs the scheduler ${attempt.redactor.maskUnlessShown(scheduler)}, which the ${name()} names`,
    );
  }
  if (at(workload.object.body, 'spec', 'paused') === true && at(old?.object.body, 'spec', 'paused') !== true) {
    yield risk(`the ${name()} is paused, so deploys succeed and start no new Pod`);
  }
}

export function checkPods(attempt: Attempt, verdicts: ServerVerdicts): Promise<CheckResult[]> {
  return gather(rolloutsIn(attempt), async (rollout): Promise<CheckResult[]> => {
    const { object } = rollout.workload;
    const references = await checkPodReferences(rollout.workload, attempt);
    // The Pod of a refused controller would be refused for the same cause.
    const [admission = [], scheduling = []] = await Promise.all(
      verdicts.get(object) === 'refused'
        ? []
        : [checkAdmission(rollout, attempt, verdicts, references.some(isFault)), checkScheduling(rollout, attempt)],
    );
    const found = [...references, ...checkReadiness(rollout, attempt), ...admission, ...scheduling];
    if (isAwaited(object)) return found;
    return found
      .filter(({ kind }) => kind !== 'quota')
      .map((each) => (isFault(each) ? risk(`Helm does not wait for it, but ${each.fact}`) : each));
  });
}
