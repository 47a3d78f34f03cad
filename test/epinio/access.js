import { test } from 'vitest';
import { withDefaults } from '../../src/options/parse.ts';
import { openEpinioTarget } from '../../src/targets/epinio/index.ts';
import { appPath } from '../support/epinio.js';
import { basic, testRuntime } from '../support/index.js';
import { appOf, NAMESPACE } from './scene.js';

export const ROLES = { all_of_app: ['app'], charts: ['chart'] };

const ABSENT = appPath(appOf('absent'));
/** None of them changes anything, so a 404 means that it was allowed. */
const REQUESTS = {
  charts: ['GET', '/appcharts'],
  write: ['DELETE', '/appcharts/absent'],
  apps: ['GET', '/applications'],
  restart: ['POST', `${ABSENT}/restart`],
  update: ['PATCH', ABSENT, {}],
};

const HERE = [NAMESPACE];
const GRANTS = [
  [{ roles: ['admin'] }, 'charts write apps restart update'],
  [{ roles: ['charts'] }, 'charts write'],
  [{ roles: ['publisher'] }, 'charts write'],
  [{ roles: ['view_only'] }, 'charts apps'],
  [{ roles: [] }, 'charts apps'],
  [{ roles: ['none'] }, ''],
  [{ roles: ['system_manager'] }, 'charts write apps'],
  [{ roles: ['system_manager'], namespaces: HERE }, 'charts write apps restart update'],
  [{ roles: ['restarter'], namespaces: HERE }, 'charts apps restart'],
  [{ roles: ['mover'], namespaces: HERE }, 'charts apps restart update'],
  [{ roles: ['all_of_app'], namespaces: HERE }, 'apps update'],
  [{ roles: [`admin:${NAMESPACE}`], namespaces: HERE }, 'restart update'],
  [{ roles: ['mover', `view_only:${NAMESPACE}`], namespaces: HERE }, 'charts apps'],
];

export function accessTests(scene) {
  async function withTarget(options, work) {
    const target = await openEpinioTarget(testRuntime(), withDefaults(options));
    return work(target).finally(target.close);
  }

  test('roles grant what we expect, and the API target knows beforehand who may write', async ({ expect }) => {
    const { epinio } = scene;
    for (const [index, [account, expected]] of GRANTS.entries()) {
      const user = `account-${index}`;
      await epinio.addUser(user, account);
      const allowed = [];
      for (const [name, [method, path, body]] of Object.entries(REQUESTS)) {
        const { status } = await epinio.call(method, path, body, { user });
        expect([200, 403, 404]).toContain(status);
        if (status !== 403) allowed.push(name);
      }
      const mayWrite = await withTarget(epinio.optionsAs(user), (target) =>
        target.prepare().then(
          () => true,
          () => false,
        ),
      );
      expect([account, allowed.join(' '), mayWrite]).toEqual([account, expected, expected.includes('write')]);
    }
  });

  test('the list of apps is cut down silently, and the API target still knows what is in use', async ({ expect }) => {
    const { epinio } = scene;
    await epinio.createNamespace('elsewhere');
    await epinio.installation.createAppChart('hidden', {});
    await epinio.createApp({ namespace: 'elsewhere', name: 'hidden', chart: 'hidden' });
    for (const [user, isHidden] of [
      ['viewer', false],
      ['developer', true],
      ['publisher', true],
    ]) {
      const { apps, appCharts, epinioVersion } = await withTarget(epinio.optionsAs(user), (target) => target.observe());
      expect(apps.some(({ chart }) => chart === 'hidden')).toBe(!isHidden);
      expect(Boolean(appCharts.find(({ name }) => name === 'hidden').hiddenUsers)).toBe(isHidden);
      expect(epinioVersion).toBe(epinio.version);
    }
    expect((await epinio.call('GET', '/me', undefined, { user: 'viewer' })).body).toEqual({
      user: 'viewer',
      roles: [{ id: 'view_only', name: 'view_only', namespace: '', default: false, actions: ['app_read'] }],
    });
  });

  test('a bad login is refused as we expect', async ({ expect }) => {
    const { epinio } = scene;
    const statusOf = async (path, authorization) =>
      (await epinio.call('GET', path, undefined, { user: null, headers: authorization && { authorization } })).status;
    expect(await statusOf('/info')).toBe(200);
    for (const authorization of [undefined, basic('admin', 'wrong'), basic('stranger', 'wrong'), 'bearer token']) {
      expect(await statusOf('/me', authorization)).toBe(401);
    }
    const observe = (options) => withTarget({ ...epinio.options, ...options }, (target) => target.observe());
    await expect(observe({ epinioPassword: 'not-the-password' })).rejects.toThrow(/401 .*wrong user or password/);
    await expect(observe(epinio.optionsAs('nobody'))).rejects.toThrow(/403 .*user unauthorized\n.*chart_read/);
    const token = { epinioUser: undefined, epinioPassword: undefined, epinioToken: 'a-token' };
    await expect(observe(token)).rejects.toThrow(/500.*\n.*without Dex/);
  });
}
