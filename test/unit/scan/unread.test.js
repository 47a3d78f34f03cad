import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gitRepo } from '../../support/git.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { directorySite } from '../../support/sites.js';
import { scanned } from './scanning.js';

const LOCATION = { helmChart: 'https://charts.example.com/vendor-1.0.0.tgz' };
const VENDOR = specText('vendor', LOCATION);
const ENCRYPTED = Buffer.from('\0GITCRYPT\0\xff\x01', 'latin1');
const KEPT = { action: 'kept', reasons: [expect.stringContaining('is still there')] };
const claiming = (name, annotations) =>
  specText(name, { values: { a: '1' } }, { annotations: { 'chartsync/chart': '../charts/web', ...annotations } });

async function applied(files) {
  const repo = await syncedRepo({ ...smallChart('web'), ...files }, (await directorySite()).options);
  expect((await repo.apply()).problems).toEqual([]);
  return repo;
}

test.each([
  ['locked by git-crypt', ENCRYPTED],
  ['encrypted by SOPS', 'apiVersion: ENC[AES256_GCM,data:a]\nkind: ENC[AES256_GCM,data:b]\nsops: {}\n'],
  ['a Git LFS pointer', 'version https://git-lfs.example.com/spec/v1\noid sha256:00\nsize 9\n'],
  ['a link checked out as text', '../shared/vendor.yaml'],
  ['a list', `kind: List\nitems:\n  - ${VENDOR.replaceAll('\n', '\n    ')}`],
  ['cut short of its head', VENDOR.split('\n').slice(2).join('\n')],
])('the AppChart of a spec file that is now %s is not pruned', async (_, content) => {
  const repo = await applied({ 'vendor.yaml': VENDOR });
  repo.write({ 'vendor.yaml': content });
  expect(changeOf(await repo.apply({ prune: true }), 'vendor')).toMatchObject(KEPT);
});

test('the AppChart of a link that leads nowhere is not pruned', async () => {
  const repo = await applied({ 'vendor.yaml': VENDOR });
  rmSync(join(repo.dir, 'vendor.yaml'));
  symlinkSync('elsewhere/vendor.yaml', join(repo.dir, 'vendor.yaml'));
  expect(changeOf(await repo.plan({ prune: true }), 'vendor')).toMatchObject(KEPT);
});

test('charts that a new Chart.yaml above them hides are not pruned', async () => {
  const repo = await applied({});
  repo.write({ 'Chart.yaml': 'apiVersion: v2\nname: all\nversion: 1.0.0\n', 'appchart.yaml': specText('all') });
  expect(changeOf(await repo.plan({ prune: true }), 'web')).toMatchObject(KEPT);
});

test.each([
  ['the file is emptied', { 'specs/vendor.yaml': '' }],
  ['the spec is commented out', { 'specs/vendor.yaml': `---\n${VENDOR.replace(/^/gm, '# ')}` }],
  ['other resources remain', { 'specs/vendor.yaml': 'apiVersion: v1\nkind: Namespace\n' }],
  ['other specs remain', { 'specs/vendor.yaml': `a: b\n---\n${specText('other', LOCATION)}` }],
  ['its folder is removed', { specs: null }],
  ['a file takes the place of its folder', { specs: null }, { specs: 'text' }],
])('an AppChart is pruned when %s', async (_, ...steps) => {
  const repo = await applied({ 'specs/vendor.yaml': VENDOR });
  for (const files of steps) repo.write(files);
  expect(changeOf(await repo.plan({ prune: true }), 'vendor').action).toBe('delete');
});

test('a chart is pruned though stray files stay in its folder', async () => {
  const repo = await applied(smallChart('old'));
  repo.write({ 'charts/old/Chart.yaml': null });
  expect(changeOf(await repo.plan({ prune: true }), 'old').action).toBe('delete');
});

test('a chart that moves and leaves a link behind has moved', async () => {
  const repo = await applied({});
  renameSync(join(repo.dir, 'charts'), join(repo.dir, 'apps'));
  symlinkSync('apps', join(repo.dir, 'charts'));
  expect(changeOf(await repo.plan({ prune: true }), 'web').reasons).toEqual(['moved here from charts/web']);
});

