import { symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { forThisTest } from '../support/cluster-target.js';
import {
  chartsync,
  freePort,
  gitRepo,
  needs,
  startEpinioStack,
  startProxy,
  tempDir,
  writeTree,
} from '../support/index.js';
import { smallChart, specText } from '../support/repository.js';

const TARBALL = { helmChart: 'https://charts.example.com/vendor-1.0.0.tgz' };

needs('stack')('the cluster target, through the command line', () => {
  let stack;
  let cluster;
  let epinio;
  let repo;

  beforeAll(async () => {
    stack = await startEpinioStack();
    ({ cluster } = stack);
    repo = await gitRepo({ ...smallChart('web'), 'vendor.yaml': specText('vendor', TARBALL) });
  });
  beforeEach(async () => {
    epinio = await stack.newInstallation();
  });
  afterAll(() => stack?.stop());

  const run = (command, args, env) =>
    chartsync([command, '--no-render', '--offline', '--verbose', '--namespace', epinio.namespace, ...args], {
      cwd: repo.dir,
      env,
    });
  const as = (user, options) => ['--kubeconfig', cluster.kubeconfig(user, options)];
  const names = async () => (await epinio.appCharts()).map(({ metadata }) => metadata.name);

  describe('applies', () => {
    async function expectApplied(args, env) {
      const { status, stdout, stderr } = await run('apply', args, env);
      expect({ status, stdout }).toEqual({ status: 0, stdout: expect.stringContaining('2 created') });
      expect(await epinio.tags('web')).toEqual(['1.0.0']);
      for (const secret of [cluster.tokens.admin, stack.registry.password]) {
        expect(stdout + stderr).not.toContain(secret);
      }
    }

    test('with a client certificate', async () => {
      const { certFile, keyFile } = await cluster.clientCertificate('ann', ['system:masters']);
      await expectApplied(as({ 'client-certificate': certFile, 'client-key': keyFile }));
    });

    test('with an exec plugin', async () => {
      const script = `printf '{"status":{"token":"%s"}}' "$LOGIN"`;
      const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args: ['-c', script] };
      await expectApplied(as({ exec }), { LOGIN: cluster.tokens.admin });
    });

    test('with a token, and a context that is put together from the files of KUBECONFIG', async () => {
      const dir = writeTree(tempDir(), {
        contexts: 'contexts: [{ name: prod, context: { cluster: test, user: ci } }]\n',
        users: `users: [{ name: ci, user: { token: ${cluster.tokens.admin} } }]\n`,
      });
      const files = [...['contexts', 'gone', 'users'].map((name) => join(dir, name)), cluster.kubeconfig('nobody')];
      await expectApplied(['--context', 'prod'], { KUBECONFIG: files.join(delimiter) });
    });

    test('with ~/.kube/config', async () => {
      const HOME = tempDir('home');
      symlinkSync(dirname(epinio.kubeconfig), join(HOME, '.kube'));
      await expectApplied([], { HOME });
    });
  });

  describe('gives place, fact and next step, and no stack, for', () => {
    async function expectFailure(args, message) {
      const { status, stdout, stderr } = await run('apply', args);
      expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringMatching(message) });
      expect(stdout + stderr).not.toMatch(/^\s+at /m);
    }

    test('no kubeconfig', () =>
      expectFailure([], /no kubeconfig at \S+\.kube\/config\n +\| name one with --kubeconfig/));

    test('a cluster that cannot be reached', async () => {
      const server = `https://127.0.0.1:${await freePort()}`;
      await expectFailure(
        as('admin', { server }),
        `the cluster at ${server}: .*connection refused\n +\\| check the address`,
      );
    });

    test('a cluster with no AppChart CRD', async () => {
      const intercept = ({ path }, forward) => forward({ path: path.replace('epinio.io', 'example.com') });
      const { url } = forThisTest(await startProxy({ upstream: cluster, intercept }));
      await expectFailure(as('admin', { server: url }), /has no appcharts.application.epinio.io\n +\| install Epinio/);
    });

    test('a wrong token', () =>
      expectFailure(
        as({ token: 'stale-token' }),
        /rejected the credentials of the user "test" in \S+\n +\| renew them/,
      ));

    test('a missing right', () =>
      expectFailure(as('nobody'), /nobody may not list appcharts\S+ in the namespace epinio-\d+.*\n.*chartsync setup/));

    test('a wrong password in registry-creds, which does not stop external charts', async () => {
      epinio = await stack.newInstallation({ credentials: { username: 'epinio', password: 'not-the-password' } });
      await expectFailure(as('admin'), /refused the login .*\n +\| check .* password in the Secret registry-creds/);
      expect(await names()).toEqual(['vendor']);
    });

    test('an Epinio before 1.14.3 with no chart server, which does not stop external charts', async () => {
      epinio = await stack.newInstallation({ version: 'v1.14.2' });
      await expectFailure(
        as('admin'),
        /blocked web.*\n *Epinio v1.14.2 cannot pull a chart from a registry, and there is no chart server at \S+\n +\| install it with chartsync setup/,
      );
      expect([await names(), await epinio.tags('web')]).toEqual([['vendor'], []]);
    });

    test('a Lease that another apply holds', async () => {
      await cluster.apply({
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { namespace: epinio.namespace, name: 'chartsync' },
        spec: { holderIdentity: 'runner-7 pid 12', leaseDurationSeconds: 600 },
      });
      const held =
        /holds the Lease epinio-\d+\/chartsync: runner-7 pid 12\n +\| let it finish, or raise --lock-timeout/;
      await expectFailure([...as('admin'), '--lock-timeout', '1s'], held);
      expect([await names(), await epinio.tags('web')]).toEqual([[], []]);
      expect((await run('plan', as('admin'))).status).toBe(0);
    });
  });

  test('finds an app on the second page', async () => {
    await epinio.createApp({ namespace: 'zoo', name: 'last', chart: 'web' });
    const app = (name) => ({
      apiVersion: 'application.epinio.io/v1',
      kind: 'App',
      metadata: { name },
      spec: { origin: {}, chartname: 'standard' },
    });
    await cluster.apply(Array.from({ length: 500 }, (_, index) => app(`app-${index}`)));
    const { stdout, stderr } = await run('plan', [...as('admin'), '--format', 'json']);
    expect(JSON.parse(stdout).changes).toContainEqual(expect.objectContaining({ name: 'web', usedBy: ['zoo/last'] }));
    expect(stderr.match(/\/v1\/apps\?/g)).toHaveLength(2);
  });
});
