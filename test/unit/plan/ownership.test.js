import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeTree } from '../../support/files.js';
import { actionsOf, changeOf, OWNER, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { copyAppChart, directorySite } from '../../support/sites.js';

const external = (name) => specText(name, { helmChart: 'https://charts.example.com/x-1.0.0.tgz' });
const VERSIONED = specText('api', {}, { annotations: { 'chartsync/in-use': 'versioned' } });
const FILES = {
  ...smallChart('bare'),
  ...smallChart('web', '1.0.0', { 'appchart.yaml': specText('web') }),
  ...smallChart('api', '1.0.0', { 'appchart.yaml': VERSIONED }),
  'vendor.yaml': `${external('first')}---\n${external('second')}`,
};
const NAMES = ['api-1-0-0', 'bare', 'first', 'second', 'web'];
const UNCHANGED = Object.fromEntries(NAMES.map((name) => [name, 'unchanged']));

/** Takes out of the marks what later formats added. */
const asFormat1 = (text) =>
  text.replace(/.*chartsync\/(name|name-hash|commit-time):.*\n/g, '').replace("format: '3'", "format: '1'");

async function applied(editMarks = (text) => text, repoOptions = undefined) {
  const site = await directorySite();
  const repo = await syncedRepo(FILES, site.options, repoOptions);
  await repo.apply();
  for (const path of NAMES.map((name) => `appcharts/${name}.yaml`)) {
    writeTree(site.dir, { [path]: editMarks(readFileSync(join(site.dir, path), 'utf8')) });
  }
  return { site, repo };
}

describe.each([
  [1, asFormat1],
  [3, undefined],
])('with marks of format %i', (format, editMarks) => {
  test('no copy is pruned, and each original still is', async () => {
    const { site, repo } = await applied(editMarks);
    expect((await site.appChart('web')).metadata.annotations['chartsync/format']).toBe(String(format));
    for (const name of NAMES) await copyAppChart(site, name, `${name}-copy`);
    expect(await site.writesOf(() => repo.apply({ prune: true }))).toEqual([]);

    await repo.commit({ charts: null, 'vendor.yaml': external('first') });
    const { changes } = await repo.apply({ prune: true });
    const deleted = changes.filter(({ action }) => action === 'delete').map(({ name }) => name);
    expect(deleted).toEqual(['api-1-0-0', 'bare', 'second', 'web']);
    expect(await site.tags('web')).toEqual(['1.0.0']);
  });

  test('declaring the name of a copy is blocked until --adopt', async () => {
    const { site, repo } = await applied(editMarks);
    await copyAppChart(site, 'web', 'shop');
    repo.write({ 'charts/web/appchart.yaml': specText('shop') });
    expect(changeOf(await repo.plan(), 'shop')).toMatchObject({
      reasonCodes: ['not-ours'],
      reasons: [expect.stringContaining('is a copy of')],
    });
    expect(changeOf(await repo.apply({ adopt: true }), 'shop')).toMatchObject({ outcome: 'done' });
    expect(changeOf(await repo.plan(), 'shop').action).toBe('unchanged');
  });

  test('a location that was edited by hand is put back', async () => {
    const { site, repo } = await applied(editMarks);
    await site.patchSpec('web', { helmChart: 'epinio_appchart_bare:1.0.0' });
    expect(changeOf(await repo.apply(), 'web')).toMatchObject({ outcome: 'done' });
  });
});

test('a copy that is made by search and replace is not ours', async () => {
  const { site, repo } = await applied();
  await copyAppChart(site, 'web', 'shop', (text) => text.replaceAll('web', 'shop'));
  expect(actionsOf(await repo.plan({ prune: true }))).toEqual(UNCHANGED);
});

test.each([
  ['ssh://git@git.example.com:7999/acme/charts.git', 'git.example.com/scm/acme/charts'],
  ['https://user:new-secret@git.example.com', 'local/https:/user:old-secret@git.example.com'],
])('from %s, the owner %s that the first release wrote is ours, and no login is shown', async (origin, owner) => {
  const { site, repo } = await applied((text) => asFormat1(text).replace(/(owner: ).*/, `$1${owner}`), { origin });
  expect(await site.writesOf(async () => expect(actionsOf(await repo.apply())).toEqual(UNCHANGED))).toEqual([]);
  expect(JSON.stringify([await repo.plan(), await repo.plan({ owner: `not ${OWNER}` })])).not.toContain('secret');
});
