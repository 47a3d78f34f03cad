import { afterAll, beforeAll, expect, test } from 'vitest';
import { status } from '../../src/commands/status/status.ts';
import { deployApps } from '../support/deployed-apps.js';
import { chartsync, needs, startEpinioStack, tools } from '../support/index.js';
import { testRuntime } from '../support/runtime.js';
import { startWatch } from '../support/watch.js';

const PICKY = '{{ if eq .Values.epinio.appName "fussy" }}{{ fail "not for this app" }}{{ end }}';

needs('stack', 'helm3')('status', () => {
  let stack;
  let site;
  let deployed;
  const statusOf = (names, options) => status(names, { ...site.options, helm: tools.helm3, ...options }, testRuntime());
  const states = async (options) => (await statusOf(['good'], options)).apps.map(({ state }) => state);
  beforeAll(async () => {
    stack = await startEpinioStack();
    site = await stack.newInstallation();
    const env = { PASSWORD: 'environment-secret-77' };
    deployed = await deployApps(
      site,
      ['fussy', 'shop'].map((name) => ({ namespace: 'workspace', name, env })),
    );
    await site.createApp({ name: 'orphan', chart: 'gone' });
  });
  afterAll(() => stack?.stop());

  test('other values make an app behind, or not known where the evidence cannot see them', async () => {
    expect(await states({ evidence: 'cluster' })).toEqual(['current', 'current']);
    await (await deployed.change({}, { version: '1.0.0', values: { tier: 'gold' } })).apply({ noRender: true });
    expect(await states()).toEqual(['behind', 'behind']);
    expect(await states({ noRender: true })).toEqual(['behind', 'behind']);
    expect(await states({ evidence: 'cluster' })).toEqual(['unknown', 'unknown']);
    expect(await states({ evidence: 'samples' })).toEqual(['unknown', 'unknown']);
  });

  test('it shows the spread of versions, and who would break; a plan and watch count them', async () => {
    const repo = await deployed.change({ 'templates/picky.yaml': PICKY });
    await repo.apply({ noRender: true });
    const { status: exit, stdout, stderr } = await chartsync(['status', ...site.args], { helm: tools.helm3 });
    expect(exit).toBe(1);
    expect(stdout).toMatch(/^good +1\.1\.0 +░{10} +2 on 1\.0\.0$/m);
    expect(stdout).toMatch(
      /^Next deploy breaks \(2\)\n +good, 1\.0\.0 -> 1\.1\.0: workspace\/fussy\n.*not for this app/m,
    );
    expect(stdout).toMatch(/^gone +\(missing\) +1 not deployed$/m);
    expect(stdout).toMatch(/gone: workspace\/orphan\n +its AppChart does not exist/);
    // This cluster runs no Pods.
    expect(stdout).toMatch(/^Unhealthy \(1\)\n +good, 1\.0\.0 -> 1\.1\.0: workspace\/shop$/m);
    expect(stdout).toContain('3 apps: 2 behind, 1 not deployed; 2 unhealthy; 2 would break at the next deploy.');
    expect(stdout + stderr).not.toContain('environment-secret');

    for (const evidence of ['cluster', 'releases']) {
      expect((await repo.plan({ evidence })).appsBehind).toEqual({ count: 2, isExact: true });
    }
    const watching = await startWatch(repo.dir, [...site.args, '--dry-run'], { helm: tools.helm3 });
    await expect.poll(() => watching.metrics()).toMatchObject({ apps_behind: 2, apps_breaking: 1, apps_unhealthy: 2 });
  });

  test('a misspelt AppChart is an error, and no empty report', async () => {
    expect((await statusOf(['goood'])).problems).toMatchObject([
      { message: expect.stringContaining('did you mean good?') },
    ]);
  });
});
