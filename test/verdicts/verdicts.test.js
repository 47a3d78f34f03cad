import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { needs, onlyIf } from '../support/index.js';
import { IS_LONG, RUNS_ALL_WRITTEN, SEED, sized } from '../support/size.js';
import { historyCases } from './cases/history.js';
import { CASES, WRONG } from './cases/index.js';
import { randomCases } from './edits/random.js';
import { judge } from './harness/judge.js';
import { HARMFUL, mistakes, risksOf, table, tally } from './harness/score.js';
import { startStage } from './harness/stage.js';

/** The seed chooses one case with that truth. */
function oneThatIs(truth) {
  const cases = CASES.filter(({ expected }) => expected === truth);
  return cases[SEED % cases.length];
}

const ONLY = new RegExp(process.env.TEST_VERDICTS ?? '');
const isChosen = ({ kind, name }) => ONLY.test(`${kind}: ${name}`);
const IS_SAMPLE = !RUNS_ALL_WRITTEN && !process.env.TEST_VERDICTS;
const LISTED = IS_SAMPLE ? ['breaking', 'safe', 'damaging', 'broken anyway'].map(oneThatIs) : CASES.filter(isChosen);
const RANDOM = randomCases(SEED, sized(2, 200)).filter(isChosen);
const LEVELS = process.env.TEST_EVIDENCE?.split(',') ?? ['cluster', 'dry-run', ...(RUNS_ALL_WRITTEN ? ['admin'] : [])];
/** The share of the breaking changes that each plan has to block. */
const GOALS = { cluster: 0.8, 'dry-run': 0.98, admin: 0.98 };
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
      if (!RUNS_ALL_WRITTEN) return;
      const [listed, random] = [results.filter((each) => each.expected), results.filter((each) => !each.expected)];
      if (listed.length > 0) console.log(`Listed cases\n${table(listed)}`);
      if (IS_LONG && random.length > 0) console.log(`Random edits, seed ${SEED}\n${table(random)}`);
      for (const level of LEVELS) console.log([`${level}:`, ...mistakes(results, level)].join('\n'));
    }, TIME_LIMIT);

    test.for(LISTED)('$kind: $name', ({ name, expected, risk }) => {
      const { truth, why, verdicts } = results.find((result) => result.name === name);
      expect(truth, why).toBe(expected);
      for (const level of LEVELS.filter((each) => each in WRONG)) {
        const { blocked, change, problems } = verdicts[level];
        const isWrong = WRONG[level].includes(name);
        expect.soft(blocked, `${level}: ${why ?? change.reasons.join('; ')}`).toBe(HARMFUL.includes(truth) !== isWrong);
        if (truth === 'broken anyway')
          expect
            .soft(
              problems.map(({ rule }) => rule),
              level,
            )
            .toContain('fails-anyway');
        if (risk && !blocked) expect.soft(risksOf(verdicts[level]).join('\n'), level).toMatch(risk);
      }
    });

    test.for(LEVELS.filter((level) => level in GOALS))('%s meets its goals', (level, { skip }) => {
      skip(LISTED.length < CASES.length, 'the sample is too small; TEST_CASES=all runs it');
      const list = mistakes(results, level).join('\n');
      expect(tally(results, HARMFUL, level).share, list).toBeGreaterThanOrEqual(GOALS[level]);
      expect(tally(results, ['safe'], level).share, list).toBeLessThanOrEqual(0.01);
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
