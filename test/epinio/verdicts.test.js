// The verdicts are measured against the Helm program. A sample of those cases shows that Epinio's server agrees with it.
import { load } from 'js-yaml';
import pLimit from 'p-limit';
import { afterAll, beforeAll, test } from 'vitest';
import { IS_REAL, startEpinio } from '../support/epinio.js';
import { onlyIf } from '../support/index.js';
import { CASES } from '../verdicts/cases/index.js';
import { CHARTS } from '../verdicts/harness/charts.js';
import { startOperators } from '../verdicts/harness/operators.js';
import { furnish } from '../verdicts/harness/stage.js';
import { declared } from './scene.js';
import { SERVER_ENV } from './values.js';

const NEEDS_NO_SCENE = ['kind', 'name', 'expected', 'change', 'chart'];
const SAMPLE = CASES.filter((each) => Object.keys(each).every((key) => NEEDS_NO_SCENE.includes(key)))
  .filter(({ expected }) => expected === 'breaking' || expected === 'safe')
  .filter((_, index) => index % 6 === 0)
  .map((each, index) => ({ ...each, id: `sample-${index}` }));

/** Epinio waits three minutes for Pods that never become ready, and then rolls back. */
const TIME_LIMIT = 600_000;

onlyIf(IS_REAL, 'the real server was not run; see "npm run test:epinio"')("the verdicts, on Epinio's server", () => {
  // An apply holds the installation's lock.
  const inTurn = pLimit(1);
  let epinio;
  let operators;
  beforeAll(async () => {
    epinio = await startEpinio({ serverEnv: SERVER_ENV });
    await furnish(epinio.cluster);
    operators = startOperators(epinio.cluster);
  });
  afterAll(() => Promise.all([operators?.stop(), epinio?.stop()]));

  async function specOf({ 'appchart.yaml': spec, ...files }, version) {
    const chart = { ...files, 'Chart.yaml': files['Chart.yaml'].replace(/^version: .*/m, `version: ${version}`) };
    return { ...load(spec).spec, helmChart: await epinio.charts.publish(chart) };
  }

  test.concurrent.for(SAMPLE)(
    '$expected: $name',
    { timeout: TIME_LIMIT },
    async ({ id, chart = 'web', change, expected }, { expect }) => {
      const appOf = (name) => ({ namespace: id, name, chart: id, routes: [`${name}.${id}.example.com`] });
      const appChart = await declared(epinio, id);
      await epinio.createNamespace(id);
      await inTurn(appChart.apply, await specOf(CHARTS[chart], '1.0.0'));
      const app = await epinio.pushApp(appOf('shop'));

      const next = await specOf(change(CHARTS[chart]), '1.1.0');
      const { action, reasons } = await appChart.plan(next);
      await inTurn(appChart.apply, next);
      await epinio.createApp(appOf('newcomer'));
      const error = (await epinio.restartApp(app)).error ?? (await epinio.deployApp(appOf('newcomer'))).error;
      expect([action === 'blocked', error !== undefined], error ?? reasons.join()).toEqual([
        expected === 'breaking',
        expected === 'breaking',
      ]);
    },
  );
});
