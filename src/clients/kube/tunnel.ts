import type { Duplex } from 'node:stream';
import type { V1Pod, V1Service } from '@kubernetes/client-node';
import { messageOf, withWayOut } from '../../model/problem.ts';
import type { ProcessEnv, Runtime } from '../../model/runtime.ts';
import { NetworkError } from '../http/errors.ts';
import { toAddress } from '../http/request.ts';
import { isRefusal, type Json, type KubeApi, kubeApi } from './api.ts';
import type { PodPort } from './port-forward.ts';
import type { KubeSession } from './session.ts';

const OR_ENDPOINT = 'or give --registry-endpoint';

export interface ServicePort {
  namespace: string;
  name: string;
  port: number;
}

interface Tunnel {
  dial(): Promise<Duplex>;
  close(): void;
}

/** A Pod that talks to some other cluster, as a self-hosted runner may, is outside. */
function runsInside(server: URL, env: ProcessEnv): boolean {
  const { host } = toAddress(server);
  const own = env.KUBERNETES_SERVICE_HOST;
  return Boolean(own) && (host === own || /^kubernetes(\.default(\.svc(\..+)?)?)?$/.test(host));
}

/** The Service that `registry` names, if only a tunnel reaches it from here. */
export function serviceToTunnel(registry: URL, server: URL, env: ProcessEnv): ServicePort | undefined {
  const [, name, namespace] = /([^.]+)\.([^.]+)\.svc\.cluster\.local$/.exec(registry.hostname) ?? [];
  if (!name || !namespace || runsInside(server, env)) return undefined;
  return { namespace, name, port: toAddress(registry).port };
}

function readyPort({ metadata = {}, spec, status }: Json<V1Pod>, targetPort?: string | number): PodPort | undefined {
  const { namespace = '', name = '', deletionTimestamp } = metadata;
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  if (ready?.status !== 'True' || deletionTimestamp) return undefined;
  const ports = spec?.containers.flatMap((container) => container.ports ?? []);
  const port =
    typeof targetPort === 'string' ? ports?.find((each) => each.name === targetPort)?.containerPort : targetPort;
  return port ? { namespace, pod: name, port } : undefined;
}

async function readyPods(api: KubeApi, { namespace, name, port }: ServicePort): Promise<PodPort[]> {
  const place = `the registry's Service ${namespace}/${name}`;
  const unusable = (fact: string) =>
    new NetworkError(withWayOut(`${place} ${fact}`, `check it, ${OR_ENDPOINT}`), 'rejected');
  const service = await api.get<V1Service>({ apiVersion: 'v1', plural: 'services', namespace }, name);
  if (!service) throw unusable('does not exist');
  const served = service.spec?.ports?.find((entry) => entry.port === port);
  if (!served) throw unusable(`has no port ${port}`);
  const selector = Object.entries(service.spec?.selector ?? {}).map(([key, value]) => `${key}=${value}`);
  if (selector.length === 0) throw unusable('has no selector, so there is no Pod to tunnel to');

  const pods = await api.list(
    { apiVersion: 'v1', plural: 'pods', namespace },
    (pod: Json<V1Pod>) => readyPort(pod, served.targetPort),
    { labelSelector: selector.join(',') },
  );
  const ready = pods.filter((pod) => pod !== undefined);
  if (ready.length > 0) return ready;
  throw new NetworkError(withWayOut(`${place} has no ready Pod`, `wait for one, ${OR_ENDPOINT}`), 'unreachable');
}

/** Does nothing until it is dialled. It keeps to one Pod until that fails, since replicas may not share uploads. */
export function openTunnel(runtime: Runtime, session: KubeSession, service: ServicePort, timeoutMs: number): Tunnel {
  const api = kubeApi(session);
  const connections = new Set<AbortController>();
  /** The Pod that failed longest ago comes first. */
  let failed: string[] = [];
  let chosen: Promise<PodPort> | undefined;
  let closed = false;

  async function choose(): Promise<PodPort> {
    const pods = await readyPods(api, service).catch((thrown) => {
      chosen = undefined;
      throw isRefusal(thrown, 'Forbidden')
        ? new NetworkError(`${messageOf(thrown)}, ${OR_ENDPOINT}`, 'rejected')
        : thrown;
    });
    const best = pods.reduce((a, b) => (failed.indexOf(b.pod) < failed.indexOf(a.pod) ? b : a));
    runtime.log.debug(`tunnelling to port ${best.port} of the Pod ${best.namespace}/${best.pod}`);
    return best;
  }

  async function dial(): Promise<Duplex> {
    chosen ??= choose();
    const choice = chosen;
    const [target, { forwardPort }] = await Promise.all([choice, import('./port-forward.ts')]);
    if (closed) throw new NetworkError('the tunnel was closed', 'stopped');
    const giveUp = () => {
      failed = [...failed.filter((pod) => pod !== target.pod), target.pod];
      if (chosen === choice) chosen = undefined;
    };
    const connection = new AbortController();
    const end = () => {
      connections.delete(connection);
      connection.abort();
    };
    const late = withWayOut(
      `the tunnel to the Pod ${target.namespace}/${target.pod} did not open in time`,
      `try again, ${OR_ENDPOINT}`,
    );
    const timer = setTimeout(() => connection.abort(new NetworkError(late, 'timeout')), timeoutMs);
    connections.add(connection);
    try {
      const stream = await forwardPort(runtime, session, target, { signal: connection.signal, onRefused: giveUp });
      if (stream.destroyed) throw stream.errored;
      return stream.on('close', end);
    } catch (thrown) {
      // Another Pod does not help when a right is missing.
      if (!(thrown instanceof NetworkError && thrown.failure === 'rejected')) giveUp();
      end();
      throw thrown;
    } finally {
      clearTimeout(timer);
    }
  }

  return {
    dial,
    close() {
      closed = true;
      for (const connection of connections) connection.abort();
    },
  };
}
