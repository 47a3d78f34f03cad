import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { environmentsRepo, messagesOf, overlayText, PINNED, UNPINNED } from '../../support/environments.js';
import { tempDir, writeTree } from '../../support/index.js';
import { actionsOf, changeOf, smallChart, specText } from '../../support/repository.js';

const web = (version, spec = {}, metadata = {}) =>
  smallChart('web', version, { 'appchart.yaml': specText('web', spec, metadata) });
const digestOf = ({ metadata }) => metadata.annotations['chartsync/digest'];

async function promoted(files) {
  const repo = await environmentsRepo({ ...PINNED, ...files });
  await repo.promote();
  await repo.commit();
  return repo;
}

test('takes charts, libraries, specs and overlays from the commit, whatever the work tree holds', async () => {
  const dependency = 'dependencies: [{name: common, version: 1.0.0, repository: file://../../lib/common}]';
  const repo = await promoted({
    ...web('1.0.0', { values: { tier: 'low', size: '1' } }),
    'charts/web/Chart.yaml': `apiVersion: v2\nname: web\nversion: 1.0.0\n${dependency}`,
    'charts/web/twin.yaml': specText('twin'),
    'lib/common/Chart.yaml': 'apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library',
    'vendor.yaml': specText('vendor', { helmChart: 'vendor:1.0.0', helmRepo: 'https://charts.example.com' }),
    ...smallChart('api'),
    ...smallChart('old'),
    'production.yaml': overlayText('web', 'production', { values: { size: '9' } }),
  });
  await repo.apply('staging');
  await repo.git('mv', 'charts/api', 'api');
  await repo.commit({
    'lib/common/templates/_new.tpl': 'new',
    'charts/web/Chart.yaml': 'version: [broken',
    'charts/web/appchart.yaml': specText('web', { values: { tier: 'next' }, unknown: 'field' }),
    'vendor.yaml': specText('vendor', { helmChart: 'vendor:2.0.0', helmRepo: 'https://charts.example.com' }),
    'charts/old': null,
    'production.yaml': overlayText('web', 'production', { values: { size: '10' } }),
  });
  const result = await repo.apply('production', { prune: true });
  expect(result.problems).toEqual([]);
  expect(result.notes).toContainEqual(expect.stringMatching(/still pinned: old\nto retire one/));
  expect(result.notes).toContainEqual(expect.stringMatching(/not applied: the overlay of web\n.* --overlay-only/));
  for (const name of ['api', 'old', 'twin', 'web']) {
    expect(digestOf(repo.live('production', name))).toBe(digestOf(repo.live('staging', name)));
  }
  const { metadata, spec } = repo.live('production', 'web');
  expect(spec.values).toEqual({ tier: 'low', size: '9' });
  expect(metadata.annotations['chartsync/commit']).toBe(repo.lock().web.production.commit);
  expect(repo.live('production', 'vendor').spec.helmChart).toBe('vendor:1.0.0');
  expect(actionsOf(await repo.plan('production', { path: 'api', prune: true }))).toEqual({ api: 'unchanged' });
});

test('a blocked promotion says how an edit reaches it, and both ways work', async () => {
  const repo = await promoted(web('1.0.0'));
  await repo.apply('production');
  const app = { apiVersion: 'application.epinio.io/v1', kind: 'App', spec: { chartname: 'web' } };
  const metadata = { name: 'shop', namespace: 'workspace' };
  writeTree(repo.target('production'), { 'apps/shop.yaml': JSON.stringify({ ...app, metadata }) });
  await repo.commit(web('1.1.0'));
  await repo.promote();
  const planned = async () => changeOf(await repo.plan('production'), 'web');
  const annotations = { 'chartsync/in-use': 'update' };
  await repo.commit(web('1.1.0', {}, { annotations }));
  expect(await planned()).toMatchObject({
    reasonCodes: ['in-use', 'pinned'],
    reasons: [expect.anything(), expect.stringMatching(/^production takes.*\n.*promote again, with --overlay-only/)],
  });

  await repo.commit({ 'production.yaml': overlayText('web', 'production', {}, annotations) });
  expect((await planned()).action).toBe('blocked');
  await repo.promote([], { overlayOnly: true });
  expect((await planned()).action).toBe('update');
  await repo.commit({ 'production.yaml': null });
  expect((await repo.promote()).lines[0]).toMatch(
    /with the same chart, so only its spec can differ, overlay .* -> none$/,
  );
  expect((await planned()).action).toBe('update');
});

test('turning pinned on prunes nothing, and an AppChart is retired with its spec and its entry', async () => {
  const versioned = { annotations: { 'chartsync/in-use': 'versioned' } };
  const repo = await environmentsRepo({ ...UNPINNED, ...web('1.0.0', {}, versioned), ...smallChart('api') });
  await repo.apply('production');
  await repo.commit({ ...PINNED, ...web('2.0.0', {}, versioned) });
  const held = await repo.apply('production', { prune: true });
  expect(held).toMatchObject({
    problems: [],
    changes: Array(2).fill({ action: 'kept', reasonCodes: ['not-promoted'] }),
  });
  expect(held.notes).toContainEqual(expect.stringMatching(/^never promoted to production, and so left out: api, web/));

  await repo.promote();
  await repo.commit({ 'charts/api': null });
  const next = { api: 'unchanged', 'web-1-0-0': 'delete', 'web-2-0-0': 'create' };
  expect(actionsOf(await repo.apply('production', { prune: true }))).toEqual(next);
  expect((await repo.promote(['api'], { remove: true })).lines[0]).toMatch(/^- api: 1.0.0 \(\w{7}\) -> not promoted$/);
  await repo.commit();
  expect(actionsOf(await repo.apply('production', { prune: true }))).toEqual({
    api: 'delete',
    'web-2-0-0': 'unchanged',
  });
});

