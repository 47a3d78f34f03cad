import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startApply, survey } from '../support/faults/matrix.js';
import { before, interceptAll } from '../support/faults/requests.js';
import { prepareScenes, startStack } from '../support/faults/scene.js';
import { unsafeFacts, untrueFacts } from '../support/faults/verdict.js';
import { needs, waitFor } from '../support/index.js';
import { changeOf } from '../support/repository.js';
import { shareOf } from '../support/size.js';

// With these limits, only the signal can end a run that waits.
const PATIENT = ['--request-timeout', '1h', '--lock-timeout', '1h'];

needs('stack')('an apply that gets a signal', () => {
  let stack;
  const targets = {};
  beforeAll(async () => {
    stack = await startStack();
    for (const target of ['cluster', 'epinio']) {
      const newScene = await prepareScenes(stack, target);
      targets[target] = { newScene, surveyed: await survey(newScene) };
    }
  });
  afterAll(() => stack?.stop());

  /** `arrange(scene, kill)` sets up the proxies. Whatever it does, the report is true and the next run finishes. */
  async function stopped(arrange, target = 'cluster') {
    const { newScene, surveyed } = targets[target];
    const scene = await newScene();
    onTestFinished(scene.stop);
    const proxies = arrange(scene, async (signal) => void (await starting).child.kill(signal));
    const starting = startApply(scene, PATIENT);
    const result = await (await starting).done;
    await proxies.end();
    const now = await scene.state();
    expect(result.status).toBe(1);
    expect(untrueFacts(result, now, surveyed)).toEqual([]);
    expect(await unsafeFacts(scene.installation, now, surveyed.start)).toEqual([]);
    const holder = await scene.leaseHolder();
    await scene.apply();
    expect(await scene.state()).toEqual(surveyed.goal);
    return { ...result, report: JSON.parse(result.stdout), holder, seen: proxies.seen };
  }

  const hangAt = (key, signal) => (scene, kill) => before(scene.proxies, key, () => kill(signal).then(() => 'hang'));

  test.each(shareOf(['SIGINT', 'SIGTERM']))(
    '%s gives up a write that hangs, and releases the Lease',
    async (signal) => {
      const { report, holder } = await stopped(hangAt('PUT web/manifests/1.1.0 #1', signal));
      expect(changeOf(report, 'web')).toMatchObject({
        outcome: 'failed',
        detail: expect.stringMatching(/interrupted/),
      });
      expect(changeOf(report, 'old')).toMatchObject({ outcome: 'skipped', detail: `stopped by ${signal}` });
      expect(holder).toBeUndefined();
    },
  );

  test('lets a write that is under way finish', async () => {
    const { report } = await stopped((scene, kill) =>
      before(scene.proxies, 'POST appcharts fresh #1', () => kill('SIGINT')),
    );
    expect(changeOf(report, 'fresh').outcome).toBe('done');
    expect(changeOf(report, 'old').outcome).toBe('skipped');
  });

  test('says that a write whose reply it did not wait for may be done', async () => {
    const { report } = await stopped((scene, kill) =>
      before(scene.proxies, 'POST appcharts fresh #1', async (forward) => {
        await forward();
        await kill('SIGINT');
        await kill('SIGTERM');
        return 'hang';
      }),
    );
    expect(changeOf(report, 'fresh').detail).toMatch('it may be partly or wholly done');
  });

  test.each(shareOf(['GET appcharts #1', 'GET apps #1', 'HEAD web/manifests/1.1.0 #1', 'GET web/manifests/1.0.0 #1']))(
    'shows no plan and writes nothing while %s hangs',
    async (key) => {
      const { report, seen } = await stopped(hangAt(key, 'SIGTERM'));
      expect(report.changes).toEqual([]);
      expect(report.problems).toMatchObject([{ message: expect.stringMatching(/stopped by SIGTERM|interrupted/) }]);
      expect(seen.filter(({ isWrite }) => isWrite)).toEqual([]);
    },
  );

  test('releases a Lease whose claim was not answered', async () => {
    const { report, holder } = await stopped((scene, kill) =>
      before(scene.proxies, 'PUT leases/chartsync claim #1', async (forward) => {
        await forward();
        await kill('SIGINT');
        return 'hang';
      }),
    );
    expect(report.changes.map(({ outcome }) => outcome)).toEqual(Array(5).fill('skipped'));
    expect(holder).toBeUndefined();
  });

  test('ends and reports even when no server answers any more', async () => {
    let isDown = false;
    const { stderr, holder } = await stopped((scene, kill) =>
      interceptAll(scene.proxies, async ({ key }) => {
        if (key === 'PUT appcharts/web #1') {
          isDown = true;
          await kill('SIGTERM');
        }
        return isDown ? 'hang' : undefined;
      }),
    );
    expect(stderr).toMatch('was not released, and will expire by itself');
    expect(holder).toMatch(' pid ');
  });

  test("gives up a push that hangs at Epinio's API", async () => {
    const { report } = await stopped(hangAt('POST appcharts/push web #1', 'SIGINT'), 'epinio');
    expect(changeOf(report, 'web').outcome).toBe('failed');
    expect(changeOf(report, 'old').outcome).toBe('skipped');
  });

  test("stops waiting for another's Lease, and leaves it", async () => {
    const scene = await targets.cluster.newScene();
    onTestFinished(scene.stop);
    await scene.giveLeaseTo('another');
    const running = await startApply(scene, PATIENT);
    await waitFor(() => running.stderr.includes('Waiting for another apply'));
    running.child.kill('SIGINT');
    const { status, stdout } = await running.done;
    expect(status).toBe(1);
    expect(JSON.parse(stdout).problems).toMatchObject([{ message: 'stopped by SIGINT' }]);
    expect(await scene.leaseHolder()).toBe('another');
    expect(await scene.state()).toEqual(targets.cluster.surveyed.start);
  });
});
