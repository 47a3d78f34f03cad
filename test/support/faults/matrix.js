import { isDeepStrictEqual as equal } from 'node:util';
import { exitStatus } from '../../../src/report/summary.ts';
import { startChartsync } from '../chartsync.js';
import { interceptAll } from './requests.js';
import { unsafeFacts, untrueFacts } from './verdict.js';

/** How each fault answers. One `after` the request has taken effect differs from the others for writes only. */
const FAULTS = {
  500: { answer: () => ({ status: 500, body: { message: 'injected' } }) },
  429: { answer: () => ({ status: 429, headers: { 'retry-after': '0' }, body: { message: 'injected' } }) },
  reset: { answer: () => 'reset' },
  'lost reply': { answer: () => 'reset', after: true },
  hang: { answer: () => 'hang', args: ['--request-timeout', '5s'] },
  'kill before': { kills: true },
  'kill after': { kills: true, after: true },
};

/** The bundle applies the scene's repository. */
export function startApply(scene, args = []) {
  return startChartsync([...scene.args, ...args], { cwd: scene.dir, env: scene.env });
}

/** A run without faults: its result and requests, and the installation's state at its `start` and at its `goal`. */
export async function survey(newScene) {
  const scene = await newScene();
  const start = await scene.state();
  const { seen } = interceptAll(scene.proxies, () => {});
  const result = await (await startApply(scene)).done;
  await scene.stop();
  // Renewals come by the clock, not by the work. The tests of the Lease fail them.
  const requests = seen.filter(({ kind }) => !kind.endsWith('renew')).sort((a, b) => (a.key < b.key ? -1 : 1));
  return { result, requests, start, goal: await scene.state() };
}

/** Each request with each fault, once and, unless it kills, for good. */
export function casesOf(requests) {
  return requests.flatMap(({ kind, nth, key, isWrite }) =>
    Object.entries(FAULTS)
      .filter(([, { after }]) => isWrite || !after)
      .flatMap(([name, fault]) =>
        (fault.kills ? [''] : [' once', ' for good']).map((span) => ({
          title: `${key}: ${name}${span}`,
          fault: name,
          ...fault,
          forGood: span === ' for good',
          hits: (request) => request.kind === kind && (span === ' for good' ? request.nth >= nth : request.nth === nth),
        })),
      ),
  );
}

async function runWithFault(scene, { hits, after, kills, answer, args = [] }) {
  let wasReached = false;
  const proxies = interceptAll(scene.proxies, async (request, forward) => {
    if (!hits(request)) return undefined;
    wasReached = true;
    if (after) await forward();
    if (!kills) return answer();
    await (await starting).stop();
    return 'reset';
  });
  const starting = startApply(scene, ['--verbose', ...args]);
  const result = await (await starting).done;
  await proxies.end();
  return { ...result, wasReached };
}

async function unfinishedFacts(scene, goal) {
  const next = await scene.apply();
  if (exitStatus(next, false) !== 0) return [`the next run failed: ${JSON.stringify(next)}`];
  if (!equal(await scene.state(), goal)) return ['the next run left another state than a run without faults does'];
  const { changes, problems } = await scene.plan();
  const isEmpty = problems.length === 0 && changes.every(({ action }) => action === 'unchanged');
  return isEmpty ? [] : ['the plan after the next run is not empty'];
}

/** Runs one case on an installation of its own. `facts` lists the promises that were broken. */
export async function runCase(newScene, surveyed, testCase) {
  const scene = await newScene();
  try {
    const result = await runWithFault(scene, testCase);
    const now = await scene.state();
    const facts = await unsafeFacts(scene.installation, now, surveyed.start);
    if (!result.signal) facts.push(...untrueFacts(result, now, surveyed));
    // On a busy machine, requests that were not meant to can also run out of the short time limit.
    const wasAlone = result.stderr.split('timed out').length <= 2;
    if (result.status === 1 && !testCase.forGood && wasAlone) facts.push('it did not get over a passing fault');
    facts.push(...(await unfinishedFacts(scene, surveyed.goal)));
    return { ...result, title: testCase.title, facts };
  } finally {
    await scene.stop();
  }
}
