// What chartsync believes of Epinio. The same tests run on the real server and on the stand-in, which so cannot drift.
import { afterAll, beforeAll, describe, test } from 'vitest';
import { IS_REAL, startEpinio } from '../support/epinio.js';
import { needs } from '../support/index.js';
import { IS_LONG } from '../support/size.js';
import { accessTests, ROLES } from './access.js';
import { appChartApiTests } from './appchart-api.js';
import { moveTests } from './moves.js';
import { restartTests } from './restarts.js';
import { reuseTests } from './reuse.js';
import { NAMESPACE } from './scene.js';
import { settingsTests } from './settings.js';
import { pushTests, sourceTests, staleSourceTests } from './sources.js';
import { SERVER_ENV, valuesTests } from './values.js';

needs(
  'scheduling',
  'registry',
  'helm3',
)(IS_REAL ? 'the real server' : 'the stand-in', () => {
  const scene = {};
  const thorough = IS_REAL || IS_LONG;
  beforeAll(async () => {
    scene.epinio = await startEpinio({ version: 'v1.14.2', roles: ROLES, serverEnv: SERVER_ENV });
    await scene.epinio.createNamespace(NAMESPACE);
  });
  afterAll(() => scene.epinio?.stop());

  test("Epinio's real server reports to nobody", ({ skip, expect }) => {
    skip(!IS_REAL, 'the real server was not run; see "npm run test:epinio"');
    expect(scene.epinio.log()).toMatch(/"tracking_disabled": ?true/);
  });

  describe.concurrent('as it is', () => {
    for (const tests of [moveTests, restartTests, reuseTests, valuesTests, settingsTests, sourceTests])
      tests(scene, { thorough });
    for (const tests of [appChartApiTests, accessTests]) tests(scene, { thorough });
  });

  describe('alone', () => staleSourceTests(scene));

  // A real server is one version, and has been through the tests for that.
  if (IS_REAL) return;

  describe.each(IS_LONG ? ['v1.14.1'] : [])('as %s', (version) => {
    beforeAll(() => scene.epinio.play(version));
    describe.concurrent('where it differs', () => {
      for (const tests of [moveTests, reuseTests]) tests(scene, { prefix: 'old-', thorough });
    });
  });

  describe('as 1.14.3', () => {
    beforeAll(() => scene.epinio.play('v1.14.3'));
    pushTests(scene);
  });
});
