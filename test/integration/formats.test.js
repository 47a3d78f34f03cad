import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { isUsedByOthers } from '../../src/clients/oci/sharing.ts';
import { apply } from '../../src/commands/apply.ts';
import { plan } from '../../src/commands/plan.ts';
import { parseServedUrl, servedLocation } from '../../src/model/location.ts';
import { exitStatus } from '../../src/report/summary.ts';
import { readAppChart } from '../../src/targets/appchart-resource.ts';
import { fixtureRepo, NEXT } from '../support/format-fixtures.js';
import { needs, ROOT, startEpinioStack, tempDir, testRuntime, writeTree } from '../support/index.js';
import { actionsOf, changeOf, OWNER } from '../support/repository.js';
import { clusterSite, epinioSite, fileStates } from '../support/sites.js';

// What a release stored opens in every later one. When a test here fails, fix the product and leave the fixtures.
const V1 = join(ROOT, 'test/fixtures/formats/v1');
const V2 = join(ROOT, 'test/fixtures/formats/v2');
const V3 = join(ROOT, 'test/fixtures/formats/v3');
const API = 'api-1-0-0-up1';
const UNCHANGED = { [API]: 'unchanged', vendor: 'unchanged', web: 'unchanged' };

const textOf = (path, folder = V1) => readFileSync(join(folder, path), 'utf8');

async function openFixture(targetOptions = { targetDir: 'target' }, folder = V1) {
  const cwd = tempDir('fixture');
  cpSync(folder, cwd, { recursive: true });
  const repo = await fixtureRepo(folder);
  const runWith = (command) => (options) =>
    command({
      path: repo.dir,
      options: { noRender: true, offline: true, ...targetOptions, ...options },
      runtime: testRuntime({ cwd }),
    });
  return { cwd, repo, plan: runWith(plan), apply: runWith(apply) };
}

describe('format 1 on disk', () => {
  test('a directory target has nothing to do, and gives its charts back', async () => {
    const fixture = await openFixture();
    expect(actionsOf(await fixture.plan())).toEqual(UNCHANGED);
    await fixture.repo.commit(NEXT);
    expect(changeOf(await fixture.plan(), 'web')).toMatchObject({
      usedBy: ['workspace/shop'],
      files: [{ path: 'Chart.yaml', diff: expect.stringContaining('-version: 1.0.0+up1') }],
    });
  });

  test('a saved plan is applied', async () => {
    const fixture = await openFixture();
    await fixture.repo.commit(NEXT);
    const applied = await fixture.apply({ plan: 'plan.json' });
    expect(applied.problems).toEqual([]);
    expect(actionsOf(applied)).toEqual({ [API]: 'unchanged', vendor: 'delete', web: 'update' });
    expect(exitStatus(applied, false)).toBe(0);
  });

  test('a directory target of a newer format is left as it is', async () => {
    const fixture = await openFixture();
    writeTree(fixture.cwd, { 'target/chartsync-target.json': '{"formatVersion":2}\n' });
    await fixture.repo.commit(NEXT);
    const before = fileStates(fixture.cwd);
    const { problems } = await fixture.apply({ prune: true, inUse: 'update' });
    expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining('newer chartsync') }]);
    expect(fileStates(fixture.cwd)).toEqual(before);
  });

  test.each(['annotations.yaml', 'description-line.yaml'])('the marks in %s are read whole', (file) => {
    const [api, vendor, web] = load(textOf(file)).map(readAppChart);
    const common = { owner: OWNER, commit: expect.stringMatching(/^[0-9a-f]{40}$/) };
    const digest = expect.stringMatching(/^v1:sha256:[0-9a-f]{64}$/);
    expect(api.marks).toMatchObject({ ...common, source: 'charts/api/appchart.yaml', digest, versionOf: 'api' });
    expect(vendor.marks).toMatchObject({ ...common, source: 'other charts/vendor.yaml', keep: false });
    expect(web.marks).toMatchObject({ ...common, source: 'charts/web/appchart.yaml', digest, keep: true });
    expect(web.spec.description).toBe('Two lines,\nand an accent: é');
    if (file !== 'annotations.yaml') return;
    const manifest = expect.stringMatching(/^sha256:/);
    expect(web.marks).toMatchObject({ manifest, labelKeys: ['team', 'tier'], annotationKeys: ['chartsync/keep'] });
  });
});

describe('marks of format 2', () => {
  test('in a directory target have nothing to do', async () => {
    expect(actionsOf(await (await openFixture(undefined, V2)).plan())).toEqual(UNCHANGED);
  });

  test('become format 3 with the next write, so that 0.2.0 leaves no stale marks among its own', async () => {
    const fixture = await openFixture(undefined, V2);
    const path = join(fixture.cwd, 'target/appcharts/vendor.yaml');
    writeFileSync(path, readFileSync(path, 'utf8').replace(/^spec:\n/m, '$&  description: edited\n'));
    expect(actionsOf(await fixture.apply())).toEqual({ ...UNCHANGED, vendor: 'update' });
    expect(load(readFileSync(path, 'utf8')).metadata.annotations['chartsync/format']).toBe('3');
  });

  test.each(['annotations.yaml', 'description-line.yaml'])('in %s add the name and the time to format 1', (file) => {
    const [before, now] = [V1, V2].map((folder) => load(textOf(file, folder)).map(readAppChart));
    const added = ({ name, marks }) => ({
      name,
      commit: expect.any(String),
      commitTime: expect.any(Number),
      manifest: marks.manifest && expect.any(String),
    });
    expect(now.map(({ marks }) => marks)).toEqual(before.map((live) => ({ ...live.marks, ...added(live) })));
  });
});

