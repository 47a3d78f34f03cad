import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { needs, onlyIf } from '../support/index.js';
import { IS_LONG, SEED, sized } from '../support/size.js';
import { historyCases } from './cases/history.js';
import { CASES } from './cases/index.js';
import { randomCases } from './edits/random.js';
import { judge } from './harness/judge.js';
import { mistakes, table, tally } from './harness/score.js';
import { startStage } from './harness/stage.js';

/** The seed chooses one case with that truth. */
function oneThatIs(truth) {
  const cases = CASES.filter(({ expected, isMissed }) => expected === truth && !isMissed);
  return cases[SEED % cases.length];
}

const LISTED = sized(['breaking', 'safe', 'damaging', 'broken anyway'].map(oneThatIs), CASES);
const RANDOM = randomCases(SEED, sized(2, 200));
/** Each level costs about as much as the real deploys do, and only these two have a goal. */
const LEVELS_WITH_GOALS = sized(['dry-run'], ['cluster', 'dry-run']);
const LEVELS = process.env.TEST_EVIDENCE?.split(',') ?? LEVELS_WITH_GOALS;
const TIME_LIMIT = 3_600_000;

needs(
  'scheduling',
  'registry',
  'helm3',
  'helm4',
)("the plan's verdicts, against real upgrades", () => {
  let stage;
  beforeAll(async () => {
    stage = await startStage();
  });
  afterAll(() => stage?.stop());

  describe('listed cases and random edits', () => {
    let results;
    beforeAll(async () => {
      results = await judge(stage, [...LISTED, ...RANDOM], LEVELS);
      if (!IS_LONG) return;
      const [listed, random] = [results.filter((each) => each.expected), results.filter((each) => !each.expected)];
      console.log(
        `Listed cases\n${table(listed)}\n\nRandom edits, seed ${SEED}\n${table(random)}\n\nAll\n${table(results)}`,
      );
      console.log(['At dry-run:', ...mistakes(results, 'dry-run')].join('\n'));
    }, TIME_LIMIT);

    test.for(LISTED)('$kind: $name', ({ name, expected, note, isMissed }) => {
      const { truth, why, verdicts } = results.find((result) => result.name === name);
      const { blocked, change, problems } = verdicts['dry-run'];
      expect(truth, why).toBe(expected);
      expect(blocked, why ?? change.reasons.join('; ')).toBe(!isMissed && ['breaking', 'damaging'].includes(truth));
      if (truth === 'broken anyway') expect(problems.map(({ rule }) => rule)).toContain('fails-anyway');
      if (note) expect(change.impact.groups.flatMap(({ notes }) => notes).join('\n')).toMatch(note);
    });

    test('dry-run blocks at least 95% of the breaking changes, and at most 2% of the safe ones', () => {
      const list = mistakes(results, 'dry-run').join('\n');
      expect(tally(results, 'breaking', 'dry-run').share, list).toBeGreaterThanOrEqual(0.95);
      expect(tally(results, 'safe', 'dry-run').share, list).toBeLessThanOrEqual(0.02);
    });

    test('cluster blocks at least 60% of the breaking changes', ({ skip }) => {
      skip(!IS_LONG, 'the sample is too small; test:long runs it');
      expect(tally(results, 'breaking', 'cluster').share).toBeGreaterThanOrEqual(0.6);
    });
  });

  onlyIf(process.env.TEST_EPINIO_CHARTS, 'TEST_EPINIO_CHARTS names no checkout of epinio/helm-charts')(
    "the history of Epinio's own charts",
    () => {
      test('has no miss and no false alarm', { timeout: TIME_LIMIT }, async () => {
        const steps = await historyCases(process.env.TEST_EPINIO_CHARTS);
        const results = await judge(stage, steps, LEVELS);
        console.log(
          `${results.length} of ${steps.length} commits change a chart that today's Epinio can install\n${table(results)}`,
        );
        expect(mistakes(results, 'dry-run')).toEqual([]);
      });
    },
  );

  test('the stand-in for kubelets withholds readiness, restarts a container and lets deleted Pods go', async () => {
    const { kubelet, createNamespace, api } = stage.cluster;
    const chosen = (pod) => pod.metadata.namespace === 'told';
    const status = () => kubelet.pods('told')[0]?.status.containerStatuses?.[0];
    await createNamespace('told');
    const release = kubelet.withholdReady(chosen);
    const spec = { containers: [{ name: 'main', image: 'images.example.com/shop:1' }] };
    await api('POST', '/api/v1/namespaces/told/pods', { metadata: { name: 'shop' }, spec });
    await expect.poll(status).toMatchObject({ started: true, ready: false });
    await release();
    await expect.poll(status).toMatchObject({ ready: true, restartCount: 0 });
    await kubelet.restartContainer(chosen);
    await expect.poll(status).toMatchObject({ restartCount: 1 });
    await api('DELETE', '/api/v1/namespaces/told/pods/shop');
    await expect.poll(status).toBeUndefined();
  });
});
