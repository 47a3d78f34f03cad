import { setTimeout as sleep } from 'node:timers/promises';
import { inform } from '../../support/live/informer.js';

/** How long a symptom must last, while no Pod of the namespace changes. Controllers retry far sooner. */
const PATIENCE_MS = 5000;
/** These end when an operator makes a Secret, or a quota is counted anew. On a busy machine that takes a while. */
const SLOW_TO_END = /secrets "|exceeded quota/;
const LONG_PATIENCE_MS = 30_000;
const GIVE_UP_MS = 150_000;
const PLURALS = { ReplicaSet: 'replicasets', StatefulSet: 'statefulsets', DaemonSet: 'daemonsets', Job: 'jobs' };

const REASONS = ['FailedCreate', 'ProvisioningFailed', 'WaitForFirstConsumer'];

const mounts = ({ spec }, claim) => spec.volumes?.some((volume) => volume.persistentVolumeClaim?.claimName === claim);
const isHook = (object) => Boolean(object?.metadata.annotations?.['helm.sh/hook']);

function isRolledOut({ kind, metadata, spec, status }) {
  if (spec.paused) return true;
  if (status.observedGeneration !== metadata.generation || (status.readyReplicas ?? 0) < spec.replicas) return false;
  const { type, rollingUpdate } = spec.updateStrategy ?? {};
  const toUpdate = type === 'OnDelete' ? 0 : spec.replicas - (rollingUpdate?.partition ?? 0);
  return (
    (status.updatedReplicas ?? 0) >= toUpdate && (kind === 'StatefulSet' || (status.replicas ?? 0) === spec.replicas)
  );
}

/** Watches deploys. "Never ready" is read from the cluster's state, so that no case waits for Epinio's three minutes. */
export function observer(cluster) {
  const pods = inform(cluster, '/api/v1/pods');
  const events = REASONS.map((reason) => inform(cluster, `/api/v1/events?fieldSelector=reason=${reason}`));

  async function read(namespace, { apiVersion, kind, name }) {
    const base = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    const { status, body } = await cluster.tryApi(
      'GET',
      `${base}/namespaces/${namespace}/${PLURALS[kind] ?? `${kind.toLowerCase()}s`}/${name}`,
    );
    return status === 200 ? body : undefined;
  }

  /** Helm waits for a Job only if it is a hook. */
  const isAwaited = async (namespace, owner) => owner?.kind !== 'Job' || isHook(await read(namespace, owner));

  async function podSymptom(namespace) {
    for (const { metadata, spec, status } of pods.inNamespace(namespace)) {
      const isIgnored = spec.schedulerName !== 'default-scheduler' && !spec.nodeName;
      const failing = status.conditions?.find((each) => each.status === 'False' && each.message);
      const message = isIgnored ? 'no scheduler takes it' : failing?.message;
      // A claim that is being provisioned is no symptom. One that cannot be has an event of its own.
      if (!message || metadata.deletionTimestamp || message.includes('unbound immediate')) continue;
      if (await isAwaited(namespace, metadata.ownerReferences?.[0])) return `Pod ${metadata.name}: ${message}`;
    }
    return undefined;
  }

  /**
   * On a full quota, a ReplicaSet is refused again and again while the old Pods end, and soon waits for minutes between
   * attempts. An edit makes it try at once. The annotation changes only every few seconds.
   */
  function skipBackOff(namespace, name) {
    const patch = { metadata: { annotations: { retry: String(Math.floor(Date.now() / PATIENCE_MS)) } } };
    return cluster.tryApi('PATCH', `/apis/apps/v1/namespaces/${namespace}/replicasets/${name}`, patch);
  }

  async function eventSymptom(namespace) {
    for (const { reason, message, involvedObject: about } of events.flatMap((each) => each.inNamespace(namespace))) {
      if (reason === 'WaitForFirstConsumer' && pods.inNamespace(namespace).some((pod) => mounts(pod, about.name)))
        continue;
      const { spec, status } = (await read(namespace, about)) ?? {};
      if (!spec || !(await isAwaited(namespace, about))) continue;
      const lasts = {
        ReplicaSet: status.replicas < spec.replicas,
        StatefulSet: status.replicas < spec.replicas,
        DaemonSet: status.currentNumberScheduled < status.desiredNumberScheduled,
        Job: !status.active && !status.succeeded,
        PersistentVolumeClaim: status.phase === 'Pending',
      };
      if (!lasts[about.kind]) continue;
      if (about.kind === 'ReplicaSet' && message.includes('exceeded quota')) await skipBackOff(namespace, about.name);
      return `${about.kind} ${about.name}: ${message}`;
    }
    return undefined;
  }

  /** Gives the symptom that keeps `isDone()` from ever holding, or undefined once it holds. */
  async function untilDoneOrStuck(namespace, isDone) {
    const started = Date.now();
    let [seen, since] = [];
    while (!(await isDone())) {
      const symptom = (await podSymptom(namespace)) ?? (await eventSymptom(namespace));
      const state =
        symptom &&
        pods
          .inNamespace(namespace)
          .map((pod) => pod.metadata.resourceVersion)
          .join();
      if (!symptom || state !== seen) [seen, since] = [state, Date.now()];
      else if (Date.now() - since > (SLOW_TO_END.test(symptom) ? LONG_PATIENCE_MS : PATIENCE_MS)) return symptom;
      if (Date.now() - started > GIVE_UP_MS) {
        const statuses = JSON.stringify(pods.inNamespace(namespace).map(({ status }) => status));
        throw new Error(`the deploy in ${namespace} neither ends nor is stuck; its Pods: ${statuses}`);
      }
      await sleep(400);
    }
    return undefined;
  }

  /** Waits for all Pods of the namespace's controllers. Helm's own wait allows for `maxUnavailable`, which can be all. */
  function rollout(namespace) {
    const list = async (kind) => {
      const { items } = await cluster.api('GET', `/apis/apps/v1/namespaces/${namespace}/${kind.toLowerCase()}s`);
      return items.map((item) => ({ ...item, kind }));
    };
    return untilDoneOrStuck(namespace, async () =>
      [...(await list('Deployment')), ...(await list('StatefulSet'))].every(isRolledOut),
    );
  }

  /** Why the deploy that the process `helm` runs fails or never becomes ready, or undefined. */
  async function failureOf(namespace, helm) {
    let result;
    helm.done.then((ended) => (result = ended));
    const stuck = await untilDoneOrStuck(namespace, () => result).finally(helm.stop);
    if (stuck) return stuck;
    return result.status === 0
      ? rollout(namespace)
      : result.stderr.slice(Math.max(0, result.stderr.indexOf('Error'))).trim();
  }

  return { failureOf, pods: pods.inNamespace, stop: () => [pods, ...events].map((each) => each.stop()) };
}
