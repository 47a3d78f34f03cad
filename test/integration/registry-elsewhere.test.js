// Charts that Epinio fetches anonymously: those of --registry, and external ones.
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { plan } from '../../src/commands/plan.ts';
import { exitStatus } from '../../src/report/summary.ts';
import { startHelmRepository } from '../support/helm-repository.js';
import {
  chartsync,
  gitRepo,
  needs,
  output,
  startEpinioStack,
  startProxy,
  startRegistry,
  tempDir,
  tools,
  writeTree,
} from '../support/index.js';
import { dockerConfig, forTest, pushSmall, runCore, testStore } from '../support/network.js';
import { actionsOf, smallChart, specText } from '../support/repository.js';
import { startTokenServer } from '../support/token-server.js';

const ALL = ['pull', 'push', 'delete'];

needs(
  'stack',
  'helm3',
  'helm4',
)("charts outside Epinio's registry", () => {
  let stack;
  let tokens;
  let hosted;
  let site;
  beforeAll(async () => {
    [stack, tokens] = await Promise.all([startEpinioStack(), startTokenServer()]);
    hosted = await startRegistry({ auth: tokens.auth });
  });
  afterAll(() => Promise.all([stack?.stop(), tokens?.stop(), hosted?.stop()]));
  beforeEach(async () => {
    tokens.reset();
    site = await stack.newInstallation();
  });

  const makePublic = () => {
    tokens.rights = (_, loggedIn) => (loggedIn ? ALL : ['pull']);
  };
  const loggedInHome = (host) =>
    writeTree(tempDir('home'), { '.docker/config.json': dockerConfig({ [host]: tokens.credentials }) });
  const run = (command, repo, options) =>
    runCore(command, repo.dir, { ...site.options, registryCa: hosted.caFile, ...options });

  describe('--registry', () => {
    const address = () => `oci://${hosted.host}/${site.namespace}`;

    it('publishes with a login from the environment, where Helm pulls with none', async () => {
      makePublic();
      const repo = await gitRepo(smallChart('web', '1.0.0+up1'));
      const { username, password } = tokens.credentials;
      const args = ['--no-render', '--registry', address(), '--registry-ca', hosted.caFile, '--verbose'];
      const { status, stdout, stderr } = await chartsync(['apply', '--yes', ...site.args, ...args], {
        cwd: repo.dir,
        env: { CHARTSYNC_REGISTRY_USERNAME: username, CHARTSYNC_REGISTRY_PASSWORD: password },
      });
      expect(status, stdout + stderr).toBe(0);
      for (const secret of [password, ...tokens.issued.map(({ token }) => token)]) {
        expect(stdout + stderr).not.toContain(secret);
      }
      const { spec } = await site.appChart('web');
      expect(spec).toMatchObject({ helmRepo: address(), helmChart: 'epinio_appchart_web:1.0.0+up1' });
      expect(await site.tags('web')).toEqual([]);
      for (const helm of [tools.helm3, tools.helm4]) {
        const show = ['show', 'chart', `${address()}/epinio_appchart_web`, '--version', '1.0.0+up1'];
        expect(await output(helm, [...show, '--ca-file', hosted.caFile])).toContain('name: web');
      }
    });

    it("pushes with Docker's login, and points no AppChart at the chart until it is public", async () => {
      const repo = await gitRepo(smallChart('web'));
      const options = { registry: address(), env: { HOME: loggedInHome(hosted.host) } };
      const advice = expect.stringMatching(/cannot be pulled without credentials\n.*make the repository public/);
      expect((await run(apply, repo, options)).changes).toMatchObject([{ outcome: 'failed', detail: advice }]);
      expect((await run(apply, repo, options)).changes).toMatchObject([{ action: 'blocked', reasons: [advice] }]);
      expect(await site.appCharts()).toEqual([]);

      makePublic();
      expect((await run(apply, repo, options)).changes).toMatchObject([{ push: false, outcome: 'done' }]);
      expect(actionsOf(await run(plan, repo, options))).toEqual({ web: 'unchanged' });
      tokens.reset();
      expect((await run(plan, repo, options)).changes).toMatchObject([{ action: 'blocked', reasons: [advice] }]);
    });

    it("sends neither Epinio's login nor Docker's for another host", async () => {
      makePublic();
      const front = await forTest(startProxy({ upstream: hosted }));
      const options = { registry: `oci://${front.host}/team`, env: { HOME: loggedInHome(hosted.host) } };
      const { changes } = await run(apply, await gitRepo(smallChart('web')), options);
      expect(changes).toMatchObject([{ outcome: 'failed', detail: expect.stringMatching(/401.*\n.*has no login/) }]);
      const sent = [...front.requests, ...tokens.requests].map(({ headers }) => headers.authorization);
      expect(sent.filter((header) => header?.startsWith('Basic'))).toEqual([]);
    });

    it('verifies the certificate of a name outside the cluster, also at an endpoint on loopback', async () => {
      const options = { registry: 'oci://registry.test/team', registryEndpoint: hosted.host, registryCa: undefined };
      const { changes } = await run(plan, await gitRepo(smallChart('web')), options);
      expect(changes[0].reasons).toEqual([expect.stringMatching(/certificate of registry.test .*is not trusted/)]);
    });
  });

  describe('the probe of an external chart', () => {
    let web;
    let front;
    beforeEach(async () => {
      makePublic();
      [web, front] = await Promise.all([forTest(startHelmRepository()), forTest(startProxy({ upstream: hosted }))]);
      await web.publish('web', '1.0.0');
      await pushSmall(testStore(hosted, { credentials: tokens.credentials }), 'web');
    });

    const specs = (version) => ({
      'tarball.yaml': specText('tarball', { helmChart: `${web.repository}/web-${version}.tgz` }),
      'indexed.yaml': specText('indexed', { helmChart: `web:${version}`, helmRepo: web.repository }),
      'oci.yaml': specText('oci', { helmChart: `web:${version}`, helmRepo: `oci://${front.host}/apps` }),
    });
    const warningsOf = ({ problems }) => {
      for (const problem of problems) expect(problem).toMatchObject({ severity: 'warning', rule: 'external-chart' });
      return Object.fromEntries(problems.map(({ chart, message }) => [chart, message]));
    };
    const contacts = () => web.clear().length + front.clear().length;

    it('fetches each kind when its location is new, and not otherwise', async () => {
      const repo = await gitRepo(specs('1.0.0'));
      expect((await run(apply, repo)).problems).toEqual([]);
      expect(web.paths()).toEqual(expect.arrayContaining(['/charts/index.yaml', '/charts/web-1.0.0.tgz']));
      expect(front.requests.at(-1)).toMatchObject({ path: expect.stringContaining('/blobs/'), status: 200 });
      contacts();
      expect((await run(plan, repo)).problems).toEqual([]);
      expect(contacts()).toBe(0);
      repo.write(specs('2.0.0'));
      expect(Object.keys(warningsOf(await run(plan, repo)))).toEqual(['indexed', 'oci', 'tarball']);
    });

    it('warns of a chart that is not there, and registers it all the same', async () => {
      const applied = await run(apply, await gitRepo(specs('9.0.0')));
      expect(warningsOf(applied)).toEqual({
        tarball: expect.stringMatching(/web-9.0.0.tgz answered 404/),
        indexed: expect.stringMatching(/no version 9.0.0 of web\nits newest is 1.0.0/),
        oci: expect.stringMatching(/no version 9.0.0 of web/),
      });
      expect(exitStatus(applied, false)).toBe(0);
      expect(await site.appCharts()).toHaveLength(3);
    });

    it('blocks a move to a chart that is not there, or needs a login, while apps use it', async () => {
      const repo = await gitRepo(specs('1.0.0'));
      await run(apply, repo);
      for (const name of ['indexed', 'oci', 'tarball']) await site.createApp({ name, chart: name });
      repo.write(specs('9.0.0'));
      const codesOf = async () =>
        (await run(plan, repo, { inUse: 'update' })).changes.map(({ action, reasonCodes }) => [action, reasonCodes[0]]);
      expect(await codesOf()).toEqual(Array(3).fill(['blocked', 'chart-absent']));
      tokens.reset();
      web.intercept = () => ({ status: 403 });
      expect(await codesOf()).toEqual(Array(3).fill(['blocked', 'chart-absent']));
    });

    it("keeps a stored chart that would give way to one that is not there, also in Epinio's registry", async () => {
      const repo = await gitRepo(smallChart('web'));
      await run(apply, repo);
      repo.write({ charts: null });
      for (const location of [
        { helmChart: `${web.repository}/web-9.0.0.tgz` },
        { helmChart: 'web:9.0.0', helmRepo: `oci://${stack.registry.host}/vendor` },
      ]) {
        repo.write({ 'web.yaml': specText('web', location) });
        expect((await run(apply, repo)).changes).toMatchObject([{ action: 'blocked', reasonCodes: ['chart-absent'] }]);
      }
      expect(await site.tags('web')).toEqual(['1.0.0']);
    });

    it('keeps the version that a chart which is not there would supersede', async () => {
      const repo = await gitRepo(smallChart('web'));
      const policy = { inUse: 'versioned', prune: true };
      await run(apply, repo, policy);
      repo.write({ charts: null, 'web.yaml': specText('web', { helmChart: `${web.repository}/web-9.0.0.tgz` }) });
      expect((await run(apply, repo, policy)).changes).toMatchObject([
        { name: 'web-9-0-0', action: 'blocked', reasonCodes: ['chart-absent'] },
        { name: 'web-1-0-0', action: 'kept' },
      ]);
      expect(await site.tags('web-1-0-0')).toEqual(['1.0.0']);
    });

    it('names the apps of a chart that its host no longer has, and says nothing of a host that is down', async () => {
      const repo = await gitRepo(specs('1.0.0'));
      await run(apply, repo);
      await site.createApp({ name: 'shop', chart: 'tarball' });
      expect((await run(plan, repo)).problems).toEqual([]);
      web.files.clear();
      expect((await run(plan, repo)).problems).toMatchObject([
        { severity: 'error', rule: 'chart-lost', message: expect.stringMatching(/workspace\/shop.*404/) },
      ]);
      web.intercept = () => ({ status: 503 });
      contacts();
      expect([(await run(plan, repo)).problems, contacts()]).toEqual([[], 1]);
    });

    it('flags a private registry, though the user is logged in to it', async () => {
      tokens.reset();
      const planned = await run(plan, await gitRepo(specs('1.0.0')), { env: { HOME: loggedInHome(front.host) } });
      expect(warningsOf(planned)).toEqual({ oci: expect.stringMatching(/Epinio pulls it anonymously and will fail/) });
    });

    it('flags a page in the place of a tarball, and a web server whose certificate Epinio would not trust', async () => {
      web.files.set('/charts/web-1.0.0.tgz', '<html>Sign in</html>');
      const repo = await gitRepo(specs('1.0.0'));
      expect(warningsOf(await run(plan, repo)).tarball).toMatch(/is not a chart archive/);
      expect(warningsOf(await run(plan, repo, { registryCa: undefined })).tarball).toMatch(/is not trusted/);
    });

    it.each([
      ['--offline', () => ({ offline: true })],
      ['--target-dir', () => ({ targetDir: tempDir('target') })],
      ['--base', () => ({ base: 'HEAD' })],
    ])('contacts no host with %s', async (_, options) => {
      const repo = await gitRepo({ 'README.md': 'Charts\n' });
      repo.write(specs('9.0.0'));
      const planned = await run(plan, repo, options());
      expect(actionsOf(planned)).toEqual({ indexed: 'create', oci: 'create', tarball: 'create' });
      expect([planned.problems, contacts()]).toEqual([[], 0]);
    });
  });
});
