import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { exitStatus } from '../../src/report/summary.ts';
import { storeChart } from '../support/epinio/stand-in/chart-store.js';
import { startApply, survey } from '../support/faults/matrix.js';
import { before, interceptAll } from '../support/faults/requests.js';
import { prepareScenes, startStack } from '../support/faults/scene.js';
import { needs, tempDir, waitFor, writeTree } from '../support/index.js';
import { actionsOf, changeOf, smallChart } from '../support/repository.js';
import { shareOf } from '../support/size.js';

const CLAIM = 'PUT leases/chartsync claim #1';
const UPLOAD = 'PUT web/blobs/uploads/ID layer #1';
const FIRST_WRITE = 'POST fresh/blobs/uploads/ #1';

needs('stack')('an apply that is not alone', () => {
  let stack, newScene, start, goal, scene, installation;
  beforeAll(async () => {
    stack = await startStack();
    newScene = await prepareScenes(stack);
    ({ start, goal } = await survey(newScene));
  });
  beforeEach(async () => {
    scene = await newScene();
    installation = scene.installation;
  });
  afterEach(() => scene.stop());
  afterAll(() => stack?.stop());

  /** Applies while someone else does `meddle` just before the request with that key. */
  async function applyWhile(key, meddle, options) {
    const proxies = before(scene.proxies, key, async () => void (await meddle()));
    const report = await scene.apply(options);
    await proxies.end();
    expect(proxies.seen.map((request) => request.key)).toContain(key);
    return { report, now: await scene.state() };
  }

  const failed = (detail) => ({ outcome: 'failed', detail: expect.stringContaining(detail) });

  describe('another apply', () => {
    test('waits, plans anew, and finds nothing left to write', async () => {
      let second;
      const { seen } = before(scene.proxies, FIRST_WRITE, async () => {
        second = await startApply(scene);
        await waitFor(() => second.stderr.includes('Waiting for another apply'));
      });
      const first = await (await startApply(scene)).done;
      const { status, stdout } = await second.done;
      expect([first.status, status]).toEqual([0, 0]);
      expect(new Set(Object.values(actionsOf(JSON.parse(stdout))))).toEqual(new Set(['unchanged']));
      const writes = seen.filter(({ isWrite, kind }) => isWrite && !/renew$|events/.test(kind)).map(({ kind }) => kind);
      expect(writes.slice(-3)).toEqual(['release', 'claim', 'release'].map((step) => `PUT leases/chartsync ${step}`));
      expect(await scene.state()).toEqual(goal);
    });

    test('never has its writes between those of one that started with it', async () => {
      const dirOf = (version) =>
        writeTree(tempDir(), Object.assign({}, ...['a', 'b', 'c'].map((name) => smallChart(name, version))));
      const { seen } = interceptAll(scene.proxies, () => {});
      const versions = ['1.0.0', '2.0.0', '3.0.0'];
      const runs = versions.map(async (version) => (await startApply({ ...scene, dir: dirOf(version) })).done);
      expect((await Promise.all(runs)).map(({ status }) => status)).toEqual([0, 0, 0]);
      const written = seen.flatMap(({ kind, request }) =>
        /^PUT \w\/manifests|^(PUT|POST) appcharts/.test(kind) ? /\d\.0\.0/.exec(request.body)[0] : [],
      );
      expect(written).toEqual([...new Set(written)].flatMap((version) => Array(6).fill(version)));
    });

    test('that was killed is named by --lock-timeout, until its Lease expires', async () => {
      before(scene.proxies, FIRST_WRITE, () => killed.stop().then(() => 'reset'));
      const killed = await startApply(scene);
      await killed.done;
      const holder = await scene.leaseHolder();
      expect(holder).toContain(` pid ${killed.child.pid} `);
      const impatient = await scene.apply({ lockTimeout: 0 });
      expect(impatient.problems).toMatchObject([{ message: expect.stringContaining(`${holder}\nlet it finish`) }]);
      expect(impatient.changes.map(({ outcome }) => outcome)).toEqual(Array(5).fill('skipped'));
      expect(exitStatus(await scene.apply(), false)).toBe(0);
      expect(await scene.state()).toEqual(goal);
    });

    test('that takes the Lease away stops the writes that are still to come', async () => {
      const { report, now } = await applyWhile(UPLOAD, async () => {
        await scene.giveLeaseTo('another');
        // The holder finds out when a renewal is refused, and it reads the Lease.
        const [cluster] = scene.proxies;
        cluster.clear();
        await waitFor(() =>
          cluster.requests.some(({ method, path, status }) => method === 'GET' && path.includes('/leases/') && status),
        );
      });
      for (const name of ['web', 'old']) expect(changeOf(report, name)).toMatchObject(failed('was lost to another'));
      expect([now.appCharts.web, now.appCharts.old]).toEqual([start.appCharts.web, start.appCharts.old]);
      expect(await scene.leaseHolder()).toBe('another');
    });
  });

  describe('an app that begins to use a chart', () => {
    function appOf(chart) {
      onTestFinished(() => installation.deleteApp({ name: 'shop' }));
      return () => installation.createApp({ name: 'shop', chart });
    }

    test.each(
      shareOf([
        ['web', 'before the lock', CLAIM, { action: 'blocked', usedBy: ['workspace/shop'] }],
        ['old', 'before the lock', CLAIM, { action: 'blocked', usedBy: ['workspace/shop'] }],
        ['web', 'during its upload', UPLOAD, failed('workspace/shop began to use it')],
        ['old', 'during other writes', UPLOAD, failed('workspace/shop began to use it')],
      ]),
    )('stops the change of %s, %s, and no other', async (name, _, key, expected) => {
      const { report, now } = await applyWhile(key, appOf(name));
      expect(changeOf(report, name)).toMatchObject(expected);
      expect(report.changes.filter(({ outcome }) => outcome === 'done')).toHaveLength(4);
      expect(now.appCharts[name]).toEqual(start.appCharts[name]);
      expect(await installation.tags(name)).toEqual(['1.0.0']);
    });

    test('stops a saved plan that was true until the lock', async () => {
      const out = `${tempDir()}/plan.json`;
      await scene.plan({ out });
      const { report, now } = await applyWhile(CLAIM, appOf('web'), { plan: out });
      expect(report.problems).toMatchObject([{ message: 'the target changed after planning\nplan again' }]);
      expect(now).toEqual(start);
    });
  });

  describe('an edit by someone else is reported and stays', () => {
    test.each(
      shareOf([
        ['web', UPLOAD],
        ['web', 'PUT appcharts/web #1'],
        ['outward', 'PUT appcharts/outward cleanup #1'],
        ['outward', 'PUT appcharts/outward #1'],
        ['old', UPLOAD],
        ['old', 'DELETE appcharts/old #1'],
      ]),
    )('of the AppChart %s, before %s', async (name, key) => {
      const { report, now } = await applyWhile(key, () =>
        installation.patchAppChart(name, { spec: { description: 'theirs' } }),
      );
      expect(changeOf(report, name)).toMatchObject(failed(`the AppChart ${name} changed after planning`));
      expect(now.appCharts[name].spec.description).toBe('theirs');
    });

    test('an AppChart of the name that is being created', async () => {
      const spec = { helmChart: 'https://charts.example.com/theirs.tgz' };
      const { report, now } = await applyWhile('POST appcharts fresh #1', () =>
        installation.createAppChart('fresh', spec),
      );
      expect(changeOf(report, 'fresh')).toMatchObject(failed('changed after planning'));
      expect(now.appCharts.fresh).toEqual({ spec });
    });

    const overwrite = (version) => storeChart(installation, 'web', Buffer.from('theirs'), { name: 'web', version });

    test.each(shareOf([CLAIM, UPLOAD]))('of the tag, before %s', async (key) => {
      const { report, now } = await applyWhile(key, () => overwrite('1.1.0'));
      expect(changeOf(report, 'web')).toMatchObject(failed('epinio_appchart_web:1.1.0 changed after planning'));
      expect(now.tags['epinio_appchart_web:1.1.0']).not.toBe(goal.tags['epinio_appchart_web:1.1.0']);
      expect(now.appCharts.web).toEqual(start.appCharts.web);
    });

    const remove = (version) =>
      installation.registry.request(
        'DELETE',
        `/v2/${installation.repository('web')}/manifests/${start.tags[`epinio_appchart_web:${version}`]}`,
      );

    test.each(
      shareOf([
        ['overwritten', overwrite],
        ['removed', remove],
      ]),
    )('of the stored version that it goes back to, %s', async (_, meddle) => {
      await scene.apply();
      const path = writeTree(tempDir(), smallChart('web'));
      const { report, now } = await applyWhile(CLAIM, () => meddle('1.0.0'), { path, prune: false });
      expect(changeOf(report, 'web')).toMatchObject({ push: false, ...failed('web:1.0.0 changed after planning') });
      expect(now.appCharts.web).toEqual(goal.appCharts.web);
    });
  });

  test.each(shareOf([UPLOAD, 'GET old/tags/list #1', 'DELETE appcharts/old #1']))(
    'an AppChart that vanishes before %s counts as deleted',
    async (key) => {
      const { report, now } = await applyWhile(key, () => installation.deleteAppChart('old'));
      expect(changeOf(report, 'old').outcome).toBe('done');
      expect(exitStatus(report, false)).toBe(0);
      expect(now).toEqual(goal);
    },
  );

  test('an overwrite that stopped between the tag and the AppChart is finished by the next run', async () => {
    const path = writeTree(tempDir(), smallChart('web', '1.0.0', { 'README.md': 'new' }));
    const options = { path, prune: false, overwrite: true };
    const proxies = before(scene.proxies, 'PUT appcharts/web #1', () => ({ status: 400 }));
    expect(changeOf(await scene.apply(options), 'web')).toMatchObject(failed('chart 1.0.0 is already stored'));
    await proxies.end();
    expect(changeOf(await scene.apply(options), 'web')).toMatchObject({ outcome: 'done', push: false });
    expect(changeOf(await scene.plan({ ...options, verify: true }), 'web').action).toBe('unchanged');
  });
});
