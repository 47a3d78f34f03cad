import type { V1Lease, V1LeaseSpec } from '@kubernetes/client-node';
import { messageOf } from '../../model/problem.ts';
import type { Log } from '../../model/runtime.ts';
import { isRefusal, type Json, type KubeApi } from './api.ts';

const RELEASE_MS = 2000;
/** The server gives both of the times that make an age to the second. */
const ROUNDING_MS = 1000;

export type Lease = Json<V1Lease> | undefined;

export const holderOf = (lease: Lease) => lease?.spec?.holderIdentity ?? '';
export const versionOf = (lease: Lease) => lease?.metadata?.resourceVersion ?? '';

/** The Lease as one would-be holder, `me`, reads and writes it. */
export interface LeaseRecord {
  readonly me: string;
  /** For messages. */
  readonly title: string;
  read(signal?: AbortSignal): Promise<Lease>;
  /** Resolves to what the Lease is afterwards, which is not what was sent if another write came first. */
  write(base: Lease, spec: Json<V1LeaseSpec>, signal?: AbortSignal): Promise<Lease>;
  /** How long ago a Lease that was just read was last written, at the least. By the server's clock alone. */
  ageOf(lease: Lease): number;
  /** Gives it up if it is ours, even while the run is being stopped. Never throws. */
  vacate(known: Lease): Promise<void>;
}

export function leaseRecord(
  api: KubeApi,
  log: Log,
  { namespace, name }: { namespace: string; name: string },
  me: string,
): LeaseRecord {
  const collection = { apiVersion: 'coordination.k8s.io/v1', plural: 'leases', namespace };
  const title = `the Lease ${namespace}/${name}`;
  const read = (signal?: AbortSignal) => api.get<V1Lease>(collection, name, signal);

  async function write(base: Lease, spec: Json<V1LeaseSpec>, signal?: AbortSignal): Promise<Lease> {
    const metadata = { ...base?.metadata, name, managedFields: undefined };
    const body = { apiVersion: collection.apiVersion, kind: 'Lease', metadata, spec };
    try {
      // An update also creates a Lease, and unlike a POST it can be granted for one name.
      return await api.call<V1Lease>('update', collection, { name, body, signal, repeatable: true });
    } catch (thrown) {
      // Invalid is the answer when there is no `base`, and the Lease exists by now.
      if (!isRefusal(thrown, 'Conflict') && !isRefusal(thrown, 'Invalid')) throw thrown;
      const now = await read(signal);
      if (versionOf(now) === versionOf(base)) throw thrown;
      return now;
    }
  }

  return {
    me,
    title,
    read,
    write,
    ageOf(lease) {
      const writes = (lease?.metadata?.managedFields ?? []).map(({ time = '' }) => Date.parse(time));
      return (writes.length > 0 && api.serverTime() - Math.max(...writes) - ROUNDING_MS) || 0;
    },
    async vacate(known) {
      const signal = AbortSignal.timeout(RELEASE_MS);
      try {
        let lease = known ?? (await read(signal));
        while (holderOf(lease) === me) lease = await write(lease, {}, signal);
      } catch (thrown) {
        log.warn(`${title} was not released, and will expire by itself: ${messageOf(thrown)}`);
      }
    },
  };
}