describe('marks of format 3', () => {
  test('in a directory target have nothing to do', async () => {
    expect(actionsOf(await (await openFixture(undefined, V3)).plan())).toEqual(UNCHANGED);
  });

  test.each(['annotations.yaml', 'description-line.yaml'])('in %s add the history to format 2', (file) => {
    const [before, now] = [V2, V3].map((folder) => load(textOf(file, folder)).map(readAppChart));
    const added = ({ name, marks }) => ({
      commit: expect.any(String),
      commitTime: expect.any(Number),
      manifest: marks.manifest && expect.any(String),
      history: [
        {
          time: '2027-01-01T01:27:41Z',
          version: name === 'vendor' ? '2.0.0' : '1.0.0+up1',
          commit: '826d3bce72ac1d3974f4f22b987df74879994683',
          by: 'release-bot',
          run: 'https://git.example.com/acme/charts/actions/runs/1',
        },
      ],
    });
    expect(now.map(({ marks }) => marks)).toEqual(before.map((live) => ({ ...live.marks, ...added(live) })));
  });
});

test("a chart server's URL is written and read as 0.3.0 stored it", () => {
  const server = 'http://chartsync-server.epinio.svc';
  const digest = 'v1:sha256:a18e15b3ad0ece4a4b5cb19934cc5994d882d15cd7791b4aabf50a0097868afc';
  const url = `${server}/epinio_appchart_web/v1-a18e15b3ad0ece4a4b5cb19934cc5994/web-1.0.0+up1.tgz`;
  expect(servedLocation(server, 'web', '1.0.0+up1', digest)).toEqual({ helmRepo: '', helmChart: url });
  expect(parseServedUrl(url)).toMatchObject({ server, name: 'web', version: '1.0.0+up1' });
});

test('a stored chart names its installation, and is shared when a manifest of a known digest exists', async () => {
  const manifest = readFileSync(join(V2, 'stored-manifest.json'));
  const [id] = JSON.parse(manifest).annotations['chartsync.v1.installation'].split(',');
  const holding = (...digests) => ({
    manifest: async () => manifest,
    resolveDigest: async (digest) => digests.find((each) => each === digest),
  });
  expect(await isUsedByOthers(holding(), '1.0.0', ['new', id])).toBe(false);
  expect(await isUsedByOthers(holding(), '1.0.0', ['another'])).toBe(true);
  const marker = 'sha256:250264594c530ef25db5182f8f93ed2f9f40b9b38de607c6be2a4aabc2e6a5ba';
  expect(await isUsedByOthers(holding(marker), '1.0.0', [id])).toBe(true);
});

/** Copies a chart of the directory target to the registry, byte for byte. */
async function copyChart({ registry, repository }, name) {
  const layout = `target/charts/epinio_appchart_${name}`;
  const blob = (digest) => readFileSync(join(V1, layout, 'blobs', ...digest.split(':')));
  const [{ digest, mediaType }] = JSON.parse(textOf(`${layout}/index.json`)).manifests;
  const { config, layers } = JSON.parse(blob(digest));
  const base = `/v2/${repository(name)}`;
  for (const part of [config, ...layers]) {
    const { headers } = await registry.request('POST', `${base}/blobs/uploads/`);
    await registry.request('PUT', `${headers.location}&digest=${part.digest}`, { body: blob(part.digest) });
  }
  const manifest = { body: blob(digest), headers: { 'content-type': mediaType } };
  expect((await registry.request('PUT', `${base}/manifests/1.0.0_up1`, manifest)).status).toBe(201);
}

needs('stack')('format 1 in a cluster', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  const SITES = { 'annotations.yaml': clusterSite, 'description-line.yaml': epinioSite };

  async function install(file, edit = (text) => text) {
    const site = await SITES[file](stack);
    for (const { metadata, spec } of load(edit(textOf(file)).replaceAll('REGISTRY', site.helmRepo))) {
      await site.createAppChart(metadata.name, spec, metadata);
    }
    for (const name of [API, 'web']) await copyChart(site, name);
    return { site, fixture: await openFixture(site.options) };
  }

  test.each(Object.keys(SITES))('%s has nothing to do', async (file) => {
    const { site, fixture } = await install(file);
    expect(await site.writesOf(async () => expect(actionsOf(await fixture.apply())).toEqual(UNCHANGED))).toEqual([]);
    expect(actionsOf(await fixture.plan({ verify: true }))).toEqual(UNCHANGED);
  });

  test.each([
    ['annotations.yaml', /chartsync\/source: other.*/, '$&\n      chartsync/cleanup: "true"', 'vendor'],
    ['description-line.yaml', /(keep=true) digest=\S+/, '$1 push=pending', 'web'],
  ])('work that %s marks as unfinished is finished', async (file, mark, unfinished, name) => {
    const { fixture } = await install(file, (text) => text.replace(mark, unfinished));
    expect(changeOf(await fixture.apply(), name)).toMatchObject({ action: 'update', outcome: 'done' });
    expect(actionsOf(await fixture.plan())).toEqual(UNCHANGED);
  });

  test.each([
    ['annotations.yaml', /(chartsync\/format: .)1/g],
    ['description-line.yaml', /(\[chartsync v)1/g],
  ])('%s of a newer format is neither changed, adopted nor pruned', async (file, version) => {
    const { site, fixture } = await install(file, (text) => text.replace(version, (_, before) => `${before}4`));
    await fixture.repo.commit(NEXT);
    let report;
    const writes = await site.writesOf(async () => {
      report = await fixture.apply({ adopt: true, prune: true, overwrite: true });
    });
    expect(writes).toEqual([]);
    expect(actionsOf(report)).toEqual({ [API]: 'blocked', web: 'blocked' });
    expect(changeOf(report, 'web').reasons).toEqual([expect.stringMatching(/newer chartsync.*\nupgrade chartsync$/)]);
  });
});
