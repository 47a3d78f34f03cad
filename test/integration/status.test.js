import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { status } from '../../src/commands/status/status.ts';
import { edited } from '../support/check-charts.js';
import { deployApps, LABELLED } from '../support/deployed-apps.js';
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

  test('after an overwrite that a release cannot show, no app passes for current', async () => {
    const other = await stack.newInstallation();
    const library = 'charts/lib/templates/_a.tpl';
    const files = edited(LABELLED, {
      'Chart.yaml': `${LABELLED['Chart.yaml']}dependencies: [{ name: lib, version: 1.0.0 }]\n`,
      'charts/lib/Chart.yaml': 'apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n',
      'charts/lib/values.yaml': 'size: 1\nnone: null\n',
      [library]: '{{ define "a" }}old{{ end }}',
    });
    const { change, redeploy } = await deployApps(other, [{ namespace: 'overwritten', name: 'blog' }], { files });
    const stateOf = async (options) => {
      const { apps } = await statusOf(['good'], { ...other.options, noRender: true, ...options });
      const { state, reasonCodes } = apps.find(({ app }) => app === 'overwritten/blog');
      return [state, ...reasonCodes.filter((code) => /content|values/.test(code))];
    };
    const overwrite = async (edits) => {
      const repo = await change(edits, { version: '1.0.0' });
      expect((await repo.apply({ overwrite: true, noRender: true })).changes).toMatchObject([{ outcome: 'done' }]);
      // The record of the write is to the second.
      await sleep(1000);
    };

    const newLibrary = { [library]: ['old', 'new'] };
    await overwrite(newLibrary);
    expect(await stateOf()).toEqual(['behind', 'other-content']);
    expect(await stateOf({ noRender: false })).toEqual(['behind', 'other-content']);
    expect(await stateOf({ evidence: 'cluster' })).toEqual(['unknown', 'content-unseen']);
    await redeploy(newLibrary);
    expect(await stateOf()).toEqual(['current']);

    const newDefault = { ...newLibrary, 'values.yaml': ['IfNotPresent', 'Always'] };
    await overwrite(newDefault);
    expect(await stateOf()).toEqual(['behind', 'other-content']);
    await redeploy(newDefault);
    expect(await stateOf()).toEqual(['unknown', 'values-kept']);
  });

  test('a dry run that refuses a claim still names the field that was rendered empty', async () => {
    const other = await stack.newInstallation();
    const claim = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec: { storageClassName: null, accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }`;
    await deployApps(other, [{ namespace: 'claims', name: 'db' }], {
      files: { ...LABELLED, 'templates/claim.yaml': claim },
    });
    const spec = { storageClassName: 'standard' };
    await stack.cluster.api('PATCH', '/api/v1/namespaces/claims/persistentvolumeclaims/data', { spec });
    const { evidence, apps } = await statusOf(['good'], other.options);
    const { reasons } = apps.find(({ app }) => app === 'claims/db');
    expect([evidence, ...reasons.filter((text) => text.includes('immutable'))]).toEqual([
      'dry-run',
      expect.stringMatching(/^spec.storageClassName of .* rendered empty.*\nhave the chart render/),
    ]);
  });

  test('a misspelt AppChart is an error, and no empty report', async () => {
    expect((await statusOf(['goood'])).problems).toMatchObject([
      { message: expect.stringContaining('did you mean good?') },
    ]);
  });
});
