import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { exitStatus } from '../../src/report/summary.ts';
import { storeChart } from '../support/epinio/stand-in/chart-store.js';
import { chartsync, needs, startEpinioStack, tempDir } from '../support/index.js';
import { actionsOf, smallChart, specText, syncedRepo } from '../support/repository.js';
import { refused } from '../support/settle.js';
import { clusterSite } from '../support/sites.js';
import { shareOf } from '../support/size.js';

const webSpec = (token) => specText('web', { values: { token }, settings: { size: { type: 'string' } } });
const vendor = specText('vendor', { helmChart: 'https://charts.example.com/vendor-1.0.0.tgz' });
const REVIEWED = { web: 'update', fresh: 'create', vendor: 'delete' };

needs('stack')('a saved plan', () => {
  let stack, site, repo, plan;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  beforeEach(async () => {
    site = await clusterSite(stack);
    const first = { ...smallChart('web'), 'charts/web/appchart.yaml': webSpec('old-value'), 'vendor.yaml': vendor };
    repo = await syncedRepo(first, site.options);
    await repo.apply();
    await site.createApp({ name: 'shop', chart: 'web', settings: { size: 'large' } });
    await repo.git('switch', '--quiet', '--create', 'change');
    await repo.commit({
      ...smallChart('web', '1.1.0'),
      ...smallChart('fresh'),
      'charts/web/appchart.yaml': webSpec('new-value'),
      'vendor.yaml': null,
    });
    plan = join(tempDir(), 'plan.json');
    expect(actionsOf(await repo.plan({ out: plan, prune: true, inUse: 'update' }))).toEqual(REVIEWED);
  });

  async function refusal(options) {
    const { problems } = await refused(site, repo, { plan, ...options });
    expect(problems).toHaveLength(1);
    return problems[0].message;
  }

  test('is applied from another clone of the merge commit, with the options that it was made with, once', async () => {
    const saving = ['plan', '--out', plan, '--prune', '--in-use', 'update', '--offline', '--no-render', ...site.args];
    expect(await chartsync(saving, { cwd: repo.dir })).toMatchObject({ status: 0 });
    await repo.git('switch', '--quiet', 'main');
    await repo.commit({ 'README.md': 'Another change.\n' });
    await repo.git('merge', '--quiet', '--no-ff', '--message', 'Merge', 'change');
    const clone = tempDir('clone');
    await repo.git('clone', '--quiet', repo.dir, clone);
    await repo.git('-C', clone, 'remote', 'set-url', 'origin', 'git@git.example.com:acme/charts.git');
    await repo.git('-C', clone, 'config', `url.${clone}/no-remote/.insteadOf`, 'git@git.example.com:');

    const { status, stdout } = await chartsync(['apply', '--plan', plan, '--format', 'json', ...site.args], {
      cwd: clone,
    });
    expect(status, stdout).toBe(0);
    expect(actionsOf(JSON.parse(stdout))).toEqual(REVIEWED);
    const { metadata, spec } = await site.appChart('web');
    expect(spec).toMatchObject({ helmChart: 'epinio_appchart_web:1.1.0', values: { token: 'new-value' } });
    expect(metadata.annotations['chartsync/commit']).toBe(await repo.git('rev-parse', 'HEAD'));
    expect(await site.appChart('vendor')).toBeUndefined();
    expect(await refusal()).toMatch('fresh was create with a push and is now unchanged');
  });

  test('is applied after changes that do not concern it, and after a tool has rewritten its JSON', async () => {
    await site.createAppChart('theirs', { helmChart: 'https://charts.example.com/theirs.tgz' });
    await site.createApp({ name: 'blog', chart: 'theirs' });
    const reordered = Object.fromEntries(Object.entries(JSON.parse(readFileSync(plan, 'utf8'))).reverse());
    writeFileSync(plan, `\ufeff${JSON.stringify(reordered, null, '\t').replaceAll('\n', '\r\n')}`);
    const applied = await repo.apply({ plan });
    expect([exitStatus(applied, false), actionsOf(applied)]).toEqual([0, REVIEWED]);
  });

  test('is refused when the repository has changed', async () => {
    for (const change of [
      { 'charts/web/templates/note.yaml': '# other\n' },
      { 'charts/web/appchart.yaml': webSpec('another-value') },
      { 'vendor.yaml': vendor },
      { 'charts/fresh': null },
    ]) {
      await repo.commit(change);
      expect(await refusal()).toBe('the saved plan is refused: the repository has changed since\nplan again');
      await repo.git('revert', '--no-edit', 'HEAD');
    }
    expect(exitStatus(await repo.apply({ plan }), false)).toBe(0);
  });

  test.each(
    shareOf([
      ['a hidden value', () => site.patchSpec('web', { values: { token: 'by-hand' } })],
      ['an AppChart to delete', () => site.patchSpec('vendor', { description: 'still needed' })],
      ['a tag', () => storeChart(site, 'fresh', Buffer.from('theirs'), { name: 'fresh', version: '1.0.0' })],
      ["an app's setting", () => site.createApp({ name: 'shop', chart: 'web', settings: { size: 'small' } })],
      ['one more app', () => site.createApp({ name: 'blog', chart: 'web' })],
      ['one app less', () => site.deleteApp({ name: 'shop' })],
    ]),
  )('is refused when the target has changed: %s', async (_, change) => {
    await change();
    expect(await refusal()).toBe('the saved plan is refused: the target has changed since\nplan again');
  });

  test('is refused when it saw no apps, and they can no longer be listed', async () => {
    await site.deleteApp({ name: 'shop' });
    await repo.plan({ out: plan, inUse: 'update' });
    site.clusterVia.intercept = ({ path }) =>
      /\/apps\?/.test(path) ? { status: 403, body: { kind: 'Status', reason: 'Forbidden' } } : undefined;
    expect(await refusal()).toMatch('the target has changed since');
  });

  test('is refused for another target, and for options that change what would be done', async () => {
    expect(await refusal({ targetDir: tempDir() })).toMatch(`it is for namespace ${site.namespace} at`);
    expect(await refusal({ prune: false })).toMatch('vendor was delete and is now kept');
    expect(await refusal({ inUse: 'block' })).toMatch('has changed since');
    expect(await refusal({ owner: 'another' })).toMatch('has changed since');
    await repo.plan({ out: plan, inUse: 'update' });
    expect(await refusal({ prune: true })).toMatch('vendor was kept and is now delete');
    await repo.commit({ 'chartsync.yaml': 'prune: true\n' });
    expect(await refusal()).toMatch('vendor was kept and is now delete');
  });

  describe('as a file', () => {
    test('is refused when it was edited, cut or made by a newer release', async () => {
      const text = readFileSync(plan, 'utf8');
      for (const [content, fact] of [
        [text.replace('chart 1.0.0 -> 1.1.0', 'nothing much'), 'was edited after it was saved'],
        [text.replace('"action": "delete"', '"action": "kept"'), 'was edited after it was saved'],
        [text.replace('"prune": "true"', '"adopt": "true"'), 'was edited after it was saved'],
        [text.replace('"checksum"', '"note"'), 'was edited after it was saved'],
        [text.slice(0, -100), 'is not JSON, or is cut short'],
        ['', 'is not JSON, or is cut short'],
        [text.replace('"formatVersion": 1', '"formatVersion": 2'), 'is a plan of a newer chartsync'],
        ['{"kind":"Config"}', 'is not a plan'],
        [JSON.stringify(await repo.plan()), 'is the report of a run, and cannot be applied'],
      ]) {
        writeFileSync(plan, content);
        expect(await refusal()).toBe(`${plan} ${fact}\nsave one with chartsync plan --out FILE`);
      }
      expect(await refusal({ plan: `${plan}.gone` })).toMatch('cannot be read (ENOENT)');
    });

    test('does not outlive a later plan that failed', async () => {
      await repo.plan({ out: plan, path: 'missing' });
      expect(await refusal()).toMatch('cannot be applied');
    });

    test('holds no value with --show-values, and can still be applied', async () => {
      const shown = await repo.plan({ out: plan, inUse: 'update', showValues: true });
      expect(JSON.stringify(shown)).toMatch(/old-value.*new-value/);
      expect(readFileSync(plan, 'utf8')).not.toMatch(/old-value|new-value|large/);
      expect(exitStatus(await repo.apply({ plan }), false)).toBe(0);
    });
  });
});
