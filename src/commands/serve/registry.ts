// The server's connection to the registry. A Pod runs for months, and meanwhile logins are rotated and certificates renewed.
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt, kubeApi, unlessForbidden } from '../../clients/kube/api.ts';
import type { KubeContext } from '../../clients/kube/context.ts';
import { openSession } from '../../clients/kube/session.ts';
import { openOwnRegistry } from '../../clients/oci/registry.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Options } from '../../options/table.ts';
import { readEpinioServer } from '../../targets/cluster/epinio-server.ts';
import { type ConnectedRegistry, connectRegistry } from '../../targets/cluster/registry.ts';

/** The login is read again when it is this old, and sooner after a failure. */
const MAX_AGE_MS = 30_000;
const MIN_AGE_MS = 1000;
/** A slow API server must not hold up downloads that the last login can serve. */
const MAX_WAIT_MS = 2000;

export interface RefreshingRegistry {
  use<T>(work: (registry: ConnectedRegistry) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export type FindContext = () => Promise<KubeContext>;

async function openFinder(runtime: Runtime, options: Options, findContext: FindContext) {
  if (options.registry) return { find: () => openOwnRegistry(runtime, options), close: async () => {} };
  const session = openSession(runtime, await findContext(), options.requestTimeout);
  async function find(): Promise<ConnectedRegistry> {
    const server = await unlessForbidden(readEpinioServer(kubeApi(session), options.namespace));
    const access = await connectRegistry(runtime, options, session, Promise.resolve(server ?? {}));
    if ('unknown' in access) throw new UserError(access.unknown);
    for (const note of access.notes) runtime.log.warn(note);
    return access;
  }
  return { find, close: session.close };
}

export async function openRefreshingRegistry(
  runtime: Runtime,
  options: Options,
  findContext: FindContext,
): Promise<RefreshingRegistry> {
  const finder = await openFinder(runtime, options, findContext);
  const users = new Map<ConnectedRegistry, number>();
  let current: ConnectedRegistry | undefined;
  let failure = '';
  let readAt = Number.NEGATIVE_INFINITY;
  let reading: Promise<void> | undefined;

  async function closeUnused(): Promise<void> {
    const unused = [...users].flatMap(([registry, count]) => (count === 0 && registry !== current ? [registry] : []));
    for (const registry of unused) users.delete(registry);
    await Promise.all(unused.map(({ store }) => store.close()));
  }

  /** When the read fails, the last login stays in use. */
  async function readLogin(): Promise<void> {
    const found = await attempt<ConnectedRegistry>(finder.find());
    readAt = performance.now();
    if (found.failure && found.failure !== failure) runtime.log.warn(found.failure);
    failure = found.failure ?? '';
    if (!found.value) return;
    current = found.value;
    users.set(current, 0);
    await closeUnused();
  }

  async function refresh(maxAgeMs: number): Promise<void> {
    if (performance.now() - readAt < maxAgeMs) return;
    reading ??= readLogin().finally(() => {
      reading = undefined;
    });
    await (current ? Promise.race([reading, sleep(MAX_WAIT_MS, undefined, { ref: false })]) : reading);
  }

  async function useCurrent<T>(work: (registry: ConnectedRegistry) => Promise<T>): Promise<T> {
    const registry = current;
    if (!registry) throw new UserError(failure);
    users.set(registry, (users.get(registry) ?? 0) + 1);
    try {
      return await work(registry);
    } finally {
      users.set(registry, (users.get(registry) ?? 1) - 1);
      await closeUnused();
    }
  }

  return {
    async use(work) {
      await refresh(current ? MAX_AGE_MS : MIN_AGE_MS);
      const tried = current;
      try {
        return await useCurrent(work);
      } catch (thrown) {
        if (thrown instanceof UserError) await refresh(MIN_AGE_MS);
        if (current === tried) throw thrown;
        return useCurrent(work);
      }
    },
    async close() {
      await Promise.all([...users.keys()].map(({ store }) => store.close()));
      await finder.close();
    },
  };
}
