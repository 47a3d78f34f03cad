import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chartDigest } from '../../src/chart/digest.ts';
import { completeSpec } from '../../src/model/appchart.ts';
import { chartOf, epinioScene, IN_REPOSITORY, MARKS, openTarget, TARBALL } from '../support/epinio-target.js';
import { APP_SECRET, needs, startEpinioStack, waitFor } from '../support/index.js';

const ONE = chartOf('1.0.0');
const TWO = chartOf('2.0.0+up1');
const OTHER_ONE = chartOf('1.0.0', { 'values.yaml': 'other: true\n' });
const FIELDS = {
  description: 'Line one\nLigne deux é\n',
  shortDescription: 'Web',
  values: JSON.parse('{"tier": "gold", "__proto__": "kept"}'),
  settings: { replicas: { type: 'integer', minimum: '1' } },
};

/** Runs `then` in place of the first request with this method. */
function once(epinio, method, then) {
  epinio.intercept = (request, forward) => {
    if (request.method !== method) return undefined;
    epinio.intercept = undefined;
    return then(forward);
  };
}

needs('stack')("the target for Epinio's API, against a stand-in on the real servers", () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  describe('writing', () => {
    test('a chart is pushed, and only the PATCH after it holds the digest', async () => {
      const { installation, epinio, target, put, live, writes } = await epinioScene(stack);
      await put(FIELDS, TWO);
      expect(writes()).toEqual(['POST /push', 'PATCH /web']);
      const digest = chartDigest(TWO);
      expect(epinio.writes().map(({ body }) => body.includes(digest))).toEqual([false, true]);
      expect(epinio.writes().some(({ body }) => body.includes('.invalid'))).toBe(false);
      expect(await installation.tags('web')).toEqual(['2.0.0_up1']);

      const web = await live();
      expect(web.spec).toEqual({
        ...FIELDS,
        helmRepo: installation.helmRepo,
        helmChart: 'epinio_appchart_web:2.0.0+up1',
      });
      expect(web.marks).toEqual({ ...MARKS, digest });
      expect((await target.observe()).registry).toEqual({ url: installation.helmRepo });
      expect(await target.inspect('web', '2.0.0+up1', web)).toEqual({ state: 'present', digest });
      expect(await target.inspect('web', '1.0.0', web)).toEqual({ state: 'absent' });
    });

    test('every field can be emptied', async () => {
      const { put, live, writes } = await epinioScene(stack);
      await put({ ...FIELDS, ...TARBALL });
      expect(writes()).toEqual(['POST']);
      for (const shortDescription of ['', ' ', 'Back']) {
        await put({ ...TARBALL, shortDescription });
        expect(writes()).toEqual(['PATCH /web']);
        expect((await live()).spec).toEqual(completeSpec({ ...TARBALL, shortDescription }));
      }
    });

    test('an AppChart is deleted and created only for a move that nothing else can make', async () => {
      const { installation, put, live, writes } = await epinioScene(stack);
      await put(TARBALL);
      const moves = [
        [IN_REPOSITORY, undefined, ['PATCH /web'], []],
        [TARBALL, undefined, ['DELETE /web', 'POST'], []],
        [{}, ONE, ['DELETE /web', 'POST /push', 'PATCH /web'], ['1.0.0']],
        [{}, TWO, ['POST /push', 'PATCH /web'], ['1.0.0', '2.0.0_up1']],
        [IN_REPOSITORY, undefined, ['DELETE /web', 'POST'], []],
      ];
      for (const [location, chart, expected, tags] of moves) {
        await put({ ...FIELDS, ...location }, chart);
        expect(writes()).toEqual(expected);
        expect((await live()).spec).toMatchObject({ ...FIELDS, ...(!chart && { helmRepo: '', ...location }) });
        expect(await installation.tags('web')).toEqual(tags);
      }
    });

    test('a delete takes the tags along, and succeeds when the AppChart is already gone', async () => {
      const { installation, target, put, live, writes } = await epinioScene(stack);
      await put({}, ONE);
      const removal = { live: await live(), removeTags: true };
      await target.remove(removal);
      await target.remove(removal);
      expect(writes().slice(2)).toEqual(['DELETE /web']);
      expect([await installation.appCharts(), await installation.tags('web')]).toEqual([[], []]);
    });

    test('a chart that is too large, or a server that is too old, is found out before the delete', async () => {
      const { epinio, put, writes } = await epinioScene(stack);
      await put(TARBALL);
      const large = { description: 'x'.repeat(31 * 2 ** 20) };
      await expect(put(large, chartOf('1.0.0', { noise: randomBytes(2 ** 20) }))).rejects.toThrow('over the 32 MiB');
      expect(writes()).toEqual([]);

      const old = await epinioScene(stack, { version: 'v1.14.1' });
      await old.put(TARBALL);
      await expect(old.put({}, ONE)).rejects.toThrow('Epinio v1.14.1\nthis takes Epinio 1.14.3 or later');
      expect([...old.writes(), ...epinio.writes()]).toEqual([]);
    });
  });

  describe('what happens after planning', () => {
    test("somebody else's change is reported and not overwritten", async () => {
      const { installation, target, planPut, live, writes } = await epinioScene(stack);
      const create = await planPut({}, ONE);
      await installation.createAppChart('web', TARBALL);
      await expect(create()).rejects.toThrow('the AppChart web changed after planning');
      const seen = await live();
      const update = await planPut({ ...TARBALL, description: 'Ours' });
      await installation.patchAppChart('web', { spec: { values: { theirs: 'yes' } } });
      await expect(update()).rejects.toThrow('changed after planning');
      await expect(target.remove({ live: seen, removeTags: false })).rejects.toThrow('changed after planning');
      expect(writes()).toEqual([]);
    });

    test('a new app stops a move and a delete, which Epinio 1.14.1 would allow, but no new description', async () => {
      const { installation, target, put, planPut, live, writes } = await epinioScene(stack, { version: 'v1.14.1' });
      await put(TARBALL);
      const seen = await live();
      const describeIt = await planPut({ ...TARBALL, description: 'New' });
      const move = await planPut(IN_REPOSITORY);
      await installation.createApp({ name: 'shop', chart: 'web' });
      await expect(move()).rejects.toThrow('apps use web');
      await expect(target.remove({ live: seen, removeTags: false })).rejects.toThrow('apps use web');
      expect(writes()).toEqual([]);
      await describeIt();
      expect((await live()).spec.description).toBe('New');
    });

    test('an overwrite that Epinio refuses leaves the old digest', async () => {
      const { installation, epinio, put, live } = await epinioScene(stack);
      await put({}, ONE);
      once(epinio, 'POST', () => installation.createApp({ name: 'shop', chart: 'web' }).then(() => {}));
      await expect(put({}, OTHER_ONE)).rejects.toThrow(/409 .*used by applications\n.*--in-use versioned/);
      expect((await live()).marks.digest).toBe(chartDigest(ONE));
    });
  });

  describe('faults', () => {
    const lose = async (forward) => (await forward()) && 'reset';

    test('a write whose reply is lost is not repeated, but for a push, which only its reply proves', async () => {
      const { epinio, installation, target, put, live, writes } = await epinioScene(stack);
      once(epinio, 'POST', lose);
      await put(TARBALL);
      expect(writes()).toEqual(['POST']);
      once(epinio, 'PATCH', lose);
      await put({ ...FIELDS, ...TARBALL });
      expect(writes()).toEqual(['PATCH /web']);
      once(epinio, 'DELETE', lose);
      await target.remove({ live: await live(), removeTags: false });
      expect(writes()).toEqual(['PATCH /web', 'DELETE /web']);
      once(epinio, 'POST', lose);
      await put(FIELDS, ONE);
      expect(writes()).toEqual(['POST /push', 'POST /push', 'PATCH /web']);
      expect(await installation.tags('web')).toEqual(['1.0.0']);
    });

    test('a write that a gateway turned away is sent again', async () => {
      const { epinio, put, live, writes } = await epinioScene(stack);
      once(epinio, 'POST', () => ({ status: 503 }));
      await put(TARBALL);
      expect(writes()).toEqual(['POST', 'POST']);
      expect((await live()).marks).toEqual(MARKS);
    });

    test('a retry does not overwrite what somebody wrote after our lost reply', async () => {
      const { installation, epinio, put } = await epinioScene(stack);
      await put(TARBALL);
      once(epinio, 'PATCH', async (forward) => {
        await forward();
        await installation.patchAppChart('web', { spec: { shortDescription: 'Theirs' } });
        return 'reset';
      });
      await expect(put({ ...FIELDS, ...TARBALL })).rejects.toThrow('changed after planning');
      expect((await installation.appChart('web')).spec.shortDescription).toBe('Theirs');
    });

    test('a run that ends between push and PATCH leaves an AppChart of ours that is pushed again', async () => {
      const { installation, epinio, target, put, live, writes } = await epinioScene(stack);
      once(epinio, 'PATCH', () => ({ status: 401 }));
      await expect(put(FIELDS, ONE)).rejects.toThrow('401');
      expect((await live()).marks).toEqual(MARKS);
      expect((await target.observe()).registry.url).toBe(installation.helmRepo);
      expect(await target.inspect('web', '1.0.0', await live())).toEqual({ state: 'absent' });
      await put(FIELDS, ONE);
      expect(writes()).toEqual(['POST /push', 'PATCH /web']);
    });

    test('no digest vouches for a version after an overwrite of it failed', async () => {
      const { epinio, target, put, live } = await epinioScene(stack);
      await put({}, ONE);
      epinio.registryIsDown = true;
      await expect(put({}, OTHER_ONE)).rejects.toThrow(/500.*\nsee the log of epinio-server/);
      expect(await target.inspect('web', '1.0.0', await live())).toEqual({ state: 'absent' });
    });

    test('a move that fails after its delete says so', async () => {
      const { epinio, put } = await epinioScene(stack);
      await put(TARBALL);
      once(epinio, 'POST', () => ({ status: 413 }));
      await expect(put({}, ONE)).rejects.toThrow(/ingress\nthe old web is already deleted/);
    });
  });

  describe('apps and rights', () => {
    async function sceneWithApps(serverOptions) {
      const scene = await epinioScene(stack, serverOptions);
      const { createApp, createAppChart } = scene.installation;
      for (const name of ['idle', 'other', 'web']) await createAppChart(name, TARBALL);
      await createApp({ name: 'shop', chart: 'web', settings: { replicas: '2' }, routes: ['shop.example.com'] });
      await createApp({ namespace: 'elsewhere', name: 'blog', chart: 'other' });
      return { ...scene, as: (user) => openTarget(scene.epinio.optionsAs(user)) };
    }
    const hidden = ({ appCharts }) => appCharts.filter((chart) => chart.hiddenUsers).map(({ name }) => name);

    test('all apps are read with one listing, and their environment is dropped', async () => {
      const { epinio, runtime, target } = await sceneWithApps();
      const seen = await target.observe();
      expect(epinio.requests.map(({ path }) => path.slice(7))).toEqual(['/info', '/appcharts', '/applications', '/me']);
      expect(seen.apps).toEqual([
        { namespace: 'elsewhere', name: 'blog', chart: 'other', settings: {}, routes: [] },
        {
          namespace: 'workspace',
          name: 'shop',
          chart: 'web',
          settings: { replicas: '2' },
          routes: ['shop.example.com'],
        },
      ]);
      expect(hidden(seen)).toEqual([]);
      expect(JSON.stringify([seen, runtime.logs])).not.toContain(APP_SECRET);
      expect([await target.usersOf('web'), await target.usersOf('idle')]).toEqual([['workspace/shop'], []]);
    });

    test('apps that the user cannot see still count', async () => {
      const { as } = await sceneWithApps();
      for (const [user, note] of Object.entries({ developer: 'their own namespaces', publisher: 'app_read' })) {
        const target = await as(user);
        const seen = await target.observe();
        expect(hidden(seen)).toEqual(['other', 'web']);
        expect([seen.appsUnknown, seen.appsGap]).toEqual([undefined, undefined]);
        expect(seen.notes.join()).toContain(note);
        expect([await target.usersOf('other'), await target.usersOf('idle')]).toEqual([[], []]);
      }
    });

    test('a list of apps that answers 500 is a failure, and no lack of rights', async () => {
      const { epinio, target } = await sceneWithApps();
      epinio.intercept = ({ path }) =>
        path.endsWith('/applications') ? { status: 500, headers: { 'retry-after': '0' } } : undefined;
      const seen = await target.observe();
      expect([hidden(seen), seen.appsGap.kind]).toEqual([['other', 'web'], 'failure']);
    });

    test('an unseen app that came after planning is noticed', async () => {
      const { as, installation } = await sceneWithApps();
      const target = await as('publisher');
      await target.observe();
      await installation.createApp({ name: 'late', chart: 'idle' });
      await expect(target.usersOf('idle')).rejects.toThrow('apps that this user cannot list\nplan again');
    });

    test('those who ask for users at once share a listing', async () => {
      const { epinio, target } = await sceneWithApps();
      const shown = () => epinio.requests.filter(({ path, status }) => path.includes('/appcharts/') && status);
      epinio.intercept = async ({ path }) => {
        if (path.endsWith('/applications')) await waitFor(() => shown().length === 3);
      };
      const users = await Promise.all(['web', 'other', 'idle'].map(target.usersOf));
      expect(users).toEqual([['workspace/shop'], ['elsewhere/blog'], []]);
      expect(epinio.requests.filter(({ path }) => path.endsWith('/applications'))).toHaveLength(1);
    });

    test('before 1.14.1 a partial list leaves use unknown, and nothing can be written', async () => {
      const { target, as } = await sceneWithApps({ version: 'v1.14.0' });
      expect((await target.observe()).appsUnknown).toBeUndefined();
      expect(await target.usersOf('other')).toEqual(['elsewhere/blog']);
      await expect(target.prepare()).rejects.toThrow('this takes Epinio 1.14.1 or later');
      const developer = await as('developer');
      expect((await developer.observe()).appsUnknown).toContain('their own namespaces');
      await expect(developer.usersOf('other')).rejects.toThrow('cannot tell which apps use other');
    });

    test('writing takes chart_write in a global role', async () => {
      const { epinio } = await epinioScene(stack);
      const prepare = async (user) => (await openTarget(epinio.optionsAs(user))).prepare();
      for (const user of ['admin', 'manager', 'publisher']) await expect(prepare(user)).resolves.toBeUndefined();
      for (const user of ['viewer', 'developer']) await expect(prepare(user)).rejects.toThrow('chart_write');
      await expect((await openTarget(epinio.optionsAs('nobody'))).observe()).rejects.toThrow(/403.*\n.*chart_read/);
    });
  });
});
