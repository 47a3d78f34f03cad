// A pinned environment changes only when chartsync.lock does.
import { chmodSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { packChart } from '../../src/chart/archive.ts';
import { bundleDir, chartsync } from '../support/chartsync.js';
import { environmentsRepo, messagesOf, overlayText, PINNED } from '../support/environments.js';
import { tempDir, writeTree } from '../support/files.js';
import { serve } from '../support/http.js';
import { output, run } from '../support/process.js';
import { actionsOf, changeOf, smallChart, specText } from '../support/repository.js';
import { ROOT } from '../support/tools.js';
import { scanned } from '../unit/scan/scanning.js';

const overlay = (name, spec, annotations) => overlayText(name, 'production', spec, annotations);
const OTHER = { helmRepo: 'https://charts.example.com', helmChart: 'other:9.0.0' };

/** Edits of the work tree, with the AppChart that each is about. `api` and `web` have an overlay, and `worker` has none. */
const EDITS = [
  ['an overlay is edited', 'web', { 'charts/web/production.yaml': overlay('web', { values: { tier: 'top' } }) }],
  ['an overlay is added', 'worker', { 'new.yaml': overlay('worker', { values: { tier: 'top' } }) }],
  ['an overlay is deleted', 'api', { 'charts/api/production.yaml': null }],
  ['a folder is deleted with its overlay', 'api', { 'charts/api': null }],
  ['a folder is deleted with an overlay that came after the chart', 'web', { 'charts/web': null }],
  ['an overlay names another helmChart', 'vendor', { 'vendor-production.yaml': overlay('vendor', OTHER) }],
  [
    'an overlay gives another name',
    'worker',
    { 'new.yaml': overlay('worker', {}, { 'chartsync/in-use': 'versioned' }) },
  ],
];

/** A repository and a target as a release left them. The overlay of `web` was added and applied after the promotion. */
async function releasedRepo(format = 1) {
  const fixture = join(ROOT, `test/fixtures/formats/lock-v${format}`);
  const repo = await environmentsRepo({});
  const input = readFileSync(join(fixture, 'history.fast-export'), 'utf8');
  await repo.git('update-ref', '-d', 'refs/heads/main');
  await output('git', ['fast-import', '--quiet'], { cwd: repo.dir, input });
  await repo.git('reset', '--quiet', '--hard');
  cpSync(join(fixture, 'target'), repo.target('production'), { recursive: true });
  expect(repo.lockText()).toBe(readFileSync(join(fixture, 'chartsync.lock'), 'utf8'));
  return repo;
}

const UNCHANGED = { api: 'unchanged', vendor: 'unchanged', web: 'unchanged', worker: 'unchanged' };

test('a lock of format 2 plans as unchanged, with its pinned overlay and policy', async () => {
  const repo = await releasedRepo(2);
  const planned = await repo.plan('production', { prune: true });
  expect(actionsOf(planned)).toEqual({ vendor: 'unchanged', web: 'unchanged', worker: 'unchanged' });
  expect(planned.notes).toContainEqual(expect.stringContaining('the overlay of web'));
  expect(actionsOf(await repo.plan('beside'))).toEqual({ 'web-1-0-0': 'create' });
});

describe('a lock of format 1', () => {
  test('plans as unchanged, also once another entry is promoted, and once its overlays are pinned', async () => {
    const repo = await releasedRepo();
    expect(actionsOf(await repo.plan('production', { prune: true }))).toEqual(UNCHANGED);
    await repo.promote(['worker'], { overlayOnly: true });
    expect(repo.lockText()).toContain('formatVersion: 2');
    expect(repo.lock().web.production.overlay).toBeUndefined();
    expect(actionsOf(await repo.plan('production'))).toEqual(UNCHANGED);
    await repo.promote([], { overlayOnly: true });
    expect(actionsOf(await repo.plan('production'))).toEqual(UNCHANGED);
  });

  test.for(EDITS)('blocks the change when %s', async ([, name, edit]) => {
    const repo = await releasedRepo();
    await repo.commit(edit);
    const { changes } = await repo.plan('production');
    expect(changes.filter(({ action }) => !['unchanged', 'kept'].includes(action))).toMatchObject([
      {
        name: expect.stringContaining(name),
        action: 'blocked',
        reasonCodes: expect.arrayContaining(['overlay-not-promoted']),
      },
    ]);
  });

  test('keeps the digest of a chart that was pinned with converted line ends', async () => {
    const repo = await environmentsRepo({ ...PINNED, ...smallChart('web'), '.gitattributes': '*.yaml eol=crlf\n' });
    await repo.promote();
    const { overlay: _, ...entry } = repo.lock().web.production;
    const crlf = Object.entries(smallChart('web')).map(([path, text]) => [path, text.replaceAll('\n', '\r\n')]);
    const [{ chart }] = (await scanned(Object.fromEntries(crlf))).appCharts;
    expect(chart.digest).not.toBe(entry.digest);
    const appCharts = { web: { production: { ...entry, digest: chart.digest } } };
    await repo.commit({ 'chartsync.lock': JSON.stringify({ formatVersion: 1, appCharts }) });
    await repo.promote([], { overlayOnly: true });
    expect(repo.lock().web.production).toEqual({ ...entry, digest: chart.digest, overlay: 'none' });
  });

  test('lets a changed overlay through once it is promoted', async () => {
    const repo = await releasedRepo();
    await repo.commit(EDITS[0][2]);
    await repo.promote(['web'], { overlayOnly: true });
    await repo.commit();
    expect(actionsOf(await repo.apply('production'))).toEqual({ ...UNCHANGED, web: 'update' });
    expect(repo.live('production', 'web').spec.values).toEqual({ tier: 'top' });
  });

  test('does not guess the overlay of an AppChart whose folder is gone', async () => {
    const repo = await releasedRepo();
    await repo.commit({ 'charts/web': null });
    await expect(repo.promote(['web'], { overlayOnly: true })).rejects.toThrow('its overlay is not known');
    await repo.promote(['web'], { overlayOnly: true, ref: 'HEAD~' });
    expect(actionsOf(await repo.plan('production'))).toEqual(UNCHANGED);
  });

  test('comes back with the revert of the first promotion', async () => {
    const repo = await releasedRepo();
    await repo.commit({
      ...smallChart('web', '2.0.0'),
      'charts/worker/appchart.yaml': specText('worker', { values: { tier: 'next' } }),
    });
    await repo.promote(['web', 'worker']);
    await repo.commit();
    const moved = { ...UNCHANGED, web: 'update', worker: 'update' };
    expect(actionsOf(await repo.apply('production'))).toEqual(moved);
    await repo.git('revert', '--no-edit', 'HEAD');
    expect(changeOf(await repo.plan('production'), 'worker').action).toBe('update');
    expect(changeOf(await repo.plan('production'), 'web').reasonCodes).not.toContain('overlay-not-promoted');
  });
});

describe('a lock of format 2', () => {
  test.for(EDITS)('changes nothing when %s', async ([, name, edit]) => {
    const repo = await releasedRepo();
    await repo.promote([], { overlayOnly: true });
    await repo.commit(edit);
    expect(actionsOf(await repo.plan('production', { prune: true }))).toEqual(UNCHANGED);

    // A deleted folder is no wish for the values that its overlay replaced.
    const isRetired = edit[`charts/${name}`] === null;
    await repo.promote([], { overlayOnly: true });
    const { changes } = await repo.plan('production');
    const changed = changes.filter(({ action }) => !['unchanged', 'kept'].includes(action));
    expect(changed).toMatchObject(isRetired ? [] : [{ name: expect.stringContaining(name) }]);
    expect(changed.map(({ action }) => action)).not.toContain('blocked');
  });
});

describe('the policy in-use: versioned in chartsync.yaml', () => {
  const versioned = (repo) => ({
    'chartsync.yaml': `in-use: versioned\n${readFileSync(join(repo.dir, 'chartsync.yaml'), 'utf8')}`,
  });

  test('renames nothing under a lock of format 1', async () => {
    const repo = await releasedRepo();
    await repo.commit(versioned(repo));
    const { changes } = await repo.plan('production', { prune: true });
    expect(new Set(changes.map(({ action }) => action))).toEqual(new Set(['blocked', 'kept']));
  });

  test('is not replaced by a flag', async () => {
    const repo = await environmentsRepo({ ...PINNED, ...smallChart('web', '1.0.0') });
    const refusal = [expect.stringContaining('would rename web without a promotion')];
    await repo.promote();
    expect(messagesOf(await repo.apply('production', { inUse: 'versioned' }))).toEqual(refusal);
    await repo.commit(versioned(repo));
    await repo.promote([], { overlayOnly: true });
    expect(messagesOf(await repo.apply('production', { inUse: 'update' }))).toEqual(refusal);
  });

  test('takes a promotion, to turn it on and to turn it off', async () => {
    const repo = await environmentsRepo({ ...PINNED, ...smallChart('web', '1.0.0') });
    await repo.promote();
    await repo.commit(versioned(repo));
    expect(messagesOf(await repo.apply('production'))).toEqual([
      expect.stringMatching(/promoted without .* rename web /),
    ]);
    const { lines } = await repo.promote([], { overlayOnly: true });
    expect(lines[0]).toMatch(/^~ web: stays at 1.0.0 \(\w+\), now with in-use: versioned$/);
    expect(actionsOf(await repo.apply('production'))).toEqual({ 'web-1-0-0': 'create' });
    await repo.commit(PINNED);
    expect(messagesOf(await repo.apply('production'))).toEqual([expect.stringContaining('promoted with in-use')]);
    expect(repo.live('production', 'web')).toBeUndefined();
  });
});

test('a pin takes generated files from the work tree, and only those that were promoted', async () => {
  const repo = await environmentsRepo({
    ...PINNED,
    ...smallChart('web', '1.0.0'),
    '.gitignore': '*.json\n',
    'charts/web/appchart.yaml': specText('web', {}, { annotations: { 'chartsync/include': 'files/*.json' } }),
    'charts/web/files/made.json': '1',
  });
  await repo.promote();
  await repo.commit();
  await repo.apply('staging');
  expect(actionsOf(await repo.apply('production'))).toEqual({ web: 'create' });
  const digestIn = (env) => repo.live(env, 'web').metadata.annotations['chartsync/digest'];
  expect(digestIn('production')).toBe(digestIn('staging'));
  for (const content of ['2', null]) {
    writeTree(repo.dir, { 'charts/web/files/made.json': content });
    expect(messagesOf(await repo.plan('production'))).toEqual([expect.stringMatching(/digest, .* a generated file/)]);
  }
});

describe('a pinned external chart', () => {
  const ONLINE = { offline: false };

  async function hosted(config = PINNED) {
    const host = { text: 'first' };
    const metadata = { apiVersion: 'v2', name: 'vendor', version: '1.0.0' };
    const server = await serve(async (_request, response) => {
      const files = new Map([
        ['Chart.yaml', Buffer.from(JSON.stringify(metadata))],
        ['note.txt', Buffer.from(host.text)],
      ]);
      response.end(await packChart({ metadata, files }));
    });
    onTestFinished(server.stop);
    const spec = specText('vendor', { helmChart: `${server.url}/vendor-1.0.0.tgz` });
    return { ...(await environmentsRepo({ ...config, 'vendor.yaml': spec })), host, server };
  }

  test('that is replaced on its host is an error, until it is promoted again', async () => {
    const repo = await hosted();
    await repo.promote([], ONLINE);
    await repo.commit();
    expect(await repo.apply('production', ONLINE)).toMatchObject({ problems: [], changes: [{ action: 'create' }] });
    repo.host.text = 'second';
    const replaced = [
      { severity: 'error', file: 'chartsync.lock', message: expect.stringMatching(/has other content/) },
    ];
    expect((await repo.plan('production', ONLINE)).problems).toMatchObject(replaced);
    expect((await repo.plan('production')).problems).toEqual([]);

    await repo.commit({ 'production.yaml': overlay('vendor', { values: { tier: 'high' } }) });
    await repo.promote([], { ...ONLINE, overlayOnly: true });
    await repo.promote();
    expect((await repo.plan('production', ONLINE)).problems).toMatchObject(replaced);
    expect((await repo.promote([], ONLINE)).lines[0]).toMatch(/with new content under the same version$/);
    expect((await repo.plan('production', ONLINE)).problems).toEqual([]);
  });

  test('is promoted with the content that the other environment has', async () => {
    const repo = await hosted({
      'chartsync.yaml': 'environments: {staging: {pinned: true}, production: {pinned: true}}',
    });
    await repo.promote([], { ...ONLINE, to: 'staging' });
    repo.host.text = 'second';
    await repo.promote([], { ...ONLINE, from: 'staging' });
    expect(messagesOf(await repo.plan('production', ONLINE))).toEqual([expect.stringMatching(/has other content/)]);
  });

  test('whose host is out of reach is not written, and does not stop the others', async () => {
    const repo = await hosted({ ...PINNED, ...smallChart('web') });
    await repo.promote([], ONLINE);
    await repo.server.stop();
    const report = await repo.apply('production', ONLINE);
    expect(actionsOf(report)).toEqual({ vendor: 'blocked', web: 'create' });
    expect(changeOf(report, 'vendor').reasonCodes).toEqual(['unchecked']);
    expect(changeOf(await repo.apply('production', { ...ONLINE, allowUnchecked: true }), 'vendor').action).toBe(
      'create',
    );
    expect(changeOf(await repo.plan('production', ONLINE), 'vendor').action).toBe('unchanged');
  });

  test('whose host is out of reach gets a warning from plan, and is pinned by its location only on request', async () => {
    const repo = await hosted();
    await repo.promote([], ONLINE);
    await repo.server.stop();
    const { problems } = await repo.plan('production', ONLINE);
    expect(problems).toMatchObject([{ severity: 'warning', message: expect.stringMatching(/was not compared/) }]);
    await repo.promote(['vendor'], { remove: true });
    await expect(repo.promote([], ONLINE)).rejects.toThrow(/cannot be downloaded .*\n.* pass --offline/);
    expect((await repo.promote()).warnings).toEqual([expect.stringMatching(/covers its location and not its content/)]);
  });
});

test('the guide to a hotfix runs as it is written', async () => {
  const repo = await environmentsRepo(PINNED);
  const PATH = writeTree(tempDir('bin'), { chartsync: `#!/bin/sh\nexec node '${await bundleDir()}/cli.js' "$@"\n` });
  chmodSync(join(PATH, 'chartsync'), 0o755);
  await repo.git('config', 'user.name', 'Test');
  await repo.git('config', 'user.email', 'test@example.com');
  const shell = async (command) =>
    (await run('sh', ['-c', `PATH='${PATH}':$PATH; ${command} 2>&1`], { cwd: repo.dir })).stdout;
  await shell('chartsync init web');
  const pinned = await repo.commit();
  await repo.promote();
  await shell('echo "# Next" >> charts/web/values.yaml; chartsync bump --base HEAD --level minor');
  await repo.commit();

  const guide = readFileSync(join(ROOT, 'docs/guides/hotfix.md'), 'utf8');
  const steps = [...guide.matchAll(/^\$ (.*)\n((?:(?!\$ |```).*\n)*)/gm)];
  const withCommit = (text, commit) => text.replace(/\b[0-9a-f]{7}\b/g, commit);
  expect(steps).toHaveLength(10);
  for (const [, command, shown] of steps) {
    expect(withCommit(await shell(withCommit(command, pinned)), 'ID')).toBe(withCommit(shown, 'ID'));
  }
});

test('a dry run shows a step that would be refused, and exits with 1', async () => {
  const repo = await environmentsRepo({ ...PINNED, ...smallChart('web'), 'vendor.yaml': specText('vendor', OTHER) });
  await repo.commit(smallChart('web', '1.0.1'));
  await repo.promote(['web']);
  const back = ['promote', '--to', 'production', '--ref', 'HEAD~', '--offline', '--dry-run'];
  expect(await chartsync(back, { cwd: repo.dir })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/~ web: 1.0.1 .* -> 1.0.0 .*\n +refused: its version is older/),
    stderr: expect.stringMatching(/^warning: the chart of vendor was not downloaded/),
  });
  expect(await chartsync([...back, '--allow-older'], { cwd: repo.dir })).toMatchObject({ status: 0 });
});
