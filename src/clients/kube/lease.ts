// A lock across machines, kept in a Kubernetes Lease that its holder renews.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Lease, V1LeaseSpec } from '@kubernetes/client-node';
import { messageOf, UserError } from '../../model/problem.ts';
import type { Log, ProcessEnv, Runtime } from '../../model/runtime.ts';
import type { Lock } from '../../model/target.ts';
import { isRefusal, type Json, type KubeApi } from './api.ts';

const RELEASE_MS = 2000;
/** The server gives both of the times that make an age to the second. */
const ROUNDING_MS = 1000;

type Lease = Json<V1Lease> | undefined;

const readHolder = (lease: Lease) => lease?.spec?.holderIdentity ?? '';
const readVersion = (lease: Lease) => lease?.metadata?.resourceVersion ?? '';

/** Reads and writes the Lease under the holder name `me`. */
interface LeaseClient {
  readonly me: string;
  /** For messages. */
  readonly title: string;
  read(signal?: AbortSignal): Promise<Lease>;
  /** Resolves to what the Lease is afterwards, which is not what was sent if another write came first. */
  write(base: Lease, spec: Json<V1LeaseSpec>, signal?: AbortSignal): Promise<Lease>;
  /** How long ago a Lease that was just read was last written, at the least. By the server's clock alone. */
  minimumAge(lease: Lease): number;
  /** Gives it up if it is ours, even while the run is being stopped. Never throws. */
  release(known: Lease): Promise<void>;
}

function leaseClient(
  api: KubeApi,
  log: Log,
  { namespace, name }: { namespace: string; name: string },
  me: string,
): LeaseClient {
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
      if (readVersion(now) === readVersion(base)) throw thrown;
      return now;
    }
  }

  return {
    me,
    title,
    read,
    write,
    minimumAge(lease) {
      const writes = (lease?.metadata?.managedFields ?? []).map(({ time = '' }) => Date.parse(time));
      return (writes.length > 0 && api.serverTime() - Math.max(...writes) - ROUNDING_MS) || 0;
    },
    async release(known) {
      const signal = AbortSignal.timeout(RELEASE_MS);
      try {
        let lease = known ?? (await read(signal));
        while (readHolder(lease) === me) lease = await write(lease, {}, signal);
      } catch (thrown) {
        log.warn(`${title} was not released, and will expire by itself: ${messageOf(thrown)}`);
      }
    },
  };
}

const POLL_MS = 500;
const LOG_EVERY_MS = 15_000;
const RENEWALS_PER_DURATION = 5;

export interface LeaseOptions {
  namespace: string;
  /** How long to wait for another holder. */
  lockTimeout: number;
  /** How long the Lease outlives its last renewal. */
  seconds?: number;
  name?: string;
  /** What its holders run, for messages. */
  command?: string;
}

interface HeldLease extends Lock {
  /** Whether another had it when we asked. */
  waited: boolean;
  /** As they were when it was taken. They outlive their holder. */
  annotations: Record<string, string>;
  /** Resolves once it is stored, and throws if the Lease is lost. One call at a time. */
  annotate(key: string, value: string, signal?: AbortSignal): Promise<void>;
}

interface Acquisition {
  lease: Lease;
  /** When the write was sent, by `performance.now()`. */
  renewedAt: number;
  waited: boolean;
}

