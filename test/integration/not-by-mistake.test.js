// What only a real cluster and registry can show of the rules against deleting or overwriting by mistake.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { GOOD } from '../support/check-charts.js';
import { needs, startEpinioStack, tools } from '../support/index.js';
import { actionsOf, changeOf, OWNER, smallChart, specText, syncedRepo } from '../support/repository.js';
import { refused, settle } from '../support/settle.js';
import { clusterSite, copyAppChart, epinioSite, sitesOnOneRegistry } from '../support/sites.js';

const EXTERNAL = { helmChart: 'https://charts.example.com/x-1.0.0.tgz' };
const PRUNE = { prune: true, allowEmpty: true };

needs('stack', 'helm3')('on the real servers', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  describe('two installations on one registry path', () => {
    async function afterFirstApplied(secondFiles) {
      const [first, second] = await sitesOnOneRegistry(stack);
      const [one, two] = [
        await syncedRepo(smallChart('web'), first.options),
        await syncedRepo(secondFiles, second.options),
      ];
      await one.apply();
      return { first, second, one, two };
    }

    test('do not take turns at one version', async () => {
      const { first, second, one, two } = await afterFirstApplied(smallChart('web', '1.0.0', { 'more.txt': 'x' }));
      const blocked = {
        reasonCodes: ['stored-by-other'],
        reasons: [expect.stringMatching(/more.txt.*\n.*--overwrite/)],
      };
      expect(changeOf(await refused(second, two), 'web')).toMatchObject(blocked);
      await settle(second, two, { overwrite: true });
      expect(changeOf(await refused(first, one), 'web')).toMatchObject(blocked);
    });

    test('each prune only their own tags', async () => {
      const { first, two } = await afterFirstApplied(smallChart('web', '2.0.0'));
      await two.apply();
      await two.commit({ charts: null });
      expect(changeOf(await two.apply(PRUNE), 'web')).toMatchObject({
        outcome: 'done',
        detail: expect.stringContaining('1.0.0'),
      });
      expect(await first.tags('web')).toEqual(['1.0.0']);
    });

    test('share a chart that is the same, which then outlasts the prune of the one that stored it', async () => {
      const { first, second, one, two } = await afterFirstApplied(smallChart('web'));
      const stored = await first.manifest('web', '1.0.0');
      expect(changeOf(await settle(second, two), 'web')).toEqual(
        expect.objectContaining({ push: false, reasonCodes: ['new-chart', 'chart-shared'], detail: undefined }),
      );
      await one.commit({ charts: null });
      expect(changeOf(await one.apply(PRUNE), 'web').outcome).toBe('done');
      await one.commit(smallChart('web', '1.0.0', { 'more.txt': 'x' }));
      expect(changeOf(await refused(first, one), 'web').reasonCodes).toEqual(['stored-by-other']);
      expect([await first.tags('web'), await first.manifest('web', '1.0.0')]).toEqual([
        ['1.0.0', `${stored.replace(':', '-')}.shared`],
        stored,
      ]);
    });
  });

  test.each([
    ['the cluster', clusterSite],
    ["Epinio's API", epinioSite],
  ])('through %s, a copy is not pruned, and an AppChart that a finalizer holds is named', async (_, newSite) => {
    const site = await newSite(stack);
    const repo = await syncedRepo({ ...smallChart('web'), 'vendor.yaml': specText('vendor', EXTERNAL) }, site.options);
    await repo.apply();
    await copyAppChart(site, 'vendor', 'copy');
    await site.patchAppChart('web', { metadata: { finalizers: ['example.com/hold'] } });
    await repo.commit({ charts: null, 'vendor.yaml': null });
    const applied = await repo.apply(PRUNE);
    expect(actionsOf(applied)).toEqual({ vendor: 'delete', web: 'delete' });
    expect([changeOf(applied, 'vendor').detail, changeOf(applied, 'web').detail]).toEqual([
      undefined,
      expect.stringContaining('still being deleted'),
    ]);
    // Epinio's API does not show that an AppChart is being deleted.
    if (newSite === epinioSite) return;
    const waiting = { name: 'web', reasons: [expect.stringContaining('example.com/hold')] };
    expect((await repo.plan(PRUNE)).changes).toMatchObject([{ ...waiting, action: 'kept' }]);
    await repo.commit(smallChart('web'));
    expect((await refused(site, repo)).changes).toMatchObject([{ ...waiting, action: 'blocked' }]);
  });

  test('with no history to ask, a copy of marks of format 1 is told by who wrote them', async () => {
    const site = await clusterSite(stack);
    const annotations = { 'chartsync/format': '1', 'chartsync/owner': OWNER, 'chartsync/source': 'vendor.yaml' };
    for (const name of ['vendor', 'second']) {
      const resource = {
        apiVersion: 'application.epinio.io/v1',
        kind: 'AppChart',
        metadata: { name, annotations },
        spec: EXTERNAL,
      };
      await stack.cluster.api('POST', `${site.appChartsPath}?fieldManager=chartsync`, resource);
    }
    await copyAppChart(site, 'vendor', 'copy');
    const repo = await syncedRepo({ 'vendor.yaml': specText('vendor', EXTERNAL) }, site.options);
    rmSync(join(repo.dir, '.git'), { recursive: true });
    expect(actionsOf(await repo.plan({ prune: true, owner: OWNER, root: repo.dir }))).toEqual({
      vendor: 'unchanged',
      second: 'delete',
    });
  });

  test('marks of format 1 whose commit is nowhere to be found are dated by when the cluster got them', async () => {
    const site = await clusterSite(stack);
    const annotations = {
      'chartsync/format': '1',
      'chartsync/owner': OWNER,
      'chartsync/source': 'vendor.yaml',
      'chartsync/commit': 'a'.repeat(40),
    };
    await stack.cluster.api('POST', `${site.appChartsPath}?fieldManager=chartsync`, {
      apiVersion: 'application.epinio.io/v1',
      kind: 'AppChart',
      metadata: { name: 'vendor', annotations },
      spec: EXTERNAL,
    });
    const repo = await syncedRepo({ 'README.md': 'Charts' }, site.options);
    await repo.commitAt(-1);
    expect(changeOf(await repo.plan(PRUNE), 'vendor').reasonCodes).toEqual(['history-unknown']);
    writeFileSync(join(repo.dir, '.git/shallow'), `${await repo.commitAt(1)}\n`);
    expect(actionsOf(await repo.plan(PRUNE))).toEqual({ vendor: 'delete' });
  });

  test('an old version in use costs one request, and is stored again when the registry loses it', async () => {
    const site = await clusterSite(stack);
    const repo = await syncedRepo(smallChart('web'), { ...site.options, inUse: 'versioned' });
    await repo.apply();
    await site.createApp({ name: 'shop', chart: 'web-1-0-0' });
    await repo.commit(smallChart('web', '1.1.0'));
    await repo.apply();
    await site.writesOf(() => repo.plan({ prune: true }));
    const answered = site.registryVia.requests.filter(({ status }) => status === 200);
    expect(answered.map(({ method }) => method)).toEqual(['HEAD', 'HEAD']);
    await site.loseChart('web-1-0-0', '1.0.0');
    expect(changeOf(await settle(site, repo), 'web-1-0-0')).toMatchObject({ action: 'update', push: true });
    expect(await site.tags('web-1-0-0')).toEqual(['1.0.0']);
  });

  test('values with which the chart does not render are blocked, though no app uses it and nothing is pushed', async () => {
    const site = await clusterSite(stack);
    const needsMode = '{{ $_ := required "mode is needed" (.Values.chartConfig | default dict).mode }}';
    const withValues = (values) =>
      smallChart('web', '1.0.0', {
        ...GOOD,
        'templates/mode.yaml': needsMode,
        'appchart.yaml': specText('web', { values }),
      });
    const repo = await syncedRepo(withValues({ mode: 'a' }), {
      ...site.options,
      noRender: false,
      helm: tools.helm3,
      evidence: 'samples',
    });
    expect(changeOf(await repo.apply(), 'web').outcome).toBe('done');
    repo.write(withValues({}));
    const report = await refused(site, repo);
    expect(changeOf(report, 'web').reasonCodes).toEqual(['contract']);
    expect(report.problems).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining('mode is needed') }),
    );
  });
});