test.each([
  ['outside the scanned path', { 'specs/a.yaml': claiming('web') }, { path: 'charts' }],
  ['outside the scanned path, under another name', { 'specs/a.yaml': claiming('shop') }, { path: 'charts' }],
  [
    'ignored, and versioned',
    { 'specs/a.yaml': claiming('web', { 'chartsync/in-use': 'versioned' }) },
    { ignore: ['specs'] },
  ],
  ['encrypted', { 'charts/web/a.yaml': specText('shop') }, {}, { 'charts/web/a.yaml': ENCRYPTED }],
])('a chart whose spec is %s is not published without it', async (_, files, options, later = {}) => {
  const repo = await applied(files);
  repo.write(later);
  expect(changeOf(await repo.plan(options), 'web')).toMatchObject({
    action: 'blocked',
    reasons: [expect.stringContaining('/a.yaml, which this run does not scan')],
  });
  expect(changeOf(await repo.plan({ ...options, adopt: true }), 'web').action).not.toBe('blocked');
});

test('a spec outside the scanned path does not hold up charts that it does not claim', async () => {
  const repo = await applied({ 'specs/a.yaml': claiming('shop') });
  repo.write(smallChart('api'));
  expect(actionsOf(await repo.plan({ path: 'charts' }))).toEqual({ api: 'create', web: 'blocked' });
});

test('switching the versioned policy on and off supersedes the other name, and then rests', async () => {
  const repo = await applied({});
  const on = { inUse: 'versioned', prune: true };
  expect(actionsOf(await repo.apply(on))).toEqual({ 'web-1-0-0': 'create', web: 'delete' });
  expect(actionsOf(await repo.plan(on))).toEqual({ 'web-1-0-0': 'unchanged' });
  expect(actionsOf(await repo.apply({ prune: true }))).toEqual({ web: 'create', 'web-1-0-0': 'delete' });
  expect(actionsOf(await repo.plan({ prune: true }))).toEqual({ web: 'unchanged' });
});

test("a spec that was copied with the marks of Epinio's API is applied once, and is ours", async () => {
  const description = 'Ours\n[chartsync v1] owner=another source=old.yaml\n';
  const repo = await applied({ 'vendor.yaml': specText('vendor', { ...LOCATION, description }) });
  expect(actionsOf(await repo.plan())).toEqual({ vendor: 'unchanged', web: 'unchanged' });
});

test.each(['ApChart', 'ApChrt', 'Chart', 'HelmChart'])('the kind %s is a slip, and an error', async (kind) => {
  expect((await scanned({ 'a.yaml': VENDOR.replace('AppChart', kind) })).faults).toEqual(['a.yaml:2 spec-kind']);
});

test('a broken spec that is indented under a comment is an error', async () => {
  const { problems } = await scanned({ 'a.yaml': `# Vendor\n---\n${VENDOR.replace(/^/gm, '  ')}a: [\n` });
  expect(problems).toMatchObject([{ rule: 'yaml', file: 'a.yaml' }]);
});

test.each(['kind: {toString: appchart}\n', 'apiVersion: application.epinio.io/v1\nkind: Service\n'])(
  '%j is no spec',
  async (text) => {
    expect((await scanned({ ...smallChart('web'), 'a.yaml': text })).faults).toEqual([]);
  },
);

test("a chart that fills the repository is warned that it takes the checkout's name", async () => {
  const { dir, git } = await gitRepo({ 'clone/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n' });
  await git('init', '--quiet', 'clone');
  expect(await scanned(dir, { path: 'clone' })).toMatchObject({ names: ['clone'], faults: ['Chart.yaml name'] });
});

test('an option that chartsync.yaml sets to null is not set', async () => {
  const repo = await applied({});
  repo.write({ 'chartsync.yaml': 'owner: ~\nprune: null\n' });
  expect(actionsOf(await repo.plan())).toEqual({ web: 'unchanged' });
});
