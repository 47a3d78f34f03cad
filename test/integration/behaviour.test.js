// One suite, run unchanged against every target that can be written to.
import { afterAll, beforeAll, test as define, describe, expect } from 'vitest';
import { needs, startEpinioStack } from '../support/index.js';
import { actionsOf, changeOf, smallChart, specText, syncedRepo } from '../support/repository.js';
import { refused, settle } from '../support/settle.js';
import { clusterSite, directorySite, epinioSite } from '../support/sites.js';
import { shareOf } from '../support/size.js';

const TARBALL = { helmChart: 'https://charts.example.com/web-0.9.0.tgz' };
const IN_REPOSITORY = { helmChart: 'web:0.9.0', helmRepo: 'https://charts.example.com' };
const PORT = { port: { type: 'integer', minimum: '1', maximum: '9000' } };
const EDITED = { 'templates/more.yaml': 'kind: ConfigMap\n' };

const webSpec = (spec, annotations) => ({
  'charts/web/appchart.yaml': specText('web', spec, annotations && { annotations }),
});
const reasonsOf = (plan, name = 'web') => changeOf(plan, name).reasons.join('; ');

function behaviour(newSite, test) {
  async function scene(files) {
    const site = await newSite();
    const repo = await syncedRepo(files, site.options);
    return {
      site,
      repo,
      settles: (options) => settle(site, repo, options),
      refuses: (options) => refused(site, repo, options),
      spec: async (name = 'web') => (await site.appChart(name))?.spec,
    };
  }

  async function appliedScene(files = smallChart('web')) {
    const ready = await scene(files);
    await ready.settles();
    return ready;
  }

  test('creates pushed and external AppCharts', async () => {
    const { site, settles, spec } = await scene({
      ...smallChart('web', '1.2.3+up4'),
      ...webSpec({ shortDescription: 'Web', values: { tag: '1.10' }, settings: PORT }),
      ...smallChart('plain'),
      'appcharts/vendor.yaml': `${specText('tarball', TARBALL)}---\n${specText('repo', IN_REPOSITORY)}`,
    });
    const result = await settles();
    expect(result.changes.map(({ name, action, push, outcome }) => [name, action, push, outcome])).toEqual([
      ['plain', 'create', true, 'done'],
      ['repo', 'create', false, 'done'],
      ['tarball', 'create', false, 'done'],
      ['web', 'create', true, 'done'],
    ]);
    expect(await spec()).toMatchObject({
      helmChart: 'epinio_appchart_web:1.2.3+up4',
      shortDescription: 'Web',
      values: { tag: '1.10' },
      settings: PORT,
    });
    expect(await site.tags('web')).toEqual(['1.2.3_up4']);
    expect((await spec('plain')).description).toMatch(/^About plain/);
    expect(await spec('repo')).toMatchObject(IN_REPOSITORY);
  });

  test('a new commit, a touched file and an ignored file change nothing', async () => {
    const { site, repo } = await appliedScene(smallChart('web', '1.0.0', { '.helmignore': '*.txt\n' }));
    await repo.commit({ ...smallChart('web'), 'charts/web/notes.txt': 'new', 'README.md': 'new' });
    expect(await site.writesOf(() => repo.apply())).toEqual([]);
    expect(actionsOf(await repo.plan())).toEqual({ web: 'unchanged' });
  });

  test('updates fields with no push and no new version, and drops what left the spec', async () => {
    const first = webSpec({ description: 'Old', values: { a: '1', b: '2' }, settings: PORT });
    const { repo, settles, spec } = await appliedScene({ ...smallChart('web'), ...first });
    repo.write(webSpec({ description: 'New', values: { a: '3' } }));
    expect(changeOf(await settles(), 'web')).toMatchObject({ action: 'update', push: false });
    const { description, values, settings = {} } = await spec();
    expect([description.split('\n')[0], values, settings]).toEqual(['New', { a: '3' }, {}]);
  });

  test('pushes a new version, and can go back', async () => {
    const { site, repo, settles, spec } = await appliedScene();
    repo.write(smallChart('web', '1.1.0'));
    expect(changeOf(await settles(), 'web')).toMatchObject({
      action: 'update',
      push: true,
      reasons: ['chart 1.0.0 -> 1.1.0'],
    });
    expect(await site.tags('web')).toEqual(['1.0.0', '1.1.0']);
    repo.write(smallChart('web', '1.0.0'));
    await settles();
    expect((await spec()).helmChart).toBe('epinio_appchart_web:1.0.0');
  });

  test('new content needs a new version, or --overwrite', async () => {
    const { repo, settles, refuses } = await appliedScene();
    repo.write(smallChart('web', '1.0.0', EDITED));
    expect(reasonsOf(await refuses())).toMatch(/version 1\.0\.0 is already published.*\n.*--overwrite/);
    expect(changeOf(await settles({ overwrite: true }), 'web')).toMatchObject({ action: 'update', push: true });
  });

  test('replaces pushed by external, and back', async () => {
    const { site, repo, settles, spec } = await appliedScene();
    repo.write({ charts: null, 'web.yaml': specText('web', TARBALL) });
    expect(actionsOf(await settles())).toEqual({ web: 'replace' });
    expect([(await spec()).helmChart, (await spec()).helmRepo ?? '']).toEqual([TARBALL.helmChart, '']);
    expect(await site.tags('web')).toEqual([]);

    repo.write({ 'web.yaml': null, ...smallChart('web', '2.0.0') });
    expect(actionsOf(await settles())).toEqual({ web: 'replace' });
    expect(await site.tags('web')).toEqual(['2.0.0']);
  });

  test('moves an external AppChart from a repository to a tarball', async () => {
    const { repo, settles, spec } = await appliedScene({ 'web.yaml': specText('web', IN_REPOSITORY) });
    repo.write({ 'web.yaml': specText('web', TARBALL) });
    expect(actionsOf(await settles())).toEqual({ web: 'update' });
    expect((await spec()).helmRepo ?? '').toBe('');
  });

  test('deletes only with --prune, and never what is marked keep or is not ours', async () => {
    const { site, repo, settles, spec } = await appliedScene({
      ...smallChart('web'),
      ...smallChart('stays'),
      'held.yaml': specText('held', TARBALL, { annotations: { 'chartsync/keep': 'true' } }),
    });
    await site.createAppChart('theirs', TARBALL);
    repo.write({ 'charts/web': null, 'held.yaml': null });
    expect(actionsOf(await settles())).toEqual({ stays: 'unchanged', held: 'kept', web: 'kept' });
    expect(actionsOf(await settles({ prune: true }))).toEqual({ stays: 'unchanged', held: 'kept', web: 'delete' });
    expect([await spec(), await site.tags('web')]).toEqual([undefined, []]);
    expect([await spec('theirs'), await site.tags('stays')]).toEqual([TARBALL, ['1.0.0']]);
  });

  test('the last chart goes only with --allow-empty', async () => {
    const { repo, settles, refuses } = await appliedScene();
    repo.write({ charts: null });
    expect((await refuses({ prune: true })).problems[0].message).toContain('--allow-empty');
    expect(actionsOf(await settles({ prune: true, allowEmpty: true }))).toEqual({ web: 'delete' });
  });

  test('an error in the repository writes and deletes nothing', async () => {
    const { repo, refuses } = await appliedScene({ ...smallChart('web'), 'other.yaml': specText('other', TARBALL) });
    repo.write({ ...smallChart('web', '2.0.0'), 'other.yaml': `${specText('other', TARBALL)}  broken: [\n` });
    expect(await refuses({ prune: true })).toMatchObject({ changes: [], problems: [{ file: 'other.yaml' }] });
  });

  test('adopts only when told to, and then drops a setting that the spec lacks', async () => {
    const { site, settles, refuses, spec } = await scene({
      'web.yaml': specText('web', { ...TARBALL, settings: PORT }),
    });
    const settings = { ...PORT, debug: { type: 'bool' } };
    const lastApplied = JSON.stringify({ spec: { ...TARBALL, settings } });
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': lastApplied };
    await site.createAppChart('web', { ...TARBALL, settings }, { labels: { team: 'a' }, annotations });
    expect(reasonsOf(await refuses())).toContain('--adopt');
    await settles({ adopt: true });
    expect((await spec()).settings).toEqual(PORT);
    expect((await site.appChart('web')).metadata).toMatchObject({ labels: { team: 'a' }, annotations });
    expect(actionsOf(await settles())).toEqual({ web: 'unchanged' });
  });

  test("another owner's AppChart is neither changed nor pruned", async () => {
    const { repo, settles, refuses } = await appliedScene();
    expect(reasonsOf(await refuses({ owner: 'others' }))).toContain('belongs to git.example.com/acme/charts');
    repo.write({ charts: null });
    expect((await settles({ owner: 'others', prune: true, allowEmpty: true })).changes).toEqual([]);
  });

  test("Epinio's own AppChart is never adopted, and does not stop the others", async () => {
    const { site, repo, spec } = await scene({ ...smallChart('standard'), ...smallChart('web') });
    await site.createAppChart('standard', TARBALL, { annotations: { 'meta.helm.sh/release-name': 'epinio' } });
    const { changes } = await repo.apply({ adopt: true });
    expect(changes.map(({ action, outcome }) => [action, outcome])).toEqual([
      ['blocked', 'skipped'],
      ['create', 'done'],
    ]);
    expect(await spec('standard')).toEqual(TARBALL);
  });

  test('mends a field that was edited by hand', async () => {
    const declared = { values: { a: '1' }, shortDescription: 'Web' };
    const { site, settles, spec } = await appliedScene({ ...smallChart('web'), ...webSpec(declared) });
    await site.patchSpec('web', { values: { a: 'edited', b: 'added' }, shortDescription: 'edited' });
    expect(changeOf(await settles(), 'web')).toMatchObject({ action: 'update', push: false });
    const { values, shortDescription } = await spec();
    expect({ values, shortDescription }).toEqual(declared);
  });

  test('while in use, its chart cannot change and it cannot go, but its fields can change', async () => {
    const { site, repo, settles, refuses } = await appliedScene();
    await site.createApp({ name: 'shop', chart: 'web' });
    repo.write(smallChart('web', '1.1.0'));
    expect(changeOf(await refuses(), 'web')).toMatchObject({ action: 'blocked', usedBy: ['workspace/shop'] });

    repo.write({ ...smallChart('web'), ...webSpec({ description: 'New', values: { a: '1' }, settings: PORT }) });
    expect(actionsOf(await settles())).toEqual({ web: 'update' });

    repo.write({ charts: null });
    const pruning = { prune: true, allowEmpty: true, allowBreaking: true, inUse: 'update' };
    expect(reasonsOf(await refuses(pruning))).toContain('used by workspace/shop');
    await site.deleteApp({ name: 'shop' });
    expect(actionsOf(await settles(pruning))).toEqual({ web: 'delete' });
  });

  test("a setting cannot be narrowed under an app's value, unless breaking is allowed", async () => {
    const { site, repo, settles, refuses } = await appliedScene({
      ...smallChart('web'),
      ...webSpec({ settings: PORT }),
    });
    await site.createApp({ name: 'shop', chart: 'web', settings: { port: '8080' } });
    repo.write(webSpec({ settings: { port: { ...PORT.port, maximum: '8080' } } }));
    await settles();
    repo.write(webSpec({ settings: { port: { ...PORT.port, maximum: '80' } } }));
    expect(reasonsOf(await refuses())).toContain('workspace/shop: the setting port is above the maximum 80');
    expect(reasonsOf(await settles({ allowBreaking: true }))).toContain('allowed, though it breaks');
  });

  test('versioned publishes beside the old version, which is pruned once no app uses it', async () => {
    const versioned = webSpec({}, { 'chartsync/in-use': 'versioned' });
    const { site, repo, settles, spec } = await appliedScene({ ...smallChart('web'), ...versioned });
    await site.createApp({ name: 'shop', chart: 'web-1-0-0' });
    repo.write(smallChart('web', '1.2.0', EDITED));
    expect(actionsOf(await settles({ prune: true }))).toEqual({ 'web-1-2-0': 'create', 'web-1-0-0': 'kept' });

    await site.createApp({ name: 'shop', chart: 'web-1-2-0' });
    expect(actionsOf(await settles({ prune: true }))).toEqual({ 'web-1-2-0': 'unchanged', 'web-1-0-0': 'delete' });
    expect([await spec('web-1-0-0'), await site.tags('web-1-0-0')]).toEqual([undefined, []]);
    expect((await spec('web-1-2-0')).helmChart).toBe('epinio_appchart_web-1-2-0:1.2.0');
  });

  test('prunes only the paths that the run scanned', async () => {
    const { repo, settles } = await appliedScene({
      ...smallChart('web'),
      ...smallChart('old'),
      'vendor/other.yaml': specText('other', TARBALL),
    });
    repo.write({ 'charts/old': null, vendor: null });
    expect(actionsOf(await settles({ path: 'charts', prune: true, ignore: ['old'] }))).toEqual({ web: 'unchanged' });
    expect(actionsOf(await settles({ path: 'charts', prune: true }))).toEqual({ web: 'unchanged', old: 'delete' });
  });
}

/** Defines the tests that fall to one of the two targets on real servers. */
function inTurns(turn) {
  let index = 0;
  return (title, body) => {
    if (shareOf([0, 1], index++).includes(turn)) define(title, body);
  };
}

describe('the directory target', () => behaviour(directorySite, define));

needs('stack')('on the real servers', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  describe('the cluster target', () => behaviour(() => clusterSite(stack), inTurns(0)));
  describe("the target for Epinio's API", () => behaviour(() => epinioSite(stack), inTurns(1)));
});