function holderName(env: ProcessEnv): string {
  const { GITHUB_SERVER_URL: github, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = env;
  const link = github && repository && run ? ` ${github}/${repository}/actions/runs/${run}` : '';
  // Containers share host names and pids.
  return `${hostname()} pid ${process.pid} (${randomBytes(4).toString('hex')})${link}`;
}

const microTime = () => new Date().toISOString().replace('Z', '000Z');

function claim(record: LeaseClient, lease: Lease, seconds: number): Promise<Lease> {
  const time = microTime();
  const spec = { holderIdentity: record.me, leaseDurationSeconds: seconds, acquireTime: time, renewTime: time };
  return record.write(lease, spec).catch(async (thrown) => {
    // Only the reply may have been lost.
    if (!isRefusal(thrown, 'Forbidden')) await record.release(undefined);
    throw thrown;
  });
}

/** A Lease has expired when the server's clock says so, or when we saw no renewal for its duration. The holder's clock is not used. */
async function acquire(
  { log, stopping }: Runtime,
  record: LeaseClient,
  { lockTimeout, seconds, command }: Required<LeaseOptions>,
): Promise<Acquisition> {
  const deadline = performance.now() + lockTimeout;
  let waited = false;
  let loggedAt = 0;
  let watched = { version: '', holder: '', since: 0 };
  let lease = await record.read();
  for (;;) {
    stopping.throwIfAborted();
    const now = performance.now();
    const holder = readHolder(lease);
    const isNewHolder = holder !== watched.holder;
    if (readVersion(lease) !== watched.version) watched = { version: readVersion(lease), holder, since: now };
    const duration = lease?.spec?.leaseDurationSeconds || seconds;

    if (!holder || Math.max(now - watched.since, record.minimumAge(lease)) >= duration * 1000) {
      lease = await claim(record, lease, seconds);
      if (readHolder(lease) === record.me) return { lease, renewedAt: now, waited };
    } else if (now >= deadline) {
      const next = `let it finish, or raise --lock-timeout (it expires ${duration} s after its holder ends)`;
      throw new UserError(`another ${command} holds ${record.title}: ${holder}`, next);
    } else {
      if (isNewHolder || now - loggedAt > LOG_EVERY_MS) {
        log.info(`Waiting for another ${command}, which holds ${record.title}: ${holder}`);
        loggedAt = now;
      }
      waited = true;
      await sleep(Math.min(POLL_MS, deadline - now), undefined, { signal: stopping }).catch(() => {});
      stopping.throwIfAborted();
      lease = await record.read();
    }
  }
}

function keepRenewed(
  record: LeaseClient,
  { lease, renewedAt, waited }: Acquisition,
  { seconds, command }: Required<LeaseOptions>,
): HeldLease {
  const durationMs = seconds * 1000;
  const interval = durationMs / RENEWALS_PER_DURATION;
  const again = `${command === 'rollout' ? 'roll out' : command} again`;
  let failure = 'this process was paused';
  let underWay: AbortController | undefined;

  async function renew(): Promise<void> {
    const [sentAt, renewTime] = [performance.now(), microTime()];
    const request = new AbortController();
    // Leaves time for another try before the Lease runs out.
    const limit = setTimeout(() => request.abort(), 1.5 * interval);
    underWay = request;
    try {
      // It can come back as ours with another time, after a renewal whose reply was lost.
      while (readHolder(lease) === record.me && lease?.spec?.renewTime !== renewTime) {
        lease = await record.write(lease, { ...lease?.spec, renewTime }, request.signal);
      }
      renewedAt = sentAt;
    } catch (thrown) {
      failure = messageOf(thrown);
    } finally {
      clearTimeout(limit);
      underWay = undefined;
    }
  }

  const timer = setInterval(() => underWay ?? renew(), interval).unref();

  function assertOurs(): void {
    const holder = readHolder(lease);
    if (holder !== record.me) throw new UserError(`${record.title} was lost${holder && ` to ${holder}`}`, again);
  }

  return {
    waited,
    annotations: lease?.metadata?.annotations ?? {},
    async annotate(key, value, signal) {
      while (readHolder(lease) === record.me && lease?.metadata?.annotations?.[key] !== value) {
        const metadata = { ...lease?.metadata, annotations: { ...lease?.metadata?.annotations, [key]: value } };
        lease = await record.write({ ...lease, metadata }, { ...lease?.spec }, signal);
      }
      assertOurs();
    },
    assertHeld() {
      assertOurs();
      // One interval before anybody else may take it.
      if (performance.now() - renewedAt > durationMs - interval) {
        throw new UserError(`${record.title} could not be renewed: ${failure}`, again);
      }
    },
    async release() {
      clearInterval(timer);
      underWay?.abort();
      await record.release(lease);
    },
  };
}

export async function takeLease(runtime: Runtime, api: KubeApi, given: LeaseOptions): Promise<HeldLease> {
  const { seconds = 15, name = 'chartsync', command = 'apply' } = given;
  const options = { ...given, seconds, name, command };
  const record = leaseClient(api, runtime.log, options, holderName(runtime.env));
  return keepRenewed(record, await acquire(runtime, record, options), options);
}
