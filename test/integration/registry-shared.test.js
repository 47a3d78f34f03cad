// Two installations that keep their charts under one registry path, and the registry's own garbage collector.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { needs, output, startEpinioStack, tools } from '../support/index.js';
import { actionsOf, smallChart, syncedRepo } from '../support/repository.js';
import { sitesOnOneRegistry } from '../support/sites.js';

const MARKER_TAG = /^sha256-\w{64}\.shared$/;

needs('stack')('a chart that two installations point at', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  const collectGarbage = () =>
    output(tools.registry, ['garbage-collect', '--delete-untagged', join(stack.registry.dataDir, '../config.json')]);

  async function shared() {
    const [first, second] = await sitesOnOneRegistry(stack);
    const repo = await syncedRepo(smallChart('web'));
    for (const { options } of [first, second]) expect(actionsOf(await repo.apply(options))).toEqual({ web: 'create' });
    async function pruneFirst() {
      await repo.commit({ 'charts/web': null });
      const { changes } = await repo.apply({ ...first.options, prune: true, allowEmpty: true });
      expect(changes).toMatchObject([{ action: 'delete', outcome: 'done' }]);
      return changes[0];
    }
    return { first, pruneFirst };
  }

  test("survives the garbage collector, and then the first one's prune", async () => {
    const { first, pruneFirst } = await shared();
    await collectGarbage();
    expect((await pruneFirst()).detail).toContain('that another installation stored or shares (1.0.0)');
    expect(await first.tags('web')).toEqual(['1.0.0', expect.stringMatching(MARKER_TAG)]);
  });

  test('stays for a marker with no tag, as 0.2.0 stored it', async () => {
    const { first, pruneFirst } = await shared();
    const tag = (await first.tags('web')).find((each) => MARKER_TAG.test(each));
    const path = `/v2/${first.repository('web')}/manifests`;
    const { text, headers } = await stack.registry.request('GET', `${path}/${tag}`);
    await first.loseChart('web', tag);
    const upload = { headers: { 'content-type': headers['content-type'] }, body: text };
    await stack.registry.request('PUT', `${path}/${headers['docker-content-digest']}`, upload);
    await pruneFirst();
    expect(await first.tags('web')).toEqual(['1.0.0']);
  });

  test.each([
    ['points at it', {}],
    ['overwrites it', { 'templates/more.yaml': '# More\n' }],
  ])('is marked before the second one %s, also after a failure', async (_, files) => {
    const [first, second] = await sitesOnOneRegistry(stack);
    const repo = await syncedRepo(smallChart('web'));
    await repo.apply(first.options);
    await repo.commit({ ...smallChart('web', '1.0.0', files), 'README.md': 'Charts\n' });
    const options = { ...second.options, overwrite: true };

    first.registryVia.intercept = ({ method, path }) =>
      method === 'PUT' && path.endsWith('.shared') ? { status: 400 } : undefined;
    expect((await repo.apply(options)).changes).toMatchObject([
      { outcome: 'failed', detail: expect.stringContaining('cannot be marked as shared') },
    ]);
    expect(await second.appChart('web')).toBeUndefined();

    first.registryVia.intercept = undefined;
    expect((await repo.apply(options)).changes).toMatchObject([{ outcome: 'done' }]);
    await repo.commit({ 'charts/web': null });
    for (const site of [second, first]) await repo.apply({ ...site.options, prune: true, allowEmpty: true });
    expect(await first.tags('web')).toEqual(['1.0.0', expect.stringMatching(MARKER_TAG)]);
  });

  test('a marker whose chart is gone goes with the next prune', async () => {
    const { first, pruneFirst } = await shared();
    await first.loseChart('web', '1.0.0');
    await pruneFirst();
    expect(await first.tags('web')).toEqual([]);
  });
});
