import { startControlPlane, startScheduling } from './control-plane.js';
import { installCrds } from './crds.js';
import { snapshotOf } from './etcd-snapshot.js';

/** A vitest worker runs one file at a time and keeps its modules, so its next file finds these. They end with it. */
const idle = [];

async function startSharedControlPlane() {
  const controlPlane = await startControlPlane();
  await installCrds(controlPlane);
  return { controlPlane, restore: await snapshotOf(controlPlane.etcdUrl) };
}

async function borrowControlPlane() {
  const shared = idle.pop() ?? (await startSharedControlPlane());
  return {
    ...shared.controlPlane,
    isShared: true,
    async stop() {
      await shared.restore();
      idle.push(shared);
    },
  };
}

/**
 * A real etcd and kube-apiserver that nobody else uses until `stop()`. Under vitest it is a shared one: it has Epinio's
 * CRDs, and `stop()` removes all that was stored in it and leaves it running for the next file.
 * - `private`: a new one without the CRDs, which `stop()` really ends. It takes some seconds to start.
 * - `users`: more token users without rights. Such a cluster is private.
 * - `scheduling`: adds the scheduler, and the controllers that turn Deployments into Pods.
 */
export async function startCluster({ private: isPrivate = false, users, scheduling = false } = {}) {
  const canShare = process.env.VITEST && !isPrivate && !users;
  const cluster = await (canShare ? borrowControlPlane() : startControlPlane(users));
  const controllers = scheduling ? startScheduling(cluster.kubeconfig()) : [];
  let stopped;
  const stop = () => Promise.all(controllers.map((controller) => controller.stop())).then(cluster.stop);
  return { ...cluster, stop: () => (stopped ??= stop()) };
}