test('a shallow, sparse clone with CRLF is told how to fetch the commit, and then gives the same bytes', async () => {
  const repo = await promoted({ ...web('1.0.0'), 'lib/note.txt': 'a\nb\n' });
  await repo.commit({ ...web('2.0.0'), '.gitattributes': '* text eol=crlf\n' });
  const { commit, digest } = repo.lock().web.production;
  const root = tempDir('clone');
  await repo.git('clone', '--quiet', '--depth=1', '--sparse', '-c', 'core.autocrlf=true', `file://${repo.dir}`, root);
  expect(messagesOf(await repo.apply('production', { path: root }))).toEqual([
    expect.stringContaining(
      `shallow clone does not have the commit ${commit}\nrun "git fetch --depth=1 origin ${commit}"`,
    ),
  ]);
  await repo.git('-C', root, 'fetch', '--quiet', '--depth=1', 'origin', commit);
  expect((await repo.apply('production', { path: root })).problems).toEqual([]);
  expect(digestOf(repo.live('production', 'web'))).toBe(digest);
});

test('a sparse checkout that leaves an overlay out is refused', async () => {
  const repo = await promoted({ ...web('1.0.0'), 'envs/web.yaml': overlayText('web', 'production', {}) });
  await repo.git('sparse-checkout', 'set', 'charts');
  expect((await repo.plan('production')).problems).toMatchObject([{ file: 'envs/web.yaml', rule: 'not-checked-out' }]);
});

test('a lock that is damaged, or that its commit does not bear out, writes and deletes nothing', async () => {
  const repo = await promoted(web('1.0.0'));
  await repo.apply('production');
  const [before, text] = [repo.live('production', 'web'), repo.lockText()];
  const { commit, digest } = repo.lock().web.production;
  const cases = [
    [text.replace(commit, 'a'.repeat(40)), /does not have the commit a{40}\n.*squash merge.*promote again/],
    [text.replace(commit, 'main'), /web.production.commit is missing, or not as promote writes it/],
    [text.replace(digest, `v1:sha256:${'0'.repeat(64)}`), /does not match the recorded digest/],
    [text.replace(/ +digest.*\n/, ''), /does not match the recorded digest/],
    [text.replace('1.0.0', '1.1.0'), /its version at \w{7} is 1.0.0, and the lock says 1.1.0/],
    [text.replace('charts/web/appchart.yaml', '../..'), /declares no web/],
    [text.replace('  web:', '<<<<<<< HEAD\n  web:'), /merge conflict/],
    [text.replace('formatVersion: 2', 'formatVersion: 3'), /newer chartsync/],
    [text.replace('none', `{commit: ${commit}, source: a.yaml}`), /a.yaml has no overlay of web for production/],
    ['', /must hold one YAML document/],
  ];
  for (const [lock, message] of cases) {
    repo.write({ 'chartsync.lock': lock });
    expect(await repo.apply('production', { prune: true })).toMatchObject({
      changes: [],
      problems: [{ severity: 'error', file: 'chartsync.lock', message: expect.stringMatching(message) }],
    });
  }
  expect(repo.live('production', 'web')).toEqual(before);
  expect((await repo.check()).problems).toMatchObject([{ file: 'chartsync.lock' }]);
  expect((await repo.plan('staging')).problems).toEqual([]);
  repo.write({ 'chartsync.lock': `\ufeff${text.replaceAll('\n', '\r\n')}` });
  expect(actionsOf(await repo.plan('production'))).toEqual({ web: 'unchanged' });
});

test('an overlay whose annotation is misspelt is not passed over', async () => {
  const repo = await promoted(web('1.0.0'));
  repo.write({ 'production.yaml': specText('web', {}, { annotations: { 'chartsync/overlays': 'production' } }) });
  expect((await repo.plan('production')).problems).toMatchObject([{ rule: 'duplicate-name', file: 'production.yaml' }]);
});

test('plan --base shows a promotion with its diff, and nothing for a change that was not promoted', async () => {
  const repo = await promoted(web('1.0.0'));
  const against = (base) => repo.plan('production', { base, targetDir: undefined });
  await repo.commit({ ...web('1.1.0'), 'charts/web/templates/new.txt': 'new\n' });
  expect(actionsOf(await against('HEAD~'))).toEqual({ web: 'unchanged' });
  await repo.promote();
  expect(changeOf(await against('HEAD'), 'web')).toMatchObject({
    reasons: ['chart 1.0.0 -> 1.1.0'],
    files: [{ path: 'Chart.yaml' }, { path: 'templates/new.txt', edit: 'added' }],
  });
});

test('the lock is no part of a chart that fills the repository', async () => {
  const repo = await promoted({
    'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0',
    'appchart.yaml': specText('web'),
  });
  const text = readFileSync(join(repo.dir, 'chartsync.lock'), 'utf8');
  expect((await repo.promote()).lines).toEqual([expect.stringMatching(/^Nothing to promote/)]);
  expect(repo.lockText()).toBe(text);
});
