import { inform, keyOf } from './informer.js';
import { whyNotReady, whyNotStarted } from './pod-needs.js';
import { podStatus } from './pod-status.js';

const RETRY_MS = 500;

function nodeObject(name, index) {
  const room = { cpu: '64', memory: '256Gi', 'ephemeral-storage': '1Ti', pods: '10000' };
  const labels = {
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': 'amd64',
    'topology.kubernetes.io/zone': `zone-${index % 2}`,
  };
  const status = { capacity: room, allocatable: room, conditions: [{ type: 'Ready', status: 'True' }] };
  return { metadata: { name, labels }, status };
}

const hasEnded = ({ phase }) => ['Succeeded', 'Failed'].includes(phase);

function isAtRest({ metadata, status }) {
  const isReady = status.conditions?.some(({ type, status: holds }) => type === 'Ready' && holds === 'True');
  return !metadata.deletionTimestamp && (isReady || hasEnded(status));
}

/**
 * A stand-in for the kubelets of `count` Nodes. It starts no container: it reports a Pod as ready, or as completed if
 * the Pod is not meant to restart, once all that the Pod refers to exists. It finishes deleting Pods.
 */
export async function startNodes(cluster, count) {
  const names = Array.from({ length: count }, (_, index) => `worker-${index + 1}`);
  await Promise.all(names.map((name, index) => cluster.api('POST', '/api/v1/nodes', nodeObject(name, index))));
  const withheld = new Set();
  const syncing = new Map();
  const pathOf = ({ metadata }, resource = 'pods', name = metadata.name) =>
    `/api/v1/namespaces/${metadata.namespace}/${resource}/${encodeURIComponent(name)}`;
  const report = (pod, status) =>
    cluster.tryApi('PATCH', `${pathOf(pod)}/status`, { metadata: { uid: pod.metadata.uid }, status });
  const gist = ({ phase, conditions }) => `${phase} ${conditions?.find(({ type }) => type === 'Ready')?.message}`;

  async function read(pod, resource, name) {
    const { status, body } = await cluster.tryApi('GET', pathOf(pod, resource, name));
    return status === 200 ? body : undefined;
  }

  async function sync(pod) {
    if (!pod || !names.includes(pod.spec.nodeName)) return;
    if (pod.metadata.deletionTimestamp) {
      if (!hasEnded(pod.status)) await report(pod, podStatus(pod, { exitCode: 0 }));
      await cluster.tryApi('DELETE', pathOf(pod), { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
      return;
    }
    if (hasEnded(pod.status)) return;
    const waiting = pod.status.phase === 'Pending' && (await whyNotStarted(pod, (...what) => read(pod, ...what)));
    const isWithheld = [...withheld].some((chosen) => chosen(pod));
    const unready = isWithheld ? 'the readiness probe fails' : whyNotReady(pod);
    const exitCode = pod.spec.restartPolicy === 'Always' || isWithheld ? undefined : 0;
    const status = podStatus(pod, { waiting, unready, exitCode });
    if (gist(status) !== gist(pod.status)) await report(pod, status);
  }

  /** One sync at a time for each Pod, always of its latest state. */
  function enqueue(pod) {
    const key = keyOf(pod);
    const turn = (syncing.get(key) ?? Promise.resolve()).then(() => sync(pods.objects.get(key))).catch(() => {});
    syncing.set(key, turn);
    return turn.then(() => syncing.get(key) === turn && syncing.delete(key));
  }

  const pods = inform(cluster, '/api/v1/pods', enqueue);
  const matching = (chosen) => [...pods.objects.values()].filter(chosen);
  const resync = (chosen) => Promise.all(matching(chosen).map(enqueue));
  // A Pod that has waited for long is looked at less often.
  const isDue = ({ metadata }) => Date.now() - Date.parse(metadata.creationTimestamp) < 30_000 || Math.random() < 0.1;
  // No event follows a report that was lost, so every Pod that is not at rest is looked at again.
  const isUnsettled = (pod) => !isAtRest(pod) && !syncing.has(keyOf(pod)) && isDue(pod);
  const retries = setInterval(() => resync(isUnsettled), RETRY_MS).unref();

  return {
    names,
    /** The Pods of a namespace, as last seen. */
    pods: pods.inNamespace,
    /** Pods for which `chosen(pod)` holds, now and later, run but are not ready. Gives a function that ends this. */
    withholdReady(chosen) {
      withheld.add(chosen);
      resync(chosen);
      return () => {
        withheld.delete(chosen);
        return resync(chosen);
      };
    },
    /** The first container of each running Pod for which `chosen(pod)` holds crashes once. Gives how many did. */
    async restartContainer(chosen) {
      const running = matching((pod) => pod.status.phase === 'Running' && chosen(pod));
      for (const pod of running) {
        const [first, ...others] = (await cluster.api('GET', pathOf(pod))).status.containerStatuses;
        const lastState = { terminated: { exitCode: 1, reason: 'Error' } };
        await report(pod, {
          containerStatuses: [{ ...first, restartCount: first.restartCount + 1, lastState }, ...others],
        });
      }
      return running.length;
    },
    stop() {
      clearInterval(retries);
      pods.stop();
    },
  };
}
