import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { UserError } from '../../src/model/problem.ts';
import { startChartHost } from '../support/epinio/chart-host.js';
import { casesOf } from '../support/faults/matrix.js';
import { interceptAll } from '../support/faults/requests.js';
import { needs, startEpinioStack } from '../support/index.js';
import { paperScene } from '../support/paper-epinio.js';
import { startProxy } from '../support/proxy.js';
import { testRuntime } from '../support/runtime.js';
import { IS_LONG, SEED } from '../support/size.js';

const APPS = [{ name: 'shop' }];
const LIMITS = { requestTimeout: 2000, deployTimeout: 2000, lockTimeout: 0, evidence: 'releases' };
const PHASES = ['before Helm', 'in Helm'];

const isDeploy = ({ title }) => title.startsWith('PATCH ');
const rank = ({ title }) => createHash('sha256').update(`${SEED} ${title}`).digest().readUInt32BE();

needs('stack')('a rollout', () => {
  let stack;
  let charts;
  beforeAll(async () => {
    [stack, charts] = await Promise.all([startEpinioStack(), startChartHost()]);
  });
  afterAll(() => Promise.all([stack?.stop(), charts?.stop()]));

  /** To the servers, a killed run is one from which no request comes any more. */
  async function runWithFault(scene, { hits, after, kills, answer, phase }, held) {
    const proxies = await Promise.all([stack.cluster, scene.server].map((upstream) => startProxy({ upstream })));
    const runtime = testRuntime();
    let isDead = false;
    const { seen } = interceptAll(proxies, async (request, forward) => {
      if (isDead) return 'reset';
      if (!hits(request)) return undefined;
      if (phase) {
        await new Promise((reached) => {
          scene.hold = (_name, now) => now === phase && Promise.all([reached(), held]);
          forward().catch(() => {});
        });
        scene.hold = undefined;
      } else if (after) await forward();
      if (!kills) return answer();
      isDead = true;
      for (const controller of Object.values(runtime.controllers)) controller.abort(new UserError('killed'));
      return 'reset';
    });
    const kubeconfig = stack.cluster.kubeconfig('admin', { server: proxies[0].url });
    const result = await scene.rollout({ ...LIMITS, kubeconfig, epinioUrl: proxies[1].url }, { runtime });
    return { result, seen, close: () => Promise.all(proxies.map((proxy) => proxy.stop())) };
  }

  /** As if the Lease had run out and, with `isLongAgo`, the time in which a request may yet reach Helm. */
  async function passTime({ leasePath }, isLongAgo) {
    const { status, body } = await stack.cluster.tryApi('GET', leasePath);
    if (status !== 200) return;
    const deploys = body.metadata.annotations?.['chartsync/deploys'];
    const annotations = { 'chartsync/deploys': isLongAgo ? deploys?.replace(/"sentAt":\d+/g, '"sentAt":0') : deploys };
    await stack.cluster.api('PATCH', leasePath, { metadata: { annotations }, spec: { holderIdentity: null } });
  }

  async function brokenPromises(testCase) {
    // Other cases are running beside this one.
    const scene = await paperScene(stack, charts, APPS, { keepApps: true });
    let letGo;
    const held = new Promise((resolve) => {
      letGo = resolve;
    });
    const first = await runWithFault(scene, testCase, held);
    const claimsDone = first.result.apps[0]?.outcome === 'done' && scene.deploys.length === 0;
    await passTime(scene, false);
    await scene.rollout({ lockTimeout: 0 });
    letGo();
    await scene.idle();
    await passTime(scene, true);
    const last = await scene.rollout();
    await Promise.all([first.close(), scene.stop()]);
    return [
      claimsDone && 'it reported a deploy that never was',
      first.seen.filter(({ kind }) => kind.startsWith('PATCH')).length > 1 && 'it repeated the request to deploy',
      scene.overlaps.length > 0 && 'two deploys overlapped',
      scene.deploys.length !== 1 && `the app was deployed ${scene.deploys.length} times`,
      last.apps[0]?.state !== 'current' && `later runs did not finish the job: ${JSON.stringify(last)}`,
    ].flatMap((fact) => (fact ? `${testCase.title}: ${fact}` : []));
  }

  test('never deploys an app twice at once, whichever request fails', { timeout: 1_800_000 }, async () => {
    const scene = await paperScene(stack, charts, APPS);
    const { result, seen, close } = await runWithFault(scene, { hits: () => false });
    await Promise.all([close(), scene.stop()]);
    expect(result).toMatchObject({ problems: [], apps: [{ outcome: 'done' }] });

    // Up to the Lease, a rollout only reads.
    const requests = seen.slice(seen.findIndex(({ kind }) => kind.includes('leases')));
    const every = casesOf(requests).filter(({ forGood, kills }) => forGood || kills);
    // Epinio may have got the request, whatever its caller sees.
    const slow = every
      .filter((each) => isDeploy(each) && each.fault !== 'kill before' && each.fault !== 'reset')
      .flatMap((each) => PHASES.map((phase) => ({ ...each, phase, title: `${each.title}, with the deploy ${phase}` })));
    const others = every.toSorted((a, b) => rank(a) - rank(b));
    const sample = [...slow.filter(({ fault }) => /kill|lost|429/.test(fault)), ...others.slice(0, 3)];
    expect(slow).toHaveLength(10);
    const cases = IS_LONG ? [...slow, ...others] : sample;
    expect((await pLimit(10).map(cases, brokenPromises)).flat()).toEqual([]);
    if (IS_LONG) console.info(`rollout: ${requests.length} requests, ${cases.length} cases`);
  });
});
