import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { kubeApi } from '../../src/clients/kube/api.ts';
import { loadContext } from '../../src/clients/kube/kubeconfig.ts';
import { takeLease } from '../../src/clients/kube/lease.ts';
import { openSession } from '../../src/clients/kube/session.ts';
import { isWrite, needs, startCluster, startProxy, testRuntime } from '../support/index.js';

needs('cluster')('the Lease', () => {
  let cluster;
  let proxy;
  let namespace;
  let count = 0;

  beforeAll(async () => {
    cluster = await startCluster();
    proxy = await startProxy({ upstream: cluster });
  });
  beforeEach(async () => {
    namespace = `epinio-${++count}`;
    await cluster.createNamespace(namespace);
    proxy.intercept = undefined;
  });
  afterAll(() => Promise.all([proxy?.stop(), cluster?.stop()]));

  const path = () => `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases/chartsync`;
  const spec = async () => (await cluster.api('GET', path())).spec;
  const heldByOther = (more) =>
    cluster.apply({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { namespace, name: 'chartsync' },
      spec: { holderIdentity: 'other', leaseDurationSeconds: 600, ...more },
    });

  async function take({ runtime = testRuntime(), ...options } = {}) {
    const kubeconfig = cluster.kubeconfig('admin', { server: proxy.url });
    const session = openSession(runtime, await loadContext(runtime, { kubeconfig }), 60_000);
    onTestFinished(session.close);
    const lock = await takeLease(runtime, kubeApi(session), { namespace, lockTimeout: 120_000, ...options });
    onTestFinished(async () => {
      proxy.intercept = undefined;
      await lock.release();
    });
    return lock;
  }

  function complaintOf(lock) {
    try {
      return lock.assertHeld() ?? '';
    } catch (thrown) {
      return thrown.message;
    }
  }

  test('names its holder, and is free once released', async () => {
    const env = { GITHUB_SERVER_URL: 'https://git.example.com', GITHUB_REPOSITORY: 'acme/charts', GITHUB_RUN_ID: '7' };
    const lock = await take({ runtime: testRuntime({ env }) });
    const { holderIdentity, leaseDurationSeconds } = await spec();
    expect(holderIdentity).toContain(`${hostname()} pid ${process.pid}`);
    expect(holderIdentity).toContain('https://git.example.com/acme/charts/actions/runs/7');
    expect(leaseDurationSeconds).toBe(15);
    await expect(take({ lockTimeout: 0 })).rejects.toThrow(`${holderIdentity}\nlet it finish, or raise --lock-timeout`);
    await lock.release();
    expect(complaintOf(await take({ lockTimeout: 0 }))).toBe('');
  });

  test('of several at once, one holds it at a time', async () => {
    const steps = [];
    async function work() {
      const lock = await take();
      steps.push('in');
      await sleep(100);
      steps.push('out');
      await lock.release();
    }
    await Promise.all([work(), work(), work(), work()]);
    expect(steps.join(' ')).toBe('in out in out in out in out');
  });

  test('outlasts its duration while it is renewed, also when replies are lost', async () => {
    proxy.intercept = async (request, forward) =>
      (await forward()).status < 300 && isWrite(request) ? 'reset' : undefined;
    const lock = await take({ seconds: 5 });
    await expect(take({ lockTimeout: 7000 })).rejects.toThrow('another apply holds');
    expect(complaintOf(lock)).toBe('');
    await lock.release();
    expect(await spec()).toEqual({});
  });

  test("a holder's clock neither shortens nor lengthens it", async () => {
    await heldByOther({ renewTime: '2001-01-01T00:00:00.000000Z' });
    await expect(take({ lockTimeout: 0 })).rejects.toThrow('another apply holds');
    await heldByOther({ renewTime: '2999-01-01T00:00:00.000000Z', leaseDurationSeconds: 1 });
    await expect.poll(() => take({ lockTimeout: 0 }).then(complaintOf, String), { interval: 500 }).toBe('');
  });

  test('expires by standing still, when the server does not tell the time', async () => {
    proxy.intercept = async (_, forward) => {
      const { status, headers, body } = await forward();
      return { status, headers: { ...headers, date: 'never' }, body };
    };
    await heldByOther({ leaseDurationSeconds: 1 });
    expect(complaintOf(await take())).toBe('');
  });

  test('a waiter says who holds it, and gives up when it is stopped', async () => {
    await heldByOther();
    const runtime = testRuntime();
    const waiting = take({ runtime });
    const said = { level: 'info', message: expect.stringMatching(/^Waiting for .*: other$/) };
    await expect.poll(() => runtime.logs).toContainEqual(said);
    runtime.controllers.stopping.abort(new Error('stopped by SIGINT'));
    await expect(waiting).rejects.toThrow('stopped by SIGINT');
    expect((await spec()).holderIdentity).toBe('other');
  });

  test('a holder notices that it was taken, and leaves it to the taker', async () => {
    const lock = await take({ seconds: 2 });
    await heldByOther();
    await expect.poll(() => complaintOf(lock)).toMatch('was lost to other\napply again');
    await lock.release();
    expect((await spec()).holderIdentity).toBe('other');
  });

  test('a holder notices that it was deleted', async () => {
    const lock = await take({ seconds: 2 });
    await cluster.api('DELETE', path());
    await expect.poll(() => complaintOf(lock)).toMatch('was lost\napply again');
  });

  test('a holder that cannot renew it stops, and its release does not hang', async () => {
    const runtime = testRuntime();
    const lock = await take({ runtime, seconds: 2 });
    proxy.intercept = () => 'hang';
    await expect.poll(() => complaintOf(lock)).toMatch('could not be renewed');
    await lock.release();
    expect(runtime.logs).toContainEqual({ level: 'warn', message: expect.stringContaining('was not released') });
  });

  test('is released after the run was aborted', async () => {
    const runtime = testRuntime();
    const lock = await take({ runtime });
    runtime.controllers.stopping.abort();
    runtime.controllers.signal.abort();
    await lock.release();
    expect(await spec()).toEqual({});
  });

  test('is not left behind by a run that was aborted while taking it', async () => {
    const runtime = testRuntime();
    proxy.intercept = async (request, forward) => {
      if (!isWrite(request) || runtime.signal.aborted) return undefined;
      await forward();
      runtime.controllers.signal.abort();
      return 'hang';
    };
    await expect(take({ runtime })).rejects.toThrow('interrupted');
    expect(await spec()).toEqual({});
  });
});
