// What only the target holds, or what the repository holds in a form that is not read, is not lost to --prune.
import { dump, load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { directorySite } from '../../support/sites.js';

const PRUNE = { prune: true, allowEmpty: true };
const SPEC = specText('vendor', { helmChart: 'https://charts.example.com/x-1.0.0.tgz' });
const list = (...items) => ({ apiVersion: 'v1', kind: 'List', items });

describe('a spec that moves', () => {
  test.each([
    ['into a kind: List', 'specs/all.yaml', dump(list(load(SPEC)))],
    ['into a List inside a List', 'specs/all.yaml', dump(list(list(load(SPEC))))],
    [
      'into a List beside another spec',
      'specs/all.yaml',
      `${SPEC.replace('vendor', 'other')}---\n${dump(list(load(SPEC)))}`,
    ],
    ['into a plain list', 'specs/all.yaml', dump([load(SPEC)])],
    ["into another tool's list of objects", 'specs/all.yaml', dump({ extraObjects: [load(SPEC)] })],
    ['into a List outside the scanned folder', 'all.yaml', dump(list(load(SPEC)))],
    ['into a JSON file', 'specs/vendor.json', JSON.stringify(load(SPEC))],
    ['into a List in a JSON file', 'all.json', JSON.stringify(list(load(SPEC)))],
  ])('%s is kept, until it is really gone', async (_, path, text) => {
    const options = { ...PRUNE, path: 'specs' };
    const repo = await syncedRepo(
      { 'specs/vendor.yaml': SPEC, 'specs/README.md': '' },
      (await directorySite()).options,
    );
    await repo.apply();
    await repo.commit({ 'specs/vendor.yaml': null, [path]: text });
    expect(changeOf(await repo.apply(options), 'vendor')).toMatchObject({
      action: 'kept',
      reasons: [expect.stringContaining(path)],
    });
    await repo.commit({ [path]: null });
    expect(changeOf(await repo.apply(options), 'vendor').action).toBe('delete');
  });

  test('into a List does not leave its chart to be published without it', async () => {
    const spec = specText('web', { values: { a: '1' } });
    const repo = await syncedRepo(
      smallChart('web', '1.0.0', { 'appchart.yaml': spec }),
      (await directorySite()).options,
    );
    await repo.apply();
    await repo.commit({ 'charts/web/appchart.yaml': null, 'all.yaml': dump(list(load(spec))) });
    expect(changeOf(await repo.apply(), 'web')).toMatchObject({ action: 'blocked', reasonCodes: ['spec-in-list'] });
  });
});

describe('a value that someone else sets', () => {
  function web(version, policy) {
    const annotations = { 'chartsync/in-use': policy, 'chartsync/ignore-values': 'token, added' };
    const spec = specText('web', { values: { token: 'placeholder', own: version } }, { annotations });
    return smallChart('web', version, { 'appchart.yaml': spec });
  }

  test.each([
    ['a new version', 'versioned', 'web-1-0-0', 'versioned', 'web-1-1-0'],
    ['the first versioned AppChart', 'block', 'web', 'versioned', 'web-1-1-0'],
    ['the AppChart that is no longer versioned', 'versioned', 'web-1-0-0', 'block', 'web'],
  ])('is taken over by %s', async (_, before, oldName, after, newName) => {
    const site = await directorySite();
    const repo = await syncedRepo(web('1.0.0', before), site.options);
    await repo.apply();
    await site.patchSpec(oldName, { values: { token: 'MARKER', added: 'by hand', own: '1.0.0' } });
    await repo.commit(web('1.1.0', after));
    const report = await repo.apply(PRUNE);
    expect(actionsOf(report)).toEqual({ [newName]: 'create', [oldName]: 'delete' });
    expect((await site.appChart(newName)).spec.values).toEqual({ token: 'MARKER', added: 'by hand', own: '1.1.0' });
    expect(JSON.stringify(report)).not.toContain('MARKER');
  });

  test('keeps an old version that alone has it, and comes from the last version that has it', async () => {
    const site = await directorySite();
    const repo = await syncedRepo(web('1.8.0', 'versioned'), site.options);
    for (const version of ['1.9.0', '1.10.0', '1.11.0']) {
      await repo.apply();
      await repo.commit(web(version, 'versioned'));
    }
    await repo.apply();
    await site.patchSpec('web-1-9-0', { values: { token: 'old' } });
    await site.patchSpec('web-1-10-0', { values: { token: 'rotated' } });
    expect(actionsOf(await repo.apply(PRUNE))).toMatchObject({
      'web-1-8-0': 'delete',
      'web-1-9-0': 'kept',
      'web-1-10-0': 'kept',
    });
    await repo.commit(web('2.0.0', 'versioned'));
    await repo.apply(PRUNE);
    expect((await site.appCharts()).map(({ spec }) => spec.values.token)).toEqual(['rotated']);
  });
});
