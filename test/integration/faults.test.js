import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { casesOf, runCase, survey } from '../support/faults/matrix.js';
import { ACTIONS, prepareScenes, startStack } from '../support/faults/scene.js';
import { needs } from '../support/index.js';
import { actionsOf } from '../support/repository.js';
import { IS_LONG, SEED } from '../support/size.js';

const { FAULTS_ONLY } = process.env;
const TARGETS = ['cluster', 'epinio'];
const AT_ONCE = 16;
const TIME_LIMIT_MS = IS_LONG ? 3 * 3_600_000 : 600_000;

/** In an order that the seed gives. The sample is one case of each fault, and the targets take turns. */
function choose(cases, target) {
  const rank = ({ title }) => createHash('sha256').update(`${SEED} ${title}`).digest().readUInt32BE();
  const shuffled = cases.toSorted((a, b) => rank(a) - rank(b));
  if (FAULTS_ONLY) return shuffled.filter(({ title }) => new RegExp(FAULTS_ONLY).test(title));
  if (IS_LONG) return shuffled;
  const faults = [...new Set(cases.map(({ fault }) => fault))];
  return faults
    .filter((_, index) => TARGETS[(index + SEED) % TARGETS.length] === target)
    .map((name) => shuffled.find(({ fault }) => fault === name));
}

needs('stack')('a run that creates, updates, replaces and deletes', () => {
  let stack;
  beforeAll(async () => {
    stack = await startStack();
  });
  afterAll(() => stack?.stop());

  test.for(TARGETS)('keeps its promises whichever request fails: %s', { timeout: TIME_LIMIT_MS }, async (target) => {
    const began = performance.now();
    const newScene = await prepareScenes(stack, target);
    const surveyed = await survey(newScene);
    expect(surveyed.result).toMatchObject({ status: 0 });
    expect(actionsOf(JSON.parse(surveyed.result.stdout))).toEqual(ACTIONS);

    const cases = choose(casesOf(surveyed.requests), target);
    const results = await pLimit(AT_ONCE).map(cases, async (testCase, index) => {
      const result = await runCase(newScene, surveyed, testCase);
      if (result.facts.length > 0)
        console.error([result.title, ...result.facts, result.stderr, result.stdout].join('\n'));
      if (index % 50 === 49) console.info(`${target}: case ${index + 1} of ${cases.length}`);
      return result;
    });

    const count = (matches) => results.filter(matches).length;
    const missed = results.filter(({ wasReached }) => !wasReached).map(({ title }) => title);
    if (IS_LONG) {
      console.info(
        `${target}: ${surveyed.requests.length} requests, ${results.length} cases in ${Math.round((performance.now() - began) / 1000)} s:`,
        `${count(({ status }) => status === 0)} exited with 0, ${count(({ status }) => status === 1)} with 1,`,
        `${count(({ signal }) => signal)} were killed; ${missed.length} never met their request`,
      );
    }
    expect(results.flatMap(({ title, facts }) => facts.map((fact) => `${title}: ${fact}`))).toEqual([]);
    // Changes that ask at the same moment share one list of apps, so the number of those lists varies.
    expect(missed.filter((title) => !title.startsWith('GET apps '))).toEqual([]);
  });
});
